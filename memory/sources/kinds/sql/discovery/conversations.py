"""Recognising the tables whose rows form conversations, and each table's date."""

from collections.abc import Iterable, Sequence

from memory.sources.kinds.sql import content, names
from memory.sources.kinds.sql.discovery.references import Reference
from memory.sources.kinds.sql.discovery.samples import PROSE, Sample
from memory.sources.kinds.sql.maps import EVERY, Conversation, Field
from memory.sources.kinds.sql.secrets import words
from memory.sources.support import times

_ASKS = {"input", "question", "prompt", "query", "request", "user", "human"}
_ANSWERS = {"output", "answer", "response", "completion", "reply", "assistant", "bot", "ai"}
_SAYS = {"content", "text", "body", "message", "output", "value"}
_ORDERS = {"index", "idx", "seq", "sequence", "position", "ordinal", "turn", "order"}
_TIMES = {"at", "time", "timestamp", "date", "ts", "on", "created", "updated", "sent"}
_CHANGES = {"updated", "update", "modified", "end", "edited"}


def recognise(sample: Sample, references: Sequence[Reference]) -> Conversation | None:
    """`references` are the table's own."""
    roles = sorted(
        filter(lambda each: _is_role(sample, each), sample.tokens),
        key=lambda each: (EVERY in each.path, len(each.path)),
    )
    prose = [each for each, counts in sample.values.items() if counts[PROSE]]
    for role in roles:
        start = _holder(role)
        inside = [
            each
            for each in prose
            if _holder(each) == start or not start or _steps(each)[: len(start)] == start
        ]
        name = _id(sample, references, several_a_row=bool(start))
        if name and (text := max(inside, key=lambda each: _says(sample, each, role), default=None)):
            speaker, said = [Field.parse("->".join(_steps(each)[len(start) :])) for each in (role, text)]
            return Conversation(
                name, _order(sample), Field(start[0], start[1:]) if start else None, speaker, said
            )
    single = [each for each in prose if EVERY not in each.path]
    asks, answers = (
        min((each for each in single if _is(each, said)), key=lambda each: len(each.path), default=None)
        for said in (_ASKS, _ANSWERS)
    )
    if asks and answers and asks != answers and (name := _id(sample, references, several_a_row=False)):
        return Conversation(name, _order(sample), user=asks, assistant=answers)
    return None


def date(sample: Sample) -> Field | None:
    """Returns the column that says when a row last changed or, failing that, when it was made."""
    times = _times(sample)
    return next(
        (each for each in times if not _CHANGES.isdisjoint(words(each.column))), next(iter(times), None)
    )


def _is_role(sample: Sample, field: Field) -> bool:
    counts = sample.values[field]
    said = {content.role_of(each) for each in counts}
    return {"user", "assistant"} <= said and sum(
        n for each, n in counts.items() if content.role_of(each)
    ) > counts.total() / 2


def _steps(field: Field) -> tuple[str, ...]:
    return field.column, *field.path


def _holder(field: Field) -> tuple[str, ...]:
    """Returns the path to each of the messages that a field lies in, or nothing if a row has just one."""
    steps = _steps(field)
    return steps[: len(steps) - steps[::-1].index(EVERY)] if EVERY in steps else ()


def _says(sample: Sample, field: Field, role: Field) -> tuple[object, ...]:
    both = {content.role_of(row.one(role)) for row in sample.rows if field in row.values and row.one(field)}
    named = not _SAYS.isdisjoint(words(field.name))
    return named, len(both), field.column == role.column, sample.values[field].total(), -len(field.path)


def _is(field: Field, said: set[str]) -> bool:
    own = [word for step in _steps(field)[-2:] for word in words(step)]
    return not said.isdisjoint(own) and (_ASKS | _ANSWERS).difference(said).isdisjoint(own)


def _id(sample: Sample, references: Iterable[Reference], *, several_a_row: bool) -> Field | None:
    parents = {
        each.own[-1]
        for each in references
        if names.is_for_a_conversation(each.parent) and each.parent != each.table
    }
    named = [
        each
        for each in sample.tokens
        if EVERY not in each.path
        and (each in parents or names.is_for_a_conversation(" ".join(_steps(each)[-2:])))
    ]
    own = [Field(sample.table.key[0])] if several_a_row and len(sample.table.key) == 1 else []
    first = own if names.is_for_a_conversation(sample.table.name) else []
    ordered = [*first, *(each for each in named if not each.path), *own, *named]
    return next((each for each in ordered if each in sample.values), None)


def _order(sample: Sample) -> Field | None:
    numbered = (
        each for each in sample.tokens if not each.path and all(map(str.isdecimal, sample.distinct(each)))
    )
    counters = [each for each in numbered if not _ORDERS.isdisjoint(words(each.column)[-1:])]
    key = Field(sample.table.key[0])
    if not counters and len(sample.table.key) == 1 and all(map(str.isdecimal, sample.distinct(key))):
        return None  # Rows are in the order of their key unless the map says otherwise.
    made = (each for each in _times(sample) if _CHANGES.isdisjoint(words(each.column)))
    return next(iter([*counters, *made]), None)


def _times(sample: Sample) -> list[Field]:
    return [
        each
        for each, counts in sample.values.items()
        if not each.path
        and counts.total() == len(sample.rows)
        and all(map(times.moment, counts))
        and (sample.is_time(each) or not _TIMES.isdisjoint(words(each.column)))
    ]
