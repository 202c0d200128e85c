"""The sentences in letters that depend on the law, or on how a source ended."""

from collections.abc import Iterable

from console.desk.laws import LAWS
from console.desk.models import Extension, Refusal, Regime, RequestKind
from console.desk.packages.contents import Out
from console.erasure import verdicts
from console.erasure.models import Erasure, Ground, Hold, Result, SourceResult
from memory.models import Owner, Workspace
from memory.sources.base import Kind
from memory.sources.findings import Code, Finding, amounts, in_words
from memory.sources.kinds import builtin

# Marks what only staff can supply.
BLANK = "[Complete before sending: {}.]"

ASKED: dict[str, str] = {
    RequestKind.ERASURE: "to erase your personal data",
    RequestKind.ACCESS: "for a copy of your personal data",
    RequestKind.BOTH: "for a copy of your personal data, and then to erase it",
    RequestKind.CORRECTION: "to correct your personal data",
    RequestKind.RESTRICTION: "to restrict the use of your personal data",
    RequestKind.OBJECTION: "to stop a use of your personal data",
    RequestKind.UNCLEAR: "about your personal data",
}
DELAYS: dict[str, str] = {
    Extension.COMPLEX: "it is complex",
    Extension.NUMEROUS: "we have a number of requests from you to deal with",
}
REFUSALS: dict[str, str] = {
    Refusal.IDENTITY: "We could not confirm that the request came from the person whose data it concerns. "
    "If you can help us to confirm that, please ask again.",
    Refusal.UNFOUNDED: "We consider the request manifestly unfounded. " + BLANK.format("say why"),
    Refusal.EXCESSIVE: "We consider the request manifestly excessive. " + BLANK.format("say why"),
    Refusal.OUT_OF_SCOPE: "The law under which you asked does not apply to this request. "
    + BLANK.format("say why"),
    Refusal.OTHER: BLANK.format("give the reason"),
}
WITHHELD: dict[str, str] = {
    Out.STAFF: "We left {} out of the copy after review.",
    Out.SHARED: "We left {} out of the copy, from a channel that other people share.",
    Out.RESTRICTED: "We left {} out of the copy, as restricted: we have no consent or legal duty on record for "
    "releasing such conversations.",
    Out.UNREAD: "We left {} out of the copy, which we could not read when we made it.",
}
_POINTS: dict[str, str] = dict(zip(Ground.values, "abcde", strict=True))
_TECHNICAL = "This is a technical limit, not a legal exception."
_THEIR_WORD = "was confirmed by those who run that system. We could not check that ourselves."
_MEANINGS = {
    Kind.FILES: "A file holds notes that an assistant keeps between conversations.",
    Kind.RECORDS: "A record is an entry in a database.",
    Kind.MENTIONS: "A mention is a passage about you in someone else’s data.",
    Kind.DERIVED: "A derived record is made from other data, such as an entry in a search index.",
    Kind.IDENTITY: "A member record lists your account identifiers.",
}
_LEFT = {
    Code.UNDELETABLE: f"We could not delete {{}}, as our tools have no way to. {_TECHNICAL}",
    Code.UNAPPROVED: "We found more data late in the work, and have not erased it: {}. No legal exception "
    "is claimed for it.",
    Code.COPY_OWED: "We are keeping {} until we have given you the copy that you asked for.",
    Code.STILL_THERE: f"We tried to delete {{}}, but that did not work. {_TECHNICAL}",
}
# Why data of theirs may remain, though none is known to.
GAPS = {
    Code.UNATTRIBUTED: "It holds data that we cannot tie to any person, so we cannot rule out that some is yours.",
    Code.LEFTOVERS: "It still holds remains of data that was deleted earlier, and some may be yours.",
    Code.POSSIBLE_MATCH: "It holds data that may be yours or someone else’s, which we left alone.",
    Code.UNDECODABLE: "Some of its data is stored in a form that we could not read or search.",
    Code.OUT_OF_REACH: "Part of it is beyond the reach of our tools, so data may remain.",
    Code.OWNERS_UNKNOWN: "It files data under account details that we could not match to an e-mail address, so "
    "we may have missed some of yours.",
    Code.MANUAL: "Our tools cannot reach it, so it is handled by hand. That is not finished yet.",
    Code.UNCONFIRMED: "We could not understand all of its answer, so it may hold more.",
    Code.FAULT: "We could not finish checking it, so data may remain.",
    Code.ADDRESS_UNRESOLVED: "We could not tie your e-mail address to an account, so we may have missed data "
    "that is filed under one. If you can tell us your account details, we will look again.",
    Code.LINK_FAILED: "We could not read some of the records that say which data is yours, so we may have "
    "missed some.",
}


def exception(ground: str, regime: str, *, erasing: bool = True) -> str:
    """The grounds are those of Article 17(3), so no article is cited under another law or right."""
    name = Ground(ground).label.lower()
    if erasing and LAWS[regime].cites_article_17:
        return f"{name} (Article 17(3)({_POINTS[ground]}) of the {Regime(regime).label})"
    return name


def is_in_use(workspace: Workspace, source: str) -> bool:
    """Many teams keep nothing in the built-in store, and a letter that named it would puzzle the person."""
    others = workspace.sources.exists()
    return source != builtin.NAME or not others or Owner.objects.filter(workspace=workspace).exists()


def about_gaps(findings: Iterable[Finding]) -> list[str]:
    codes = {finding.code for finding in findings}
    return [sentence for code, sentence in GAPS.items() if code in codes]


def about_request(erasure: Erasure) -> list[str]:
    """What is true of no one source."""
    by_hand = [each for each in erasure.findings if each.code == Code.TASK_OPEN]
    said = about_gaps(erasure.findings)
    said += [
        "Some data must be checked or deleted by hand or by a supplier, and that is not finished yet."
    ] * bool(by_hand)
    if erasure.has(Code.TASK_DONE) and not any(row.has(Code.ATTESTED) for row in erasure.results.all()):
        said.append("Some data was deleted by hand or by a supplier. We could not check that ourselves.")
    if erasure.has(Code.LINK_OUTSIDE):
        said.append("We used our account records to find your data. They are not covered by this answer.")
    return said


def glossary(rows: list[SourceResult]) -> str:
    """What the counts call things that the person has never seen."""
    counted = {kind for row in rows for kind, total in (*row.counts.items(), *row.remaining.items()) if total}
    return " ".join(meaning for kind, meaning in _MEANINGS.items() if kind in counted)


def about_source(row: SourceResult, regime: str) -> str:
    """What went, what remains and why."""
    findings, erased = row.findings, in_words(row.counts)
    codes = {finding.code for finding in findings}
    if row.result == Result.VERIFIED:
        return f"We erased {erased}, checked again and found nothing left." if erased else "We found nothing."
    if Code.HELD_BY_HAND in codes:
        return f"We are keeping any data of yours there under a legal hold. {_grounds(row, regime)}"
    unproven, vouched = not codes.isdisjoint(verdicts.UNPROVEN), Code.ATTESTED in codes
    said = [f"We {'asked for the deletion of' if unproven else 'erased'} {erased}."] if erased else []
    if held := in_words(amounts(findings, Code.HELD)):
        said.append(f"We are keeping {held} under a legal hold. {_grounds(row, regime)}")
    if kept := in_words(amounts(findings, Code.KEPT)):
        cited = sorted({exception(each.name, regime) for each in findings if each.code == Code.KEPT_FOR})
        said.append(f"We are keeping {kept}.")
        said += [f"The legal exception that we rely on is {'; and '.join(cited)}."] * bool(cited)
    if Code.SOFT_DELETE in codes and erased:
        said.append("That system hides what is deleted, and does not tell us when it is gone for good.")
    elif unproven:
        said.append("We could not check for ourselves that everything there is gone.")
    if vouched:
        gone = in_words(amounts(findings, Code.UNDELETABLE)) or "anything of yours that we could not reach"
        said.append(f"The deletion of {gone} {_THEIR_WORD}")
    else:
        said += [
            text.format(in_words(amounts(findings, code))) for code, text in _LEFT.items() if code in codes
        ]
        said += about_gaps(findings)
        said += [_TECHNICAL] if codes & GAPS.keys() and not codes & _LEFT.keys() else []
    return " ".join(said)


def _grounds(row: SourceResult, regime: str) -> str:
    holds = Hold.objects.filter(
        reference__in=[finding.hold for finding in row.findings], source__in=["", row.name]
    )
    cited = sorted({exception(hold.ground, regime) for hold in holds})
    if not cited:  # The hold is on someone else's data, which mentions this person.
        return BLANK.format("name the legal exception")
    return f"The legal exception that we rely on is {'; and '.join(cited)}."
