"""Clearing what the desk itself holds about a person who has been erased."""

from django.db import transaction
from django.db.models import QuerySet

from console.desk.mail import addresses
from console.desk.models import Attachment, ErasureRequest, LinkedId, Planning, RequestId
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
    if not request.finished or request.forget_on:  # They are still to be answered, or were told how long.
        request.addresses = addresses.confirmed(request) or None
    request.ids.update(value=None, evidence=None)
    request.linked = request.mentions = request.known = request.masks = None
    request.save(update_fields=["linked", "mentions", "known", "masks", "addresses"])
    Attachment.objects.filter(task__request=request).delete()
    request.notes.all().delete()
    if not keep_package:
        storage.discard(request.packages.all(), "erased")
    request.tasks.exclude(closed_at=None).update(description=None)  # An open one needs it until it closes.
