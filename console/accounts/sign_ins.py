"""The rules that allauth follows for a sign-in, and the log entries that a sign-in leaves."""

from copy import copy
from typing import Any
from urllib.parse import urlsplit

from allauth.account.adapter import DefaultAccountAdapter
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import signals
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from console.accounts import access, sessions
from console.accounts.models import Staff
from console.audit import log
from console.audit.actors import Via
from console.audit.events import Event


def record_everywhere(staff: Staff | None, event: Event) -> None:
    """Log it in each workspace where they are active; a failure, wherever they have a role."""
    for membership in staff.memberships.select_related("workspace", "staff") if staff else ():
        if membership.active or event == Event.SIGN_IN_FAILED:
            log.record(access.as_staff(membership, Via.WEB), event)


def turn_back(request: HttpRequest, reason: str) -> HttpResponse:
    """Returns a redirect to the sign-in form, which shows `reason`."""
    messages.error(request, reason)
    return redirect("account_reauthenticate" if request.user.is_authenticated else "account_login")


@receiver(signals.user_logged_in)
def _signed_in(user: Staff, **_: Any) -> None:
    record_everywhere(user, Event.SIGNED_IN)


@receiver(signals.user_logged_out)
def _signed_out(user: Staff | None, **_: Any) -> None:
    record_everywhere(user, Event.SIGNED_OUT)


@receiver(signals.user_login_failed)
def _failed(credentials: dict[str, str], **_: Any) -> None:
    # An unknown name belongs to no workspace, and is often a password typed in the wrong box.
    staff = Staff.objects.filter(username=credentials.get("username")).first()
    record_everywhere(staff, Event.SIGN_IN_FAILED)


class Adapter(DefaultAccountAdapter):
    error_messages = {
        **DefaultAccountAdapter.error_messages,
        "username_password_mismatch": "The name or password is not right. Capital letters matter in both.",
        "incorrect_password": "That is not your password.",
        "too_many_login_attempts": "Too many tries have failed. Wait five minutes, then try again.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def pre_login(self, request: HttpRequest, user: Staff, **options: Any) -> HttpResponse | None:
        if not access.memberships(user).exists():
            record_everywhere(user, Event.SIGN_IN_FAILED)
            return turn_back(request, "Your access is disabled. Ask an admin to enable it.")
        return super().pre_login(request, user, **options)

    def is_reauthentication_required(self, **_: Any) -> bool:
        """allauth would ask for the password again straight after a sign-in."""
        return not sessions.is_recent(self.request)

    def pre_authenticate(self, request: HttpRequest, **credentials: Any) -> None:
        """Count failures by name alone. allauth adds the Host header, whose port a guesser can change."""
        one_host = copy(request)
        one_host.META = request.META | {"HTTP_HOST": urlsplit(settings.SITE_URL).netloc}
        super().pre_authenticate(one_host, username=credentials.get("username", ""))
