import io
from zipfile import ZipFile

import pytest
from django.test import Client

from console.desk import tasks
from tests.desk.mail.conftest import ANA, BEN, another, code_in, page_in, stored
from tests.support import held, logged


@pytest.fixture
def sent(post, customers, desk):
    """Approve an access request and send its reply. Gives the request and the page that its link leads to."""

    def sent(address):
        request = desk.erase(address, "--kind", "access")
        desk.act("send", request)
        return request, page_in(post.to(address)[-2])

    return sent


def fresh_code(post, page):
    assert Client().post(page, {"send": "", "address": "eve@example.net"}).status_code == 303
    return code_in(post.received[-1])


def download(page, code):
    answer = Client().post(page, {"code": code})
    return (
        ZipFile(io.BytesIO(answer.getvalue())).read("your-data.html").decode() if answer.streaming else None
    )


def test_the_link_needs_a_fresh_code_each_time_and_the_collection_is_recorded(sent, post):
    request, page = sent(ANA)
    for _ in range(3):  # As a link scanner would.
        assert not Client().get(page).streaming
    assert (len(post.received), download(page, "0000 0000")) == (2, None)
    code = fresh_code(post, page)
    assert post.received[-1].recipients == [ANA]
    assert not stored(request).packages.get().collected_at
    assert "zq9ana" in download(page, code)
    assert stored(request).packages.get().collected_at
    assert [each.actor_name for each in logged("package.collected")] == ["requester"]
    assert download(page, code) is None
    assert download(page, fresh_code(post, page))


def test_another_persons_link_gives_nothing(sent, post, elsewhere):
    (_, hers), (_, his) = sent(ANA), sent(BEN)
    fresh_code(post, hers)
    assert post.received[-1].recipients == [ANA]
    code = fresh_code(post, his)
    assert download(hers, code) is None
    assert Client().get(hers.replace("/default/", "/elsewhere/")).status_code == 404
    assert "zq9ana" not in download(his, code)


def test_codes_and_guesses_are_limited(sent, post, travel):
    _, page = sent(ANA)
    code = fresh_code(post, page)
    assert not any(download(page, each) for each in [*[another(code)] * 5, code])
    code = [fresh_code(post, page) for _ in range(4)][-1]
    assert Client().post(page, {"send": ""}).status_code == 429
    travel(minutes=16)
    assert download(page, code) is None


def test_a_link_ends_with_its_package_or_when_a_new_one_is_sent(sent, post, desk, expunge, travel):
    request, first = sent(ANA)
    assert "has been sent" in expunge("request", "send", request["reference"], "--kind", "package").err
    travel(days=6)
    desk.act("send", request, "--kind", "package", "--again")
    second = page_in(post.received[-1])
    travel(days=6)
    tasks.tidy_packages()
    assert (Client().get(first).status_code, Client().get(second).status_code) == (404, 200)
    travel(days=1, minutes=1)
    assert Client().get(second).status_code == 404


def test_nothing_goes_before_the_approval(post, customers, desk, expunge):
    request = desk.open(ANA, "--kind", "access")
    assert "no approved" in expunge("request", "send", request["reference"], "--kind", "package").err
    assert not post.received


def test_a_reply_never_promises_a_package_that_cannot_be_had(post, customers, desk, expunge, travel):
    refused, expired = desk.erase(ANA, "--kind", "access"), desk.erase(BEN, "--kind", "access")
    post.answer = "550 No"
    assert "did not go" in expunge("request", "send", refused["reference"]).err
    post.answer = "250 OK"
    travel(days=8)
    assert "no approved, up-to-date package" in expunge("request", "send", expired["reference"]).err
    assert not post.received


def test_erasure_waits_until_the_person_has_their_copy(post, customers, desk, expunge, workspace):
    request = desk.open(ANA, "--kind", "both")
    desk.approve(request)
    desk.act("send", request)
    page = page_in(post.received[0])
    assert "Erasure waits" in expunge("request", "approve", request["reference"], "--as", "oscar").err
    assert download(page, fresh_code(post, page))
    assert desk.approve(request)["outcome"] == "complete"
    assert (held(workspace, "user:cust-1"), Client().get(page).status_code) == ((0, 0), 404)


def test_the_approver_is_told_if_only_staff_have_downloaded_it(post, customers, desk, collect):
    request = desk.open(ANA, "--kind", "both")
    collect(stored(request))
    desk.act("send", request, "--kind", "package")
    assert "has not used the link" in " ".join(desk.approve(request)["cautions"])


def test_a_refusal_after_the_reply_is_owed_in_its_turn(sent, post, desk):
    request, page = sent(ANA)
    assert desk.run("request", "reject", request["reference"], "--reason", "identity_not_confirmed")[
        "reply_owed"
    ]
    assert Client().get(page).status_code == 404
    assert not desk.act("send", request)["reply_owed"]
    assert "not to act" in post.received[-1].get_content()


def test_a_refusal_after_the_copy_refuses_only_the_erasure(customers, desk, collect):
    request = desk.open(ANA, "--kind", "both")
    collect(stored(request))
    desk.run("request", "reject", request["reference"], "--reason", "excessive")
    assert "have provided a copy" in desk.act("letter", request)["text"]
