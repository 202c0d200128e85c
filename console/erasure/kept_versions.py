"""Keeping each version of a held file that is replaced in the built-in store. The agent is never stopped."""

import base64
from collections.abc import Collection

from console.audit.actors import Actor
from console.audit.events import Event
from console.erasure import holds
from console.erasure.models import Hold
from console.people import ownership
from memory.identity import identifiers
from memory.identity.links import Linked
from memory.models import MemoryFile, Workspace
from memory.sources.kinds import builtin
from memory.store import content


def keep(*, workspace: Workspace, files: Collection[int], **_: object) -> None:
    """Copies each held file into its hold, in the write's transaction. With no hold, it costs one query."""
    in_force = list(holds.active(workspace).filter(source__in=["", builtin.NAME]).defer("target", "reason"))
    rows = content.deferred(MemoryFile.objects.filter(pk__in=list(files)).select_related("scope__owner"))
    for file in rows if in_force else ():
        scope = file.scope
        names = ownership.in_own_store(workspace, {scope.owner.key})
        external_ids = names - {scope.owner.key} if scope.owner.member_id else ()
        theirs = set(workspace.pseudonyms(names))
        for hold in in_force:
            here = hold.project in ("", scope.project) and hold.environment in ("", scope.environment)
            if here and (theirs.intersection(hold.subjects.split()) or _by_a_link(hold, names)):
                copy = {
                    "owner": max(external_ids, default=scope.owner.key),
                    "project": scope.project,
                    "environment": scope.environment,
                    "path": file.path,
                    "updated_at": file.updated_at,
                    "content": base64.b64encode(content.file_bytes(file)).decode(),
                }
                hold.versions.create(copy=copy)
                holds.record(Actor.system(workspace), hold, Event.HOLD_VERSION_KEPT, bytes=file.size)


def _by_a_link(hold: Hold, names: set[str]) -> bool:
    if not hold.workspace.links.exists():
        return False
    linked = Linked(**hold.target.get("links", {}))
    conversations = map(identifiers.conversation_key, linked.conversations_in(builtin.NAME))
    return not names.isdisjoint([*linked.ids, *linked.undecided, *conversations])
