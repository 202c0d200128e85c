"""The sentences on a request's page that depend on how it ended, why it was opened, and its dates."""

from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from django.template.defaultfilters import date as format_date

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.mail import addresses
from console.desk.models import Cause, ErasureRequest, State
from console.desk.requests.clock import Clock
from console.erasure.models import Outcome
from console.web.transcript import visible
from memory.identity import identifiers


class Ending(NamedTuple):
    tone: str
    heading: str
    text: str


class DateRow(NamedTuple):
    label: str
    text: str
    warning: str = ""  # Follows the text, in red.
    hint: str = ""


def whom(actor: Actor, case: ErasureRequest, ids: Iterable[str | None]) -> str:
    """What staff know the person by. Empty for a role that may not know, and once nothing of it is kept."""
    if not actor.may(May.LOOK_UP):
        return ""
    known = [each for each in ids if each and not each.startswith(identifiers.MEMBER)]
    return visible(next(iter([*addresses.among(known), *known, *(case.addresses or ())]), ""))


def ending(case: ErasureRequest, deleted: str, packaged: str) -> Ending:
    """For a closed request. `deleted` and `packaged` are counts in words, or empty."""
    partial = case.outcome == Outcome.PARTIAL
    if case.state != State.COMPLETED:
        why = f": {case.get_refusal_display().lower()}" if case.refusal else ""
        return Ending("", case.get_state_display() + why, "Nothing was erased under this request.")
    if case.by_hand:
        heading = f"{case.get_kind_display()}: {'done in part' if partial else 'done'}"
        return Ending(
            "warn" if partial else "good", heading, "This rests on the word of those who closed its tasks."
        )
    if not case.asks_for_erasure:
        approved = f"approved: {packaged or 'no files or conversations'}"
        if not partial:
            return Ending("good", f"Package {approved}", "Nothing was erased.")
        text = "Something could not be read or was withheld, and the cover sheet says so. Nothing was erased."
        return Ending("warn", f"Partial package {approved}", text)
    if case.erasure and case.erasure.on_word:
        text = "Nothing is known to remain, but Expunge could not check all of it, so the result is partial."
        done = f"Expunge deleted {deleted}. " if deleted else ""
        return Ending("info", "Done, in part on someone’s word", done + text)
    if partial:
        text = "Something remains, or could not be ruled out. The reply tells the person what."
        return Ending("warn", f"Partly erased: {deleted}" if deleted else "Nothing was erased", text)
    if deleted:
        text = "Every source was checked again, and held nothing more. Backups are outside this check."
        return Ending("good", f"Erased: {deleted}", text)
    text = "Every source was checked, and none held data about this person."
    return Ending("good", "Nothing held", f"{text} That is a complete answer, and it is on record.")


def cause(case: ErasureRequest) -> tuple[str, str]:
    """Why the console opened it: the words before a link to the request that it follows, and those after."""
    match case.cause:
        case Cause.LEFTOVERS:
            return (
                "A library kept copies of data that your app had deleted. They are tied to nobody, so they keep "
                "every erasure there from being complete. No person asked for this."
            ), ""
        case Cause.AGENT_REMOVED:
            return (
                f"A Slack agent was removed, and the memory of a channel that it used {'was' if case.closed else 'is'} "
                "offered for erasure. No person asked for this."
            ), "Everyone in the channel shares that memory, and other agents may still use it."
        case Cause.RETURNED:
            found = "A later check found data about the person who was erased under"
        case _:
            found = "A legal hold, now released, kept some of the person’s data from"
    return found, "The old approval does not cover it."


def clock_hint(case: ErasureRequest) -> str:
    if case.verification or case.closed or case.identified_on:
        return ""
    if case.law.waits_for_identity:
        return "If you have to ask for identity information, the month starts when it arrives."
    return "The clock does not pause while identity is checked."


def dates(case: ErasureRequest, reply_owed: bool) -> list[DateRow]:
    clock, rows = Clock(case), []
    if case.extension:
        rows.append(_extension(clock))
    if clock.acknowledge_by or case.acknowledged_on:
        late = (", late" if case.acknowledged_on else ", overdue") * clock.acknowledgement_late
        calendar = f"holiday calendar {case.calendar}" if case.calendar else "no holiday calendar"
        by = f"Due by {_day(clock.acknowledge_by)}, {case.law.acknowledge_in} business days after receipt ({calendar})."
        rows.append(
            DateRow("Acknowledgement", _sent(case.acknowledged_on), late, by if clock.acknowledge_by else "")
        )
    if case.exception:
        rows.append(DateRow("Legal exception", case.get_exception_display()))
    if case.answered_on or reply_owed:
        rows.append(DateRow("Final reply", _sent(case.answered_on), ", late" * clock.answered_late))
    return rows


def _extension(clock: Clock) -> DateRow:
    why, told = f"{clock.request.get_extension_display()}. ", clock.request.extension_told_on
    if told is None:
        return DateRow("Extension", why, "The notice is not recorded as sent, so the deadline has not moved.")
    said = f"{why}The person was told on {_day(told)}"
    if clock.extended:
        return DateRow("Extension", f"{said}, in time for the first deadline of {_day(clock.first)}.")
    return DateRow("Extension", f"{said}. ", "That was after the deadline, so the deadline has not moved.")


def _sent(on: date | None) -> str:
    return f"Sent on {_day(on)}" if on else "Not recorded"


def _day(on: date | None) -> str:
    return format_date(on, "j M Y")
