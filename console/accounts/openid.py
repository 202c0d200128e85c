"""Which staff member an OpenID Connect sign-in belongs to. It never makes an account."""

import hashlib
from typing import Any, NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialAccount, SocialLogin
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils import timezone

from console.accounts import access, sessions
from console.accounts.models import Staff
from console.accounts.sign_ins import record_everywhere, turn_back
from console.audit.events import Event

UNVERIFIED = (
    "Your provider did not confirm your e-mail address. Ask an admin to have it send email_verified or, "
    "for Microsoft Entra ID, the optional claim xms_edov."
)


class Adapter(DefaultSocialAccountAdapter):
    def populate_user(self, request: HttpRequest, sociallogin: SocialLogin, data: dict[str, Any]) -> Staff:
        # A subject is unique only at its provider, and the operator may change providers.
        sociallogin.account.uid = _provider_prefix() + _digest(sociallogin.account.uid)
        return sociallogin.user

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        linked = sociallogin.is_existing
        address = _verified_address(sociallogin)
        if not linked and not address:
            _refuse(request, None, UNVERIFIED)
        staff = sociallogin.user if linked else _by_address(address)
        if staff is None or not access.memberships(staff).exists():
            _refuse(request, staff, "That account belongs to no active staff member. Ask an admin.")
        if request.user.is_authenticated and request.user.pk != staff.pk:
            _refuse(request, staff, "That account is not the one that you are signed in with here.")
        if request.user.is_authenticated and not linked and not sessions.is_recent(request):
            _refuse(request, staff, "That account is not linked to yours yet. Enter your password instead.")
        proved_at = sociallogin.account.extra_data.get("id_token", {}).get("auth_time")
        if proved_at and timezone.now().timestamp() - proved_at > settings.ACCOUNT_REAUTHENTICATION_TIMEOUT:
            _refuse(request, staff, "Your provider did not ask who you are. Sign out there, then try again.")
        if not linked and not _link(staff, sociallogin):
            _refuse(request, staff, "Your address is linked to another account there. Ask an admin.")
        if request.user.is_authenticated:
            # allauth would start a new session, which forgets the workspace that they are approving in.
            sessions.note_proof(request)
            raise ImmediateHttpResponse(redirect(sociallogin.get_redirect_url(request) or "/"))
        sociallogin.state["process"] = "login"

    def on_authentication_error(self, request: HttpRequest, *_: Any, **__: Any) -> NoReturn:
        _refuse(request, None, "The sign-in at your provider was cancelled or failed. Try again.")


def _verified_address(sociallogin: SocialLogin) -> str:
    """Returns the address that the provider vouches for, or "". A claim counts only for the one beside it."""
    data = sociallogin.account.extra_data
    answers = [data.get("userinfo") or {}, data.get("id_token") or {}]
    # Microsoft Entra ID sends xms_edov in place of email_verified, and only in the ID token.
    said = [
        (claims.get("email"), str(claims[name]).lower() in ("true", "1"))
        for claims in answers
        for name in ("email_verified", "xms_edov")
        if claims.get(name) is not None
    ]
    if not said or not all(verified for _, verified in said):
        return ""
    if len({claims.get("sub") for claims in answers if claims}) != 1:
        return ""
    return next((address for address, _ in said if address and isinstance(address, str)), "")


def _by_address(address: str) -> Staff | None:
    # Case folding maps some other letters onto ASCII ones.
    found = list(Staff.objects.filter(email__iexact=address)) if address.isascii() else []
    return found[0] if len(found) == 1 else None


@transaction.atomic
def _link(staff: Staff, sociallogin: SocialLogin) -> bool:
    """Returns False if they are linked already: a provider may give a leaver's address to someone new."""
    Staff.objects.select_for_update().get(pk=staff.pk)
    if SocialAccount.objects.filter(user=staff, uid__startswith=_provider_prefix()).exists():
        return False
    sociallogin.user = sociallogin.account.user = staff
    sociallogin.account.save()
    record_everywhere(staff, Event.PROVIDER_LINKED)
    return True


def _refuse(request: HttpRequest, staff: Staff | None, reason: str) -> NoReturn:
    record_everywhere(staff, Event.SIGN_IN_FAILED)
    raise ImmediateHttpResponse(turn_back(request, reason))


def _provider_prefix() -> str:
    return f"{_digest(settings.OIDC_URL)[:16]}:"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
