"""Codes, and the secret page on which each is typed.

- A code is made as its mail leaves. Only a keyed hash of it is stored, bound to its one page.
- Every try is counted before the code is compared, so parallel guesses get no more tries than serial ones.
- Opening a page changes nothing, so a link scanner does no harm.
"""

import hashlib
import hmac
import re
import secrets
import unicodedata
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import F, QuerySet
from django.urls import reverse
from django.utils import timezone

from console.accounts.roles import May
from console.audit.actors import REQUESTER, Actor, Via
from console.audit.events import Event
from console.desk.models import Challenge, Mail
from console.desk.requests import workflow
from memory.errors import Invalid, NotFound
from memory.models import Workspace

Purpose = Challenge.Purpose

DIGITS, TRIES = 8, 5
# How long a code works. Someone who is asked by staff may not look at their mail that day.
LIFE: dict[str, timedelta] = {
    Purpose.ASK: timedelta(hours=24),
    Purpose.CONFIRM: timedelta(hours=72),
    Purpose.COLLECT: timedelta(minutes=15),
}


class Gone(NotFound):
    """The page never existed, has expired, or is of no more use. A visitor is not told which."""

    def __init__(self) -> None:
        super().__init__("The code has expired or has been used. Send a new one.", code="gone")


class NotACode(Invalid):
    def __init__(self) -> None:
        super().__init__(f"A code has {DIGITS} digits.", field="code")


class WrongCode(Invalid):
    def __init__(self) -> None:
        super().__init__("That code is wrong, or no longer works.", code="wrong_code", field="code")


def requester(workspace: Workspace, *permissions: May) -> Actor:
    """The person, who may do only the one thing that their code is for."""
    return Actor(workspace, REQUESTER, Via.PUBLIC, permissions=frozenset(permissions))


def create(workspace: Workspace, purpose: Purpose, address: str, language: str, **more: Any) -> Challenge:
    challenge = Challenge(workspace=workspace, purpose=purpose, address=address, language=language, **more)
    challenge.expires_at = more.get("expires_at") or timezone.now() + LIFE[purpose]
    challenge.token_digest = _digest(token(challenge))
    challenge.save()
    return challenge


def token(challenge: Challenge) -> str:
    return challenge.workspace.hasher("page")(challenge.seed.hex)


def path(challenge: Challenge) -> str:
    return reverse("public-code", args=[challenge.workspace.name, token(challenge)])


def public_url(path: str) -> str:
    """From the settings, never from a visitor's Host header."""
    return (settings.PUBLIC_URL or settings.SITE_URL) + path


def find(workspace: Workspace, given: str) -> Challenge:
    found = workspace.challenge_set.filter(token_digest=_digest(given), expires_at__gt=timezone.now()).first()
    if found is None:
        raise Gone
    return found


def live(rows: QuerySet[Challenge]) -> QuerySet[Challenge]:
    return rows.filter(address__isnull=False, expires_at__gt=timezone.now())


def issue(challenge: Challenge) -> str:
    """Returns a new code, which replaces the last."""
    code = f"{secrets.randbelow(10**DIGITS):0{DIGITS}}"
    challenge.code = _hashed(challenge, code)
    challenge.code_expires_at = min(timezone.now() + LIFE[challenge.purpose], challenge.expires_at)
    challenge.save(update_fields=["code", "code_expires_at"])
    return code


def check(actor: Actor, challenge: Challenge, typed: str) -> None:
    """Raises NotACode or WrongCode. Call it outside a transaction, so that a failed try stays counted."""
    code = re.sub(r"[\s-]", "", unicodedata.normalize("NFKC", typed))
    if not re.fullmatch(rf"[0-9]{{{DIGITS}}}", code):
        raise NotACode
    row = Challenge.objects.filter(pk=challenge.pk)
    counted = row.filter(tries__lt=TRIES).update(tries=F("tries") + 1)
    challenge.tries = min(challenge.tries + 1, TRIES)
    right = row.filter(code_expires_at__gt=timezone.now()).values_list("code", flat=True).first() or ""
    if counted and hmac.compare_digest(right, _hashed(challenge, code)):
        challenge.code = right
        return
    if counted and challenge.request:
        workflow.record(actor, challenge.request, Event.CODE_REFUSED)
    raise WrongCode


def spend(challenge: Challenge) -> None:
    """Use up the code that `check` accepted. Raises WrongCode if another call got there first."""
    changes: dict[str, Any] = {"code": "", "passed_at": timezone.now()}
    if challenge.purpose != Purpose.COLLECT:
        changes |= {"address": None, "details": None}
    if not Challenge.objects.filter(pk=challenge.pk, code=challenge.code).exclude(code="").update(**changes):
        raise WrongCode


def expire() -> None:
    """An unconfirmed submission goes whole, with its address and the record of its mail."""
    old = Challenge.objects.filter(expires_at__lte=timezone.now())
    Mail.objects.filter(request=None, challenge__in=old).delete()
    old.filter(request=None).delete()
    old.exclude(address__isnull=True, caller="").update(address=None, code="", mailbox="", caller="")


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _hashed(challenge: Challenge, code: str) -> str:
    return challenge.workspace.hasher("code")(f"{challenge.seed.hex} {code}")
