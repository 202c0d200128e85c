"""Signing in and out, changing one's own password, and switching workspace."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import forms as auth_forms
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth import views as auth_views
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import rotate_token
from django.shortcuts import redirect, render
from django.urls import path

from console.accounts import sign_ins
from console.accounts.models import Staff
from console.audit.actors import Actor
from console.audit.events import Event
from console.web import visitor
from console.web.forms import posted
from console.web.frame import page
from memory.errors import NotFound


class SignInForm(auth_forms.AuthenticationForm):
    error_messages = {
        **auth_forms.AuthenticationForm.error_messages,
        "invalid_login": "The name or password is not right. Capital letters matter in both.",
    }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].label = "Name"
        self.fields["username"].error_messages["required"] = "Enter your name."
        self.fields["password"].error_messages["required"] = "Enter your password."


class PasswordForm(auth_forms.PasswordChangeForm):
    error_messages = {
        "password_incorrect": "That is not your current password.",
        "password_mismatch": "The two new passwords differ.",
    }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, label, hint, missing in [
            ("old_password", "Current password", "", "Enter your current password."),
            (
                "new_password1",
                "New password",
                "At least 10 characters, and not a common one.",
                "Enter a new password.",
            ),
            ("new_password2", "New password again", "", "Enter the new password again."),
        ]:
            field = self.fields[name]
            field.label, field.help_text, field.error_messages["required"] = label, hint, missing


class SignIn(auth_views.LoginView):
    form_class = SignInForm
    template_name = "sign_in/sign_in.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(no_staff=not Staff.objects.exists(), **context)


@page(None, methods=("GET", "POST"))
def change_password(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = PasswordForm(request.user, posted(request))
    if form.is_valid():
        with transaction.atomic():
            staff = form.save()
            sign_ins.record_everywhere(staff, Event.PASSWORD_CHANGED)
        update_session_auth_hash(request, staff)
        messages.success(request, "Your password is changed. You are signed out everywhere else.")
        return redirect("/")
    return render(request, "sign_in/password.html", {"form": form})


@page(None, methods=("POST",))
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
]
