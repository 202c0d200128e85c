"""Turning a read-back into a result."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from console.erasure.models import Outcome, Result
from console.erasure.obstacles import Left
from console.erasure.plans import in_words
from memory.sources.base import Kind, Source

_MEANING = {
    Left.STRUCK: (Result.VERIFIED, "Left because staff found them to be about someone else: {}."),
    Left.HELD: (Result.RETAINED, "Kept under a legal hold: {}."),
    Left.UNSUPPORTED: (Result.UNSUPPORTED, "Cannot be deleted from here: {}."),
    Left.UNAPPROVED: (Result.FAILED, "Outside the approved plan, and left for a new approval: {}."),
    Left.DUE: (Result.FAILED, "Still there after the delete: {}."),
}


@dataclass(frozen=True)
class Verdict:
    result: Result
    notes: list[str]
    kinds: dict[str, str] = field(default_factory=dict)
    remaining: dict[str, int] = field(default_factory=dict)
    needs_approval: bool = False

    def at_best(self, result: Result, why: str) -> "Verdict":
        return replace(self, result=worst([self.result, result]), notes=[*self.notes, why])


def judge(
    source: Source,
    deleted: dict[str, int],
    left: Iterable[tuple[Kind, Left]],
    doubts: Iterable[str],
    wanted: Sequence[str] = (),
) -> Verdict:
    tally = Counter(left)
    remaining: Counter[str] = Counter()
    kinds: dict[str, str] = dict.fromkeys(
        [*(wanted or [Kind.FILES, Kind.CONVERSATIONS]), *deleted], Result.VERIFIED
    )
    notes = []
    for why, (result, sentence) in _MEANING.items():
        counts: dict[str, int] = {kind: count for (kind, reason), count in tally.items() if reason == why}
        for kind in counts:
            kinds[kind] = worst([kinds.get(kind, result), result])
        if counts:
            remaining.update(counts if why != Left.STRUCK else {})
            notes.append(sentence.format(in_words(counts)))
    for kind, limit in source.limits.items():
        if remaining[kind] or deleted.get(kind) or (limit.always and (not wanted or kind in wanted)):
            kinds[kind] = worst([kinds.get(kind, Result.VERIFIED), Result.ATTESTED])
            notes.append(limit.reason)
    overall = worst([*kinds.values(), *(Result.UNSUPPORTED for _ in doubts)])
    unapproved = any(why == Left.UNAPPROVED for _, why in tally)
    return Verdict(overall, list(dict.fromkeys([*notes, *doubts])), kinds, dict(remaining), unapproved)


def worst(results: Iterable[str]) -> Result:
    return Result(max(results, key=Result.values.index))


def outcome(results: Iterable[str]) -> Outcome:
    return Outcome.COMPLETE if set(results) == {Result.VERIFIED} else Outcome.PARTIAL
