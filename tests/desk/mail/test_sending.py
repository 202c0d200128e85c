import socket

import pytest
from django.core.mail.backends.smtp import EmailBackend

from console.desk import tasks
from console.desk.letters import sending
from console.desk.models import Mail
from tests.desk.mail.conftest import ANA, BEN, stored
from tests.support import at_once, logged, opened_form, sql


@pytest.fixture
def done(post, customers, desk):
    return desk.erase(ANA, "--language", "de")


def test_the_reply_goes_once_in_their_language_and_finishes_the_request(
    done, post, desk, expunge, signed_in, support
):
    assert not post.received
    assert done["reference"] in signed_in(support).get("/").text
    desk.run("workspace", "letters", "de", "--opening", "Danke, <b>%(x)s</b>.", "--closing", "Bis bald.")
    letter = desk.act("letter", done)
    assert not desk.act("send", done)["reply_owed"]
    [message] = post.received
    assert (message.recipients, message["Reply-To"]) == ([ANA], "help@shop.example")
    assert f"{message['Subject']}\n\n{message.get_content()}".split() == letter["text"].split()
    assert "Danke, <b>%(x)s</b>." in letter["text"]
    assert "goes only once" in expunge("request", "send", done["reference"]).err
    assert done["reference"] not in signed_in(support).get("/").text
    assert len(post.received) == len(logged("request.answered")) == 1


def test_several_clicks_at_once_send_one_mail(done, post, signed_in, support):
    page, clients = (
        f"/requests/{done['reference']}/letters/completion/",
        [signed_in(support) for _ in range(4)],
    )
    fields = opened_form(clients[0], page) | {"address": ANA}
    answers = at_once(*(lambda each=each: each.post(f"{page}send/", fields) for each in clients))
    assert {each.status_code for each in answers} <= {200, 302}
    assert len(post.received) == 1


def test_it_goes_only_to_a_confirmed_address(post, customers, desk, expunge):
    unconfirmed = desk.run("request", "open", ANA)["reference"]
    assert "No e-mail address is confirmed" in expunge("request", "send", unconfirmed).err
    by_id = desk.erase("user:cust-1")
    assert "not one of" in expunge("request", "send", by_id["reference"], "--to", BEN).err
    assert not post.received
    desk.act("send", by_id)
    assert post.received[0].recipients == [ANA]


def test_an_address_that_two_accounts_share_is_not_on_record_for_either(post, customers, desk, expunge):
    customers("INSERT INTO users VALUES (?, ?)", (ANA, "cust-2"))
    assert expunge("request", "send", desk.open("user:cust-1")["reference"]).status == 1
    assert not post.received


def test_a_gap_must_be_filled_in_and_is_not_shown_to_an_auditor(post, desk, expunge, auditor):
    request = desk.open(ANA)
    desk.run("request", "reject", request["reference"], "--reason", "excessive")
    assert "say why" in expunge("request", "send", request["reference"]).err
    desk.act("send", request, "--fill", r"You asked \1 nine times.")
    assert r"excessive. You asked \1 nine times." in post.received[0].get_content()
    kept = desk.act("letter", request)
    assert ("nine times" in kept["text"], kept["cautions"]) == (True, [])
    assert "nine times" not in desk.run("request", "letter", request["reference"], "--as", "aude")["text"]


def test_what_staff_did_not_see_is_not_sent(post, desk, signed_in, support):
    request, client = desk.open(ANA), signed_in(support)
    page = f"/requests/{request['reference']}/letters/acknowledgement/"
    fields = opened_form(client, page) | {"address": ANA}
    desk.act("edit", request, "--regime", "lgpd")
    assert "has changed" in client.post(f"{page}send/", fields).text
    assert not post.received


def test_a_server_that_is_down_shows_on_the_request_and_is_tried_again(
    done, post, expunge, signed_in, support, later
):
    post.stop()
    ran = expunge("request", "send", done["reference"])
    assert (ran.status, "could not be reached" in ran.err) == (1, True)
    assert "could not be reached" in signed_in(support).get(f"/requests/{done['reference']}/").text
    assert later(done, seconds=31)["reply_owed"]
    post.start()
    assert not later(done, minutes=2)["reply_owed"]
    assert len(post.received) == 1
    assert "could not be reached" not in signed_in(support).get(f"/requests/{done['reference']}/").text


def test_a_server_that_never_greets_is_waited_for_once(post, desk, settings, no_worker, support):
    for each in (ANA, BEN):
        sending.send(actor=support, request=stored(desk.open(each)))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings.EMAIL_PORT, settings.EMAIL_TIMEOUT = silent.getsockname()[1], 0.2
        tasks.mail_the_person()
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()
    assert [(each.status, each.attempts) for each in Mail.objects.all()] == [("waiting", 1)] * 2


def test_a_server_that_hangs_with_the_message_is_not_sent_it_twice(
    done, post, settings, expunge, later, desk
):
    post.hangs, settings.EMAIL_TIMEOUT = True, 1
    assert "May not have been sent" in expunge("request", "send", done["reference"]).err
    post.hangs, settings.EMAIL_TIMEOUT = False, 20
    assert later(done, days=1)["reply_owed"]
    assert "may have reached them" in expunge("request", "send", done["reference"]).err
    assert len(post.received) == 1
    assert not desk.act("send", done, "--again")["reply_owed"]


def test_a_worker_that_dies_while_sending_does_not_send_twice(done, post, monkeypatch, expunge, later):
    with monkeypatch.context() as patched:
        patched.setattr("console.desk.mail.queueing.wake", lambda *_: None)
        patched.setattr(EmailBackend, "send_messages", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            expunge("request", "send", done["reference"])
    assert later(done, minutes=5)["mail"][0]["status"] == "unsure"
    assert not post.received


@pytest.mark.parametrize(
    ("answer", "status"), [("451 Later, ana", "waiting"), ("550 No such user ana", "failed")]
)
def test_a_refusal_is_shown_without_the_servers_words(done, post, expunge, answer, status):
    post.answer = answer
    mail = expunge("request", "send", done["reference"], "--json").json["mail"]
    assert (mail["status"], mail["error"]) == (status, f"The mail server answered {answer[:3]}.")


def test_a_letter_that_stops_being_true_while_it_waits_does_not_go(post, desk, expunge, later):
    request = desk.open(ANA)
    post.stop()
    expunge("request", "send", request["reference"])
    desk.act("cancel", request)
    post.start()
    assert later(request, minutes=1)["mail"][0]["status"] == "failed"
    assert not post.received


def test_the_organisations_name_cannot_add_a_header(post, desk):
    hostile = "x@shop.example\nBcc: eve@example.net"
    desk.run("workspace", "set", "--organisation", hostile, "--contact", hostile)
    desk.act("send", desk.open(ANA))
    [message] = post.received
    assert (message.recipients, message["Bcc"], message["Reply-To"]) == ([ANA], None, None)


def test_an_approver_can_have_the_reply_go_by_itself_unless_it_is_partial(post, customers, desk, workspace):
    def approved(address):
        return desk.run(
            "request", "approve", desk.open(address)["reference"], "--as", "oscar", "--send", "--wait"
        )

    assert not approved(ANA)["reply_owed"]
    desk.hold("user:cust-10")
    assert approved(BEN)["reply_owed"]
    assert [each.recipients for each in post.received] == [[ANA]]


def test_several_acknowledgements_go_at_once(post, desk, signed_in, support):
    requests = [
        desk.open(ANA, "--language", "it"),
        desk.open(BEN),
        desk.run("request", "open", "cy@example.org"),
    ]
    chosen, client = {"reference": [each["reference"] for each in requests]}, signed_in(support)
    assert "Send 2 acknowledgements" in client.get("/requests/send/together/", chosen).text
    assert not post.received
    for _ in range(2):
        client.post("/requests/send/together/", chosen)
    assert [(each.recipients, each["Content-Language"]) for each in post.received] == [
        ([ANA], "it"),
        ([BEN], "en"),
    ]
    assert [bool(stored(each).acknowledged_on) for each in requests] == [True, True, False]
    client.post("/requests/send/together/", chosen | {"send": "code"})
    assert [each.recipients for each in post.received[2:]] == [["cy@example.org"]]


def test_an_extension_notice_that_is_mailed_moves_the_deadline(post, desk, signed_in, officer):
    request = desk.open(ANA)
    signed_in(officer).post(f"/requests/{request['reference']}/extend/", {"reason": "complex"})
    assert desk.act("send", request)["due"] > request["due"]


@pytest.mark.parametrize("kind", ["erasure", "access"])
def test_the_address_and_letters_are_kept_until_a_stated_time_after_the_reply(
    post, customers, desk, travel, kind
):
    def holding():
        request = stored(done)
        values = [request.addresses, request.known, *request.ids.values_list("value", flat=True)]
        values += [*request.mail.values_list("address", "parts"), *request.challenges.values_list("address")]
        return ANA in repr(values), request.sent_letters.get().parts is not None

    done = desk.erase(ANA, "--kind", kind)
    travel(days=40 if kind == "erasure" else 5)
    tasks.tidy_packages()
    desk.act("send", done)
    assert "30 days" in post.received[-1].get_content()
    travel(days=29)
    tasks.tidy_packages()
    assert holding() == (True, True)
    assert "30 days" not in repr(sql("SELECT * FROM desk_sentletter"))
    travel(days=1)
    tasks.tidy_packages()
    assert holding() == (False, False)
    assert stored(done).sent_letters.get().sent_on == stored(done).answered_on
    assert len(logged("request.address_deleted")) == 1


def test_the_receipt_says_how_long_they_are_kept(done, expunge, tmp_path):
    expunge("receipt", done["reference"], "--output", tmp_path / "receipt.json")
    assert "until 30 days after the final reply" in (tmp_path / "receipt.json").read_text()


def test_an_erasure_takes_the_letters_of_the_persons_earlier_requests(post, customers, desk):
    earlier = desk.open(ANA)
    desk.run("request", "reject", earlier["reference"], "--reason", "identity_not_confirmed")
    desk.act("send", earlier)
    desk.erase("user:cust-1")
    assert (stored(earlier).sent_letters.get().parts, stored(earlier).mail.get().address) == (None, None)


def test_a_reply_that_is_owed_can_be_overdue(done, desk, later):
    assert later(done, days=40)["overdue"]
    assert desk.run("report")["total"]["late"] == 1
    assert not desk.act("answered", done)["overdue"]
