import pytest
from django.test import Client

from tests.desk.mail.conftest import ANA, BEN, another, code_in, page_in, stored
from tests.support import held, logged


def opened(desk, *arguments):
    return desk.run("request", "open", *arguments, "--as", "wendy")


def answer(message, code=None):
    return Client().post(page_in(message), {"code": code or code_in(message)}, follow=True)


def test_a_code_confirms_the_address_and_sends_the_request_to_an_officer(post, customers, desk, workspace):
    request = opened(desk, ANA, "user:cust-1", "--language", "fr")
    assert desk.act("send-code", request)["mail"]["status"] == "sent"
    assert post.received[0]["Content-Language"] == "fr"
    assert Client().get(page_in(post.received[0])).status_code == 200
    assert not stored(request).confirmed_ids()
    answer(post.received[0])
    assert stored(request).confirmed_ids() == (f"email:{ANA}", "user:cust-1")
    assert desk.approve(request)["outcome"] == "complete"
    assert (held(workspace, "user:cust-1"), held(workspace, "user:cust-10")) == ((0, 0), (1, 1))


def test_a_code_does_not_confirm_an_id_that_is_only_claimed(post, customers, desk):
    request = opened(desk, BEN, "user:cust-1")
    desk.act("send-code", request)
    answer(post.to(BEN)[0])
    assert (stored(request).confirmed_ids(), stored(request).state) == ((f"email:{BEN}",), "open")
    assert "user:cust-1" not in desk.act("submit", request)["plan"]["ids"]


def test_a_shared_address_confirms_none_of_its_accounts(post, customers, desk):
    customers("INSERT INTO users VALUES (?, ?)", (ANA, "cust-10"))
    request = opened(desk, ANA, "user:cust-10")
    desk.act("send-code", request)
    answer(post.received[0])
    assert stored(request).confirmed_ids() == (f"email:{ANA}",)


def test_a_request_with_only_an_id_gets_its_code_at_the_address_on_record(post, customers, desk, expunge):
    request = opened(desk, "user:cust-1")
    assert "not one of" in expunge("request", "send-code", request["reference"], "--to", BEN).err
    desk.act("send-code", request)
    assert desk.act("enter-code", request, code_in(post.to(ANA)[0]))["state"] == "awaiting_approval"
    assert "Add their address" in expunge("request", "send-code", opened(desk, "user:x")["reference"]).err


def test_a_strangers_mailbox_cannot_join_an_account_that_is_confirmed(
    post, customers, desk, signed_in, support
):
    request, client = opened(desk, "user:cust-1", "eve@example.net", "--kind", "access"), signed_in(support)
    desk.act("send-code", request)
    account = stored(request).ids.first().pk
    client.post(f"/requests/{request['reference']}/confirm/", {"only": account, "method": "login"})
    assert answer(post.to("eve@example.net")[0]).status_code == 404
    assert stored(request).confirmed_ids() == ("user:cust-1",)
    assert "eve@" not in client.get(f"/requests/{request['reference']}/code/").text


def test_a_code_lapses_when_it_is_replaced_or_old_or_the_request_changes(post, customers, desk, travel):
    requests = [opened(desk, ANA, "--kind", "access") for _ in range(4)]
    for request in requests:
        desk.act("send-code", request)
    desk.act("send-code", requests[0])
    desk.act("edit", requests[1], "--kind", "erasure")
    desk.act("cancel", requests[2])
    assert [answer(each).status_code for each in post.received[:3]] == [404] * 3
    travel(hours=72, minutes=1)
    assert answer(post.received[3]).status_code == 404
    assert not any(stored(each).verification for each in requests)


def test_guesses_by_staff_count_too_and_codes_are_few(post, desk, expunge):
    reference = opened(desk, ANA)["reference"]
    expunge("request", "send-code", reference)
    code = code_in(post.received[0])
    for _ in range(5):
        assert "wrong" in expunge("request", "enter-code", reference, another(code)).err
    assert "Send a new one" in expunge("request", "enter-code", reference, code).err
    assert len(logged("request.code_refused")) == 5
    assert [expunge("request", "send-code", reference).status for _ in range(5)] == [0, 0, 0, 0, 1]


def test_nobody_can_say_that_a_code_was_typed(desk, expunge):
    assert expunge("request", "open", ANA, "--verified", "code").status == 2


@pytest.mark.parametrize("kind", ["access", "erasure"])
def test_an_address_that_is_not_the_accounts_gets_no_mail(
    post, customers, desk, expunge, signed_in, officer, kind
):
    request = opened(desk, "eve@example.net", "user:cust-1", "--verified", "login", "--kind", kind)
    assert (
        "another e-mail address" in signed_in(officer).get(f"/requests/{request['reference']}/approve/").text
    )
    desk.run("request", "approve", request["reference"], "--as", "oscar", "--send", "--wait")
    assert expunge("request", "send", request["reference"]).status == 1
    assert not post.received


@pytest.mark.parametrize("kind", ["access", "erasure"])
def test_one_customers_address_with_anothers_id_goes_no_further(customers, desk, expunge, workspace, kind):
    request = opened(desk, BEN, "user:cust-1", "--verified", "login", "--kind", kind)
    assert (request["state"], request["status"]) == ("open", 3)
    assert "different people" in expunge("request", "submit", request["reference"]).err
    waiting = opened(desk, "cy@example.org", "user:cust-7", "--verified", "login", "--kind", kind)
    customers("INSERT INTO users VALUES (?, ?)", ("cy@example.org", "cust-8"), ("di@example.org", "cust-7"))
    assert "different people" in expunge("request", "approve", waiting["reference"], "--as", "oscar").err
    assert stored(request).state == "open"


def test_an_id_that_no_link_knows_goes_to_the_officer_with_a_warning(customers, desk):
    request = opened(desk, BEN, "user:agent-7", "--verified", "login")
    assert (request["state"], request["status"]) == ("awaiting_approval", 3)
    assert "do not know the ID" in stored(request).at_odds


def test_an_address_and_its_own_account_are_not_at_odds(customers, desk):
    customers("INSERT INTO users VALUES (?, ?)", (ANA, "cust-2"))
    for ids in (ANA, "user:cust-1"), (BEN, "user:cust-10", "anon:7"):
        assert opened(desk, *ids, "--verified", "login")["state"] == "awaiting_approval"


def test_an_id_that_is_left_unconfirmed_does_not_make_the_address_look_unknown(
    post, customers, desk, signed_in, support
):
    request = opened(desk, BEN, "user:cust-1")
    desk.act("send-code", request)
    answer(post.received[0])
    assert "Find their account" not in signed_in(support).get(f"/requests/{request['reference']}/").text


@pytest.mark.parametrize(
    ("second_name", "state"),
    [(None, "open"), ("Ben Invented", "open"), ("Ana Invented", "awaiting_approval")],
)
def test_two_customers_on_one_request_wait_unless_they_have_one_name(
    customers, link, desk, second_name, state
):
    if second_name:
        link("names", "user", "name", [("cust-1", "Ana Invented"), ("cust-10", second_name)])
        assert opened(desk, "user:cust-1", "user:cust-10", "--verified", "login")["state"] == state
    assert opened(desk, ANA, BEN, "--verified", "login")["state"] == state
