"""The admin's pages for staff: their roles, access, passwords, e-mail addresses and own IDs."""

from allauth.mfa.models import Authenticator
from django import forms
from django.contrib import messages
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from console.accounts import mfa, own_ids, staff
from console.accounts.models import Membership, Staff
from console.accounts.roles import May, Role
from console.audit.actors import Actor
from console.web.forms import EXACT, done, errors_on, explained, form_page, posted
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
    field_order = ["name", "email", "role"]
    name = forms.CharField(
        help_text="They sign in with this, so it has no spaces: mary.jones, for example. "
        "The audit log shows it, and it cannot be changed later.",
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}),
        error_messages={"required": "Enter a name."},
    )
    email = forms.CharField(
        label="E-mail address (optional)",
        required=False,
        widget=forms.EmailInput({"autocomplete": "off"}),
        help_text="Expunge writes here when work is waiting for them.",
    )


class AddressForm(forms.Form):
    email = forms.CharField(
        label="E-mail address",
        required=False,
        widget=forms.EmailInput({"autocomplete": "off"}),
        help_text="Leave it empty to send them nothing.",
    )


class ResetForm(forms.Form):
    replaces = forms.CharField(widget=forms.HiddenInput)


class OwnIdsForm(forms.Form):
    ids = forms.CharField(
        label="IDs to add",
        help_text="One on each line, such as user:cust-123. They cannot be shown again, so check the spelling.",
        required=False,
        widget=forms.Textarea({"rows": 3, **EXACT}),
    )
    forget = forms.BooleanField(label="Forget the IDs recorded before", required=False)

    def clean_ids(self) -> list[str]:
        return [line for line in self.cleaned_data["ids"].split("\n") if line.strip()]


@page(May.MANAGE, "page.staff.listing", "List staff")
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    apps = Authenticator.objects.filter(user=OuterRef("staff"), type=Authenticator.Type.TOTP)
    memberships = staff.listed(actor=actor).annotate(has_mfa=Exists(apps))
    return render(request, "staff/list.html", {"memberships": memberships})


@page(May.MANAGE, "page.staff.add", "Add a staff member", methods=("GET", "POST"), sensitive=True)
def add(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = AddForm(posted(request))
    if form.is_valid():
        known = Staff.objects.filter(username__iexact=form.cleaned_data["name"]).exists()
        password = None if known else staff.new_password()
        with errors_on(form):
            membership = staff.add(actor=actor, password=password, seen=True, **form.cleaned_data)
            if password:
                return _show_once(request, membership, password, added=True)
            return _done(request, actor, membership, "is added, and keeps their present password")
    words = {"title": "Add a staff member", "lede": "The next page shows their password, once."}
    return form_page(request, form, back=("All staff", "staff-list"), button="Add staff member", **words)


@page(May.MANAGE, "page.staff.change", "Change a role", methods=("GET", "POST"), sensitive=True)
def change(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    membership = _membership(actor, pk)
    form = RoleForm(posted(request), initial={"role": membership.role})
    if form.is_valid():
        with errors_on(form):
            changed = staff.change(actor=actor, name=membership.staff.username, **form.cleaned_data)
            return _done(request, actor, changed, f"now has the role {changed.role}")
    context = {
        "form": form,
        "membership": membership,
        "oneself": membership.staff_id == actor.staff_id,
        "has_mfa": mfa.enrolled(membership.staff_id),
    }
    return render(request, "staff/change.html", context)


@page(
    May.MANAGE,
    "page.staff.set_access",
    "Disable or enable a staff member",
    methods=("GET", "POST"),
    sensitive=True,
)
def set_access(request: HttpRequest, actor: Actor, pk: int, active: bool) -> HttpResponse:
    membership = _membership(actor, pk)
    name = membership.staff.username
    if request.method == "GET":
        if active:
            text = f"They can sign in again, with the role {membership.role}."
        elif membership.staff_id == actor.staff_id:
            text = "You lose this workspace at once, and only another admin can let you back in."
        else:
            text = (
                "They are signed out at once, and cannot use this workspace until an admin enables them. "
                "Their unfinished requests and open tasks become unassigned."
            )
        verb = "Enable" if active else "Disable"
        return _confirm(request, membership, f"{verb} {name}?", text, f"{verb} access")
    changed = staff.change(actor=actor, name=name, active=active)
    return _done(request, actor, changed, f"can {'now' if active else 'no longer'} use this workspace")


@page(May.MANAGE, "page.staff.reset_password", "Reset a password", methods=("GET", "POST"), sensitive=True)
def reset_password(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    membership = _membership(actor, pk)
    if membership.staff_id == actor.staff_id:
        # A reset would sign them out, with the new password on a page that they cannot open again.
        return redirect("account_change_password")
    if request.method == "GET":
        form = ResetForm(initial={"replaces": _password_mark(actor, membership)})
        text = (
            "They are signed out, and their password stops working. The next page shows a new one to pass on."
        )
        return _confirm(
            request,
            membership,
            f"Reset the password of {membership.staff.username}?",
            text,
            "Reset password",
            form,
        )
    if request.POST.get("replaces") != _password_mark(actor, membership):
        messages.info(
            request, "Their password has changed since that page was opened, so it was left as it is."
        )
        return redirect("staff-change", pk)
    password = staff.new_password()
    staff.reset_password(actor=actor, name=membership.staff.username, password=password, seen=True)
    return _show_once(request, membership, password, added=False)


@page(
    May.MANAGE,
    "page.staff.reset_mfa",
    "Reset two-factor authentication",
    methods=("GET", "POST"),
    sensitive=True,
)
def reset_mfa(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    membership = _membership(actor, pk)
    if membership.staff_id == actor.staff_id:
        # Their own page asks for a recent sign-in first.
        return redirect("mfa_index")
    if request.method == "GET":
        text = (
            "Make sure that it is really them who asked. They are signed out, their app and recovery codes stop "
            "working, and their password alone lets them in until they set it up again."
        )
        return _confirm(
            request,
            membership,
            f"Reset two-factor for {membership.staff.username}?",
            text,
            "Reset two-factor",
        )
    if mfa.enrolled(membership.staff_id):
        staff.reset_mfa(actor=actor, name=membership.staff.username)
    return _done(request, actor, membership, "now has no two-factor authentication")


@page(
    May.OPERATE,
    "page.staff.set_operator",
    "Make or unmake a server admin",
    methods=("GET", "POST"),
    sensitive=True,
)
def set_operator(request: HttpRequest, actor: Actor, pk: int, operator: bool) -> HttpResponse:
    membership = _membership(actor, pk)
    name = membership.staff.username
    if request.method == "POST":
        staff.set_operator(actor=actor, name=name, operator=operator)
        return _done(request, actor, membership, f"is {'now' if operator else 'no longer'} a server admin")
    if not operator:
        text = "They keep their role, but can no longer connect sources or links."
        return _confirm(
            request, membership, f"Stop {name} being a server admin?", text, "Remove server admin"
        )
    text = (
        "They will be able to connect any folder or database that this server can reach, and to make other server "
        "admins, in every workspace where they have a role."
    )
    if membership.staff.password_seen:
        text += " They have not chosen their own password yet, so whoever gave them one could do the same."
    return _confirm(request, membership, f"Make {name} a server admin?", text, "Make server admin")


@page(May.MANAGE, "page.notices.address", "Change an e-mail address", methods=("GET", "POST"), sensitive=True)
def set_email(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    colleague = _membership(actor, pk).staff
    form = AddressForm(posted(request), initial={"email": colleague.email})
    if form.is_valid():
        with errors_on(form):
            staff.set_email(actor=actor, name=colleague.username, **form.cleaned_data)
            outcome = "saved" if form.cleaned_data["email"] else "removed"
            return done(request, f"The address is {outcome}.", "staff-change", pk)
    back = colleague.username, reverse("staff-change", args=[pk])
    words = {"title": "E-mail address – Staff", "heading": f"Where notices for {colleague.username} go"}
    return form_page(request, form, back=back, button="Save address", **words)


@page(
    May.MANAGE,
    "page.own_ids.change",
    "Record a staff member’s own IDs",
    methods=("GET", "POST"),
    sensitive=True,
)
def record_own_ids(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    membership, form = _membership(actor, pk), OwnIdsForm(posted(request))
    name = membership.staff.username
    if form.is_valid():
        with errors_on(form):
            own_ids.record(actor=actor, name=name, **form.cleaned_data)
            return done(request, "Their own IDs are saved.", "staff-change", pk)
    lede = (
        "They cannot approve a request about any of these IDs. They are stored in a form that cannot be read. "
        f"Recorded so far: {len(membership.own_ids)}."
    )
    back = name, reverse("staff-change", args=[pk])
    return form_page(request, form, back=back, title=f"Own IDs of {name}", lede=lede, button="Save IDs")


def _confirm(
    request: HttpRequest,
    membership: Membership,
    question: str,
    text: str,
    button: str,
    form: forms.Form | None = None,
) -> HttpResponse:
    back = membership.staff.username, reverse("staff-change", args=[membership.pk])
    return form_page(request, form, back=back, title=question, text=text, button=button)


def _password_mark(actor: Actor, membership: Membership) -> str:
    """A keyed hash of the present password. The reset form carries it, so sending it twice resets once."""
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
