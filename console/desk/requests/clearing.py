"""Clearing what the desk itself holds about a person who has been erased."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.mail import addresses
from console.desk.models import Attachment, ErasureRequest, LinkedId, Mail, Planning, RequestId, State
from console.desk.packages import storage
from memory.batching import batches
from memory.models import Workspace


def about(workspace: Workspace, pseudonyms: list[str]) -> QuerySet[ErasureRequest]:
    named = RequestId.objects.filter(pseudonym__in=pseudonyms).values("request")
    linked = LinkedId.objects.filter(pseudonym__in=pseudonyms).values("request")
    return ErasureRequest.objects.filter(workspace=workspace, pk__in=named.order_by().union(linked))


@transaction.atomic
def clear_person(request: ErasureRequest, pseudonyms: list[str]) -> None:
    """Clear this request and the person's closed ones. Their open ones still need an answer."""
    clear(request)
    storage.discard_person(request.workspace, pseudonyms)
    plans = Planning.objects.filter(request__workspace=request.workspace, then="")
    theirs = set(pseudonyms)
    quoting = [pk for pk, subjects in plans.values_list("pk", "subjects") if theirs & set(subjects.split())]
    plans.filter(pk__in=quoting).delete()
    found = {
        pk
        for some in batches(pseudonyms)
        for pk in about(request.workspace, some).values_list("pk", flat=True)
    }
    for other in (
        ErasureRequest.objects.filter(pk__in=found - {request.pk}).select_for_update().order_by("pk")
    ):
        if other.closed:
            clear(other)
        else:
            other.clear_on_close = True
            other.save(update_fields=["clear_on_close"])


def clear(request: ErasureRequest, *, keep_package: bool = False) -> None:
    """What stays is the record that a regulator asks for: dates, decisions and the ticket's reference."""
    if request.finished and not (request.follows_id and request.state == State.COMPLETED):
        forget_replies(request)
    else:  # They are still to be written to.
        addresses.keep(request)
    request.ids.update(value=None, evidence=None)
    request.linked = request.mentions = request.known = request.masks = None
    request.save(update_fields=["linked", "mentions", "known", "masks"])
    Attachment.objects.filter(task__request=request).delete()
    request.notes.all().delete()
    if not keep_package:
        storage.discard(request.packages.all(), "erased")
    request.tasks.exclude(closed_at=None).update(description=None)  # An open one needs it until it closes.


def forget_replies(request: ErasureRequest) -> None:
    """Delete its addresses, and the text of what was sent to them. That it was sent, and when, stays."""
    named = [row.pk for row in request.ids.all() if row.value and addresses.is_email_id(row.value)]
    request.ids.filter(pk__in=named).update(value=None, evidence=None)
    request.addresses = request.known = request.mentions = request.forget_on = None
    request.save(update_fields=["addresses", "known", "mentions", "forget_on"])
    request.sent_letters.update(parts=None)
    request.challenges.all().delete()
    request.mail.filter(status=Mail.Status.WAITING).delete()
    request.mail.update(address=None, parts=None)


def forget_due() -> None:
    """Wherever the time for which they are kept after the reply has passed."""
    due = ErasureRequest.objects.filter(forget_on__lte=timezone.localdate(), closed_at__isnull=False)
    for pk in list(due.values_list("pk", flat=True)):
        with transaction.atomic():
            for request in due.filter(pk=pk).select_for_update():
                forget_replies(request)
                subjects = list(request.ids.values_list("pseudonym", flat=True))
                system = Actor.system(request.workspace)
                log.record(system, Event.ADDRESS_FORGOTTEN, reference=request.reference, subjects=subjects)
