"""One request over all of a team's stores."""

from console.desk.models import ErasureRequest
from memory.sources.testing import NEIGHBOUR, PERSON

STACK = {
    "graph": "langgraph",
    "tables": "sql",
    "cache": "redis",
    "uploads": "files+s3",
    "memories": "mem0",
    "traces": "langfuse",
}


def test_one_request_erases_her_everywhere_with_one_store_down_at_first(open_world, desk, no_worker, expunge):
    worlds = {name: open_world(kind, name) for name, kind in STACK.items()}
    for world in worlds.values():
        world.put(PERSON, "their secret", 3)
        world.put(NEIGHBOUR, "a neighbour", 2)
    request = desk.approve(desk.open(PERSON), wait=False)

    mend = worlds["cache"].break_down()
    stalled = desk.act("show", request, "--wait")
    failed = [each["name"] for each in stalled["sources"] if each["result"] == "failed"]
    assert (stalled["state"], failed) == ("needs_attention", ["cache"])
    mend()
    done = desk.act("retry", request, "--wait")

    results = {each["name"]: (each["result"], each["deleted"] >= 3) for each in done["sources"]}
    assert results == {"builtin": ("verified", False)} | {
        name: (each.result, True) for name, each in worlds.items()
    }
    seen = [
        (each.count(PERSON), each.holds("their secret"), each.count(NEIGHBOUR)) for each in worlds.values()
    ]
    assert seen == [(0, False, 2)] * len(STACK)
    assert (done["state"], ErasureRequest.objects.get().erasure.receipts.count()) == ("completed", 1)
