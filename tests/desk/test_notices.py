import smtplib
from datetime import timedelta

import pytest
from django.core import mail

from console.accounts import own_ids, staff
from console.accounts.models import Membership, Staff
from console.audit.events import Event
from console.desk import tasks
from console.desk.models import ErasureRequest, Notice, State
from console.desk.notifications import digests
from console.desk.requests import decisions, intake, workflow
from tests.support import at_once, logged, remember


@pytest.fixture
def post(settings, operator, support, officer, admin, auditor):
    """Turns e-mail on. Calling it runs the workers and gives the new messages, by recipient."""
    settings.EMAIL_URL_SET, settings.DEFAULT_FROM_EMAIL = True, "expunge@example.com"
    settings.SITE_URL = "https://console.example.com"
    for name in ("sam", "olga", "ada", "aude"):
        staff.set_email(actor=operator, name=name, email=f"{name}@example.com")

    def post():
        mail.outbox = []
        tasks.remind()
        assert at_once(tasks.send_email, tasks.send_email) == [None, None]
        sent = {message.to[0].partition("@")[0]: message for message in mail.outbox}
        assert len(sent) == len(mail.outbox)
        return sent

    return post


def test_with_no_mail_server_nothing_is_queued(operator, admin, submitted, signed_in):
    staff.set_email(actor=operator, name="ada", email="ada@example.com")
    submitted("user:a")
    assert not Notice.objects.exists()
    assert "No e-mail is queued or sent" in signed_in(admin).get("/settings/notices/").text


def test_only_those_who_may_approve_are_asked_to(post, officer):
    request = intake.open_request(actor=officer, ids=["user:cust-7"], verified="login", ticket="Ivy Quill")
    sent = post()
    assert list(sent) == ["ada"]
    assert sent["ada"].subject == f"[Expunge] {request.reference}: waiting for your approval"
    assert f"https://console.example.com/requests/{request.reference}/" in sent["ada"].body
    assert not any(word in sent["ada"].message().as_string() for word in ("cust-7", "Quill"))
    assert not post()


@pytest.mark.parametrize("kind", ["erasure", "access", "both"])
def test_an_officer_is_not_asked_to_approve_a_request_about_themselves(post, operator, submitted, kind):
    own_ids.record(actor=operator, name="olga", ids=["user:olga"])
    submitted("user:olga", kind=kind)
    assert list(post()) == ["ada"]


def test_many_become_one_digest_of_what_is_still_true(post, submitted, support, operator, monkeypatch):
    monkeypatch.setattr(digests, "LISTED", 2)
    requests = [submitted(f"user:{number}") for number in range(4)]
    decisions.cancel(actor=support, request=requests[0])
    staff.change(actor=operator, name="ada", active=False)
    [message] = post().values()
    assert "3 requests" in message.subject
    assert "And 1 more" in message.body
    assert requests[0].reference not in message.body


def test_each_deadline_reminder_goes_once(post, support, workspace, travel):
    intake.open_request(actor=support, ids=["user:a"])
    ErasureRequest.objects.update(due=workspace.today() + timedelta(days=8), assignee=support.staff_id)
    heard = {}
    for left in range(8, -3, -1):
        heard |= {(left, name): each.subject.partition(": ")[2] for name, each in post().items()}
        travel(days=1)
    assert heard == {(7, "sam"): "due within 7 days", (1, "sam"): "due within a day", (-1, "sam"): "overdue"}
    ErasureRequest.objects.update(due=workspace.today() + timedelta(days=5), assignee=None)
    assert set(post()) == {"olga", "ada"}


def test_officers_hear_of_a_failure(post, submitted, officer, no_worker):
    request = submitted("user:a")
    decisions.approve(actor=officer, request=request)
    with workflow.locked(officer, request):
        workflow.move(officer, request, State.NEEDS_ATTENTION, Event.NEEDS_ATTENTION)
    assert post()["olga"].subject.endswith(": needs attention")


def test_officers_hear_once_of_data_that_came_back(post, workspace, erased, expunge):
    remember(workspace, "user:a")
    erased("user:a")
    remember(workspace, "user:a")
    expunge("recheck", "--all")
    assert post()["olga"].subject.endswith(": data came back")
    assert not post()


def test_refused_mail_is_shown_and_tried_again(post, submitted, admin, signed_in, monkeypatch, travel):
    def refuse(*_):
        raise smtplib.SMTPAuthenticationError(535, b"private")

    submitted("user:a")
    with monkeypatch.context() as patch:
        patch.setattr(mail.EmailMessage, "send", refuse)
        assert not post()
    assert "refused the user name or password" in signed_in(admin).get("/settings/notices/").text
    assert not post()
    travel(minutes=1)
    assert set(post()) == {"olga", "ada"}
    assert len(logged("notice.failed")) == len(logged("notice.sent")) == 2


def test_rows_go_a_month_after_the_request_closes(post, submitted, support, travel):
    kept = submitted("user:a")
    decisions.cancel(actor=support, request=submitted("user:b"))
    post()
    travel(days=31)
    post()
    assert set(Notice.objects.values_list("request", flat=True)) == {kept.pk}


def test_an_admin_sets_an_address(admin, support, signed_in, expunge, elsewhere):
    client, url = (
        signed_in(admin),
        f"/settings/staff/{Membership.objects.get(staff=support.staff_id).pk}/email/",
    )
    assert "is not an e-mail address" in client.post(url, {"email": "sam"}).text
    assert (
        "Notices go to sam@example.com" in client.post(url, {"email": " sam@example.com"}, follow=True).text
    )
    expunge("staff", "add", "sam", "--role", "officer", "--workspace", "elsewhere")
    assert client.post(url, {"email": "ada@example.com"}).status_code == 403
    assert expunge("staff", "set", "sam", "--role", "officer", "--json").json["email"] == "sam@example.com"
    expunge("staff", "set", "sam", "--email", "")
    assert Staff.objects.get(username="sam").email == ""
