"""Turning a sign-in, or the shell, into an actor."""

from django.db.models import QuerySet

from console.accounts.guard import named
from console.accounts.models import Membership, Staff
from console.accounts.roles import PERMISSIONS, May
from console.audit import log
from console.audit.actors import OPERATOR, Actor, Via
from console.audit.events import Event
from memory.errors import Forbidden, NotFound
from memory.models import Workspace

# What the operator may still do in a deleted workspace, whose log and receipts stay.
_AFTER_DELETION = frozenset({May.READ_REQUESTS, May.READ_RECEIPTS, May.READ_LOG, May.REPLAY})

_IN_SHELL = named("access.in_shell", "Run a command")


def memberships(staff: Staff) -> QuerySet[Membership]:
    """Returns their roles in the workspaces where they can work now."""
    usable = staff.memberships.filter(active=True, staff__is_active=True, workspace__deleted_at=None)
    return usable.select_related("workspace", "staff").order_by("workspace__name")


def as_staff(membership: Membership, via: str) -> Actor:
    staff = membership.staff
    permissions = PERMISSIONS[membership.role] | ({May.OPERATE, May.REPLAY} if staff.is_superuser else set())
    own_ids = frozenset(membership.own_ids)
    return Actor(membership.workspace, staff.actor_name, via, membership.role, permissions, staff.pk, own_ids)


def as_operator(workspace: Workspace) -> Actor:
    permissions = _AFTER_DELETION if workspace.deleted_at else frozenset(May)
    role = "operator of a deleted workspace" if workspace.deleted_at else OPERATOR
    return Actor(workspace, OPERATOR, Via.SHELL, role, permissions)


def in_shell(workspace_name: str, staff_name: str | None) -> Actor:
    """Returns the actor for `--workspace` and `--as`. Raises NotFound, or Forbidden if they have no role there."""
    workspace = Workspace.objects.filter(name=workspace_name).first()
    if workspace is None:
        raise NotFound(f"There is no workspace named “{workspace_name}”. See `expunge workspace list`.")
    if staff_name is None:
        return as_operator(workspace)
    staff = Staff.objects.filter(username=staff_name).first()
    if staff is None:
        raise NotFound(f"There is no staff member named “{staff_name}”.")
    membership = memberships(staff).filter(workspace=workspace).first()
    if membership is None:
        outsider = Actor(workspace, staff.actor_name, Via.SHELL, staff_id=staff.pk)
        log.record(outsider, Event.REFUSED, action=_IN_SHELL, reason="no_role")
        raise Forbidden(f"{staff_name} has no active role in the workspace “{workspace_name}”.")
    return as_staff(membership, Via.SHELL)
