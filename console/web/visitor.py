"""Who is at the browser, and in which of their workspaces."""

from django.http import HttpRequest

from console.accounts import access
from console.accounts.models import Membership, Staff
from console.audit.actors import Actor, Via

WORKSPACE = "workspace"


def memberships_of(request: HttpRequest) -> list[Membership]:
    """The visitor's usable memberships, the current one first. Read once for each request."""
    if "memberships" not in vars(request):
        user = getattr(request, "user", None)
        found = list(access.memberships(user)) if isinstance(user, Staff) else []
        found.sort(key=lambda membership: membership.workspace_id != request.session.get(WORKSPACE))
        vars(request)["memberships"] = found
    return vars(request)["memberships"]


def actor_of(request: HttpRequest) -> Actor | None:
    memberships = memberships_of(request)
    return access.as_staff(memberships[0], Via.WEB) if memberships else None
