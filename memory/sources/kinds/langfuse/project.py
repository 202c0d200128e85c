"""What a Langfuse project holds, as items, and whose each is."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from memory.identity import identifiers
from memory.identity.names import owner_of
from memory.sources.base import Item, Kind, SourceError
from memory.sources.kinds.langfuse.api import UNKNOWN_FORM, Row
from memory.transcripts import moment

# A handle is one of these, a colon, and Langfuse's ID.
TRACE = "trace"  # With its observations and scores.
SESSION = "session"  # The scores of a whole session.
SCORE = "score"  # A score of anything else.
COPY = "dataset-item"


def split(handle: str) -> tuple[str, str]:
    sort, _, key = handle.partition(":")
    return sort, key


def keys_of(sort: str, handles: Iterable[str]) -> set[str]:
    return {key for each, key in map(split, handles) if each == sort}


class Project:
    """Rows as they were listed at one time: all of a project's, or some."""

    def __init__(
        self, observations: Iterable[Row], scores: Iterable[Row], copies: Iterable[Row] = ()
    ) -> None:
        self.observations: dict[str, list[Row]] = defaultdict(list)  # By trace.
        self.traces_in: dict[str, set[str]] = defaultdict(set)  # By session.
        for row in observations:
            if not isinstance(trace := row.get("traceId"), str):
                raise SourceError(UNKNOWN_FORM)
            self.observations[trace].append(row)
            if session := row.get("sessionId"):
                self.traces_in[session].add(trace)
        self.scores: dict[str, list[Row]] = defaultdict(list)  # By handle.
        for row in {row["id"]: row for row in scores}.values():
            self.scores[_handle_of(row)].append(row)
        self.copies = {f"{COPY}:{row['id']}": row for row in copies}

    @cached_property
    def items(self) -> dict[str, Item]:
        """By handle."""
        handles = dict.fromkeys([*(f"{TRACE}:{trace}" for trace in self.observations), *self.scores])
        makers = {TRACE: self._trace, SESSION: self._session, SCORE: self._score}
        items = [makers[sort](key) for sort, key in map(split, handles)]
        return {item.handle: item for item in [*items, *self._copies()]}

    def users(self, trace: str) -> tuple[str, ...]:
        return self._values(trace, "userId")

    def sessions(self, trace: str) -> tuple[str, ...]:
        return self._values(trace, "sessionId")

    def _values(self, trace: str, column: str) -> tuple[str, ...]:
        return tuple(sorted({row[column] for row in self.observations.get(trace, ()) if row.get(column)}))

    def _trace(self, trace: str) -> Item:
        handle, observations = f"{TRACE}:{trace}", self.observations.get(trace, [])
        item = _record(handle, trace, self.users(trace), observations, self.scores.get(handle, []))
        # A session's scores are found through its traces, so they go first.
        within = min(self.sessions(trace), default=trace)
        return item._replace(within=within, leftover=not observations, rank=1, keys=(trace,))

    def _session(self, session: str) -> Item:
        handle = f"{SESSION}:{session}"
        each_traces = [self.users(trace) for trace in self.traces_in.get(session, ())]
        users = tuple(sorted({user for some in each_traces for user in some}))
        item = _record(handle, f"Scores of session {session}", users, self.scores[handle])
        owner = item.owner if all(each_traces) else ""
        return item._replace(owner=owner, within=session, leftover=not each_traces)

    def _score(self, score: str) -> Item:
        rows = self.scores[f"{SCORE}:{score}"]
        of_a_run = (rows[0].get("subject") or {}).get("kind") == "experiment"
        return _record(f"{SCORE}:{score}", f"Score {score}", (), rows)._replace(shared=of_a_run)

    def _copies(self) -> Iterator[Item]:
        for handle, row in self.copies.items():
            dataset, users = str(row.get("datasetName")), self.users(row.get("sourceTraceId") or "")
            item = _record(handle, f"{dataset}/{row['id']}", users, [row])
            yield item._replace(group=dataset, fixed=True)


def _record(
    handle: str, name: str, users: tuple[str, ...], rows: list[Row], more: Iterable[Row] = ()
) -> Item:
    owners, every = set(map(owner_of, users)), [*rows, *more]
    columns = "startTime", "endTime", "timestamp", "createdAt", "updatedAt"
    times = [at for row in every for column in columns if (at := moment(row.get(column)))]
    environment = min(row.get("environment") or "default" for row in rows or every)
    return Item(
        Kind.RECORDS,
        owners.pop() if len(owners) == 1 else "",
        identifiers.DEFAULT_PROJECT,
        identifiers.DEFAULT_ENVIRONMENT if environment == "default" else environment,
        name,
        handle,
        created_at=min(times, default=None),
        updated_at=max(times, default=None),
        version=split(handle)[0],
        named=users,
        expires_as=Kind.CONVERSATIONS,
    )


def _handle_of(score: Row) -> str:
    """Of the item that a score belongs to."""
    match score.get("subject"):
        case {"kind": "trace", "id": str(trace)} | {"kind": "observation", "traceId": str(trace)}:
            return f"{TRACE}:{trace}"
        case {"kind": "session", "id": str(session)}:
            return f"{SESSION}:{session}"
    return f"{SCORE}:{score['id']}"
