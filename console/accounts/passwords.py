"""The rules that allauth follows for a sign-in by name and password."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.http import HttpRequest

from console.accounts import sessions


class Adapter(DefaultAccountAdapter):
    error_messages = {
        **DefaultAccountAdapter.error_messages,
        "username_password_mismatch": "The name or password is not right. Capital letters matter in both.",
        "incorrect_password": "That is not your password.",
        "too_many_login_attempts": "Too many tries have failed. Wait five minutes, then try again.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def is_reauthentication_required(self, **_: Any) -> bool:
        """allauth would ask for the password again straight after a sign-in."""
        return not sessions.is_recent(self.request)

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: Any) -> str:
        """allauth counts for each Host header, so a guesser could start afresh by changing its port."""
        return f"name:{credentials.get('username', '').lower()}"
