"""How long a browser session lasts, and how recently its owner proved who they are."""

from typing import Any

from allauth.account.authentication import get_authentication_records
from allauth.account.signals import authentication_step_completed
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import logout, user_logged_in
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone

from console.config.logs import Handler

_BEGAN, _SEEN, _PROVED = "began_at", "seen_at", "proved_at"
_SEEN_STEP = 20  # Seconds. Noting every click would make every page a write.
_BEFORE_A_NEW_PASSWORD = ("account_change_password", "account_logout")


def middleware(get_response: Handler) -> Handler:
    def handle(request: HttpRequest) -> HttpResponseBase:
        if settings.SESSION_COOKIE_NAME in request.COOKIES and request.user.is_authenticated:
            _end_if_expired(request)
            if must_change_password(request) and request.path not in map(reverse, _BEFORE_A_NEW_PASSWORD):
                return redirect("account_change_password")
        response = get_response(request)
        if request.path_info.startswith("/accounts/"):
            response["Cache-Control"] = "no-store"
        return response

    return handle


def must_change_password(request: HttpRequest) -> bool:
    """Someone who came through their provider may never have been told the password, so it waits for its first use."""
    return getattr(request.user, "password_seen", False) and not any(
        record["method"] == "socialaccount" for record in get_authentication_records(request, request.user)
    )


def is_recent(request: HttpRequest) -> bool:
    """Whether they proved who they are recently enough to approve something."""
    return _seconds_since(request, _PROVED) < settings.ACCOUNT_REAUTHENTICATION_TIMEOUT


def note_proof(request: HttpRequest) -> None:
    _stamp(request, _PROVED)


def _end_if_expired(request: HttpRequest) -> None:
    idle = _seconds_since(request, _SEEN)
    polling = "HX-Request" in request.headers and request.path_info.endswith("/progress/")
    if idle >= settings.IDLE_MINUTES * 60 or _seconds_since(request, _BEGAN) >= settings.SESSION_COOKIE_AGE:
        logout(request)
        messages.info(request, "Your session timed out. Sign in again.")
    elif idle >= _SEEN_STEP and not polling:
        _stamp(request, _SEEN)


def _seconds_since(request: HttpRequest, mark: str) -> float:
    return timezone.now().timestamp() - request.session.get(mark, 0)


def _stamp(request: HttpRequest, *marks: str) -> None:
    request.session.update(dict.fromkeys(marks, timezone.now().timestamp()))


@receiver(user_logged_in)
def _signed_in(request: HttpRequest, **_: Any) -> None:
    _stamp(request, _BEGAN, _SEEN, _PROVED)


@receiver(authentication_step_completed)
def _confirmed(request: HttpRequest, reauthenticated: bool = False, **_: Any) -> None:
    if reauthenticated:
        note_proof(request)
