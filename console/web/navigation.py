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
class Link:
    """A section or one of its tabs. It is current on every page below `url`, or below `covers` if given."""

    label: str
    url: str
    permission: May
    covers: str = ""
    tabs: Sequence["Link"] = ()


SECTIONS = [
    Link("Requests", "/", May.READ_REQUESTS, covers="/requests/"),
    Link("People", "/people/", May.LOOK_UP),
    Link("Memory health", "/health/", May.RETAIN),
    Link(
        "Policies",
        "/policies/holds/",
        May.READ_REQUESTS,
        covers="/policies/",
        tabs=[
            Link("Holds", "/policies/holds/", May.READ_REQUESTS),
            Link("Retention", "/policies/retention/", May.READ_REQUESTS),
            Link("Coverage", "/policies/coverage/", May.APPROVE),
            Link("Data handling", "/policies/data-handling/", May.READ_REQUESTS),
        ],
    ),
    Link(
        "Audit",
        "/audit/",
        May.READ_LOG,
        tabs=[
            Link("Log", "/audit/", May.READ_LOG),
            Link("Proof", "/audit/proof/", May.READ_LOG),
            Link("Erasures", "/audit/erasures/", May.READ_LOG),
            Link("Report", "/audit/report/", May.READ_LOG),
            Link("History of an ID", "/audit/history/", May.READ_LOG),
        ],
    ),
    Link(
        "Settings",
        "/settings/staff/",
        May.MANAGE,
        covers="/settings/",
        tabs=[
            Link("Staff", "/settings/staff/", May.MANAGE),
            Link("API keys", "/settings/keys/", May.MANAGE),
            Link("Agents", "/settings/agents/", May.MANAGE),
            Link("Notices", "/settings/notices/", May.MANAGE),
            Link("Sources", "/settings/sources/", May.MANAGE),
            Link("Links", "/settings/links/", May.MANAGE),
            Link("Workspace", "/settings/workspace/", May.MANAGE),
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


def _menu(links: Sequence[Link], actor: Actor, path: str) -> tuple[list[Link], Link | None]:
    """The links that this role may open, and the one that fits the path most closely."""
    allowed = [link for link in links if actor.may(link.permission)]
    fitting = [link for link in allowed if path == link.url or path.startswith(link.covers or link.url)]
    return allowed, max(fitting, key=lambda link: len(link.url), default=None)
