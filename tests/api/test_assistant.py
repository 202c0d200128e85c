import hashlib

import pytest

from console.desk.models import ErasureRequest
from console.desk.requests import decisions, intake
from memory.errors import Refused
from tests.support import at_once, converse, held, logged, remember

SECRET = "not-for-a-model"
REQUESTS = "/v1/assistant/requests"


@pytest.fixture
def client(api):
    return api("assistant")


def ask(client, *ids, kind="both", **more):
    return client.post(REQUESTS, json={"ids": ids, "kind": kind, **more})


def case_of(response):
    return ErasureRequest.objects.get(reference=response.json()["reference"])


def count(client, *ids):
    response = client.post("/v1/assistant/counts", json={"ids": ids})
    assert SECRET not in response.text
    return response.json()


def test_the_scope_stands_alone(expunge):
    ran = expunge("key", "add", "helper", "--scope", "assistant,requests")
    assert (ran.status, "separate" in ran.err) == (1, True)


def test_counts_name_nobody(client, workspace):
    remember(workspace, f"user:{SECRET}", f"{SECRET}.md", f"- Writes from ana@example.org, {SECRET}")
    converse(workspace, f"user:{SECRET}", SECRET, SECRET)
    found = count(client, f"user:{SECRET}")
    assert (found["held"], found["sources"][0]["files"], found["sources"][0]["conversations"]) == (
        "found",
        1,
        1,
    )
    assert count(client, "user:nobody")["held"] == "nothing"
    address = count(client, "ana@example.org")
    assert (address["complete"], address["possible_accounts"]) == (False, 1)
    assert address["held"] != "nothing"


def test_a_source_that_fails_is_never_nothing(client, workspace, expunge, tmp_path):
    folder = tmp_path / SECRET
    folder.mkdir()
    added = expunge(
        "source", "add", "up", "--kind", "files", "--set", f"url={folder}", "--set", "pattern={id}/**"
    )
    assert added.status == 0, added.err
    folder.rmdir()
    found = count(client, "user:a")
    assert (found["held"], found["complete"]) == ("could_not_check", False)
    assert [source["held"] for source in found["sources"]] == ["nothing", "could_not_check"]


def test_it_cannot_vouch_for_anyone(client):
    assert ask(client, "user:a", verified="login").status_code == 422
    assert not ErasureRequest.objects.exists()
    assert not case_of(ask(client, "user:a")).confirmed_ids()


def test_a_retry_opens_one_request_and_anything_else_opens_another(api, client, support):
    first, second = at_once(*[lambda: ask(client, "user:a", "anon:1")] * 2)
    assert sorted([first.status_code, second.status_code]) == [200, 201]
    case = case_of(first)
    assert case_of(second) == case
    others = [
        ask(client, "user:a"),
        ask(client, "user:a", "anon:1", "anon:2"),
        ask(client, "user:a", "anon:1", kind="access"),
        ask(api("assistant"), "user:a", "anon:1"),
    ]
    assert [each.status_code for each in others] == [201] * 4
    intake.add_id(actor=support, request=case, value="anon:3")
    assert case_of(ask(client, "anon:1", "user:a")) == case
    decisions.cancel(actor=support, request=case)
    assert ask(client, "user:a", "anon:1").status_code == 201


def test_what_is_due_comes_soonest_first_with_no_ticket(client, submitted, support):
    fresh = case_of(ask(client, "user:a"))
    late = submitted(f"user:{SECRET}", ticket=SECRET, received=fresh.received.replace(year=2024, day=1))
    decisions.cancel(actor=support, request=submitted("user:c"))
    listed = client.get(REQUESTS)
    assert [(row["reference"], row["next"]["who"]) for row in listed.json()["requests"]] == [
        (late.reference, "officer"),
        (fresh.reference, "staff"),
    ]
    assert SECRET not in listed.text + client.get(f"{REQUESTS}/{late.reference}").text
    short = client.get(REQUESTS, params={"limit": 1}).json()
    assert (short["total"], short["overdue"], len(short["requests"])) == (2, 1, 1)
    assert client.get(REQUESTS, params={"within_days": 7}).json()["total"] == 1


def test_only_its_own_approved_package_is_collected_and_only_whole(api, client, workspace, support, officer):
    remember(workspace, "user:a")
    case = case_of(ask(client, "user:a"))
    address = f"{REQUESTS}/{case.reference}"

    def report(content, by=client):
        return by.post(f"{address}/collected", json={"sha256": hashlib.sha256(content).hexdigest()})

    intake.confirm_and_submit(actor=support, request=case, method="login")
    for refused in (client.get(f"{address}/package"), report(b"")):
        assert refused.json()["error"]["code"] == "not_approved"
    decisions.approve(actor=officer, request=case)
    content, other = client.get(f"{address}/package").content, api("assistant")
    assert not other.get(address).json()["package"]["may_save"]
    assert (other.get(f"{address}/package").status_code, report(content, other).status_code) == (403, 403)
    assert report(content[:-1]).json()["error"]["code"] == "other_package"
    assert client.get(address).json()["package"]["state"] == "ready"
    with pytest.raises(Refused):
        decisions.approve(actor=officer, request=case)
    assert [report(content).json()["package"]["state"] for _ in range(2)] == ["collected"] * 2
    assert len(logged("package.collected")) == 1
    assert held(workspace, "user:a") == (1, 0)
