"""A workspace's links, and the person that some IDs lead to through them and the built-in store."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from memory.identity.links import Link, Walk
from memory.identity.subject import Subject
from memory.models import LinkConfig, Workspace
from memory.sources.support import kept_connections
from memory.store.subjects import resolve

if TYPE_CHECKING:
    from memory.sources.support.link_queries import LinkQuery


def query(row: LinkConfig) -> "LinkQuery":
    from memory.sources.support.link_queries import LinkQuery

    return LinkQuery(row.values["url"], row.values["query"], (row.from_kind, row.to_kind))


def links_of(workspace: Workspace) -> list[Link]:
    return [
        Link(
            str(row.uuid),
            row.name,
            (row.from_kind, row.to_kind),
            query(row).rows,
            row.source,
            (row.values["url"], row.values["query"]),
        )
        for row in workspace.links.all()
    ]


@kept_connections.for_a_job()
def identify(
    workspace: Workspace, ids: Iterable[str], once_theirs: Iterable[str] = (), walk: Walk | None = None
) -> Subject:
    """As `resolve`, with what the links give. It calls other databases, so no transaction may be open."""
    asked, earlier = tuple(ids), tuple(once_theirs)
    walk = walk or Walk(links_of(workspace))
    if not walk.has_links:
        return resolve(workspace, asked, earlier)
    # The links come first, since an address that they find to be shared must lead to no member.
    subject = resolve(workspace, asked, earlier, walk.follow(asked, asked))
    given = set(asked)
    while more := set(subject.external_ids) - given - subject.linked.ids.keys():
        given |= more
        subject = resolve(workspace, asked, earlier, walk.follow(given, asked))
    return subject
