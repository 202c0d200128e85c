"""What a helpdesk's trigger posts."""

import json
import re
from pathlib import Path

import pytest

from console.desk.models import ErasureRequest
from console.desk.tickets import triggers
from console.desk.tickets.details import Details
from tests.support import at_once, logged

FILLED = {
    "ticket.id": "4811",
    "ticket.requester.email": "Zoe@example.org",
    "ticket.requester.external_id": "cust-1",
    "ticket.tags": "privacy ccpa access",
    "ticket.requester.language": "Deutsch",
    "ticket.created_at_with_timestamp": "2024-01-09T23:35Z",
}


@pytest.fixture
def client(api):
    return api("requests")


@pytest.fixture
def post(client):
    return lambda **body: client.post("/v1/requests", json=body).json()


def recipe(values):
    manual = (Path(__file__).parents[2] / "docs/developer/helpdesk.md").read_text()
    body = re.search(r"## Zendesk.*?```json\n(.*?)```", manual, re.DOTALL)[1]
    assert set(re.findall(r"{{(.*?)}}", body)) == FILLED.keys()
    return json.loads(re.sub(r"{{(.*?)}}", lambda found: values.get(found[1], ""), body))


def test_the_manuals_body_opens_a_request_and_a_fuller_one_fills_it_in(post, workspace):
    workspace.time_zone = "Europe/Berlin"
    workspace.save()
    first = post(**recipe({name: FILLED[name] for name in ("ticket.id", "ticket.created_at_with_timestamp")}))
    assert [first[name] for name in ("kind", "regime", "language", "received")] == [
        "unclear",
        "gdpr",
        "en",
        "2024-01-10",
    ]
    second = post(**recipe(FILLED))
    assert [second[name] for name in ("kind", "regime", "language", "due")] == [
        "access",
        "ccpa",
        "de",
        "2024-02-23",
    ]
    assert post(**recipe(FILLED)) == second
    found = list(ErasureRequest.objects.get().ids.values_list("value", "confirmed"))
    assert found == [("user:cust-1", False), ("email:zoe@example.org", False)]


def test_every_value_may_be_empty(post):
    assert post(**recipe({}))["kind"] == "unclear"
    assert post(ids=["", " "], kind="", verified="", regime="", subject="")["kind"] == "unclear"


def test_only_an_omitted_kind_is_erasure(post):
    assert [
        post(**body)["kind"]
        for body in ({}, {"kind": "Question"}, {"kind": "vip access"}, {"tags": ["rtbf"]})
    ] == [
        "erasure",
        "unclear",
        "access",
        "erasure",
    ]
    assert post(ids=["user:a"], kind="", verified="login")["state"] == "open"


def test_an_unknown_language_is_noted_on_the_request(post):
    assert post(language="pl")["language"] == "en"
    assert "“pl”" in ErasureRequest.objects.get().notes.get().text


def test_one_ticket_may_hold_several_people_and_kinds(post):
    bodies = [
        {"ids": ["user:a", "home@example.org"]},
        {"ids": ["user:b", "home@example.org"]},
        {"ids": ["user:a"], "kind": "access"},
        {"email": "other@example.org"},
        {"ids": ["anon:1"]},
    ]
    references = [post(ticket=7, **body)["reference"] for body in bodies]
    assert len(set(references)) == len(bodies)
    assert [post(ticket="#7", **body)["reference"] for body in bodies] == references


def test_a_repeat_loses_no_id_and_no_later_request(post, expunge):
    body = {"ticket": "T-1", "ids": ["user:a"], "verified": "login", "received": "2024-01-10"}
    first = post(**body)
    assert (post(**body), first["state"]) == (first, "awaiting_approval")
    assert post(**body | {"ticket": "T-2"})["reference"] != first["reference"]
    expunge("request", "cancel", first["reference"])
    assert post(**body)["state"] == "cancelled"
    later = post(**body | {"received": "2024-06-10"})
    assert later["state"] == "awaiting_approval"
    assert post(**body | {"ids": ["user:a", "anon:1"]})["reference"] not in (
        first["reference"],
        later["reference"],
    )


def test_a_repeat_does_not_undo_a_correction(post, client):
    body = {"ticket": "1", "email": "a@example.org", "tags": "erasure"}
    url = f"/v1/requests/{post(**body)['reference']}"
    edited = client.patch(url, json={"kind": "access", "language": "fr", "received": "2024-01-10"}).json()
    assert [edited[name] for name in ("kind", "language", "due", "reply_owed")] == [
        "access",
        "fr",
        "2024-02-12",
        False,
    ]
    assert post(**body, language="de") == edited
    assert len(logged("request.edited")) == 1
    assert client.patch(url, json={"regime": "martian"}).status_code == 422


def test_two_deliveries_at_once_open_one_request(support):
    def deliver():
        return triggers.receive(
            actor=support, ids=["a@example.org"], says=Details("access"), ticket="1"
        ).reference

    assert set(at_once(deliver, deliver)) == {ErasureRequest.objects.get().reference}
