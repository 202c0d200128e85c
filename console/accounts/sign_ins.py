"""Logging sign-ins, in each workspace that the person can reach."""

from typing import Any

from django.contrib.auth import signals
from django.dispatch import receiver

from console.accounts import access
from console.accounts.models import Staff
from console.audit import log
from console.audit.actors import Via
from console.audit.events import Event


def record_everywhere(staff: Staff | None, event: Event) -> None:
    for membership in staff.memberships.select_related("workspace", "staff") if staff else ():
        if membership.active or event == Event.SIGN_IN_FAILED:
            log.record(access.as_staff(membership, Via.WEB), event)


@receiver(signals.user_logged_in)
def _signed_in(user: Staff, **_: Any) -> None:
    record_everywhere(user, Event.SIGNED_IN)


@receiver(signals.user_logged_out)
def _signed_out(user: Staff | None, **_: Any) -> None:
    record_everywhere(user, Event.SIGNED_OUT)


@receiver(signals.user_login_failed)
def _failed(credentials: dict[str, str], **_: Any) -> None:
    # An unknown name belongs to no workspace, and is often a password typed in the wrong box.
    record_everywhere(
        Staff.objects.filter(username=credentials.get("username")).first(), Event.SIGN_IN_FAILED
    )
