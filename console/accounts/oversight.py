"""Reading the audit log, which is itself logged."""

from django.db.models import QuerySet

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.audit.models import Entry


@action(May.READ_LOG)
def entries(*, actor: Actor) -> QuerySet[Entry]:
    """The workspace's entries, newest first, for the caller to filter."""
    log.record(actor, Event.LOG_VIEWED)
    return Entry.objects.filter(workspace=actor.workspace)
