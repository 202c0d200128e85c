"""Adding staff and changing what they may do."""

import re
import secrets
from dataclasses import replace

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal

from console.accounts.guard import action, require
from console.accounts.models import Membership, Staff
from console.accounts.roles import May, Role
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from memory.errors import Forbidden, Invalid, NotFound, Refused
from memory.models import Workspace

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9@.+_-]{0,149}")

access_changed = Signal()  # With `actor` and `staff`, inside the change's transaction.


def new_password() -> str:
    """Returns twenty characters (98 bits) that cannot be misread."""
    letters = "abcdefghjkmnpqrstvwxyz23456789"
    return "-".join("".join(secrets.choice(letters) for _ in range(5)) for _ in range(4))


@action(May.MANAGE, "staff.listed", "List staff")
def listed(*, actor: Actor) -> QuerySet[Membership]:
    everyone = Membership.objects.filter(workspace=actor.workspace)
    return everyone.select_related("staff", "workspace").order_by("staff__username")


def get(*, actor: Actor, name: str) -> Membership:
    membership = listed(actor=actor).filter(staff__username=name).first() if _NAME.fullmatch(name) else None
    if membership is None:
        raise NotFound(f"There is no staff member named “{name}” in this workspace.")
    return membership


@action(May.MANAGE, "staff.add", "Add a staff member")
@transaction.atomic
def add(
    *,
    actor: Actor,
    name: str,
    role: str,
    password: str | None,
    email: str = "",
    operator: bool = False,
    seen: bool = False,
) -> Membership:
    """Give a role to a new sign-in or, with no password, to one from another workspace.

    A password that is `seen` by whoever passes it on must be changed at the first sign-in.
    """
    name = name.strip()
    if not _NAME.fullmatch(name):
        raise Invalid(
            "This is the name that they sign in with, so it has no spaces: try one like mary.jones. "
            "It has letters, digits and @ . + - _ only, and at most 150 of them.",
            field="name",
        )
    _check_role(role)
    _check_email(email)
    if operator:
        require(actor, May.OPERATE)
    staff = Staff.objects.filter(username__iexact=name).first()
    if staff is None:
        staff = Staff(username=name, email=email, is_superuser=operator)
        _set_password(staff, password, seen=seen)
    elif staff.memberships.filter(workspace=actor.workspace).exists():
        raise Invalid(f"{staff.username} already has a role in this workspace.", field="name")
    elif not actor.may(May.OPERATE):
        raise Invalid("That name is taken. Pick another, or ask a server admin to add them.", field="name")
    elif password or operator:
        raise Invalid(f"{staff.username} already has a sign-in, which stays as it is. Give a role only.")
    with log.changing(actor, Event.STAFF_ADDED):
        membership = Membership.objects.create(staff=staff, workspace=actor.workspace, role=role)
    if operator:
        log.record(actor, Event.OPERATOR_MADE, staff=staff.username)
    return membership


@action(May.OPERATE, "staff.set_operator", "Make or unmake a server admin")
@transaction.atomic
def set_operator(*, actor: Actor, name: str, operator: bool) -> None:
    """It holds in every workspace where they have a role, so each one's log says so."""
    staff = get(actor=actor, name=name).staff
    if staff.is_superuser == operator:
        return
    if staff.pk == actor.staff_id:
        raise Refused("Only another server admin can take this from you.", code="oneself")
    staff.is_superuser = operator
    staff.save(update_fields=["is_superuser"])
    event = Event.OPERATOR_MADE if operator else Event.OPERATOR_UNMADE
    for each in staff.memberships.filter(workspace__deleted_at=None).order_by("workspace_id"):
        log.record(replace(actor, workspace=each.workspace), event, staff=staff.username)


def server_admins(workspace: Workspace) -> list[str]:
    """The names of the operators who can open this workspace's settings."""
    admins = Membership.objects.filter(workspace=workspace, role=Role.ADMIN, active=True)
    return sorted(admins.filter(staff__is_superuser=True).values_list("staff__username", flat=True))


@action(May.MANAGE, "staff.change", "Change a role or access")
@transaction.atomic
def change(*, actor: Actor, name: str, role: str | None = None, active: bool | None = None) -> Membership:
    """Change a role, or turn access off or on. Staff are never deleted, because the log names them."""
    actor.workspace.lock()
    membership = get(actor=actor, name=name)
    was_active = membership.active
    was_admin = membership.active and membership.role == Role.ADMIN
    membership.role = _check_role(role or membership.role)
    membership.active = membership.active if active is None else active
    stays_admin = membership.active and membership.role == Role.ADMIN
    other_admins = listed(actor=actor).filter(role=Role.ADMIN, active=True).exclude(pk=membership.pk)
    if was_admin and not stays_admin and not other_admins.exists() and not actor.may(May.OPERATE):
        raise Refused(
            "This is the workspace’s last admin. Make someone else an admin first.", code="last_admin"
        )
    with log.changing(actor, Event.STAFF_CHANGED):
        membership.save()
    access_changed.send(Membership, actor=actor, staff=membership.staff)
    if was_active and not membership.active:
        membership.staff.end_sessions()
    return membership


@action(May.MANAGE, "staff.reset_password", "Reset a password")
@transaction.atomic
def reset_password(*, actor: Actor, name: str, password: str, seen: bool = False) -> None:
    staff = get(actor=actor, name=name).staff
    _require_operator_if_shared(actor, staff, "reset their password")
    _set_password(staff, password, seen=seen)
    log.record(actor, Event.PASSWORD_RESET, staff=staff.username)


@action(May.MANAGE, "staff.reset_mfa", "Reset two-factor authentication")
@transaction.atomic
def reset_mfa(*, actor: Actor, name: str) -> None:
    """Drop their authenticator and recovery codes, and sign them out."""
    staff = get(actor=actor, name=name).staff
    _require_operator_if_shared(actor, staff, "reset their two-factor authentication")
    if not Authenticator.objects.filter(user=staff).delete()[0]:
        raise Refused(f"{staff.username} has no two-factor authentication to reset.", code="no_mfa")
    staff.end_sessions()
    log.record(actor, Event.MFA_RESET, staff=staff.username)


@action(May.MANAGE, "staff.set_email", "Change an e-mail address")
@transaction.atomic
def set_email(*, actor: Actor, name: str, email: str) -> None:
    """Where their notices go, from every workspace. Empty stops them. A change unlinks single sign-on."""
    staff = get(actor=actor, name=name).staff
    if staff.pk != actor.staff_id:
        _require_operator_if_shared(actor, staff, "change their address")
    if staff.email != email.strip():
        SocialAccount.objects.filter(user=staff).delete()
    staff.email = email.strip()
    _check_email(staff.email)
    staff.save(update_fields=["email"])
    log.record(actor, Event.EMAIL_CHANGED, staff=staff.username, removed=not staff.email)


def _require_operator_if_shared(actor: Actor, staff: Staff, deed: str) -> None:
    """An admin of one workspace must not take over a sign-in that opens another. Raises Forbidden."""
    reaches_further = staff.is_superuser or staff.memberships.exclude(workspace=actor.workspace).exists()
    if reaches_further and not actor.may(May.OPERATE):
        raise Forbidden(
            f"{staff.username} has access beyond this workspace, so only a server admin can {deed}.",
            code="other_workspace",
        )


def _check_role(role: str) -> str:
    if role not in Role.values:
        raise Invalid(f"The role must be one of: {', '.join(Role.values)}.", field="role")
    return role


def _check_email(email: str) -> None:
    if len(email) > 254:
        raise Invalid("An e-mail address has at most 254 characters.", field="email")
    try:
        if email:
            validate_email(email)
    except ValidationError:
        raise Invalid(f"“{email}” is not an e-mail address.", field="email") from None


def _set_password(staff: Staff, password: str | None, *, seen: bool) -> None:
    try:
        validate_password(password or "", staff)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages), field="password") from None
    staff.set_password(password)
    staff.password_seen = seen
    staff.save()
