"""The `http` kind against servers that get the contract wrong, or use its rarer parts."""

import base64
import json
import zipfile

import pytest

from console.desk.models import ErasureRequest
from console.desk.requests import running
from memory import signatures
from memory.sources.testing import codes
from tests.fakes.server import Reply, Server
from tests.sources.worlds.http import SECRET

PERSON = "user:ana"


class Store(Server):
    """It ignores every filter. `wrong` replaces its answer to one action."""

    def __init__(self):
        super().__init__()
        self.items, self.wrong, self.checks_signatures = {}, {}, True

    def put(self, key, content, kind="file", user="ana", **more):
        self.items[key] = {"id": key, "kind": kind, "user": user, **more}, content

    def answer(self, call):
        signed = call.headers["webhook-id"], int(call.headers["webhook-timestamp"]), call.body
        if self.checks_signatures and call.headers["webhook-signature"] != signatures.sign(SECRET, *signed):
            return Reply(401)
        action, ids = call.json["action"], [each for each in call.json.get("ids", ()) if each in self.items]
        if action in self.wrong:
            return self.wrong[action]
        if action == "delete":
            return Reply(body={"deleted": len([self.items.pop(each) for each in ids])})
        found = {"items": [item for item, _ in self.items.values()], "next": None}
        contents = {"contents": {each: self.items[each][1] for each in ids}}
        return Reply(
            body={"find": found, "read": contents, "check": {"contract": "expunge-source/1"}}[action]
        )


@pytest.fixture
def store(expunge, no_worker):
    with Store() as store:
        settings = ["--set", f"url={store.url}/expunge/", "--set", f"secret={SECRET}"]
        assert expunge("source", "add", "own", "--kind", "http", *settings).status == 0
        yield store


def test_each_kind_of_item_is_supplied_and_erased_and_a_loose_filter_takes_nobody_elses(
    store, desk, tmp_path
):
    store.put("1", [{"role": "user", "content": "Said é"}], "conversation", conversation="c-1")
    store.put("2", {"likes": "Green tea"}, "record")
    store.put("3", {"base64": base64.b64encode(b"A scan").decode()}, name="scan.txt")
    store.put("4", "A neighbour", user="Ana")
    desk.act("package", desk.erase(PERSON, "--kind", "access"), "--output", tmp_path / "copy.zip")
    with zipfile.ZipFile(tmp_path / "copy.zip") as package:
        packed = b"".join(map(package.read, package.namelist())).decode()
    assert [each in packed for each in ("Said é", "Green tea", "A scan", "A neighbour")] == [True] * 3 + [
        False
    ]
    assert (desk.erase(PERSON)["outcome"], list(store.items)) == ("complete", ["4"])
    assert {call.target for call in store.calls} == {"/expunge/"}


def test_a_server_that_takes_a_wrong_signature_is_refused(store, expunge):
    store.checks_signatures = False
    assert "wrong signature" in " ".join(expunge("source", "check").out.split())


@pytest.mark.parametrize("secret", ["whsec_c2hvcnQ=", "not base64 at all, but long enough to be one"])
def test_a_weak_secret_is_refused(expunge, secret):
    ran = expunge(
        "source", "add", "own", "--kind", "http", "--set", "url=http://127.0.0.1", "--set", f"secret={secret}"
    )
    assert (ran.status, "random bytes" in ran.err, secret in ran.err) == (1, True, False)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(404), "HTTP 404"),
        (Reply(body=b"<html>Sign in</html>"), "wrong at the body"),
        (Reply(body={"items": []}), "wrong at next"),
        (
            Reply(body={"items": [{"id": "1", "kind": "file", "user_id": "ana"}], "next": None}),
            "items.0.user",
        ),
        (Reply(body={"items": [], "next": "again"}), "never end"),
        (
            Reply(
                body={
                    "items": [{"id": "1", "kind": "file", "user": each} for each in ("ana", "bo")],
                    "next": None,
                }
            ),
            "two people",
        ),
    ],
)
def test_a_wrong_listing_is_unknown_and_never_empty(store, desk, reply, cause):
    store.wrong["find"] = reply
    found = desk.run("lookup", PERSON)["sources"][-1]
    assert (found["status"], cause in found["notes"][0], "ana" in found["notes"][0]) == (
        "unknown",
        True,
        False,
    )


def test_a_delete_that_does_nothing_fails(store, desk):
    store.put("1", "A note")
    store.wrong["delete"] = Reply(body={"deleted": 1})
    assert desk.erase(PERSON)["sources"][-1]["result"] == "failed"


def test_a_delete_that_is_accepted_is_sent_once_and_waited_for(store, desk, travel):
    store.put("1", "A note")
    store.wrong["delete"] = Reply(202, headers={"Retry-After": "600"})
    desk.approve(desk.open(PERSON), wait=False)
    request = ErasureRequest.objects.get()
    for minutes, state in (0, "running"), (11, "running"), (11, "completed"):
        travel(minutes=minutes)
        store.items.clear() if state == "completed" else None
        running.advance(request)
        request.refresh_from_db()
        assert request.state == state
    assert (request.outcome, [call.json["action"] for call in store.calls].count("delete")) == ("complete", 1)


def test_an_item_that_it_lists_and_will_not_show_prevents_complete(store, desk):
    store.put("1", "About ana", user="bo")
    store.wrong["read"] = Reply(body={"contents": {}})
    done = desk.erase(PERSON)
    assert (done["outcome"], "undecodable" in codes(done)) == ("partial", True)


def test_an_item_that_it_must_keep_is_retained_and_no_delete_is_sent(store, desk):
    store.put("1", {"total": 12}, "record", kept="legal_duty")
    assert desk.erase(PERSON)["sources"][-1]["result"] == "retained"
    assert "delete" not in {json.loads(call.body)["action"] for call in store.calls}
