"""From findings to a source's result, and from results to the outcome."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from console.erasure.blockers import Blocker
from console.erasure.models import Erasure, Outcome, Result
from memory.sources.base import Kind, Source
from memory.sources.findings import Code, Finding, amounts

_CODES = {
    Blocker.STRUCK: Code.STRUCK,
    Blocker.HELD: Code.HELD,
    Blocker.KEPT: Code.KEPT,
    Blocker.OWED: Code.COPY_OWED,
    Blocker.UNSUPPORTED: Code.UNDELETABLE,
    Blocker.UNAPPROVED: Code.UNAPPROVED,
    Blocker.NONE: Code.STILL_THERE,
}
REMAINING = (Code.HELD, Code.KEPT, Code.COPY_OWED, Code.UNDELETABLE, Code.UNAPPROVED, Code.STILL_THERE)
# The delete was sent, and only the source's word says that it worked.
UNPROVEN = (Code.SOFT_DELETE, Code.UNCHECKABLE, Code.UNCONFIRMED)
# The best result that each allows. Any other gap allows `unsupported`, and the rest change nothing.
_AT_BEST = dict.fromkeys([*UNPROVEN, Code.ATTESTED], Result.ATTESTED) | {
    Code.TASK_DONE: Result.ATTESTED,
    Code.HELD: Result.RETAINED,
    Code.KEPT: Result.RETAINED,
    Code.COPY_OWED: Result.RETAINED,
    Code.UNDELETABLE: Result.UNSUPPORTED,
    Code.TASK_OPEN: Result.UNSUPPORTED,
    Code.UNAPPROVED: Result.FAILED,
    Code.STILL_THERE: Result.FAILED,
    Code.FAULT: Result.FAILED,
    Code.LINK_FAILED: Result.FAILED,
}


@dataclass(frozen=True)
class Verdict:
    findings: list[Finding]
    kinds: dict[str, str] = field(default_factory=dict)  # The result for each kind that was read back.
    needs_approval: bool = False

    @classmethod
    def failed(cls, cause: str, *, needs_approval: bool = False) -> "Verdict":
        return cls([Finding(Code.FAULT, detail=cause)], needs_approval=needs_approval)

    @property
    def remaining(self) -> dict[str, int]:
        return dict(amounts(self.findings, *REMAINING))


def judge(
    source: Source,
    deleted: Mapping[str, int],
    left: Iterable[tuple[Kind, Blocker]],
    found: Iterable[Finding],
    wanted: Sequence[str] = (),
) -> Verdict:
    """`left` is what the last listing still had, and `found` is what else it learnt."""
    tally = Counter(left)
    findings = [
        Finding(code, kind, tally[kind, why])
        for why, code in _CODES.items()
        for kind in Kind
        if tally[kind, why]
    ]
    remaining = amounts(findings, *REMAINING)
    for kind, limit in source.limits.items():
        if remaining[kind] or deleted.get(kind) or (limit.always and (not wanted or kind in wanted)):
            findings.append(Finding(limit.code, kind, detail=limit.reason))
    findings += found
    # Nothing is read back from a source that holds nothing we can list.
    kinds = [*(wanted or [Kind.FILES, Kind.CONVERSATIONS]), *deleted] if source.holds else []
    return Verdict(findings, by_kind(findings, kinds), any(why == Blocker.UNAPPROVED for _, why in tally))


def result(findings: Sequence[Finding], kind: str = "") -> Result:
    """Of the whole source, or of one kind. An attestation stands in for all that was `unsupported`."""
    attested = any(finding.code == Code.ATTESTED for finding in findings)
    results = {_at_best(finding) for finding in findings if kind in ("", finding.kind)}
    if attested and Result.UNSUPPORTED in results:
        results = results - {Result.UNSUPPORTED} | {Result.ATTESTED}
    return max(results, key=Result.values.index, default=Result.VERIFIED)


def by_kind(findings: Sequence[Finding], kinds: Iterable[str]) -> dict[str, str]:
    """The result for each of `kinds`, and for any other kind that is not verified."""
    others = (each.kind for each in findings if each.kind and _at_best(each) != Result.VERIFIED)
    return {kind: result(findings, kind) for kind in [*kinds, *others]}


def settle(erasure: Erasure) -> None:
    """Set the outcome from the sources' results and the erasure's own findings. The caller saves it."""
    results = {*erasure.results.values_list("result", flat=True), result(erasure.findings)}
    erasure.outcome = Outcome.COMPLETE if results == {Result.VERIFIED} else Outcome.PARTIAL
    erasure.on_word = results - {Result.VERIFIED} == {Result.ATTESTED}


def _at_best(finding: Finding) -> Result:
    return _AT_BEST.get(finding.code, Result.UNSUPPORTED if finding.is_gap else Result.VERIFIED)
