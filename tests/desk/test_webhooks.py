from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from console.desk import tasks
from console.desk.models import Notice, Webhook
from console.desk.notifications import outbox
from console.desk.requests import decisions
from memory import signatures
from tests.fakes.server import Reply, Server
from tests.support import at_once, logged, remember, sql


@pytest.fixture
def helpdesk(expunge):
    with Server() as server:
        server.secret = expunge("webhook", "set", f"{server.url}/in?token=zq9token", "--json").json["secret"]
        yield server


def states(helpdesk):
    return [call.json["data"]["state"] for call in helpdesk.calls]


def test_the_signature_matches_the_standard_webhooks_test_vector():
    secret, body = "whsec_" + "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", b'{"test": 2432232314}'
    signature = signatures.sign(secret, "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, body)
    assert signature == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


def test_each_change_is_posted_signed_and_without_personal_data(helpdesk, workspace, erased):
    remember(workspace, "user:cust-7")
    request = erased("user:cust-7", ticket="HELP-1")
    assert states(helpdesk) == ["awaiting_approval", "running", "completed"]
    last = helpdesk.calls[-1]
    assert last.json["data"] == {
        "workspace": "default",
        "reference": request.reference,
        "ticket": "HELP-1",
        "kind": "erasure",
        "cause": None,
        "state": "completed",
        "outcome": "complete",
    }
    signed = last.json["id"], int(last.headers["webhook-timestamp"]), last.body
    assert last.headers["webhook-signature"] == signatures.sign(helpdesk.secret, *signed)
    assert (last.target, last.headers["webhook-id"]) == ("/in?token=zq9token", last.json["id"])
    assert len(logged("notice.sent")) == 3
    stored = str([sql("SELECT * FROM desk_webhook"), sql("SELECT leaf FROM audit_entry")])
    assert helpdesk.secret not in stored
    assert "zq9token" not in stored


def test_a_failure_holds_back_only_its_own_request(helpdesk, submitted, support, travel):
    helpdesk.script = [Reply(429, headers={"Retry-After": "600"})]
    decisions.cancel(actor=support, request=submitted("user:a"))
    submitted("user:b")
    travel(seconds=300)
    tasks.sweep_events()
    assert len(helpdesk.calls) == 2
    travel(seconds=301)
    tasks.sweep_events()
    assert states(helpdesk)[2:] == ["awaiting_approval", "cancelled"]
    assert helpdesk.calls[0].body == helpdesk.calls[2].body


@pytest.mark.parametrize("revived_by", ["admin", "next change"])
def test_it_gives_up_until_revived(revived_by, helpdesk, submitted, admin, signed_in, travel):
    helpdesk.script = [Reply(500, b"hidden")] * outbox.ATTEMPTS
    request = submitted("user:a")
    for _ in range(outbox.ATTEMPTS + 2):
        travel(hours=7)
        tasks.sweep_events()
    assert len(helpdesk.calls) == len(logged("notice.failed")) == outbox.ATTEMPTS
    page = signed_in(admin).get("/settings/notices/").text
    assert "The server answered 500. Given up after 12 attempts." in page
    assert helpdesk.url not in page
    if revived_by == "admin":
        signed_in(admin).post("/settings/notices/retry/")
        tasks.sweep_events()
    else:
        decisions.cancel(actor=admin, request=request)
    assert set(Notice.objects.values_list("status", flat=True)) == {"sent"}


def test_a_dead_senders_lease_runs_out_and_two_workers_send_once(helpdesk, workspace, submitted, travel):
    Webhook.objects.update(lease_until=timezone.now() + timedelta(minutes=5))
    submitted("user:a")
    assert not helpdesk.calls
    travel(minutes=6)
    assert at_once(tasks.sweep_events, tasks.sweep_events) == [None, None]
    assert len(helpdesk.calls) == 1


def test_an_undone_change_or_the_same_state_posts_nothing(helpdesk, submitted, support):
    request = submitted("user:a")
    decisions.submit(actor=support, request=request)
    with transaction.atomic():
        decisions.cancel(actor=support, request=request)
        transaction.set_rollback(True)
    tasks.sweep_events()
    assert states(helpdesk) == ["awaiting_approval"]


def test_only_the_operator_sets_tests_and_stops_it(helpdesk, expunge, admin, submitted, elsewhere):
    for command in (["set", helpdesk.url], ["test"], ["off"]):
        assert "kept for a server admin" in expunge("webhook", *command, "--as", "ada").err
    assert "no webhook" in expunge("webhook", "test", "--workspace", "elsewhere").err
    assert expunge("webhook", "test", "--json").json == {"status": 200}
    helpdesk.script = [Reply(401), None]
    assert "answered 401" in expunge("webhook", "test").err
    submitted("user:a")
    assert expunge("webhook", "off", "--json").json == {"dropped": 1}
    submitted("user:b")
    assert Notice.objects.get().status == "dropped"
