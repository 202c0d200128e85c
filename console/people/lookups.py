"""Finding a person, and giving a purpose for reading their content."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor, Via
from console.audit.events import Event
from console.people.models import Basis, Lookup, Reason
from memory.errors import Invalid, NotFound
from memory.identity import identifiers
from memory.identity.subject import Subject
from memory.models import Workspace
from memory.sources.linking import identify

# A working day. After it the look-up's link stops working and a purpose must be given again.
LIFETIME = timedelta(hours=12)
FOR_REQUEST = "request"


@dataclass(frozen=True)
class Person:
    """Someone who was looked up. They need not be held anywhere."""

    typed: tuple[str, ...]
    subject: Subject
    pseudonyms: list[str]
    purpose: str = ""
    reference: str = ""  # Of the request that is the purpose.
    token: UUID | None = None
    basis: str = ""  # For reading their restricted conversations.
    claimed: tuple[str, ...] = ()  # The keys of possible matches that a request has taken as theirs.


@action(May.LOOK_UP, "lookups.look_up", "Look a person up")
def look_up(*, actor: Actor, ids: Iterable[str]) -> Person:
    """Returns the person. In the browser they get a token, and keep a purpose given for them earlier."""
    return _begin(actor, _person(actor.workspace, identifiers.parse_ids(ids)))


@transaction.atomic
def _begin(actor: Actor, person: Person) -> Person:
    if actor.via == Via.WEB:
        subjects = " ".join(person.pseudonyms)
        row = _live(actor).filter(subjects=subjects).first()
        row = row or Lookup(workspace=actor.workspace, actor_name=actor.name, subjects=subjects)
        row.ids = person.typed
        row.save()
        person = _as_saved(person, row)
    else:
        person = replace(person, purpose=actor.via)
    log.record(actor, Event.LOOKED_UP, subjects=person.pseudonyms)
    return person


@action(May.LOOK_UP, "lookups.resume", "Open a person’s page")
def resume(*, actor: Actor, token: UUID) -> Person:
    """Returns the person of one of the actor's own look-ups. Raises NotFound once it has expired."""
    row = _live(actor).filter(token=token).first()
    if row is None:
        raise NotFound("This look-up has ended, or was made by someone else. Look the person up again.")
    person = _person(actor.workspace, tuple(row.ids))
    if " ".join(person.pseudonyms) != row.subjects:  # The IDs now name someone else, or more than they did.
        return replace(person, token=token)
    return _as_saved(person, row)


@action(May.LOOK_UP, "lookups.give_reason", "Give a purpose")
def give_reason(*, actor: Actor, person: Person, reason: str) -> Person:
    if reason not in Reason.values:
        raise Invalid("Pick one of the reasons.", field="purpose")
    return set_purpose(actor, person, reason)


@transaction.atomic
def set_purpose(actor: Actor, person: Person, purpose: str, reference: str = "") -> Person:
    """Records a purpose that the caller has checked, and returns the person with it."""
    if person.token:
        row = _live(actor).filter(token=person.token)
        row.update(
            purpose=purpose, reference=reference, basis=person.basis, subjects=" ".join(person.pseudonyms)
        )
    log.record(actor, Event.PURPOSE_GIVEN, reference=reference, subjects=person.pseudonyms, purpose=purpose)
    return replace(person, purpose=purpose, reference=reference)


@action(May.LOOK_UP, "lookups.record_basis", "Record consent or a legal duty")
@transaction.atomic
def record_basis(*, actor: Actor, person: Person, basis: str) -> Person:
    """Record the consent or legal duty under which this actor may read the person's restricted conversations."""
    if basis not in Basis.values:
        raise Invalid(f"The basis must be one of: {', '.join(Basis.values)}.", field="basis")
    if person.token:
        _live(actor).filter(token=person.token).update(basis=basis)
    log.record(
        actor, Event.BASIS_RECORDED, reference=person.reference, subjects=person.pseudonyms, basis=basis
    )
    return replace(person, basis=basis)


def end_purpose(workspace: Workspace, reference: str) -> None:
    """Clears the purpose of every look-up that was made for this request, now that it is closed."""
    Lookup.objects.filter(workspace=workspace, reference=reference).update(purpose="", reference="", basis="")


def forget(workspace: Workspace, pseudonyms: Sequence[str]) -> None:
    """Delete everyone's look-ups of a person."""
    wanted = set(pseudonyms)
    rows = Lookup.objects.filter(workspace=workspace).values_list("pk", "subjects")
    Lookup.objects.filter(pk__in=[pk for pk, subjects in rows if wanted & set(subjects.split())]).delete()


def expire() -> None:
    Lookup.objects.filter(created_at__lt=timezone.now() - LIFETIME).delete()


def _person(workspace: Workspace, typed: tuple[str, ...]) -> Person:
    subject = identify(workspace, typed)
    return Person(typed, subject, workspace.pseudonyms(subject.ids))


def _as_saved(person: Person, row: Lookup) -> Person:
    return replace(person, purpose=row.purpose, reference=row.reference, token=row.token, basis=row.basis)


def _live(actor: Actor) -> QuerySet[Lookup]:
    since = timezone.now() - LIFETIME
    return Lookup.objects.filter(workspace=actor.workspace, actor_name=actor.name, created_at__gte=since)
