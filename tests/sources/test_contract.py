"""What every kind of source must do. A kind joins by having a module in `worlds`."""

import pkgutil

import pytest

from console.desk import decisions, progress
from console.people import content, lookups
from memory.sources import registry
from memory.sources.base import Kind
from memory.sources.holdings import referrer
from memory.store.subjects import resolve
from tests.sources import worlds

PERSON = "user:user-1"
NEIGHBOURS = ["user:user-10", "user:USER-1", "user:user_1", "user:user%", "user:*"]

# A second world for one kind, such as on PostgreSQL, is a module named <kind>_<variant>.
KINDS = ["builtin", *(kind for kind in registry.kinds() if kind != "manual")]
OTHER_WORLDS = {module.name for module in pkgutil.iter_modules(worlds.__path__)}
OTHER_WORLDS -= {kind.replace("-", "_") for kind in KINDS}
KINDS += ["+".join(name.rsplit("_", 1)).replace("_", "-") for name in sorted(OTHER_WORLDS)]


@pytest.fixture(params=KINDS)
def world(request, open_world):
    return open_world(request.param)


def found(expunge, identifier):
    return sum(
        each["files"] + each["conversations"]
        for each in expunge("lookup", identifier, "--json").json["sources"]
    )


def worst(request):
    results = {row.result for row in request.erasure.results.all()}
    return next(iter(results - {"verified"}), "verified")


def test_every_page_is_erased_for_the_exact_id_and_the_neighbours_are_whole(world, expunge, erased):
    world.put(PERSON, "their secret", world.many)
    for each in NEIGHBOURS:
        world.put(each, "a neighbour", 2)
    assert [found(expunge, each) for each in [PERSON, *NEIGHBOURS]] == [world.many, *[2] * len(NEIGHBOURS)]

    request = erased(PERSON)
    assert (request.state, worst(request)) == ("completed", world.result)
    assert sum(row.deleted for row in request.erasure.results.all()) == world.many
    assert [world.count(each) for each in [PERSON, *NEIGHBOURS]] == [0, *[2] * len(NEIGHBOURS)]


@pytest.mark.parametrize("wildcard", ["user:user%", "user:user_1", "user:*"])
def test_a_wildcard_is_an_ordinary_character(world, expunge, erased, wildcard):
    world.put(PERSON, "their secret", 2)
    assert found(expunge, wildcard) == 0
    erased(wildcard)
    assert world.count(PERSON) == 2


@pytest.mark.parametrize("spell", [str.lower, str.upper])
def test_a_uuid_typed_without_its_prefix_is_not_nothing_held(world, erased, spell):
    uuid = spell("abcdef11-1111-4111-8111-111111111111")
    world.put(f"user:{uuid}", "their secret", 2)
    assert (worst(erased(uuid)), world.count(f"user:{uuid}")) == ("unsupported", 2)


def test_a_repeated_delete_does_no_harm(world, workspace):
    world.put(PERSON, "their secret", 2)
    world.put(NEIGHBOURS[0], "a neighbour", 2)
    subject = resolve(workspace, [PERSON])
    for source in registry.connected(workspace):
        items = source.find(subject).items
        for kind in filter(source.can_delete, Kind):
            if alike := [item for item in items if item.kind == kind]:
                assert [source.delete(alike), source.delete(alike)] == [len(alike), 0]
    assert (world.count(PERSON), world.count(NEIGHBOURS[0])) == (0, 2)


def test_staff_can_read_what_it_holds(world, support, workspace):
    world.put(PERSON, "their secret", 2)
    world.put(NEIGHBOURS[0], "a neighbour", 2)
    person = lookups.give_reason(
        actor=support, person=lookups.look_up(actor=support, ids=[PERSON]), reason="complaint"
    )
    seen = [b"".join(content.export(actor=support, person=person).lines)]
    for holding in content.holdings(actor=support, person=person):
        refer = referrer(workspace, holding.source.name)
        for item in holding.listing.items:
            if world.readable and item.kind in (Kind.FILES, Kind.CONVERSATIONS):
                preview = content.preview(
                    actor=support, person=person, source=holding.source.name, ref=refer(item)
                )
                seen.append(preview.content or str(preview.messages).encode())
                assert b"their secret" in seen[-1]
    assert len(seen) == (3 if world.readable else 1)
    assert b"neighbour" not in b"".join(seen)


@pytest.mark.usefixtures("no_worker")
def test_unreachable_is_unknown_and_a_retry_resumes(world, expunge, submitted, support, officer):
    world.put(PERSON, "their secret", 2)
    request = submitted(PERSON)
    decisions.approve(actor=officer, request=request)
    mend = world.break_down()
    ran = expunge("lookup", PERSON, "--json")
    assert (ran.status, ran.json["sources"][-1]["status"]) == (3, "unknown")
    progress.wait(request)
    assert (request.state, worst(request)) == ("needs_attention", "failed")
    assert "user-1" not in str([row.notes for row in request.erasure.results.all()])

    mend()
    decisions.retry(actor=support, request=request)
    progress.wait(request)
    assert (request.state, worst(request), world.count(PERSON)) == ("completed", world.result, 0)
    assert request.erasure.receipts.count() == 1
