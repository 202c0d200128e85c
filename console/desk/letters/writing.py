"""Letters to the person, built from what happened. They hold no ID and no content."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Any

from django.db.models import TextChoices
from django.utils import translation
from django.utils.text import get_text_list
from django.utils.translation import gettext as _

from console.audit.actors import Actor
from console.audit.events import Event
from console.desk import languages
from console.desk.letters import bodies, wording
from console.desk.models import Cause, ErasureRequest, Mail, State
from console.desk.requests import actions, workflow
from console.desk.requests.deadlines import written
from console.desk.requests.workflow import performs
from console.erasure.models import Outcome, Result
from memory.errors import NotFound, Refused
from memory.models import Workspace

OVERTAKEN = (
    "This is the letter as it was sent. Things have changed since, so it would not read the same today."
)
_DELETED = "The letter that was sent on {} has been deleted, since letters are kept only for a time."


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
    deleted = dict(request.sent_letters.filter(parts__isnull=True).values_list("kind", "sent_on"))
    if kind in deleted and kind not in true:
        raise Refused(_DELETED.format(written(deleted[kind])), code="no_letter")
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
        other = []
        if chosen in deleted:
            other = [f"{_DELETED.format(written(deleted[chosen]))} This is today’s text."]
        elif day := recorded_on(request, chosen):
            other = [f"A letter was recorded as sent on {written(day)}. This is not its text, but today’s."]
        return replace(now, cautions=[*other, *now.cautions])
    row = sent[chosen]
    if now and _substance(now.parts, language) == _substance(row.parts, language):
        cautions = now.cautions
    elif now and request.mail.filter(digest=digest(request, now), status=Mail.Status.SENT).exists():
        cautions = []  # It differs only by what staff put in its gaps.
    else:
        cautions = [OVERTAKEN]
    return Letter(chosen, **row.parts, cautions=cautions, language=row.language, sent_on=row.sent_on)


def compose(request: ErasureRequest, kind: LetterKind, language: str = "") -> Letter:
    """In the request's language, unless another is given."""
    workspace, language = request.workspace, language or request.language
    with translation.override(language):
        paragraphs = framed(workspace, [bodies.opening(request), *_BODIES[kind](request)])
        return Letter(
            kind,
            subject(request),
            paragraphs,
            signature(workspace),
            [*_cautions(request, paragraphs), *_legal_cautions(request, kind)],
            [row.name for row in bodies.results(request)] if request.closed else [],
            language,
        )


def digest(request: ErasureRequest, letter: Letter) -> str:
    return request.workspace.hasher("letter")(json.dumps([letter.kind, letter.parts]))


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
    package = (
        bodies.package_of(request) if request.state == State.COMPLETED and request.asks_for_copy else None
    )
    linked = request.mail.filter(challenge__package=package, status=Mail.Status.SENT)
    if package and not (package.collected_at or linked.exists()):
        yield "Nobody has downloaded the package that this letter promises, and no link to it has been sent."
    if unnamed := [
        row.name for row in bodies.results(request) if row.label in ("", row.name) and request.closed
    ]:
        yield f"Give {get_text_list([*unnamed], 'and')} a label, so that later letters use no technical name."
    for later in request.follow_ups.filter(cause__in=[Cause.RETURNED, Cause.HOLD_RELEASED]):
        yield f"Things have changed since these results. See {later.reference}: {later.get_cause_display()}."


def _legal_cautions(request: ErasureRequest, kind: LetterKind) -> Iterator[str]:
    law = request.law
    if request.kind in law.lacks:
        yield (
            f"The {request.get_regime_display()} gives no general right to {request.kind}. You may still do as "
            "they ask, and another law or your own policy may require it."
        )
    yield from (law.cautions[key] for key in (request.kind, kind) if key in law.cautions)
    if law.appeal_days and kind in (LetterKind.REFUSAL, LetterKind.PARTIAL) and not request.workspace.contact:
        yield "The letter offers an appeal, but no address for it. An admin can give a contact in Settings."


def _substance(parts: dict[str, Any], language: str) -> dict[str, Any]:
    """Without the sentence on how long the address and letters are kept, which changes as they go."""
    with translation.override(language):
        numbers = set(map(int, re.findall(r"\d{1,9}", " ".join(parts["paragraphs"]))))
        passing = {wording.kept_after_reply(days, address=has) for days in numbers for has in (True, False)}
    return parts | {"paragraphs": [each for each in parts["paragraphs"] if each not in passing]}


def _ending(request: ErasureRequest) -> LetterKind:
    rows = bodies.results(request)
    if request.outcome == Outcome.PARTIAL or any(row.result != Result.VERIFIED for row in rows):
        return LetterKind.PARTIAL
    if request.asks_for_copy and (package := bodies.package_of(request)) and package.partial:
        return LetterKind.PARTIAL
    empty = rows and not any(any(row.counts.values()) for row in rows)
    return LetterKind.NOTHING_HELD if empty and not request.asks_for_copy else LetterKind.COMPLETION


_BODIES: dict[LetterKind, Callable[[ErasureRequest], Iterator[str]]] = {
    LetterKind.ACKNOWLEDGEMENT: bodies.acknowledgement,
    LetterKind.EXTENSION: bodies.extension,
    LetterKind.COMPLETION: bodies.result,
    LetterKind.PARTIAL: partial(bodies.result, partial=True),
    LetterKind.NOTHING_HELD: partial(bodies.result, nothing_held=True),
    LetterKind.REFUSAL: bodies.refusal,
}
