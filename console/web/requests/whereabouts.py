"""The picture of where a person's data is: each source, with what was found, erased, kept and not searched."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from console.desk.letters.wording import is_in_use
from console.desk.models import ErasureRequest, Package, State
from console.erasure.blockers import Blocker
from console.erasure.models import Result, SourceResult
from console.erasure.plans import Plan
from memory.sources.base import CONTENT
from memory.sources.findings import Code, Finding, amounts, gaps, in_words, sentences
from memory.sources.kinds import builtin

UNSEARCHED_WIDTH = 18  # Per cent. Nobody knows how much there is, so it is the same everywhere.


class Part(NamedTuple):
    style: str  # `found`, `erased`, `kept` or `left`.
    label: str
    counts: Counter[str]

    @property
    def words(self) -> str:
        return in_words(self.counts)


@dataclass(frozen=True)
class SourceRow:
    name: str
    parts: list[Part]
    unsearched: bool = False  # In whole or in part.
    notes: Iterable[str] = ()
    result: str = ""
    label: str = ""

    @property
    def total(self) -> int:
        return sum(part.counts.total() for part in self.parts)


class Drawn(NamedTuple):
    row: SourceRow
    bars: list[tuple[str, str, str]]  # Each one's style, start and width.


def picture(case: ErasureRequest, plan: Plan | None) -> list[Drawn]:
    """From the erasure's results, the package or the plan, whichever is furthest. No source is asked."""
    results = (
        list(case.erasure.results.all()) if case.erasure and case.state != State.AWAITING_APPROVAL else []
    )
    package = (
        case.packages.exclude(sources=[]).last() if case.asks_for_copy and case.state != State.OPEN else None
    )
    if results:
        return _drawn(case, [_after(row) for row in results])
    if package and not case.asks_for_erasure:
        return _drawn(case, _packaged(package))
    return of_plan(case, plan) if plan else []


def of_plan(case: ErasureRequest, plan: Plan) -> list[Drawn]:
    return _drawn(case, [_before(case, plan, name) for name in plan.sources])


def _before(case: ErasureRequest, plan: Plan, name: str) -> SourceRow:
    going, kept, left = Counter[str](), Counter[str](), Counter[str]()
    for line in plan.lines:
        if line.source == name and line.stays != Blocker.STRUCK:
            stays = line.stays if case.asks_for_erasure else ""
            (left if stays == Blocker.UNSUPPORTED else kept if stays else going)[line.kind] += line.total
    doubtful = Counter(matches=sum(match.source == name for match in plan.undecided))
    parts = [
        Part("found", "To be erased" if case.asks_for_erasure else "Found", going),
        Part("kept", "To be kept", kept),
        Part("left", "Expunge cannot erase", left),
        Part("left", "To decide on", +doubtful),
    ]
    findings = plan.findings.get(name, [])
    notes = [plan.unknown[name]] if name in plan.unknown else sentences(_unsearched(findings))
    return SourceRow(name, _filled(parts), bool(notes), notes)


def _after(row: SourceResult) -> SourceRow:
    kept = amounts(row.findings, Code.HELD, Code.KEPT, Code.COPY_OWED)
    left = Counter(row.remaining) - kept
    vouched = row.result == Result.ATTESTED
    parts = [
        Part("erased", "Erased", +Counter(row.counts)),
        Part("kept", "Kept", kept),
        Part("erased" if vouched else "left", "Erased by hand" if vouched else "Still there", left),
    ]
    unsearched = bool(_unsearched(row.findings)) or not row.read_back_at
    return SourceRow(row.name, _filled(parts), unsearched, row.notes, row.result, row.label)


def _packaged(package: Package) -> list[SourceRow]:
    return [
        SourceRow(
            source["name"],
            _filled(
                [
                    Part(
                        "found",
                        "In their copy",
                        +Counter({kind.value: source.get(kind, 0) for kind in CONTENT}),
                    )
                ]
            ),
            bool(source["notes"]),
            source["notes"],
        )
        for source in package.sources
    ]


def _unsearched(findings: list[Finding]) -> list[Finding]:
    unknown = [each for each in gaps(findings) if each.code != Code.POSSIBLE_MATCH]
    return unknown + [each for each in findings if each.code == Code.NOT_SEARCHED and each not in unknown]


def _filled(parts: list[Part]) -> list[Part]:
    return [part for part in parts if part.counts.total()]


def _drawn(case: ErasureRequest, rows: list[SourceRow]) -> list[Drawn]:
    """On one scale, with the smallest part still wide enough to see."""
    shown = [
        row
        for row in rows
        if row.name != builtin.NAME or row.total or row.unsearched or is_in_use(case.workspace, row.name)
    ]
    each_item = (88 - UNSEARCHED_WIDTH) / max((row.total for row in shown if row.total), default=1)
    drawn = []
    for row in shown:
        widths = [(part.style, 3 + part.counts.total() * each_item) for part in row.parts]
        widths += [("unsearched", UNSEARCHED_WIDTH)] * row.unsearched
        starts = accumulate((width for _, width in widths), initial=0.0)
        drawn.append(
            Drawn(
                row,
                [
                    (style, f"{x:.1f}%", f"{width - 0.5:.1f}%")
                    for (style, width), x in zip(widths, starts, strict=False)
                ],
            )
        )
    return drawn
