"""Signing in and out, changing one's own password, and switching workspace."""

from base64 import b64encode
from typing import Any

from allauth.account import views as account_views
from allauth.account.adapter import get_adapter
from allauth.account.forms import LoginForm, ReauthenticateForm
from allauth.mfa.base import views as mfa_views
from allauth.mfa.base.forms import AuthenticateForm
from allauth.mfa.recovery_codes import views as code_views
from allauth.mfa.totp import views as totp_views
from allauth.mfa.totp.forms import ActivateTOTPForm
from allauth.mfa.totp.internal.auth import clear_totp_secret
from allauth.socialaccount.providers.openid_connect import views as openid_views
from django import forms
from django.contrib import messages
from django.contrib.auth import forms as auth_forms
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth import views as auth_views
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import rotate_token
from django.shortcuts import redirect, render
from django.urls import path
from requests import RequestException

from console.accounts import mfa, sessions, sign_ins
from console.accounts.models import Staff
from console.audit.actors import Actor
from console.audit.events import Event
from console.web import visitor
from console.web.forms import done, posted
from console.web.frame import page
from memory.errors import NotFound

_PASSWORD_RULE = "At least 10 characters, and not a common one."
_NO_ANSWER = "Your provider did not answer. Try again, or tell whoever runs this server."


class Reworded(forms.Form):
    """A library's form in the console's words: each field's label, its hint, and its error when left empty."""

    wording: dict[str, tuple[str, str, str]]
    autofocus = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, words in self.wording.items():
            field = self.fields[name]
            field.label, field.help_text, field.error_messages["required"] = words
            field.widget.attrs.pop("placeholder", None)
        self.fields[next(iter(self.wording))].widget.attrs.update(
            autofocus=self.autofocus and not self.is_bound, autocapitalize="none"
        )


class SignInForm(Reworded, LoginForm):
    wording = {
        "login": ("Name", "", "Enter your name."),
        "password": ("Password", "", "Enter your password."),
    }


class ConfirmForm(Reworded, ReauthenticateForm):
    wording = {"password": ("Password", "", "Enter your password.")}


class CodeForm(Reworded, AuthenticateForm):
    wording = {"code": ("Code", "", "Enter the code from your app, or a recovery code.")}


class FirstCodeForm(Reworded, ActivateTOTPForm):
    wording = {"code": ("Authenticator code", "", "Enter the code that your app shows.")}
    autofocus = False  # A phone would scroll past the QR code.


class PasswordForm(Reworded, auth_forms.PasswordChangeForm):
    wording = {
        "old_password": ("Current password", "", "Enter your current password."),
        "new_password1": ("New password", _PASSWORD_RULE, "Enter a new password."),
        "new_password2": ("New password again", "", "Enter the new password again."),
    }
    error_messages = {
        "password_incorrect": "That is not your current password.",
        "password_mismatch": "The two new passwords differ.",
    }

    def clean_old_password(self) -> str:
        """A wrong one counts, and is logged, as it would at sign-in."""
        given = self.cleaned_data["old_password"]
        if not get_adapter().reauthenticate(self.user, given):
            raise ValidationError(self.error_messages["password_incorrect"])
        return given

    def clean_new_password1(self) -> str:
        chosen = self.cleaned_data["new_password1"]
        if chosen == self.cleaned_data.get("old_password"):
            raise ValidationError("Choose a password that differs from the current one.")
        return chosen


class SignIn(account_views.LoginView):
    form_class = SignInForm
    template_name = "sign_in/sign_in.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(no_staff=not Staff.objects.exists(), **context)


def to_provider(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return redirect("account_login")
    try:
        return openid_views.login(request, provider_id="sso")
    except RequestException:
        return sign_ins.turn_back(request, _NO_ANSWER)


def from_provider(request: HttpRequest, provider_id: str) -> HttpResponse:
    try:
        return openid_views.callback(request, provider_id=provider_id)
    except RequestException:
        return sign_ins.turn_back(request, _NO_ANSWER)


@page(None, "page.sign_in.change_password", "Change their password", methods=("GET", "POST"))
def change_password(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = PasswordForm(request.user, posted(request))
    if form.is_valid():
        with transaction.atomic():
            form.user.password_seen = False
            staff = form.save()
            sign_ins.record_everywhere(staff, Event.PASSWORD_CHANGED)
        update_session_auth_hash(request, staff)
        messages.success(request, "Your password is changed. You are signed out everywhere else.")
        return redirect("/")
    return render(
        request, "sign_in/password.html", {"form": form, "forced": sessions.must_change_password(request)}
    )


@page(
    None, "page.sign_in.move_mfa", "Move two-factor to a new phone", methods=("GET", "POST"), sensitive=True
)
def move_mfa(request: HttpRequest, actor: Actor) -> HttpResponse:
    if not mfa.enrolled(actor.staff_id):
        return redirect("mfa_activate_totp")
    staff = Staff.objects.get(username=request.user.get_username())
    form = FirstCodeForm(posted(request), user=staff)
    if form.is_valid():
        mfa.move(staff, form.secret)
        clear_totp_secret(request)
        request.user = staff
        update_session_auth_hash(request, staff)
        return done(request, "Your new phone is set up. Codes from the old one no longer work.", "mfa_index")
    adapter = mfa.Adapter()
    picture = b64encode(adapter.build_totp_svg(adapter.build_totp_url(staff, form.secret)).encode()).decode()
    context = {"form": form, "totp_svg_data_uri": f"data:image/svg+xml;base64,{picture}"}
    return render(request, "mfa/totp/move_form.html", context)


@page(None, "page.sign_in.switch_workspace", "Switch workspace", methods=("POST",))
def switch_workspace(request: HttpRequest, actor: Actor) -> HttpResponse:
    mine = {membership.workspace.name: membership for membership in visitor.memberships_of(request)}
    chosen = mine.get(request.POST.get("workspace", ""))
    if chosen is None:
        raise NotFound("You have no role in a workspace of that name.")
    request.session[visitor.WORKSPACE] = chosen.workspace_id
    # A form left open in another tab was filled in for the old workspace, and must not act on this one.
    rotate_token(request)
    messages.success(request, f"You are now in the workspace “{chosen.workspace.name}”.")
    return redirect("/")


urlpatterns = [
    path("accounts/login/", SignIn.as_view(), name="account_login"),
    path("accounts/logout/", auth_views.LogoutView.as_view(), name="account_logout"),
    path("accounts/password/change/", change_password, name="account_change_password"),
    path("accounts/workspace/", switch_workspace, name="workspace-switch"),
    path(
        "accounts/reauthenticate/",
        account_views.ReauthenticateView.as_view(form_class=ConfirmForm),
        name="account_reauthenticate",
    ),
    path("accounts/2fa/", mfa_views.index, name="mfa_index"),
    path(
        "accounts/2fa/authenticate/",
        mfa_views.AuthenticateView.as_view(form_class=CodeForm),
        name="mfa_authenticate",
    ),
    path(
        "accounts/2fa/activate/",
        totp_views.ActivateTOTPView.as_view(form_class=FirstCodeForm),
        name="mfa_activate_totp",
    ),
    path("accounts/2fa/move/", move_mfa, name="mfa-move"),
    path("accounts/2fa/deactivate/", totp_views.deactivate_totp, name="mfa_deactivate_totp"),
    path("accounts/2fa/codes/", code_views.view_recovery_codes, name="mfa_view_recovery_codes"),
    path("accounts/2fa/codes/new/", code_views.generate_recovery_codes, name="mfa_generate_recovery_codes"),
    path("accounts/2fa/codes/file/", code_views.download_recovery_codes, name="mfa_download_recovery_codes"),
    path("accounts/sso/login/", to_provider, name="openid_connect_login"),
    path("accounts/sso/callback/", from_provider, {"provider_id": "sso"}, name="openid_connect_callback"),
]
