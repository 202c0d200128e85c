"""Which staff can be written to, and which of them a piece of work belongs to."""

from collections.abc import Collection

from console.accounts import access
from console.accounts.models import Membership
from console.accounts.roles import May
from console.audit.actors import Via
from console.desk.models import ErasureRequest
from console.desk.requests import actions
from memory.models import Workspace


class Audience:
    """Each set holds the keys of active staff who have an address."""

    def __init__(self, workspace: Workspace) -> None:
        staff = Membership.objects.filter(
            workspace=workspace, workspace__deleted_at=None, active=True, staff__is_active=True
        ).select_related("staff", "workspace")
        self.workspace = workspace
        self._actors = {each.staff_id: access.as_staff(each, Via.WORKER) for each in staff}
        self._reachable = {each.staff_id for each in staff if each.staff.email}
        self._keys = {actor.name: pk for pk, actor in self._actors.items()}
        self.workers = self._able_to(May.WORK_REQUESTS)
        self.officers = self._able_to(May.APPROVE)
        self.admins = self._able_to(May.MANAGE)

    def key(self, actor_name: str | None) -> int | None:
        """Returns None for a program, the operator, and someone who has left."""
        return self._keys.get(actor_name or "")

    def among(self, *staff: int | None) -> set[int]:
        return self.workers.intersection(staff)

    def first_of(self, *staff: int | None) -> set[int]:
        """The first of them who can be given work. Work that is nobody's falls to the officers."""
        return next(filter(None, map(self.among, staff)), self.officers)

    def approvers(self, request: ErasureRequest) -> set[int] | None:
        """Returns None if nobody may approve it, not even someone with no address."""
        allowed = [pk for pk, actor in self._actors.items() if actions.APPROVE.allows(actor, request)]
        return self._with_address(allowed) if allowed else None

    def _able_to(self, permission: May) -> set[int]:
        return self._with_address([pk for pk, actor in self._actors.items() if actor.may(permission)])

    def _with_address(self, staff: Collection[int]) -> set[int]:
        return self._reachable.intersection(staff)
