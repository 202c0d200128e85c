"""The console's sections, and the context that the base template draws them from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.http import HttpRequest

from console.accounts.roles import May
from console.audit import checkpoints
from console.audit.actors import Actor
from console.audit.models import Head
from console.web.visitor import actor_of, memberships_of


@dataclass(frozen=True)
class MenuItem:
    """A section or one of its tabs. It is current on every page below `url`, or below `covers` if given."""

    label: str
    url: str
    permission: May
    covers: str = ""
    tabs: Sequence["MenuItem"] = ()


SECTIONS = [
    MenuItem("Requests", "/", May.READ_REQUESTS, covers="/requests/"),
    MenuItem("People", "/people/", May.LOOK_UP),
    MenuItem("Memory health", "/health/", May.RETAIN),
    MenuItem(
        "Policies",
        "/policies/holds/",
        May.READ_REQUESTS,
        covers="/policies/",
        tabs=[
            MenuItem("Holds", "/policies/holds/", May.READ_REQUESTS),
            MenuItem("Retention", "/policies/retention/", May.READ_REQUESTS),
            MenuItem("Coverage", "/policies/coverage/", May.APPROVE),
            MenuItem("Data handling", "/policies/data-handling/", May.READ_REQUESTS),
        ],
    ),
    MenuItem(
        "Audit",
        "/audit/",
        May.READ_LOG,
        tabs=[
            MenuItem("Log", "/audit/", May.READ_LOG),
            MenuItem("Proof", "/audit/proof/", May.READ_LOG),
            MenuItem("Erasures", "/audit/erasures/", May.READ_LOG),
            MenuItem("Report", "/audit/report/", May.READ_LOG),
            MenuItem("A person’s history", "/audit/history/", May.READ_LOG),
            MenuItem("Check a receipt", "/audit/check/", May.READ_LOG),
        ],
    ),
    MenuItem(
        "Settings",
        "/settings/setup/",
        May.MANAGE,
        covers="/settings/",
        tabs=[
            MenuItem("Set-up", "/settings/setup/", May.MANAGE),
            MenuItem("Workspace", "/settings/workspace/", May.MANAGE),
            MenuItem("Staff", "/settings/staff/", May.MANAGE),
            MenuItem("Sources", "/settings/sources/", May.MANAGE),
            MenuItem("Links", "/settings/links/", May.MANAGE),
            MenuItem("Replies", "/settings/replies/", May.MANAGE),
            MenuItem("Notices", "/settings/notices/", May.MANAGE),
            MenuItem("API keys", "/settings/keys/", May.MANAGE),
            MenuItem("Agents", "/settings/agents/", May.MANAGE),
        ],
    ),
]


def context(request: HttpRequest) -> dict[str, Any]:
    actor = actor_of(request)
    if actor is None:
        return {}
    sections, section = _menu(SECTIONS, actor, request.path)
    tabs, tab = _menu(section.tabs if section else (), actor, request.path)
    return {
        "actor": actor,
        "may": {permission.name: actor.may(permission) for permission in May},
        "frame": {
            "sections": sections,
            "section": section,
            "tabs": tabs,
            "tab": tab,
            "other_memberships": memberships_of(request)[1:],
            # Called by the template, so that a fragment costs no query.
            "restore_warning": partial(_restore_warning, actor),
        },
    }


def _restore_warning(actor: Actor) -> str:
    restored = Head.objects.filter(workspace=actor.workspace, restored_at__isnull=False).exists()
    return checkpoints.RESTORED if restored else ""


def _menu(links: Sequence[MenuItem], actor: Actor, path: str) -> tuple[list[MenuItem], MenuItem | None]:
    """The links that this role may open, and the one that fits the path most closely."""
    allowed = [link for link in links if actor.may(link.permission)]
    fitting = [link for link in allowed if path == link.url or path.startswith(link.covers or link.url)]
    return allowed, max(fitting, key=lambda link: len(link.url), default=None)
