"""The sentences in letters that depend on the law, or on how a source ended."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext, ngettext_lazy

from console.desk.laws import LAWS
from console.desk.letters import counts
from console.desk.models import Extension, Refusal, RequestKind
from console.desk.packages.contents import Out
from console.erasure import verdicts
from console.erasure.models import Erasure, Ground, Hold, Result, SourceResult
from memory.models import Owner, Workspace
from memory.sources.base import Kind
from memory.sources.findings import Code, Finding, amounts
from memory.sources.kinds import builtin

if TYPE_CHECKING:
    from django_stubs_ext import StrPromise

Sentences = dict[str, "StrPromise"]

# Marks what only staff can supply, so it is in English in every letter.
BLANK = "[Complete before sending: {}.]"

RECEIVED: Sentences = {
    RequestKind.ERASURE: gettext_lazy("On %(day)s we received your request to erase your personal data."),
    RequestKind.ACCESS: gettext_lazy("On %(day)s we received your request for a copy of your personal data."),
    RequestKind.BOTH: gettext_lazy(
        "On %(day)s we received your request for a copy of your personal data, and then to erase it."
    ),
    RequestKind.CORRECTION: gettext_lazy(
        "On %(day)s we received your request to correct your personal data."
    ),
    RequestKind.RESTRICTION: gettext_lazy(
        "On %(day)s we received your request to restrict the use of your personal data."
    ),
    RequestKind.OBJECTION: gettext_lazy(
        "On %(day)s we received your request to stop a use of your personal data."
    ),
    RequestKind.UNCLEAR: gettext_lazy("On %(day)s we received your request about your personal data."),
}
DONE_BY_HAND: Sentences = {
    RequestKind.CORRECTION: gettext_lazy("Our staff have confirmed that they corrected your data."),
    RequestKind.RESTRICTION: gettext_lazy(
        "Our staff have confirmed that they restricted the use of your data."
    ),
    RequestKind.OBJECTION: gettext_lazy(
        "Our staff have confirmed that they stopped the use to which you objected."
    ),
}
DELAYS: Sentences = {
    Extension.COMPLEX: gettext_lazy("We need more time for your request, because it is complex."),
    Extension.NUMEROUS: gettext_lazy(
        "We need more time for your request, because we have a number of requests from you to deal with."
    ),
}
WITHHELD: Sentences = {
    Out.STAFF: ngettext_lazy(
        "We left %(count)s item out of the copy after review.",
        "We left %(count)s items out of the copy after review.",
        "number",
    ),
    Out.SHARED: ngettext_lazy(
        "We left %(count)s item out of the copy, from a channel that other people share.",
        "We left %(count)s items out of the copy, from a channel that other people share.",
        "number",
    ),
    Out.RESTRICTED: ngettext_lazy(
        "We left %(count)s item out of the copy, as restricted: we have no consent or legal duty on record for "
        "releasing such conversations.",
        "We left %(count)s items out of the copy, as restricted: we have no consent or legal duty on record for "
        "releasing such conversations.",
        "number",
    ),
    Out.UNREAD: ngettext_lazy(
        "We left %(count)s item out of the copy, which we could not read when we made it.",
        "We left %(count)s items out of the copy, which we could not read when we made it.",
        "number",
    ),
}
_REFUSALS: Sentences = {
    Refusal.UNFOUNDED: gettext_lazy("We consider the request manifestly unfounded."),
    Refusal.EXCESSIVE: gettext_lazy("We consider the request manifestly excessive."),
    Refusal.OUT_OF_SCOPE: gettext_lazy("The law under which you asked does not apply to this request."),
}
_GROUNDS: Sentences = {
    Ground.EXPRESSION: gettext_lazy("freedom of expression and information"),
    Ground.LEGAL_DUTY: gettext_lazy("a legal duty or public task"),
    Ground.PUBLIC_HEALTH: gettext_lazy("public health"),
    Ground.ARCHIVING: gettext_lazy("archiving, research or statistics"),
    Ground.LEGAL_CLAIMS: gettext_lazy("making or defending legal claims"),
}
_POINTS: dict[str, str] = dict(zip(Ground.values, "abcde", strict=True))
_TECHNICAL = gettext_lazy("This is a technical limit, not a legal exception.")
_MEANINGS = {
    Kind.FILES: gettext_lazy("A file holds notes that an assistant keeps between conversations."),
    Kind.RECORDS: gettext_lazy("A record is an entry in a database."),
    Kind.MENTIONS: gettext_lazy("A mention is a passage about you in someone else’s data."),
    Kind.DERIVED: gettext_lazy(
        "A derived record is made from other data, such as an entry in a search index."
    ),
}
_LEFT = {
    Code.UNDELETABLE: gettext_lazy("We could not delete %(data)s, as our tools have no way to."),
    Code.UNAPPROVED: gettext_lazy(
        "We found more data late in the work, and have not erased it: %(data)s. No legal exception "
        "is claimed for it."
    ),
    Code.COPY_OWED: gettext_lazy(
        "We are keeping %(data)s until we have given you the copy that you asked for."
    ),
    Code.STILL_THERE: gettext_lazy("We tried to delete %(data)s, but that did not work."),
}
# Why data of theirs may remain, though none is known to.
GAPS = {
    Code.UNATTRIBUTED: gettext_lazy(
        "It holds data that we cannot tie to any person, so we cannot rule out that some is yours."
    ),
    Code.LEFTOVERS: gettext_lazy(
        "It still holds remains of data that was deleted earlier, and some may be yours."
    ),
    Code.POSSIBLE_MATCH: gettext_lazy(
        "It holds data that may be yours or someone else’s, which we left alone."
    ),
    Code.UNDECODABLE: gettext_lazy("Some of its data is stored in a form that we could not read or search."),
    Code.OUT_OF_REACH: gettext_lazy("Part of it is beyond the reach of our tools, so data may remain."),
    Code.OWNERS_UNKNOWN: gettext_lazy(
        "It files data under account details that we could not match to an e-mail address, so "
        "we may have missed some of yours."
    ),
    Code.MANUAL: gettext_lazy(
        "Our tools cannot reach it, so it is handled by hand. That is not finished yet."
    ),
    Code.UNCONFIRMED: gettext_lazy("We could not understand all of its answer, so it may hold more."),
    Code.FAULT: gettext_lazy("We could not finish checking it, so data may remain."),
    Code.ADDRESS_UNRESOLVED: gettext_lazy(
        "We could not tie your e-mail address to an account, so we may have missed data "
        "that is filed under one. If you can tell us your account details, we will look again."
    ),
    Code.LINK_FAILED: gettext_lazy(
        "We could not read some of the records that say which data is yours, so we may have missed some."
    ),
}


def exception(ground: str, regime: str, *, erasing: bool = True) -> str:
    """The grounds are those of Article 17(3), so no article is cited under another law or right."""
    article = LAWS[regime].article_17
    if erasing and article:
        return f"{_GROUNDS[ground]} ({article % {'point': _POINTS[ground]}})"
    return str(_GROUNDS[ground])


def refusal(reason: str) -> str:
    """For any reason but a legal exception."""
    if reason == Refusal.IDENTITY:
        return _(
            "We could not confirm that the request came from the person whose data it concerns. "
            "If you can help us to confirm that, please ask again."
        )
    if reason == Refusal.OTHER:
        return BLANK.format("give the reason")
    return f"{_REFUSALS[reason]} {BLANK.format('say why')}"


def kept_after_reply(days: int, *, address: bool) -> str:
    if address:
        return ngettext(
            "We keep your e-mail address and our letters to you, encrypted, for %(count)s day after this reply.",
            "We keep your e-mail address and our letters to you, encrypted, for %(count)s days after this reply.",
            days,
        ) % {"count": days}
    return ngettext(
        "We keep our letters to you, encrypted, for %(count)s day after this reply.",
        "We keep our letters to you, encrypted, for %(count)s days after this reply.",
        days,
    ) % {"count": days}


def system(name: str, label: str) -> str:
    """What the person knows a source as. Only the built-in store's label is ours to translate."""
    return _("our assistants’ memory store") if name == builtin.NAME else label or name


def is_in_use(workspace: Workspace, source: str) -> bool:
    """Many teams keep nothing in the built-in store, and a letter that named it would puzzle the person."""
    others = workspace.sources.exists()
    return source != builtin.NAME or not others or Owner.objects.filter(workspace=workspace).exists()


def about_gaps(findings: Iterable[Finding]) -> list[str]:
    codes = {finding.code for finding in findings}
    return [str(sentence) for code, sentence in GAPS.items() if code in codes]


def about_request(erasure: Erasure) -> list[str]:
    """What is true of no one source."""
    by_hand = [each for each in erasure.findings if each.code == Code.TASK_OPEN]
    said = about_gaps(erasure.findings)
    said += [
        _("Some data must be checked or deleted by hand or by a supplier, and that is not finished yet.")
    ] * bool(by_hand)
    if erasure.has(Code.TASK_DONE) and not any(row.has(Code.ATTESTED) for row in erasure.results.all()):
        said.append(_("Some data was deleted by hand or by a supplier. We could not check that ourselves."))
    if erasure.has(Code.LINK_OUTSIDE):
        said.append(_("We used our account records to find your data. They are not covered by this answer."))
    return said


def glossary(rows: list[SourceResult]) -> str:
    """What the counts call things that the person has never seen."""
    counted = {kind for row in rows for kind, total in (*row.counts.items(), *row.remaining.items()) if total}
    return " ".join(str(meaning) for kind, meaning in _MEANINGS.items() if kind in counted)


def about_source(row: SourceResult, regime: str) -> str:
    """What went, what remains and why."""
    if row.result == Result.VERIFIED:
        if erased := counts.listed(row.counts):
            return _("We erased %(data)s, checked again and found nothing left.") % {"data": erased}
        return _("We found nothing.")
    if row.has(Code.HELD_BY_HAND):
        return " ".join(
            [_("We are keeping any data of yours there under a legal hold."), _holds(row, regime)]
        )
    return " ".join([*_erased_and_kept(row, regime), *_remaining(row)])


def _erased_and_kept(row: SourceResult, regime: str) -> Iterator[str]:
    erased, unproven = counts.listed(row.counts), any(map(row.has, verdicts.UNPROVEN))
    if erased:
        said = _("We asked for the deletion of %(data)s.") if unproven else _("We erased %(data)s.")
        yield said % {"data": erased}
    if held := _counted(row, Code.HELD):
        yield _("We are keeping %(data)s under a legal hold.") % {"data": held}
        yield _holds(row, regime)
    if kept := _counted(row, Code.KEPT):
        yield _("We are keeping %(data)s.") % {"data": kept}
        if grounds := {each.name for each in row.findings if each.code == Code.KEPT_FOR}:
            yield _relied_on(grounds, regime)
    if row.has(Code.SOFT_DELETE) and erased:
        yield _("That system hides what is deleted, and does not tell us when it is gone for good.")
    elif unproven:
        yield _("We could not check for ourselves that everything there is gone.")


def _remaining(row: SourceResult) -> Iterator[str]:
    if row.has(Code.ATTESTED):
        if gone := _counted(row, Code.UNDELETABLE):
            yield _("The deletion of %(data)s was confirmed by those who run that system.") % {"data": gone}
        else:
            yield _(
                "The deletion of anything of yours that we could not reach was confirmed by those who run that "
                "system."
            )
        yield _("We could not check that ourselves.")
        return
    left = list(filter(row.has, _LEFT))
    for code in left:
        yield _LEFT[code] % {"data": _counted(row, code)}
        if code in (Code.UNDELETABLE, Code.STILL_THERE):
            yield str(_TECHNICAL)
    yield from (gaps := about_gaps(row.findings))
    if gaps and not left:
        yield str(_TECHNICAL)


def _counted(row: SourceResult, code: Code) -> str:
    return counts.listed(amounts(row.findings, code))


def _holds(row: SourceResult, regime: str) -> str:
    holds = Hold.objects.filter(
        reference__in=[finding.hold for finding in row.findings], source__in=["", row.name]
    )
    if not holds:  # The hold is on someone else's data, which mentions this person.
        return BLANK.format("name the legal exception")
    return _relied_on({hold.ground for hold in holds}, regime)


def _relied_on(grounds: set[str], regime: str) -> str:
    return ngettext(
        "The legal exception that we rely on is %(grounds)s.",
        "The legal exceptions that we rely on are: %(grounds)s.",
        len(grounds),
    ) % {"grounds": "; ".join(sorted(exception(ground, regime) for ground in grounds))}
