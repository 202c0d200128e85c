"""Two-factor authentication: who must have it, and how its secrets are kept."""

from typing import Any

from allauth.mfa import signals
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.models import Authenticator
from django.contrib.auth import update_session_auth_hash
from django.db import transaction
from django.dispatch import receiver
from django.http import HttpRequest

from console.accounts import access
from console.accounts.models import Staff
from console.accounts.sign_ins import record_everywhere
from console.audit.events import Event
from memory import vault


def enrolled(staff_id: int | None) -> bool:
    return Authenticator.objects.filter(user_id=staff_id, type=Authenticator.Type.TOTP).exists()


@transaction.atomic
def move(staff: Staff, secret: str) -> None:
    """Put a proven secret in the old one's place, and end their sessions. Recovery codes stay."""
    app = Authenticator.objects.filter(user=staff, type=Authenticator.Type.TOTP)
    app.update(data={"secret": Adapter().encrypt(secret)})
    record_everywhere(staff, Event.MFA_MOVED)
    staff.end_sessions()


class Adapter(DefaultMFAAdapter):
    error_messages = {
        **DefaultMFAAdapter.error_messages,
        "incorrect_code": "That code is not right, or has been used.",
        "cannot_delete_authenticator": "Your workspace requires two-factor authentication.",
    }

    def encrypt(self, text: str) -> str:
        return vault.encrypt(text.encode())

    def decrypt(self, encrypted_text: str) -> str:
        return vault.decrypt(encrypted_text).decode()

    def can_delete_authenticator(self, authenticator: Authenticator) -> bool:
        return not access.memberships(authenticator.user).filter(workspace__require_mfa=True).exists()


@receiver(signals.authenticator_added)
def _added(request: HttpRequest, user: Staff, authenticator: Authenticator, **_: Any) -> None:
    if authenticator.type == Authenticator.Type.TOTP:
        record_everywhere(user, Event.MFA_ON)
        # Their other sessions never gave a code.
        user.end_sessions()
        update_session_auth_hash(request, user)


@receiver(signals.authenticator_removed)
def _removed(user: Staff, authenticator: Authenticator, **_: Any) -> None:
    if authenticator.type == Authenticator.Type.TOTP:
        record_everywhere(user, Event.MFA_OFF)


@receiver(signals.authenticator_reset)
def _codes_replaced(user: Staff, **_: Any) -> None:
    record_everywhere(user, Event.RECOVERY_CODES_REPLACED)


@receiver(signals.authentication_failed)
def _wrong_code(user: Staff, **_: Any) -> None:
    record_everywhere(user, Event.SIGN_IN_FAILED)
