"""Past erasures: the auditor's list, and whom they erased."""

from collections.abc import Iterator

from django.db.models import QuerySet

from console import spreadsheets
from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.erasure.models import Erasure
from memory import transcripts
from memory.models import Workspace

_COLUMNS = (
    "reference ticket origin finished_at outcome deleted results asked_by approved_by self_approved replayed"
)


@action(May.READ_LOG, "history.finished", "List finished erasures")
def finished(*, actor: Actor) -> QuerySet[Erasure]:
    """Newest first, for the caller to narrow to a period."""
    log.record(actor, Event.ERASURES_LISTED)
    done = Erasure.objects.filter(workspace=actor.workspace, finished_at__isnull=False)
    return done.defer("target", "plan").prefetch_related("results").order_by("-pk")


def as_csv(erasures: QuerySet[Erasure]) -> Iterator[bytes]:
    def row(erasure: Erasure) -> list[object]:
        results = erasure.results.all()
        return [
            erasure.reference,
            erasure.context.get("ticket"),
            erasure.origin,
            erasure.finished_at and transcripts.timestamp(erasure.finished_at),
            erasure.outcome,
            sum(each.deleted for each in results),
            "; ".join(f"{each.name}: {each.result}" for each in results),
            erasure.asked_by,
            "; ".join(approval["by"] for approval in erasure.approvals),
            any(approval["self_approved"] for approval in erasure.approvals),
            erasure.replayed,
        ]

    def rows() -> Iterator[list[object]]:
        page = list(erasures[:1000])
        while page:
            yield from map(row, page)
            page = list(erasures.filter(pk__lt=page[-1].pk)[:1000])

    return spreadsheets.csv_lines(_COLUMNS.split(), rows())


# Deleting one file, or by age, does not erase a person.
_SCOPES = ("person", "user", "session")


def erased(workspace: Workspace) -> dict[str, str]:
    """For the pseudonym of each erased ID, the reference of its latest erasure. One that is under way counts."""
    begun = Erasure.objects.filter(workspace=workspace).exclude(state=Erasure.State.PLANNED)
    rows = begun.exclude(subjects="").only("reference", "subjects", "context").order_by("pk")
    return {
        pseudonym: erasure.reference
        for erasure in rows.iterator()
        if erasure.scope in _SCOPES
        for pseudonym in erasure.subjects.split()
    }
