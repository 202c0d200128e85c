"""Letters to the person, built from what happened. They hold no ID and no content."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from django.conf import settings
from django.contrib.humanize.templatetags.humanize import apnumber
from django.db.models import TextChoices
from django.utils import translation
from django.utils.text import get_text_list
from django.utils.translation import gettext as _

from console.audit.actors import Actor
from console.audit.events import Event
from console.desk import languages
from console.desk.letters import wording
from console.desk.models import Cause, ErasureRequest, Mail, Package, Refusal, State
from console.desk.packages import contents
from console.desk.packages.contents import Out
from console.desk.requests import actions, clock, workflow
from console.desk.requests.deadlines import written
from console.desk.requests.workflow import performs
from console.erasure.models import Outcome, Result, SourceResult
from memory.errors import NotFound, Refused
from memory.models import Workspace
from memory.sources.findings import Code

OVERTAKEN = (
    "This is the letter as it was sent. Things have changed since, so it would not read the same today."
)


class LetterKind(TextChoices):
    ACKNOWLEDGEMENT = "acknowledgement", "Acknowledgement"
    EXTENSION = "extension", "Extension notice"
    COMPLETION = "completion", "Completion letter"
    PARTIAL = "partial", "Partial completion letter"
    NOTHING_HELD = "nothing-held", "Nothing-held letter"
    REFUSAL = "refusal", "Refusal letter"
    PACKAGE = "package", "Link to the package"  # Only ever sent by e-mail, from `mail/delivery.py`.


@dataclass(frozen=True)
class Letter:
    kind: LetterKind
    subject: str
    paragraphs: list[str]
    signature: list[str]
    # These two are for staff, and no part of the letter.
    cautions: list[str]
    systems: list[str]  # The sources that it covers, in order.
    language: str
    sent_on: date | None = None  # If this very text was recorded as sent.

    @property
    def parts(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("subject", "paragraphs", "signature", "systems")}

    @property
    def body(self) -> str:
        return "\n\n".join([*self.paragraphs, "\n".join(self.signature)])

    @property
    def text(self) -> str:
        return f"{self.subject}\n\n{self.body}"


def offered(request: ErasureRequest) -> list[LetterKind]:
    """The letters that are true of the request now. The last is the one to send next."""
    if request.cause and not (request.follows_id and request.state == State.COMPLETED):
        return []
    if request.state == State.REJECTED:
        return [LetterKind.REFUSAL]
    if request.state == State.COMPLETED:
        return [_ending(request)]
    if request.closed:
        return []
    return [LetterKind.ACKNOWLEDGEMENT, *([LetterKind.EXTENSION] if request.extension else [])]


def recorded_on(request: ErasureRequest, kind: LetterKind) -> date | None:
    """When a letter of this sort was recorded as sent, whether or not its text was kept."""
    if kind == LetterKind.EXTENSION:
        return request.sent_letters.filter(kind=kind).values_list("sent_on", flat=True).first()
    return request.acknowledged_on if kind == LetterKind.ACKNOWLEDGEMENT else request.answered_on


@performs(actions.READ_LETTER, "letters.write")
def write(
    *, actor: Actor, request: ErasureRequest, kind: str = "", current: bool = False, language: str = ""
) -> Letter:
    """The letter as it was sent. If it has not been, or with `current` or another language, as it reads now."""
    if kind and kind not in LetterKind.values:
        raise NotFound(f"There is no such letter. The kinds are: {', '.join(LetterKind.values)}.")
    kept = request.sent_letters.filter(parts__isnull=False)
    kept = kept.filter(language=languages.check(language)) if language else kept
    true, sent = offered(request), {} if current else {row.kind: row for row in kept}
    if not (true or kind in sent):
        raise Refused(f"{request.reference} has no letter to send.", code="no_letter")
    chosen = LetterKind(kind or true[-1])
    if chosen not in (*true, *sent):
        raise Refused(
            f"That letter would not be true of {request.reference}. Use: {', '.join(true)}.", code="no_letter"
        )
    workflow.record(actor, request, Event.LETTER_VIEWED, kind=chosen.value)
    language = sent[chosen].language if chosen in sent else language
    now = compose(request, chosen, language) if chosen in true else None
    if now and chosen not in sent:
        day = recorded_on(request, chosen)
        other = (
            [f"A letter was recorded as sent on {written(day)}. This is not its text, but today’s."]
            if day
            else []
        )
        return replace(now, cautions=[*other, *now.cautions])
    row = sent[chosen]
    same = now is not None and now.parts == row.parts
    cautions = now.cautions if now and same else [OVERTAKEN]
    return Letter(chosen, **row.parts, cautions=cautions, language=row.language, sent_on=row.sent_on)


def compose(request: ErasureRequest, kind: LetterKind, language: str = "") -> Letter:
    """In the request's language, unless another is given."""
    workspace, language = request.workspace, language or request.language
    with translation.override(language):
        paragraphs = framed(workspace, [_opening(request), *_BODIES[kind](request)])
        return Letter(
            kind,
            subject(request),
            paragraphs,
            signature(workspace),
            list(_cautions(request, paragraphs)),
            [row.name for row in _results(request)] if request.closed else [],
            language,
        )


def subject(request: ErasureRequest) -> str:
    return _("Your data request %(reference)s") % {"reference": request.reference}


def framed(workspace: Workspace, paragraphs: Iterable[str]) -> list[str]:
    """Between the workspace's own opening and closing in the active language, if it has them."""
    own = workspace.letter_texts.get(translation.get_language(), {})
    return [_("Hello,"), *filter(None, [own.get("opening"), *paragraphs, own.get("closing")])]


def signature(workspace: Workspace) -> list[str]:
    name = workspace.organisation or wording.BLANK.format("your organisation")
    return [_("Kind regards,"), name, *filter(None, [workspace.contact])]


def _cautions(request: ErasureRequest, paragraphs: list[str]) -> Iterator[str]:
    if any(wording.BLANK.partition("{")[0] in paragraph for paragraph in paragraphs):
        yield "Fill in the part in square brackets before you send it."
    if not request.workspace.organisation:
        yield "The letter is unsigned. An admin can name your organisation in Settings."
    package = _package(request) if request.state == State.COMPLETED and request.asks_for_copy else None
    linked = request.mail.filter(challenge__package=package, status=Mail.Status.SENT)
    if package and not (package.collected_at or linked.exists()):
        yield "Nobody has downloaded the package that this letter promises, and no link to it has been sent."
    if unnamed := [row.name for row in _results(request) if row.label in ("", row.name) and request.closed]:
        yield f"Give {get_text_list([*unnamed], 'and')} a label, so that later letters use no technical name."
    for later in request.follow_ups.filter(cause__in=[Cause.RETURNED, Cause.HOLD_RELEASED]):
        yield f"Things have changed since these results. See {later.reference}: {later.get_cause_display()}."


def _results(request: ErasureRequest) -> list[SourceResult]:
    rows = request.erasure.results.all() if request.erasure and request.asks_for_erasure else []
    return [
        row
        for row in rows
        if row.counts or row.result != Result.VERIFIED or wording.is_in_use(request.workspace, row.name)
    ] or list(rows)


def _ending(request: ErasureRequest) -> LetterKind:
    rows = _results(request)
    if request.outcome == Outcome.PARTIAL or any(row.result != Result.VERIFIED for row in rows):
        return LetterKind.PARTIAL
    if request.asks_for_copy and (package := _package(request)) and package.partial:
        return LetterKind.PARTIAL
    empty = rows and not any(any(row.counts.values()) for row in rows)
    return LetterKind.NOTHING_HELD if empty and not request.asks_for_copy else LetterKind.COMPLETION


def _opening(request: ErasureRequest) -> str:
    if request.cause and request.follows:
        return f"We are writing again about your earlier request, {request.follows.reference}."
    return f"On {written(request.received)} we received your request {wording.ASKED[request.kind]}."


def _acknowledgement(request: ErasureRequest) -> Iterator[str]:
    if request.verification:
        yield "We have confirmed your identity, and are working on your request."
    else:
        yield (
            "Before we act, we need to confirm that it came from you. We may ask you to sign in, or to "
            "reply from the address on your account."
        )
    if request.asks_for_copy and request.asks_for_erasure:
        yield "We will provide a copy of your data before we erase it."
    if request.overdue:
        yield f"Our answer was due by {written(request.due)}. We are sorry that it is late."
    else:
        yield f"We will answer by {written(request.due)}."


def _extension(request: ErasureRequest) -> Iterator[str]:
    dates = clock.Clock(request)
    yield f"We need more time for your request, because {wording.DELAYS[request.extension]}."
    if (request.extension_told_on or request.workspace.today()) > dates.first:
        yield f"We should have answered or told you this by {written(dates.first)}. We are sorry."
    if dates.longest and dates.longest >= request.workspace.today():
        yield f"We will answer by {written(dates.longest)}."
    else:
        yield "That further time has also passed. We will answer as soon as we can."
    yield request.law.remedies


def _result(request: ErasureRequest) -> Iterator[str]:
    rows, partial = _results(request), _ending(request) == LetterKind.PARTIAL
    if request.asks_for_copy:
        yield from _copy(request)
    if rows and request.erasure:
        day, several = written(clock.closed_on(request)), len(rows) > 1
        systems = f"the {apnumber(len(rows))} systems" if several else "the system"
        where = f"{systems} that we searched for our AI assistants’ memory and conversations"
        if any(row.has(Code.MANUAL) for row in rows):
            where = f"{systems} that this answer covers"
        if request.erasure.on_word:
            yield f"The erasure is done in {where}, but part of that rests on the word of others."
        elif request.erasure.outcome == Outcome.PARTIAL:
            yield f"We ended our own work on {day}, but cannot show that everything is erased from {where}."
        elif _ending(request) == LetterKind.NOTHING_HELD:
            yield f"As of {day}, {where} held no data under the account details that we confirmed."
        else:
            yield f"We completed the erasure on {day}, in {where}."
        for row in rows:
            yield f"In {row.label or row.name}: {wording.about_source(row, request.regime)}"
        yield from filter(None, [" ".join(wording.about_request(request.erasure)), wording.glossary(rows)])
        yield from _limits(rows)
    yield "We keep a record of this request and of how we answered it."
    if rows:
        yield (
            "We also keep your account identifiers, encrypted and for a limited time, to check that erased "
            "data stays erased, and a coded form of them in our audit log."
        )
    if partial or request.law.remedies_in_every_reply:
        yield f"If you are unhappy with this answer, please tell us. {request.law.remedies}"


def _copy(request: ErasureRequest) -> Iterator[str]:
    yield "A copy of your data is provided separately, with a cover sheet that says what it includes."
    if not (package := _package(request)):
        return
    if any(source["notes"] for source in package.sources):
        yield (
            "The copy is incomplete, because we could not read everything that we may hold. The cover sheet "
            "says what is missing."
        )
    erased = request.asks_for_erasure
    for why, sentence in wording.WITHHELD.items():
        if count := package.left_out.get(why):
            yield sentence.format(_items(count))
    if package.left_out.get(Out.REDACTED):
        yield "We blanked some passages after review, to protect other people."
    if erased and contents.withheld(package):
        yield "The erasure also covered what we left out of the copy, so we can no longer supply what it took."
    if erased and package.later:
        yield (
            f"After we made the copy, our assistants wrote or changed {_items(package.later)} of yours. The "
            "erasure covered that newer data, which is not in your copy."
        )


def _items(count: int) -> str:
    return f"{count:,} item{'s' * (count != 1)}"


def _package(request: ErasureRequest) -> Package | None:
    """The one that answers: an access request completes with its newest, and an erasure deletes the rest."""
    return (
        request.packages.exclude(collected_at=None) if request.asks_for_erasure else request.packages
    ).last()


def _limits(rows: list[SourceResult]) -> Iterator[str]:
    if any(row.has(Code.SEARCHED) for row in rows):
        yield (
            "We also searched other records for the identifiers and contact details that we know are yours. "
            "A text search misses "
            "paraphrase, so a passage that describes you in other words may remain."
        )
    if unsearched := [row.label or row.name for row in rows if row.has(Code.NOT_SEARCHED)]:
        names = get_text_list([*unsearched], "or")
        yield f"We could not search {names} for mentions of you, so some may remain there."
    if all(row.result == Result.VERIFIED and not any(row.counts.values()) for row in rows):
        yield "Our backups were not searched."
    elif settings.BACKUP_DAYS_SET:
        yield f"Erased data may stay in our backups until they expire, within {settings.BACKUP_DAYS} days."
    else:
        yield "Erased data may stay in our backups until they expire."


def _refusal(request: ErasureRequest) -> Iterator[str]:
    yield "We have decided not to act on your request."
    if request.refusal == Refusal.EXCEPTION:
        erasing = request.asks_for_erasure
        ground = wording.exception(request.exception, request.regime, erasing=erasing)
        yield f"A legal exception covers all of the data: {ground}."
    else:
        yield wording.REFUSALS[request.refusal]
    yield request.law.remedies


_BODIES = {
    LetterKind.ACKNOWLEDGEMENT: _acknowledgement,
    LetterKind.EXTENSION: _extension,
    LetterKind.COMPLETION: _result,
    LetterKind.PARTIAL: _result,
    LetterKind.NOTHING_HELD: _result,
    LetterKind.REFUSAL: _refusal,
}
