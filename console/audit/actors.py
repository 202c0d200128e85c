"""Who is acting, as the log names them."""

from dataclasses import dataclass

from django.db.models import TextChoices

from memory.models import Workspace

OPERATOR = "operator"
SYSTEM = "system"
REQUESTER = "requester"  # The person, on a public page.


class Via(TextChoices):
    WEB = "web", "Browser"
    SHELL = "shell", "Shell"
    API = "api", "API"
    WORKER = "worker", "Worker"
    PUBLIC = "public", "Public page"


@dataclass(frozen=True)
class Actor:
    """Someone acting in a workspace. `name` is `staff:<name>`, `key:<name>`, `operator`, `system` or `requester`."""

    workspace: Workspace
    name: str
    via: str
    role: str = ""
    permissions: frozenset[str] = frozenset()
    staff_id: int | None = None
    own_ids: frozenset[str] = frozenset()  # Pseudonyms of their IDs as a member.

    def may(self, permission: str) -> bool:
        return permission in self.permissions

    @classmethod
    def system(cls, workspace: Workspace) -> "Actor":
        return cls(workspace, SYSTEM, Via.WORKER)
