"""The IDs under which staff themselves use the agents, so that nobody approves a request about themselves."""

from collections.abc import Iterable

from django.db import transaction

from console.accounts import staff
from console.accounts.guard import action
from console.accounts.models import Membership
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from memory.errors import Invalid, Refused
from memory.identity import identifiers

MAX_IDS = 100


@action(May.MANAGE, "own_ids.record", "Record a staff member’s own IDs")
@transaction.atomic
def record(*, actor: Actor, name: str, ids: Iterable[str] = (), forget: bool = False) -> Membership:
    """Add to someone's own IDs or, with `forget`, replace them. Only pseudonyms are stored."""
    typed = list(ids)
    values = identifiers.parse_ids(typed) if typed or not forget else ()
    if any(map(identifiers.is_shared, values)):
        raise Invalid("A Slack ID names a channel, not one person.", field="ids")
    actor.workspace.lock()
    membership = staff.get(actor=actor, name=name)
    if forget and membership.staff_id == actor.staff_id:
        raise Refused("Only another admin or a server admin can forget your own IDs.", code="own_ids")
    membership.own_ids = sorted(
        {*([] if forget else membership.own_ids), *actor.workspace.pseudonyms(values)}
    )
    if len(membership.own_ids) > MAX_IDS:
        raise Invalid(f"One person can have at most {MAX_IDS} IDs.", field="ids")
    membership.save(update_fields=["own_ids"])
    log.record(actor, Event.OWN_IDS_CHANGED, staff=name, ids=len(membership.own_ids), forgotten=forget)
    return membership
