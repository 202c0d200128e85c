import smtplib
from datetime import timedelta

import pytest
from django.core import mail
from django.db import connection
from django.test.utils import CaptureQueriesContext

from console.accounts import own_ids, staff
from console.accounts.models import Membership, Staff
from console.audit.events import Event
from console.desk import tasks
from console.desk.models import ErasureRequest, Mail, Notice, Package, State
from console.desk.notifications import digests
from console.desk.packages import building
from console.desk.requests import assignment, decisions, intake, manual_tasks, running, workflow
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


@pytest.fixture
def heard(post):
    """As `post`, but gives only the headings."""
    return lambda: {name: message.subject.partition(": ")[2] for name, message in post().items()}


ASKED = dict.fromkeys(["olga", "ada"], "waiting for your approval")


def with_package(request):
    building.wait(request)
    request.refresh_from_db()
    return request


def mailed(request, kind, status, by="staff:olga"):
    return Mail.objects.create(
        workspace=request.workspace, request=request, kind=kind, status=status, actor_name=by
    )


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
    with_package(submitted("user:olga", kind=kind))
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


def test_an_assignment_is_told_each_time_but_not_to_whoever_made_it(heard, support, officer):
    request = intake.open_request(actor=support, ids=["user:a"])

    def assign(actor, *names):
        for name in names:
            assignment.assign(actor=actor, request=request, assignee=name)
        return heard()

    assert assign(officer, "sam") == {"sam": "assigned to you"}
    assert assign(officer, "sam") == assign(officer, "me") == {}
    assert assign(officer, "ada", "sam") == {"sam": "assigned to you"}
    assignment.assign(actor=support, request=request, assignee="olga")
    assert assign(officer, "nobody", "me") == {}


@pytest.mark.parametrize(("assignee", "told"), [("nobody", "sam"), ("ada", "ada"), ("olga", "sam")])
def test_a_request_goes_back_to_its_assignee_or_submitter(
    post, heard, support, officer, submitted, assignee, told
):
    request = submitted("user:a")
    assignment.assign(actor=officer, request=request, assignee=assignee)
    post()
    for _ in range(2):
        decisions.send_back(actor=officer, request=request, note="Ask Ivy Quill")
        [(name, message)] = post().items()
        assert (name, message.subject.partition(": ")[2]) == (told, "sent back for changes")
        assert "Quill" not in message.body
        decisions.submit(actor=support, request=request)
    assert heard() == ASKED
    decisions.send_back(actor=officer, request=request)
    decisions.submit(actor=support, request=request)
    assert heard() == ASKED


def test_a_task_is_told_to_its_owner_even_on_a_closed_request(
    post, heard, support, officer, workspace, travel
):
    request = intake.open_request(actor=support, ids=["user:a"])
    decisions.cancel(actor=support, request=request)
    travel(days=40)
    fields = {"kind": "other", "description": "Ring Ivy Quill", "due": workspace.today() + timedelta(days=2)}
    manual_tasks.cancel(
        actor=officer, task=manual_tasks.add(actor=officer, request=request, owner="ada", **fields)
    )
    task = manual_tasks.add(actor=officer, request=request, **fields)
    assert not post()
    manual_tasks.change(actor=officer, task=task, owner="sam")
    [(name, message)] = post().items()
    assert name == "sam"
    assert f"https://console.example.com/requests/tasks/{task.reference}/" in message.body
    assert "Quill" not in message.body
    days = []
    for _ in range(4):
        travel(days=1)
        days.append(heard())
    assert days == [{"sam": "a task is due"}, {}, {"sam": "a task is overdue"}, {}]
    manual_tasks.change(actor=officer, task=task, due=workspace.today())
    assert heard() == {"sam": "a task is due"}


def test_an_overdue_acknowledgement_is_told_unless_it_has_gone_or_is_going(post, support, expunge, travel):
    late, done, going = (intake.open_request(actor=support, ids=[f"user:{n}"], regime="ccpa") for n in "abc")
    intake.open_request(actor=support, ids=["user:d"], regime="gdpr")
    expunge("request", "acknowledge", done.reference)
    mailed(going, "acknowledgement", "waiting")
    assert not post()
    travel(days=19)
    assert post()["olga"].subject == f"[Expunge] {late.reference}: acknowledgement overdue"
    assert not post()


def test_a_copy_then_erasure_tells_each_person_when_it_is_their_turn(
    heard, workspace, submitted, support, officer, collect, no_worker
):
    remember(workspace, "user:a")
    request = with_package(submitted("user:a", kind="both"))
    Package.objects.update(state="building")
    assert heard() == {}
    Package.objects.update(state="ready")
    assert heard() == ASKED
    decisions.approve(actor=officer, request=request)
    assert heard() == {"sam": "package ready to go to the person"}
    collect(request)
    assert heard() == ASKED
    decisions.approve(actor=officer, request=request)
    running.wait(request)
    assert heard() == {"sam": "reply to send"}
    assert heard() == {}


def test_a_package_that_failed_goes_to_its_handler_and_not_for_approval(heard, submitted):
    with_package(submitted("user:a", kind="access"))
    Package.objects.update(state="failed")
    assert heard() == {"sam": "package must be built again"}


def test_a_package_that_expired_uncollected_is_not_called_ready(heard, submitted, officer, settings, travel):
    decisions.approve(actor=officer, request=with_package(submitted("user:a", kind="access")))
    travel(days=settings.PACKAGE_DAYS + 1)
    assert heard() == {"sam": "package must be built again"}
    assert heard() == {}


def test_an_erasure_is_not_put_to_officers_while_a_copy_is_owed(heard, workspace, submitted, support):
    remember(workspace, "user:a")
    copy = intake.open_request(actor=support, ids=["user:a"], kind="access")
    submitted("user:a")
    assert heard() == {}
    decisions.cancel(actor=support, request=copy)
    assert heard() == ASKED


def test_a_correction_is_put_to_officers_who_did_none_of_its_tasks(heard, submitted, admin):
    request = submitted("user:a", kind="correction")
    assert heard() == {"sam": "a task was given to you"}
    for task in request.tasks.all():
        manual_tasks.close(actor=admin, task=task, vendor_reference="CASE-1")
    assert heard() == {"olga": "waiting for your approval"}


def test_admins_hear_when_nobody_can_approve(heard, operator, officer):
    own_ids.record(actor=operator, name="ada", ids=["user:ada"])
    intake.open_request(actor=officer, ids=["user:ada"], verified="login")
    assert heard() == dict.fromkeys(["olga", "ada"], "nobody can approve it")
    staff.set_email(actor=operator, name="sam", email="")
    staff.change(actor=operator, name="sam", role="officer")
    intake.open_request(actor=officer, ids=["user:ada", "user:b"], verified="login")
    assert heard() == {}
    staff.set_email(actor=operator, name="sam", email="sam@example.com")
    assert heard() == {"sam": "waiting for your approval"}


def test_reminders_go_on_until_the_reply_has_gone(heard, submitted, expunge, officer, travel):
    request = submitted("user:a")
    assignment.assign(actor=officer, request=request, assignee="me")
    decisions.reject(actor=officer, request=request, reason="unfounded")
    assert heard() == {}
    travel(days=70)
    assert heard() == {"olga": "overdue"}
    assert heard() == heard() == {}
    assert list(assignment.narrow(officer, ErasureRequest.objects.all(), due="overdue")) == [request]
    expunge("request", "answered", request.reference)
    assignment.assign(actor=officer, request=request, assignee="sam")
    assert heard() == {}
    assert not assignment.narrow(officer, ErasureRequest.objects.all(), due="overdue")


@pytest.mark.parametrize("how", ["mail_for", "waiting", "sent", ""])
def test_nobody_is_told_to_send_what_expunge_is_sending(post, submitted, officer, how):
    copy, refused = with_package(submitted("user:a", kind="access")), submitted("user:b")
    decisions.approve(actor=officer, request=copy)
    decisions.reject(actor=officer, request=refused, reason="unfounded")
    tasks.remind()
    if how == "mail_for":
        ErasureRequest.objects.update(mail_for=officer.name)
    elif how:
        mailed(copy, "package", how)
        mailed(refused, "refusal", how)
    both = "[Expunge] 2 requests: package ready to go to the person, reply to send"
    assert {name: each.subject for name, each in post().items()} == ({} if how else {"sam": both})


@pytest.mark.parametrize("status", ["failed", "unsure"])
def test_mail_that_did_not_reach_the_person_is_told_until_it_is_replaced(heard, support, expunge, status):
    request = intake.open_request(actor=support, ids=["user:a"])
    for _ in range(2):
        mailed(request, "acknowledgement", status)
        assert heard() == {"olga": "e-mail to the person did not go"}
        assert heard() == {}
    mailed(request, "code", status)
    mailed(request, "code", "sent")
    mailed(request, "acknowledgement", status)
    expunge("request", "acknowledge", request.reference)
    assert heard() == {}


def test_looking_for_reminders_takes_no_more_queries_with_more_requests(post, workspace, submitted, officer):
    counts = []
    for n in range(2):
        submitted(f"user:a{n}", regime="ccpa")
        submitted(f"user:b{n}", kind="correction")
        with_package(submitted(f"user:c{n}", kind="access"))
        submitted(f"user:c{n}")
        decisions.approve(actor=officer, request=with_package(submitted(f"user:d{n}", kind="both")))
        decisions.reject(actor=officer, request=(refused := submitted(f"user:e{n}")), reason="unfounded")
        mailed(refused, "refusal", "failed")
        ErasureRequest.objects.update(due=workspace.today())
        assert post()
        with CaptureQueriesContext(connection) as queries:
            digests.remind(workspace)
        counts.append(len(queries))
    assert counts[0] == counts[1]
