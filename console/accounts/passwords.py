"""The rules that allauth follows for a sign-in by name and password."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.http import HttpRequest, HttpResponse

from console.accounts import access, sessions
from console.accounts.models import Staff
from console.accounts.openid import turn_back
from console.accounts.sign_ins import record_everywhere
from console.audit.events import Event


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
            return turn_back(request, "You have no active role in any workspace. Ask an admin.")
        return super().pre_login(request, user, **options)

    def is_reauthentication_required(self, **_: Any) -> bool:
        """allauth would ask for the password again straight after a sign-in."""
        return not sessions.is_recent(self.request)

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: Any) -> str:
        """allauth counts for each Host header, so a guesser could start afresh by changing its port."""
        return f"name:{credentials.get('username', '').lower()}"
