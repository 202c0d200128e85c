"""E-mailing a letter: only to a confirmed address, as staff saw it, and once."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from django.db.models import Q, QuerySet
from django.utils import translation

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk import languages
from console.desk.letters import typed_text, wording, writing
from console.desk.letters.writing import Letter, LetterKind
from console.desk.mail import addresses, messages, package_links, queueing, smtp
from console.desk.models import ErasureRequest, Mail, State
from console.desk.requests import actions, workflow
from console.desk.requests.deadlines import written
from console.desk.requests.workflow import changes, performs
from memory.errors import Invalid, NotFound, Problem, Refused
from memory.identity import identifiers

NO_ADDRESS = "No e-mail address is confirmed as theirs, so copy the letter into the ticket instead."
_GAP = re.compile(re.escape(wording.BLANK).replace(re.escape("{}"), r"([^\]]*)"))
_INTERIM = (LetterKind.ACKNOWLEDGEMENT, LetterKind.EXTENSION, LetterKind.PACKAGE)


@performs(actions.READ_LETTER, "sending.preview")
def preview(
    *, actor: Actor, request: ErasureRequest, kind: str = "", current: bool = False, language: str = ""
) -> Letter:
    """As `writing.write`, and the mail with the link to a package too."""
    if kind == LetterKind.PACKAGE:
        return package_links.preview(request, language and languages.check(language))
    letter = writing.write(actor=actor, request=request, kind=kind, current=current, language=language)
    if letter.sent_on and not actor.may(May.LOOK_UP):
        return replace(letter, **typed_text.without(request.sent_letters.get(kind=letter.kind)) or {})
    return letter


@changes(actions.SEND_LETTER, "sending.send")
def send(
    *,
    actor: Actor,
    request: ErasureRequest,
    kind: str = "",
    language: str = "",
    address: str = "",
    fill: Sequence[str] = (),
    seen: str = "",
    again: bool = False,
) -> Mail:
    """Queue a letter, by default the next. A reply that promises a package takes the link to it along.

    `fill` has the text for each of its gaps, and `seen` its digest when it was previewed. `again` sends what may
    have gone already, or a new link.
    """
    if kind and kind not in LetterKind.values:
        raise NotFound(f"There is no such letter. The kinds are: {', '.join(LetterKind.values)}.")
    chosen = LetterKind(kind) if kind else next_kind(request)
    return order(
        actor, request, chosen, language=language, address=address, fill=fill, seen=seen, again=again
    )


def order(
    actor: Actor,
    request: ErasureRequest,
    kind: LetterKind,
    *,
    language: str = "",
    address: str = "",
    fill: Sequence[str] = (),
    seen: str = "",
    again: bool = False,
) -> Mail:
    """As `send`. The caller holds the lock."""
    smtp.require()
    language = languages.check(language or request.language)
    address = addresses.chosen(addresses.confirmed(request), address, NO_ADDRESS)
    _make_way(request, kind, again)
    if kind == LetterKind.PACKAGE:
        return package_links.order(actor, request, address, language)
    if why := unsendable(request, kind):
        raise Refused(why, code="no_letter")
    letter = writing.compose(request, kind, language)
    if seen and seen != writing.digest(request, letter):
        raise Refused("The letter has changed since you opened it. Read it again.", code="letter_changed")
    parts = _completed(request, letter, fill).parts
    if promises_package(request, kind) and package_links.undelivered(request):
        _make_way(request, LetterKind.PACKAGE, again=True)
        package_links.order(actor, request, address, language)
    where = {"address": address, "language": language}
    return queueing.add(
        actor, request, kind=kind, parts=parts, digest=writing.digest(request, letter), **where
    )


def next_kind(request: ErasureRequest) -> LetterKind:
    if package_links.ready(request) and not request.reply_owed and package_links.undelivered(request):
        return LetterKind.PACKAGE
    if not (offered := writing.offered(request)):
        raise Refused(f"{request.reference} has no letter to send.", code="no_letter")
    return offered[-1]


def unsendable(request: ErasureRequest, kind: LetterKind) -> str:
    """Why this letter must not go, or "". It is asked again as the mail leaves."""
    if day := writing.recorded_on(request, kind):
        return f"That letter was sent on {written(day)}, and goes only once."
    return (
        "" if kind in writing.offered(request) else f"That letter would not be true of {request.reference}."
    )


def promises_package(request: ErasureRequest, kind: str) -> bool:
    return kind not in _INTERIM and request.state == State.COMPLETED and request.asks_for_copy


def gaps(letter: Letter) -> list[str]:
    """What staff must supply before it goes, such as “say why”."""
    return [found for paragraph in letter.paragraphs for found in _GAP.findall(paragraph)]


def last_mail(request: ErasureRequest, kind: LetterKind) -> Mail | None:
    """Any final letter stands for the others, since there is one final reply."""
    if kind == LetterKind.PACKAGE:
        return package_links.last_link(request)
    alike = Q(kind=kind) if kind in _INTERIM else ~Q(kind__in=[*_INTERIM, Mail.CODE])
    return request.mail.filter(alike).last()


def answerable() -> QuerySet[ErasureRequest]:
    """Those whose approver asked for the answer to be mailed, and that now have one."""
    return ErasureRequest.objects.exclude(mail_for="").filter(
        state__in=[State.AWAITING_APPROVAL, State.COMPLETED]
    )


def answer_as_approved(request: ErasureRequest) -> None:
    """Queue the link to its package, and its reply if all went as planned. Anything else is left for staff to read."""
    with workflow.locked(Actor.system(request.workspace), request):
        if not answerable().filter(pk=request.pk).exists():
            return
        actor = replace(Actor.system(request.workspace), name=request.mail_for)
        request.mail_for = ""
        request.save(update_fields=["mail_for"])
        with suppress(Problem):  # The reply stays owed, and the request's page says why it cannot be mailed.
            if package_links.ready(request) and package_links.undelivered(request):
                order(actor, request, LetterKind.PACKAGE, again=True)
            plain = {LetterKind.COMPLETION, LetterKind.NOTHING_HELD}.intersection(writing.offered(request))
            if plain and request.reply_owed and not request.tasks.filter(closed_at=None).exists():
                order(actor, request, plain.pop())


def _make_way(request: ErasureRequest, kind: LetterKind, again: bool) -> None:
    """Drop an earlier attempt that is still waiting. Refuse if one has gone, or may have."""
    if not (last := last_mail(request, kind)):
        return
    if last.status == Mail.Status.WAITING and request.mail.filter(pk=last.pk, status=last.status).delete()[0]:
        return
    if last.on_its_way:
        raise Refused("That letter is going right now.", code="already_sent")
    if last.status == Mail.Status.UNSURE and not again:
        raise Refused(
            "The last attempt may have reached them. Check the mail server’s log, then record that it was sent "
            "or ask to send it again.",
            code="already_sent",
        )
    if last.status == Mail.Status.SENT and kind == LetterKind.PACKAGE and not again:
        raise Refused("The link has been sent. Ask to send it again for a new one.", code="already_sent")


def _completed(request: ErasureRequest, letter: Letter, fill: Sequence[str]) -> Letter:
    wanted = gaps(letter)
    texts = [identifiers.check_text(each, "text for a gap", workflow.MAX_NOTE) for each in fill]
    if len(texts) != len(wanted) or not all(texts):
        needs = f"text for each gap: {'; '.join(wanted)}" if wanted else "no added text"
        raise Invalid(f"This letter needs {needs}.", code="gaps")
    paragraphs = [_GAP.sub(lambda _: texts.pop(0), each) for each in letter.paragraphs]
    with translation.override(letter.language):
        return replace(letter, paragraphs=paragraphs, signature=messages.signature(request.workspace))
