import json

import pytest

from console.audit import checkpoints
from console.desk.models import ErasureRequest
from console.desk.requests import decisions, running
from tests.support import converse, held, remember


@pytest.fixture
def client(api):
    return api("requests")


@pytest.fixture
def verifies(expunge, workspace, tmp_path):
    def verifies(response):
        (tmp_path / "receipt.json").write_bytes(response.content)
        return (
            expunge("verify", tmp_path / "receipt.json", "--key", checkpoints.verifier_key(workspace)).status
            == 0
        )

    return verifies


def test_a_request_is_opened_followed_and_proved(client, workspace, officer, verifies):
    remember(workspace, "user:a")
    body = {
        "ids": ["user:a"],
        "verified": "login",
        "ticket": "T-1",
        "received": "2024-01-10",
        "regime": "ccpa",
    }
    opened = client.post("/v1/requests", json=body)
    assert opened.status_code == 201
    assert [opened.json()[name] for name in ("state", "ticket", "due")] == [
        "awaiting_approval",
        "T-1",
        "2024-02-23",
    ]
    address = f"/v1/requests/{opened.json()['reference']}"
    assert client.get(f"{address}/receipt").json()["error"]["code"] == "not_finished"
    assert held(workspace, "user:a") == (1, 0)

    request = ErasureRequest.objects.get()
    decisions.approve(actor=officer, request=request)
    running.wait(request)
    done = client.get(address)
    assert (done.json()["state"], done.json()["outcome"]) == ("completed", "complete")
    [source] = done.json()["sources"]
    assert (source["name"], source["result"], source["deleted"]) == ("builtin", "verified", 1)
    assert "user:a" not in done.text
    assert verifies(client.get(f"{address}/receipt"))


def test_the_key_that_deleted_can_fetch_the_receipt(api, workspace, verifies):
    remember(workspace, "user:a")
    client = api("erase")
    reference = client.delete("/v1/users/a/memory").json()["reference"]
    assert reference.startswith("E-")
    assert verifies(client.get(f"/v1/receipts/{reference}"))


def test_an_idempotency_key_opens_one_request(client):
    def post(identifier, key):
        body = {"ids": [identifier], "verified": "email"}
        return client.post("/v1/requests", json=body, headers={"Idempotency-Key": key})

    assert post("user:a", "one").json() == post("user:a", "one").json()
    assert post("user:b", "one").status_code == 422
    assert ErasureRequest.objects.count() == 1
    assert post("user:a", "two").status_code == 201
    assert ErasureRequest.objects.count() == 2


def test_requests_are_listed_newest_first_and_by_state(client):
    bodies = [{"ids": ["user:a"]}, {"ids": ["user:b"], "verified": "login"}, {"ids": ["user:c"]}]
    references = [client.post("/v1/requests", json=body).json()["reference"] for body in bodies]
    first = client.get("/v1/requests?state=open&limit=1").json()
    second = client.get("/v1/requests", params={"state": "open", "cursor": first["next"]}).json()
    assert [row["reference"] for row in first["records"] + second["records"]] == [
        references[2],
        references[0],
    ]
    assert client.get("/v1/requests?state=done").status_code == 422


@pytest.mark.parametrize(
    "change",
    [
        {"ids": [], "verified": "login"},
        {"ids": ["cust-1"]},
        {"verified": "trust me"},
        {"received": "2999-01-01"},
        {"regime": "martian"},
        {"ticket": "x" * 101},
        {"ticket": "\ud800"},
        {"ids": ["user:\ud800"]},
        {"received": 10**30},
        {"state": "running"},
        {"approved": True},
    ],
)
def test_a_wrong_body_opens_nothing(client, change):
    assert client.post("/v1/requests", content=json.dumps({"ids": ["user:a"]} | change)).status_code == 422
    assert not ErasureRequest.objects.exists()


def test_from_an_address_through_a_candidate_to_a_struck_match(api, workspace):
    converse(workspace, "user:42", "c-1", "I am ana@example.org")
    remember(workspace, "user:7", content="referred_by: 42\n")
    client, blind = api(), api("requests")
    assert (
        client.post("/v1/lookups", json={"ids": ["ana@example.org"]}).json()["candidates"][0]["id"]
        == "user:42"
    )
    opened = client.post("/v1/requests", json={"ids": ["ana@example.org"], "verified": "email"}).json()
    url = f"/v1/requests/{opened['reference']}"
    assert (opened["state"], len(opened["candidates"]), blind.get(url).json()["candidates"]) == (
        "open",
        1,
        [],
    )
    [match] = client.post(f"{url}/confirm", json={"ids": ["user:42"], "verified": "login"}).json()["matches"]
    decided = client.post(f"{url}/matches", json={"strike": [match["key"]]}).json()
    assert (decided["state"], decided["matches"]) == ("awaiting_approval", [])


def test_a_request_can_be_opened_with_no_id(client):
    assert client.post("/v1/requests", json={"ticket": "HELP-1"}).json()["state"] == "open"
