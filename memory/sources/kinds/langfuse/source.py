"""Finding, reading and deleting one person's data in a Langfuse project."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import cached_property
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from memory.batching import batches
from memory.errors import NotFound
from memory.identity.subject import Subject
from memory.search.matcher import Matcher
from memory.sources.abilities import FindsInInventory, ListsByAge, Selection
from memory.sources.base import Item, Kind, Listing, NotYet, Piece, Settings, Source, SourceError
from memory.sources.kinds.langfuse.api import MAX_IDS, Api, Row
from memory.sources.kinds.langfuse.finding import Finder
from memory.sources.kinds.langfuse.project import COPY, SCORE, SESSION, TRACE, Project, keys_of, split
from memory.sources.support import remote

LOOK_AGAIN = 120  # Seconds. A delete usually takes effect within 15 minutes.
_ACCEPTED = "Langfuse has accepted the delete, and has not yet carried it out."


class LangfuseSettings(Settings):
    url: Annotated[str, AfterValidator(remote.address)] = Field(
        title="Address", description="Such as https://cloud.langfuse.com"
    )
    public_key: str = Field(title="Public key", description="The project’s key that begins with pk-lf-")
    secret_key: str = Field(title="Secret key", description="The one that begins with sk-lf-", repr=False)
    wait_hours: int = Field(
        48,
        ge=1,
        le=720,
        title="Hours to wait",
        description="For its deletes and its daily limit, before the request needs attention",
    )


class Langfuse(Source, FindsInInventory, ListsByAge):
    title = "Langfuse"
    settings: LangfuseSettings
    bare_names = True
    holds = (Kind.RECORDS,)
    batch_size = MAX_IDS

    def __init__(self, name: str, settings: LangfuseSettings) -> None:
        super().__init__(name, settings)
        self.max_wait = timedelta(hours=settings.wait_hours)
        # Requests are limited, so the inventory's listing serves everyone who is then looked for.
        self._just_listed: Project | None = None

    @cached_property
    def _api(self) -> Api:
        return Api(self.settings.url, self.settings.public_key, self.settings.secret_key)

    def check(self) -> None:
        self._api.check()

    def inventory(self) -> list[Item]:
        self._just_listed = self._whole_project()
        return list(self._just_listed.items.values())

    def find(self, subject: Subject) -> Listing:
        return Finder(self._whole_project(), subject).listing()

    def finder(self, inventory: Sequence[Item]) -> Callable[[Subject], Listing]:
        project, self._just_listed = self._just_listed or self._whole_project(), None
        return lambda subject: Finder(project, subject).listing()

    def find_all(self, wanted: Selection) -> Listing:
        if not wanted.wants(Kind.CONVERSATIONS):
            return Listing([])
        project = Project(self._api.observations(), self._api.scores())
        # An item has one conversation, so a hold on a trace's second session could not be seen.
        split_up = {f"{TRACE}:{trace}" for trace in project.observations if len(project.sessions(trace)) > 1}
        return Listing(
            [item for item in project.items.values() if not (item.shared or item.handle in split_up)]
        )

    def read(self, item: Item) -> bytes:
        sort, key = split(item.handle)
        if sort == COPY:
            record = self._api.dataset_item(key)
        else:
            observations = self._api.whole_observations(keys_of(TRACE, [item.handle]))
            record = _record(item.handle, Project(observations, self._scores([item.handle])))
        if record is None:
            raise NotFound("That has just been deleted.")
        return _encoded(record)

    def scan(self, wanted: Matcher) -> Iterator[Piece]:
        project = self._whole_project()
        for items in batches(project.items.values(), MAX_IDS):
            observations = self._api.whole_observations(keys_of(TRACE, (item.handle for item in items)))
            scores = (row for item in items for row in project.scores.get(item.handle, ()))
            content = Project(observations, scores)
            for item in items:
                if record := project.copies.get(item.handle) or _record(item.handle, content):
                    yield Piece(item, _encoded(record))

    def delete(self, items: Sequence[Item]) -> int:
        self._just_listed = None
        now = self._part_with([item.handle for item in items])
        # Someone else may have joined a trace or a session since it was listed.
        due = [
            item
            for item in items
            if item.handle in now.items and set(now.items[item.handle].named) <= set(item.named)
        ]
        traces = [item for item in due if keys_of(TRACE, [item.handle]) & now.observations.keys()]
        sent: list[Item] = []
        try:
            for item in (item for item in due if item not in traces):
                for score in now.scores[item.handle]:
                    self._api.delete_score(score["id"])
                sent.append(item)
            for some in batches(traces, MAX_IDS):  # Their scores go with them.
                self._api.delete_traces(keys_of(TRACE, (item.handle for item in some)))
                sent += some
            if not self.lingering([item.handle for item in sent]):
                return len(sent)
        except NotYet as wait:
            raise NotYet(str(wait), wait.seconds, accepted=sent) from None
        except SourceError:
            if not sent:  # Otherwise those must be noted first. A lasting fault shows at the next look.
                raise
        raise NotYet(_ACCEPTED, LOOK_AGAIN, accepted=sent)

    def lingering(self, handles: Collection[str]) -> set[str]:
        """A trace's scores can outlast its observations, and by then nothing ties them to the person."""
        observations = self._api.observations("traceId", keys_of(TRACE, handles))
        there = set(Project(observations, ()).items)
        return there | (Project((), self._scores(set(handles) - there)).scores.keys() & set(handles))

    def _whole_project(self) -> Project:
        return Project(self._api.observations(), self._api.scores(), self._api.dataset_items())

    def _part_with(self, handles: Collection[str]) -> Project:
        """Enough to say whether these items are there, and whose they are."""
        in_sessions = self._api.observations("sessionId", keys_of(SESSION, handles))
        traces = keys_of(TRACE, handles) | Project(in_sessions, ()).observations.keys()
        return Project(self._api.observations("traceId", traces), self._scores(handles))

    def _scores(self, handles: Collection[str]) -> Iterator[Row]:
        for sort, key in (TRACE, "traceId"), (SESSION, "sessionId"), (SCORE, "id"):
            yield from self._api.scores(key, keys_of(sort, handles))


def _record(handle: str, content: Project) -> Row | None:
    sort, key = split(handle)
    observations = content.observations.get(key, []) if sort == TRACE else []
    record: Row = {
        "observations": [
            row | {side: _unwrapped(row[side]) for side in ("input", "output") if side in row}
            for row in sorted(observations, key=lambda row: (str(row.get("startTime")), row["id"]))
        ],
        "scores": sorted(content.scores.get(handle, []), key=lambda row: row["id"]),
    }
    parts = {name: rows for name, rows in record.items() if rows}
    return {f"{sort}Id": key} | parts if parts else None


def _unwrapped(value: Any) -> Any:
    """Inputs and outputs come as JSON inside a string, whose escapes would hide a name from the search."""
    if isinstance(value, str) and value.startswith(("{", "[", '"')):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _encoded(record: Row) -> bytes:
    return json.dumps(record, ensure_ascii=False).encode(errors="backslashreplace")
