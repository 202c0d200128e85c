"""The admin's pages for staff: who has which role, and their passwords."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from console.accounts import mfa, staff
from console.accounts.models import Membership, Staff
from console.accounts.roles import May, Role
from console.audit.actors import Actor
from console.web import own_ids
from console.web.forms import errors_on, explained, posted
from console.web.frame import page

_DUTIES = {
    Role.SUPPORT: "Looks people up, previews and downloads their data, and works on requests.",
    Role.OFFICER: "Does what support does, approves or rejects erasures, and reads the audit log.",
    Role.AUDITOR: "Reads requests and the audit log. Never sees content or changes anything.",
    Role.ADMIN: "Does what an officer does, and manages staff and settings.",
}


class RoleForm(forms.Form):
    role = forms.ChoiceField(
        widget=forms.RadioSelect,
        choices=[(role.value, explained(role.label, duties)) for role, duties in _DUTIES.items()],
        error_messages={"required": "Choose a role.", "invalid_choice": "Choose one of the roles shown."},
    )


class AddForm(RoleForm):
    field_order = ["name", "role"]
    name = forms.CharField(
        help_text="They sign in with this, and the audit log shows it. It cannot be changed later.",
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}),
        error_messages={"required": "Enter a name."},
    )


@page(May.MANAGE, "page.staff.listing", "List staff")
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    return render(request, "staff/list.html", {"memberships": staff.listed(actor=actor)})


@page(May.MANAGE, "page.staff.add", "Add a staff member", methods=("GET", "POST"), sensitive=True)
def add(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = AddForm(posted(request))
    if form.is_valid():
        known = Staff.objects.filter(username__iexact=form.cleaned_data["name"]).exists()
        password = None if known else staff.new_password()
        with errors_on(form):
            membership = staff.add(actor=actor, password=password, **form.cleaned_data)
            if password:
                return _show_once(request, membership, password, added=True)
            return _done(request, actor, membership, "is added, and keeps their present password")
    return render(request, "staff/add.html", {"form": form})


@page(May.MANAGE, "page.staff.change", "Change a role", methods=("GET", "POST"), sensitive=True)
def change(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    membership = _membership(actor, pk)
    form = RoleForm(posted(request), initial={"role": membership.role})
    if form.is_valid():
        with errors_on(form):
            changed = staff.change(actor=actor, name=membership.staff.username, **form.cleaned_data)
            return _done(request, actor, changed, f"now has the role {changed.role}")
    context = {"form": form, "membership": membership, "has_mfa": mfa.enrolled(membership.staff_id)}
    return render(
        request, "staff/change.html", context | {"password_mark": _password_mark(actor, membership)}
    )


@page(
    May.MANAGE, "page.staff.set_access", "Disable or enable a staff member", methods=("POST",), sensitive=True
)
def set_access(request: HttpRequest, actor: Actor, pk: int, active: bool) -> HttpResponse:
    changed = staff.change(actor=actor, name=_membership(actor, pk).staff.username, active=active)
    return _done(request, actor, changed, f"can {'now' if active else 'no longer'} use this workspace")


@page(May.MANAGE, "page.staff.reset_password", "Reset a password", methods=("POST",), sensitive=True)
def reset_password(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    membership = _membership(actor, pk)
    if membership.staff_id == actor.staff_id:
        # A reset would sign them out, with the new password on a page that they cannot open again.
        return redirect("account_change_password")
    if request.POST.get("replaces") != _password_mark(actor, membership):
        messages.info(
            request, "Their password has changed since that page was opened, so it was left as it is."
        )
        return redirect("staff-change", pk)
    password = staff.new_password()
    staff.reset_password(actor=actor, name=membership.staff.username, password=password)
    return _show_once(request, membership, password, added=False)


@page(
    May.MANAGE, "page.staff.reset_mfa", "Reset two-factor authentication", methods=("POST",), sensitive=True
)
def reset_mfa(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    membership = _membership(actor, pk)
    if membership.staff_id == actor.staff_id:
        # Their own page asks for a recent sign-in first.
        return redirect("mfa_index")
    if mfa.enrolled(membership.staff_id):
        staff.reset_mfa(actor=actor, name=membership.staff.username)
    return _done(request, actor, membership, "now has no two-factor authentication")


def _password_mark(actor: Actor, membership: Membership) -> str:
    """Names the password that a reset replaces, so that sending the form twice resets it once."""
    return actor.workspace.hasher("password")(membership.staff.password)


def _membership(actor: Actor, pk: int) -> Membership:
    return get_object_or_404(staff.listed(actor=actor), pk=pk)


def _show_once(request: HttpRequest, membership: Membership, password: str, *, added: bool) -> HttpResponse:
    """Answer the POST itself: a redirect would have to carry the password in a cookie or the session."""
    context = {"membership": membership, "password": password, "added": added}
    return render(request, "staff/password.html", context)


def _done(request: HttpRequest, actor: Actor, membership: Membership, outcome: str) -> HttpResponse:
    messages.success(request, f"{membership.staff.username} {outcome}.")
    still_admin = membership.active and membership.role == Role.ADMIN
    return redirect("staff-list" if membership.staff_id != actor.staff_id or still_admin else "/")


urlpatterns = [
    path("settings/staff/", listing, name="staff-list"),
    path("settings/staff/add/", add, name="staff-add"),
    path("settings/staff/<int:pk>/", change, name="staff-change"),
    path("settings/staff/<int:pk>/disable/", set_access, {"active": False}, name="staff-disable"),
    path("settings/staff/<int:pk>/enable/", set_access, {"active": True}, name="staff-enable"),
    path("settings/staff/<int:pk>/own-ids/", own_ids.change, name="staff-own-ids"),
    path("settings/staff/<int:pk>/password/", reset_password, name="staff-reset-password"),
    path("settings/staff/<int:pk>/mfa/", reset_mfa, name="staff-reset-mfa"),
]
