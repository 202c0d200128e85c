"""An approved package goes as a link that expires with it. Each download needs a fresh code."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.letters.writing import Letter, LetterKind
from console.desk.mail import addresses, challenges, messages, queueing
from console.desk.models import Challenge, ErasureRequest, Mail, Package
from console.desk.packages import contents, handling
from console.desk.requests import actions, workflow
from memory.errors import Refused

HOURLY, IN_ALL = 5, 20  # Codes for one link.


def ready(request: ErasureRequest) -> Package | None:
    """The package that may go to the person now."""
    if not request.asks_for_copy or actions.DOWNLOAD_PACKAGE.refusal(
        Actor.system(request.workspace), request
    ):
        return None
    package = contents.current(request)
    return package if package and package.available and package.approved_by else None


def last_link(request: ErasureRequest) -> Mail | None:
    """The mail with the newest link to the present package."""
    package = request.packages.last()
    return (
        request.mail.filter(kind=LetterKind.PACKAGE, challenge__package=package).last() if package else None
    )


def undelivered(request: ErasureRequest) -> bool:
    """Whether a copy is asked for that nobody has downloaded, and no link to which has gone or is going."""
    package = request.packages.last() if request.asks_for_copy and not request.erasure_started else None
    if package is None or package.collected_at:
        return False
    mail = last_link(request)
    return not (mail and package.available and (mail.on_its_way or mail.status == Mail.Status.SENT))


def preview(request: ErasureRequest, language: str) -> Letter:
    _require(request)
    return messages.with_link(request, language or request.language, "[The link goes here.]", _until())


def order(actor: Actor, request: ErasureRequest, address: str, language: str) -> Mail:
    """A new link replaces the last, and gives the package its full time again. The caller holds the lock."""
    package = _require(request)
    package.expires_at = _until()
    package.save(update_fields=["expires_at"])
    request.challenges.filter(purpose=Challenge.Purpose.COLLECT).update(address=None, code="")
    purpose, of = Challenge.Purpose.COLLECT, {"request": request, "package": package}
    link = challenges.create(
        request.workspace, purpose, address, language, expires_at=package.expires_at, **of
    )
    return queueing.add(
        actor, request, kind=LetterKind.PACKAGE, address=address, language=language, challenge=link
    )


def works(link: Challenge) -> bool:
    request = link.request
    if not (request and link.address in addresses.confirmed(request)):
        return False
    return (package := ready(request)) is not None and package.pk == link.package_id


def send_code(link: Challenge) -> bool:
    """To the address that the link went to, whoever has opened it. Returns False past the limit."""
    actor = challenges.requester(link.workspace)
    with workflow.locked(actor, _request_of(link)):
        codes = link.mail.filter(kind=Mail.CODE)
        if codes.filter(status__in=queueing.GOING).exists():
            return True
        recent = codes.filter(created_at__gt=timezone.now() - timedelta(hours=1))
        if codes.count() >= IN_ALL or recent.count() >= HOURLY:
            return False
        Challenge.objects.filter(pk=link.pk).update(code="", tries=0)
        queueing.add_code(actor, link)
    return True


def collect(link: Challenge, code: str) -> Iterator[bytes]:
    """The package, which counts as collected once its last byte is taken. Raises Gone, NotACode or WrongCode."""
    actor, request = challenges.requester(link.workspace, May.LOOK_UP), _request_of(link)
    challenges.check(actor, link, code)
    challenges.spend(link)
    try:
        package, chunks = handling.download(actor=actor, request=request)
    except Refused:
        raise challenges.Gone from None
    if package.pk != link.package_id:
        raise challenges.Gone

    def send() -> Iterator[bytes]:
        yield from chunks
        handling.note_collected(actor=actor, package=package)

    return send()


def _request_of(link: Challenge) -> ErasureRequest:
    if not (link.request and works(link)):
        raise challenges.Gone
    return link.request


def _require(request: ErasureRequest) -> Package:
    if package := ready(request):
        return package
    raise Refused("There is no approved, up-to-date package to send.", code="no_package")


def _until() -> datetime:
    return timezone.now() + timedelta(days=settings.PACKAGE_DAYS)
