"""Whom a request is about: its confirmed IDs, and what the links say of them."""

from django.db import transaction

from console.desk.models import Cause, ErasureRequest, LinkedId
from console.erasure.plans import AT_ODDS
from console.erasure.targets import Target
from memory.errors import Refused
from memory.identity.links import Linked, Odds


def confirmed_ids(request: ErasureRequest) -> tuple[str, ...]:
    """Raises Refused if there are none."""
    if ids := request.confirmed_ids():
        return ids
    raise Refused("Record how the person’s identity was confirmed first.", code="unconfirmed")


def target(request: ErasureRequest) -> Target:
    """With the links as they were last followed. Refuses while no ID is confirmed."""
    decided = {"struck": request.struck, "claimed": request.claimed}
    if request.erasure and request.erasure.started and request.erasure.target:
        return Target.load(request.erasure.target | decided)
    ids = () if request.cause == Cause.LEFTOVERS else confirmed_ids(request)
    given = {"ids": ids, "linked": request.linked or (), "mentions": request.mentions or ()}
    return Target.load({"finds_nothing": None} | (request.known or {}) | given | decided)


def follow_links(request: ErasureRequest) -> None:
    """Ask the links again, with no transaction open."""
    if not request.closed and request.confirmed_ids() and (request.known or request.workspace.links.exists()):
        keep_links(request, target(request).following_links(request.workspace))


@transaction.atomic
def keep_links(request: ErasureRequest, followed: Target) -> None:
    """Keep the rows that the links gave, since the app may delete its own before the erasure."""
    now = ErasureRequest.objects.select_for_update().get(pk=request.pk)
    if now.closed or now.erasure_started or now.confirmed_ids() != followed.ids:
        return
    if followed.links or now.known:
        request.known = (now.known or {}) | {"links": followed.links, "link_rows": followed.link_rows}
        request.save(update_fields=["known"])
        pseudonyms = request.workspace.pseudonyms(Linked(**followed.links).ids)
        LinkedId.objects.filter(request=request).exclude(pseudonym__in=pseudonyms).delete()
        rows = (LinkedId(request=request, pseudonym=each) for each in pseudonyms)
        LinkedId.objects.bulk_create(rows, ignore_conflicts=True)


def names_several_people(request: ErasureRequest, at_odds: str) -> bool:
    """An erasure that has begun, or follows one, is about whom that was approved for."""
    return at_odds == Odds.PEOPLE and not (request.erasure_started or request.cause)


def refuse_several_people(request: ErasureRequest, at_odds: str) -> None:
    if names_several_people(request, at_odds):
        raise Refused(AT_ODDS[at_odds], code="several_people")
