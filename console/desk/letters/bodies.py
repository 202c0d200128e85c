"""The paragraphs of each kind of letter, in the active language."""

from collections.abc import Iterator

from django.conf import settings
from django.contrib.humanize.templatetags.humanize import apnumber
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from console.desk import languages
from console.desk.languages import long_date
from console.desk.letters import counts, wording
from console.desk.mail import addresses
from console.desk.models import Cause, ErasureRequest, Package, Refusal, RequestKind, State
from console.desk.packages import contents
from console.desk.packages.contents import Out
from console.desk.requests import by_hand_flow, clock
from console.erasure import verdicts
from console.erasure.models import Erasure, Outcome, Result, SourceResult
from memory.sources.findings import Code


def results(request: ErasureRequest) -> list[SourceResult]:
    rows = request.erasure.results.all() if request.erasure and request.asks_for_erasure else []
    return [
        row
        for row in rows
        if row.counts or row.result != Result.VERIFIED or wording.is_in_use(request.workspace, row.name)
    ] or list(rows)


def package_of(request: ErasureRequest) -> Package | None:
    """The one that answers: an access request completes with its newest, and an erasure deletes the rest."""
    return (
        request.packages.exclude(collected_at=None) if request.asks_for_erasure else request.packages
    ).last()


def opening(request: ErasureRequest) -> str:
    if request.cause and request.follows:
        earlier = {"reference": request.follows.reference}
        return _("We are writing again about your earlier request, %(reference)s.") % earlier
    return wording.RECEIVED[request.kind] % {"day": long_date(request.received)}


def acknowledgement(request: ErasureRequest) -> Iterator[str]:
    if request.kind == RequestKind.UNCLEAR:
        yield _(
            "Please tell us what you would like us to do. For example, we can give you a copy of your data, "
            "correct it or erase it."
        )
    if request.verification:
        yield _("We have confirmed your identity, and are working on your request.")
    else:
        yield _(
            "Before we act, we need to confirm that it came from you. We may ask you to sign in, or to "
            "reply from the address on your account."
        )
    if request.asks_for_copy and request.asks_for_erasure:
        yield _("We will provide a copy of your data before we erase it.")
    due = {"day": long_date(request.due)}
    if request.overdue:
        yield _("Our answer was due by %(day)s. We are sorry that it is late.") % due
    else:
        yield _("We will answer by %(day)s.") % due


def extension(request: ErasureRequest) -> Iterator[str]:
    dates = clock.Clock(request)
    yield str(wording.DELAYS[request.extension])
    if (request.extension_told_on or request.workspace.today()) > dates.first:
        yield _("We should have answered or told you this by %(day)s. We are sorry.") % {
            "day": long_date(dates.first)
        }
    if dates.longest and dates.longest >= request.workspace.today():
        yield _("We will answer by %(day)s.") % {"day": long_date(dates.longest)}
    else:
        yield _("That further time has also passed. We will answer as soon as we can.")
    yield str(request.law.extension_remedies or request.law.remedies)


def result(request: ErasureRequest, *, partial: bool = False, nothing_held: bool = False) -> Iterator[str]:
    rows = results(request)
    if request.by_hand:
        yield from _by_hand(request)
    if request.asks_for_copy:
        yield from _copy(request)
    if rows and request.erasure:
        values = {"count": apnumber(len(rows)), "day": long_date(clock.closed_on(request))}
        yield _summary(request.erasure, rows, nothing_held) % values
        for row in rows:
            system, account = wording.system(row.name, row.label), wording.about_source(row, request.regime)
            yield _("In %(system)s: %(account)s") % {"system": system, "account": account}
        yield from _since(request)
        yield from filter(None, [" ".join(wording.about_request(request.erasure)), wording.glossary(rows)])
        yield from _limits(rows)
    yield _("We keep a record of this request and of how we answered it.")
    if rows:
        yield _(
            "We also keep your account identifiers, encrypted and for a limited time, to check that erased "
            "data stays erased, and a coded form of them in our audit log."
        )
    yield _kept(request)
    if partial:
        yield from _appeal(request)
    if partial or request.law.remedies_in_every_reply:
        yield " ".join([_("If you are unhappy with this answer, please tell us."), str(request.law.remedies)])


def _since(request: ErasureRequest) -> Iterator[str]:
    """What a hold kept may have gone by the time that the letter does."""
    later = (
        request.follow_ups.filter(cause=Cause.HOLD_RELEASED)
        .exclude(state__in=[State.REJECTED, State.CANCELLED])
        .last()
    )
    if later:
        yield _("That was the position on %(day)s.") % {"day": long_date(clock.closed_on(request))}
    if later and later.state == State.COMPLETED and later.outcome == Outcome.COMPLETE:
        yield _("Since then, the legal hold has ended, and we have erased the data that it covered.")
    elif later:
        yield _(
            "Since then, a legal hold has ended, and we have taken up the erasure of the data that it covered."
        )


def refusal(request: ErasureRequest) -> Iterator[str]:
    if request.asks_for_erasure and request.packages.filter(collected_at__isnull=False).exists():
        yield _("We have provided a copy of your data, but have decided not to erase the data.")
    else:
        yield _("We have decided not to act on your request.")
    if request.refusal == Refusal.EXCEPTION:
        ground = wording.exception(request.exception, request.regime, erasing=request.asks_for_erasure)
        yield _("A legal exception covers all of the data: %(ground)s.") % {"ground": ground}
    else:
        yield wording.refusal(request.refusal)
    yield _kept(request)
    yield from _appeal(request)
    yield str(request.law.remedies)


def _kept(request: ErasureRequest) -> str:
    return wording.kept_after_reply(settings.REPLY_DAYS, address=bool(addresses.confirmed(request)))


def _appeal(request: ErasureRequest) -> Iterator[str]:
    if days := request.law.appeal_days:
        yield ngettext(
            "To appeal against this decision, write to us and quote %(reference)s. We will answer in writing, "
            "with our reasons, within %(count)s day.",
            "To appeal against this decision, write to us and quote %(reference)s. We will answer in writing, "
            "with our reasons, within %(count)s days.",
            days,
        ) % {"reference": request.reference, "count": days}


def _by_hand(request: ErasureRequest) -> Iterator[str]:
    """It rests on closed tasks, which say that the work was done, and not what it was."""
    if not any(task.source for task in by_hand_flow.work(request)):
        yield _(
            "We searched our AI assistants’ memory and conversations, and found no data under the account "
            "details that we confirmed."
        )
        yield wording.BLANK.format("say what was done about the request")
    else:
        if request.outcome == Outcome.PARTIAL:
            yield _("We have done only part of what you asked.")
            yield wording.BLANK.format("say what was not done, and why")
        else:
            yield str(wording.DONE_BY_HAND[request.kind])
        yield _("This answer covers our AI assistants’ memory and conversations.")
        if by_hand_flow.recipients_told(request):
            yield _("We have passed this on to recipients of your data. You can ask us who they are.")
    if request.kind == RequestKind.RESTRICTION:
        yield _("We will tell you before we lift any restriction on your data.")


def _summary(erasure: Erasure, rows: list[SourceResult], nothing_held: bool) -> str:
    """Its `count` and `day` are still to be filled in. A source that is worked by hand was not searched."""
    count, by_hand = len(rows), any(row.has(Code.MANUAL) for row in rows)
    if erasure.on_word and by_hand:
        return ngettext(
            "The erasure is done in the system that this answer covers, but part of that rests on the "
            "word of others.",
            "The erasure is done in the %(count)s systems that this answer covers, but part of that "
            "rests on the word of others.",
            count,
        )
    if erasure.on_word:
        return ngettext(
            "The erasure is done in the system that we searched for our AI assistants’ memory and "
            "conversations, but part of that rests on the word of others.",
            "The erasure is done in the %(count)s systems that we searched for our AI assistants’ "
            "memory and conversations, but part of that rests on the word of others.",
            count,
        )
    if erasure.outcome == Outcome.PARTIAL and not by_hand and _only_kept(erasure, rows):
        return _(
            "We finished our work on %(day)s. We have kept data of yours for a legal reason, as explained "
            "below. Our check found no other data of yours left in the systems that we searched."
        )
    if erasure.outcome == Outcome.PARTIAL and by_hand:
        return ngettext(
            "We ended our own work on %(day)s, but cannot show that everything is erased from the "
            "system that this answer covers.",
            "We ended our own work on %(day)s, but cannot show that everything is erased from the "
            "%(count)s systems that this answer covers.",
            count,
        )
    if erasure.outcome == Outcome.PARTIAL:
        return ngettext(
            "We ended our own work on %(day)s, but cannot show that everything is erased from the "
            "system that we searched for our AI assistants’ memory and conversations.",
            "We ended our own work on %(day)s, but cannot show that everything is erased from the "
            "%(count)s systems that we searched for our AI assistants’ memory and conversations.",
            count,
        )
    if nothing_held:
        return ngettext(
            "As of %(day)s, the system that we searched for our AI assistants’ memory and "
            "conversations held no data under the account details that we confirmed.",
            "As of %(day)s, the %(count)s systems that we searched for our AI assistants’ memory and "
            "conversations held no data under the account details that we confirmed.",
            count,
        )
    if by_hand:
        return ngettext(
            "We completed the erasure on %(day)s, in the system that this answer covers.",
            "We completed the erasure on %(day)s, in the %(count)s systems that this answer covers.",
            count,
        )
    return ngettext(
        "We completed the erasure on %(day)s, in the system that we searched for our AI assistants’ "
        "memory and conversations.",
        "We completed the erasure on %(day)s, in the %(count)s systems that we searched for our AI "
        "assistants’ memory and conversations.",
        count,
    )


def _only_kept(erasure: Erasure, rows: list[SourceResult]) -> bool:
    """Whether a hold or a legal exception is all that stands between it and a complete erasure."""
    findings = [*erasure.findings, *(each for row in rows for each in row.findings)]
    short = {each.code for each in findings if verdicts.result([each]) != Result.VERIFIED}
    settled = all(row.result in (Result.VERIFIED, Result.RETAINED) for row in rows)
    return settled and bool(short) and short <= {Code.HELD, Code.HOLD, Code.KEPT, Code.KEPT_FOR}


def _copy(request: ErasureRequest) -> Iterator[str]:
    yield _("A copy of your data is provided separately, with a cover sheet that says what it includes.")
    if not (package := package_of(request)):
        return
    if any(source["notes"] for source in package.sources):
        yield _(
            "The copy is incomplete, because we could not read everything that we may hold. The cover sheet "
            "says what is missing."
        )
    erased = request.asks_for_erasure
    for why, sentence in wording.WITHHELD.items():
        if count := package.left_out.get(why):
            yield sentence % counts.values(count)
    if package.left_out.get(Out.REDACTED):
        yield _("We blanked some passages after review, to protect other people.")
    if erased and contents.withheld(package):
        yield _(
            "The erasure also covered what we left out of the copy, so we can no longer supply what it took."
        )
    if erased and package.later:
        yield ngettext(
            "After we made the copy, our assistants wrote or changed %(count)s item of yours. The erasure "
            "covered that newer data, which is not in your copy.",
            "After we made the copy, our assistants wrote or changed %(count)s items of yours. The erasure "
            "covered that newer data, which is not in your copy.",
            package.later,
        ) % counts.values(package.later)


def _limits(rows: list[SourceResult]) -> Iterator[str]:
    if any(row.has(Code.SEARCHED) for row in rows):
        yield _(
            "We also searched other records for the identifiers and contact details that we know are yours. "
            "A text search misses paraphrase, so a passage that describes you in other words may remain."
        )
    if unsearched := [wording.system(row.name, row.label) for row in rows if row.has(Code.NOT_SEARCHED)]:
        names = {"systems": languages.listed(unsearched, "or")}
        yield _("We could not search %(systems)s for mentions of you, so some may remain there.") % names
    if all(row.result == Result.VERIFIED and not any(row.counts.values()) for row in rows):
        yield _("Our backups were not searched.")
    elif settings.BACKUP_DAYS_SET:
        yield ngettext(
            "Erased data may stay in our backups until they expire, within %(count)s day.",
            "Erased data may stay in our backups until they expire, within %(count)s days.",
            settings.BACKUP_DAYS,
        ) % counts.values(settings.BACKUP_DAYS)
    else:
        yield _("Erased data may stay in our backups until they expire.")
