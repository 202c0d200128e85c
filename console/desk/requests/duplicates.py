"""Requests that are likely the same one. They are only pointed out: a person may well ask twice."""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import Q

from console.desk.models import ErasureRequest, LinkedId, RequestId
from memory.identity import identifiers
from memory.models import ExternalId, Member, Workspace

SAME_ID, LINKED_ID, SAME_TICKET = "Same ID", "Linked ID", "Same ticket"


def keep_links(request: ErasureRequest) -> None:
    """Once the member's rows are erased, only the erasure knows which IDs went together."""
    subjects = request.erasure.subjects.split() if request.erasure else []
    LinkedId.objects.bulk_create(
        (LinkedId(request=request, pseudonym=each) for each in subjects), ignore_conflicts=True
    )


def among(workspace: Workspace, requests: Sequence[ErasureRequest]) -> dict[int, dict[int, str]]:
    """For each request's key, those of its likely duplicates and why. The number of queries is fixed."""
    own, linked = _pseudonyms(workspace, requests)
    wanted = set[str]().union(*own.values(), *linked.values())
    columns = ("pseudonym", "request", "request__follows")
    named, known, tickets = (defaultdict[str, list[tuple[int, int | None]]](list) for _ in range(3))
    # Pseudonyms are keyed by workspace, so they match nothing outside it.
    for index, model in ((named, RequestId), (known, LinkedId)):
        for pseudonym, pk, follows in model.objects.filter(pseudonym__in=wanted).values_list(*columns):
            index[pseudonym].append((pk, follows))
    alike = workspace.erasurerequest_set.filter(ticket__in={each.ticket for each in requests} - {""})
    for ticket, pk, follows in alike.values_list("ticket", "pk", "follows"):
        tickets[ticket].append((pk, follows))

    found = {}
    for request in requests:
        all_ids = own[request.pk] | linked[request.pk]
        weakest_first = [
            (SAME_TICKET, tickets[request.ticket]),
            *((LINKED_ID, named[each] + known[each]) for each in all_ids),
            *((SAME_ID, named[each]) for each in own[request.pk]),
        ]
        # A follow-up shares its IDs with the request that it follows, and is shown as what it is.
        family = {request.pk, request.follows_id} - {None}
        found[request.pk] = {
            pk: why for why, rows in weakest_first for pk, follows in rows if family.isdisjoint((pk, follows))
        }
    return found


def of(request: ErasureRequest, most: int = 20) -> list[tuple[ErasureRequest, str]]:
    """The newest of one request's."""
    reasons = among(request.workspace, [request])[request.pk]
    others = request.workspace.erasurerequest_set.filter(pk__in=sorted(reasons)[-most:]).order_by("-pk")
    return [(other, reasons[other.pk]) for other in others]


def _pseudonyms(
    workspace: Workspace, requests: Sequence[ErasureRequest]
) -> tuple[dict[int, set[str]], dict[int, set[str]]]:
    """Of each request's own IDs, and of the other IDs of the same members."""
    own, linked = defaultdict[int, set[str]](set), defaultdict[int, set[str]](set)
    askers = defaultdict[str, set[int]](set)
    for row in RequestId.objects.filter(request__in=requests).defer("evidence").order_by():
        own[row.request_id].add(row.pseudonym)
        if row.value:
            askers[row.value].add(row.request_id)
    for pk, pseudonym in LinkedId.objects.filter(request__in=requests).values_list("request", "pseudonym"):
        linked[pk].add(pseudonym)

    by_id = ExternalId.objects.filter(workspace=workspace, value__in=list(askers)).values("member")
    by_key = Member.objects.filter(
        workspace=workspace, uuid__in=identifiers.suffixes(askers, identifiers.MEMBER)
    ).values("pk")
    members = defaultdict[str, set[str]](set)
    rows = ExternalId.objects.filter(Q(member__in=by_id) | Q(member__in=by_key))
    for uuid, value in rows.values_list("member__uuid", "value"):
        members[identifiers.member_key(uuid)].add(value)
    for key, values in members.items():
        for pk in set[int]().union(*(askers[name] for name in (key, *values))):
            linked[pk].update(workspace.pseudonyms([key, *values]))
    return own, linked
