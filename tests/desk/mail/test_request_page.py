import re

import pytest
from django.test import Client

from console.desk import tasks
from console.desk.mail import submissions
from console.desk.models import Challenge, ErasureRequest, Mail
from tests.desk.mail.conftest import ANA, BEN, another, ask, code_in, page_in
from tests.support import at_once, held, sql


def type_code(page, code):
    return Client().post(page, {"code": code}, follow=True)


def test_it_is_off_until_an_admin_turns_it_on(post, expunge, elsewhere, support):
    assert Client().get("/ask/default/").status_code == 200
    off, unknown = Client().get("/ask/elsewhere/"), Client().get("/ask/nowhere/")
    assert (off.status_code, off.text) == (404, unknown.text)
    assert (
        "Name your organisation"
        in expunge("workspace", "set", "--request-page", "--workspace", "elsewhere").err
    )
    assert "Your role" in expunge("workspace", "set", "--no-request-page", "--as", "sam").err
    expunge("workspace", "set", "--no-request-page")
    assert ask().status_code == 404
    assert not post.received


def test_it_cannot_be_turned_on_with_no_mail_server(expunge):
    assert "EMAIL_URL" in expunge("workspace", "set", "--organisation", "Shop", "--request-page").err


def test_a_submission_joins_the_queue_only_with_its_code_and_dates_from_before(
    post, customers, travel, workspace
):
    asked_on, page = workspace.today(), ask(" Ana@Example.org ", details="I have moved.").url
    assert not ErasureRequest.objects.exists()
    assert page_in(post.received[0]) == page
    for _ in range(8):  # As a link scanner would.
        assert Client().get(page).status_code == Client().head(page).status_code == 200
    travel(hours=23, minutes=59)
    answer = type_code(page, code_in(post.received[0]))
    request = ErasureRequest.objects.get()
    assert request.reference in answer.text
    assert (request.received, request.state, request.verification) == (asked_on, "awaiting_approval", "code")
    assert "user:cust-1" in request.erasure.plan["ids"]
    assert "user:cust-10" not in request.erasure.plan["ids"]
    assert request.notes.get().text == "I have moved."
    assert request.acknowledged_on
    assert not answer.client.cookies


def test_an_unconfirmed_submission_expires_and_leaves_nothing(post, travel):
    page = ask().url
    travel(hours=24, minutes=1)
    assert type_code(page, code_in(post.received[0])).status_code == 404
    tasks.tidy_packages()
    assert not any(model.objects.exists() for model in (Challenge, Mail, ErasureRequest))


def test_a_customer_and_a_stranger_get_the_same_answers(post, customers, monkeypatch):
    def seen(address):
        with monkeypatch.context() as patched:  # No store or link is asked while the visitor waits.
            patched.setattr("memory.identity.links.Walk.follow", lambda *_: pytest.fail("It looked them up"))
            patched.setattr("console.desk.requests.planning.wake", lambda *_: None)
            sent = ask(address)
            code = code_in(post.to(address)[0])
            pages = [Client().get(sent.url), type_code(sent.url, another(code)), type_code(sent.url, code)]
        texts = [page.text for page in pages] + [each.get_content() for each in post.to(address)]
        return sent.status_code, [re.sub(r"R-\w{8}|[0-9a-f]{32}|\d{4} ?\d{4}", "", text) for text in texts]

    assert seen(ANA) == seen("nobody@example.org")


def test_five_wrong_guesses_end_a_code_even_when_they_come_at_once(post):
    page = ask().url
    code = code_in(post.received[0])
    assert "eight digits" in type_code(page, "12").text
    at_once(*[lambda: type_code(page, another(code))] * 8)
    assert Challenge.objects.get().tries == 5
    assert "too often" in type_code(page, code).text
    assert not ErasureRequest.objects.exists()


def test_a_code_opens_one_request_and_works_on_no_other_page(post):
    pages = [ask(address).url for address in (ANA, BEN, ANA)]
    code = code_in(post.received[0])
    for page in pages[1:]:
        assert "wrong" in type_code(page, code).text
    answers = at_once(*[lambda: type_code(pages[0], code)] * 3)
    type_code(pages[0], code)
    assert all(ErasureRequest.objects.get().reference in each.text for each in answers)


def test_the_database_holds_neither_the_code_nor_the_page_nor_the_address(post):
    token = ask(details="zq9typed").url.split("/")[-2]
    code = code_in(post.received[0])
    rows = repr([sql(f"SELECT * FROM {table}") for table in ("desk_challenge", "desk_mail", "audit_entry")])
    assert not [
        each for each in (token, code, code.replace(" ", ""), ANA, "192.0.2.1", "zq9typed") if each in rows
    ]
    assert Mail.objects.get().parts is None


def test_flooding_one_recipient_sends_a_few_mails_and_looks_the_same(post, travel):
    spellings = [ANA, "ANA@example.org", "ana+1@example.org", "a.na@example.org", "ana+2@example.org"]
    pages = [Client().get(ask(each, caller=f"192.0.2.{n}").url).text for n, each in enumerate(spellings)]
    assert (len(post.received), len(set(pages))) == (3, 1)
    for _ in range(3):
        travel(hours=2)
        ask(caller="198.51.100.1"), ask(caller="198.51.100.2")
    assert len(post.received) == 5
    travel(hours=19)
    ask()
    assert len(post.received) == 6


def test_one_caller_and_all_callers_are_limited(post, monkeypatch):
    monkeypatch.setattr(submissions, "IN_TOTAL", {submissions.HOUR: 12})
    one_network = [ask(f"p{n}@example.org", caller=f"2001:db8::{n + 1}").status_code for n in range(11)]
    assert one_network == [303] * 10 + [429]
    assert [ask(f"q{n}@example.org", caller=f"192.0.2.{n}").status_code for n in range(3)] == [303, 303, 429]
    assert len(post.received) == 12


@pytest.mark.parametrize(
    "address",
    [
        "ana@example.org\r\nBcc: eve@example.net",
        "ana@example.org\nSubject: Hello",
        "ana@example.org\u2028Bcc:eve@example.net",
        "ana@example.org, eve@example.net",
        '"eve@example.net"@example.org',
        "eve%example.net@example.org",
        "=?utf-8?q?eve=40example.net?=@example.org",
        "ana@[127.0.0.1]",
        "äna@example.org",
        "user:ana@example.org",
        "a" * 250 + "@example.org",
    ],
)
def test_an_address_cannot_add_a_header_or_a_recipient(post, address):
    assert "Enter an e-mail address" in ask(address).text
    assert not post.received


def test_mail_holds_nothing_that_the_visitor_sent(post, settings):
    settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, "zq9host.example"]
    fields = {"address": "zq9name <ana@straße.example>", "kind": "correction", "details": "Visit zq9.example"}
    page = Client().post("/ask/default/", fields, HTTP_HOST="zq9host.example", secure=True).url
    type_code(page, code_in(post.received[0]))
    assert [each.recipients for each in post.received] == [["ana@xn--strae-oqa.example"]] * 2
    assert not any("zq9" in each.as_string() for each in post.received)


def test_a_stranger_is_told_that_nothing_is_held(post, customers, desk, workspace):
    page = ask("nobody@example.org").url
    type_code(page, code_in(post.received[0]))
    assert not desk.approve(ErasureRequest.objects.get().summary())["reply_owed"]
    assert "held no data" in post.received[-1].get_content()
    assert held(workspace, "user:cust-1") == (1, 1)


def test_an_address_with_two_accounts_waits_for_staff(post, customers):
    customers("INSERT INTO users VALUES (?, ?)", (ANA, "cust-10"))
    type_code(ask().url, code_in(post.received[0]))
    assert ErasureRequest.objects.get().state == "open"


def test_it_speaks_the_browsers_language_or_else_the_workspaces(post, expunge):
    expunge("workspace", "set", "--language", "nl")
    for accepted, language in {"fr-CH, en;q=0.5": "fr", "ja, pt-BR;q=0.8": "pt", "ja": "nl"}.items():
        page = Client().get("/ask/default/", HTTP_ACCEPT_LANGUAGE=accepted)
        assert f'<html lang="{language}">' in page.text
        assert "Send me" not in page.text


def test_the_public_host_serves_nothing_of_the_console(post, settings, admin, signed_in):
    settings.PUBLIC_HOST = "privacy.shop.example"
    settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, settings.PUBLIC_HOST]
    client, there = signed_in(admin), {"HTTP_HOST": settings.PUBLIC_HOST, "secure": True}
    for path in "/ask/default/", "/ask/style.css":
        assert client.get(path, **there).status_code == 200
    for path in "/", "/accounts/login/", "/v1/requests", "/v1/docs", "/healthz", "/metrics":
        answer = client.get(path, **there)
        assert (answer.status_code, "Expunge" in answer.text) == (404, False), path
