"""An approval covers one exact package, and a copy that is owed protects its data."""

import re
from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from console.desk.packages import handling
from console.desk.requests import decisions, intake, running
from console.erasure import api_deletes
from memory.errors import Refused
from memory.sources.kinds.builtin import Builtin
from tests.support import converse, held, logged, remember

ANN = "user:ann"


@pytest.fixture(autouse=True)
def _ann(workspace):
    remember(workspace, ANN, updated_at=timezone.now() - timedelta(days=40))
    converse(workspace, ANN, "c-1", "First words")


@pytest.fixture
def download(expunge, tmp_path):
    return lambda request, *flags: expunge(
        "request", "package", request.reference, "--output", tmp_path / "p.zip", *flags
    )


@pytest.mark.parametrize("kind", ["access", "both"])
def test_nothing_leaves_before_the_approval(submitted, download, signed_in, support, tmp_path, kind):
    request = submitted(ANN, kind=kind)
    ran = download(request)
    assert (ran.status, "approved" in ran.err, (tmp_path / "p.zip").exists()) == (1, True, False)
    sam, page = signed_in(support), f"/requests/{request.reference}/"
    assert "Download the package</button>" not in sam.get(page).text
    assert sam.post(f"{page}package/download/").status_code == 302
    assert sam.get(f"{page}package/read/").status_code == 403
    assert not logged("package.downloaded")


def test_what_leaves_is_what_the_officer_read(workspace, submitted, signed_in, officer, collect, download):
    request, olga = submitted(ANN, kind="access"), signed_in(officer)
    page = f"/requests/{request.reference}/"
    converse(workspace, ANN, "c-2", "Later words")
    shown, read = olga.get(f"{page}approve/").text, olga.get(f"{page}package/read/")
    assert "1 file and 1 conversation" in shown
    assert "1 item has been written since it was built" in shown
    assert "sandbox" in read["Content-Security-Policy"]
    copy, digest = read.getvalue(), re.search(r'name="digest" value="(\w+)"', shown)[1]
    olga.post(f"{page}approve/", {"digest": digest, "reference": request.reference})
    assert collect(request)["your-data.html"] == copy
    assert (b"First words" in copy, b"Later words" in copy, len(logged("package.read"))) == (True, False, 1)
    assert download(request, "--fresh").status == 1
    assert collect(request)["your-data.html"] == copy


def test_an_officer_reads_it_in_the_shell(submitted, expunge, officer, tmp_path):
    read = ("request", "read", submitted(ANN, kind="access").reference, "--output", tmp_path / "copy.html")
    assert (expunge(*read, "--as", "sam").status, expunge(*read, "--as", "olga").status) == (1, 0)
    assert "First words" in (tmp_path / "copy.html").read_text()


def test_a_package_that_was_built_again_needs_a_new_approval(
    workspace, submitted, officer, support, download, collect
):
    request = submitted(ANN, kind="access")
    seen = handling.review(actor=officer, request=request).package.checksum
    converse(workspace, ANN, "c-2", "Later words")
    handling.build(actor=support, request=request)
    with pytest.raises(Refused, match="have changed"):
        decisions.approve(actor=officer, request=request, digest=seen)
    decisions.approve(actor=officer, request=request)
    converse(workspace, ANN, "c-3", "Last words")
    assert download(request, "--fresh").status == 1
    copy = collect(request)["your-data.html"]
    assert (b"Later words" in copy, b"Last words" in copy) == (True, False)


@pytest.mark.parametrize("kind", ["access", "both"])
def test_support_is_led_to_review_before_submitting(signed_in, support, workspace, kind):
    sam = signed_in(support)
    form = {"ids": ANN, "kind": kind, "verified": "login", "regime": "gdpr", "received": workspace.today()}
    assert "Next: review the package" in sam.post("/requests/new/", form, follow=True).text


def test_leaving_the_list_for_an_item_keeps_the_ticks(submitted, signed_in, support, collect):
    request, sam = submitted(ANN, kind="access"), signed_in(support)
    address = f"/requests/{request.reference}/package/"
    page = sam.get(address).text
    among, redact = (
        re.findall(r'name="among" value="(\w+)"', page),
        re.findall(r'"then" value="([^"]*redact[^"]*)', page),
    )
    assert sam.post(address, {"among": among, "include": among[1], "then": redact[1]}).url == redact[1]
    sam.post(redact[1], {})
    assert request.packages.last().left_out == {"left_out_by_staff": 1}
    assert sam.post(address, {"then": "https://example.org/"}).url == address


@pytest.mark.parametrize("stage", ["open", "submitted", "approved"])
@pytest.mark.parametrize("ending", ["delivered", "cancel", "reject"])
def test_an_erasure_waits_for_a_copy_that_is_owed(
    workspace, support, officer, submitted, signed_in, expunge, collect, stage, ending
):
    copy = intake.open_request(
        actor=support, ids=[ANN], kind="access", verified="login", review_copy=stage == "open"
    )
    if stage == "approved":
        decisions.approve(actor=officer, request=copy)
    erasure = submitted(ANN)
    page = signed_in(officer).get(f"/requests/{erasure.reference}/approve/").text
    assert f"owed under {copy.reference}" in page
    ran = expunge("request", "approve", erasure.reference, "--wait")
    assert (ran.status, copy.reference in ran.err, held(workspace, ANN)) == (1, True, (1, 1))

    if ending != "delivered":
        assert expunge("request", ending, copy.reference).status == 0
    else:
        if stage == "open":
            decisions.submit(actor=support, request=copy)
        assert b"First words" in collect(copy)["your-data.html"]
    assert expunge("request", "approve", erasure.reference, "--wait", "--json").json["outcome"] == "complete"


@pytest.mark.usefixtures("no_worker")
def test_a_copy_that_is_asked_for_after_the_approval_still_stops_the_run(
    workspace, submitted, officer, operator, collect
):
    erasure = submitted(ANN)
    decisions.approve(actor=officer, request=erasure)
    copy = submitted(ANN, kind="access")
    running.wait(erasure)
    assert (erasure.state, held(workspace, ANN)) == ("needs_attention", (1, 1))
    assert b"First words" in collect(copy)["your-data.html"]
    decisions.retry(actor=operator, request=erasure)
    running.wait(erasure)
    assert (erasure.outcome, held(workspace, ANN)) == ("complete", (0, 0))


def test_retention_and_the_api_leave_what_is_owed(workspace, submitted, expunge, operator, collect):
    copy = submitted(ANN, kind="access")
    expunge("retention", "set", "--kind", "memory", "--days", 30, "--confirm")
    expunge("retention", "run", "--confirm")
    with pytest.raises(Refused) as refused:
        api_deletes.everything_of(actor=operator, owner=ANN)
    assert (refused.value.code, held(workspace, ANN)) == ("copy_owed", (1, 1))
    collect(copy)
    expunge("retention", "run", "--confirm")
    assert held(workspace, ANN) == (0, 1)


def test_with_both_the_officer_and_the_person_are_told_what_was_not_supplied(
    workspace, submitted, collect, expunge, signed_in, officer
):
    converse(workspace, ANN, "c-2", restricted=True)
    request = submitted(ANN, kind="both")
    collect(request, status=3)
    converse(workspace, ANN, "c-3")
    page = signed_in(officer).get(f"/requests/{request.reference}/approve/").text
    cautions = expunge("request", "approve", request.reference, "--wait", "--json").json["cautions"]
    for warning in ("were withheld from their copy", "were written after their copy was made"):
        assert warning in page
        assert any(warning in each for each in cautions)
    letter = expunge("request", "letter", request.reference).out
    assert "We left 1 item out of the copy, as restricted" in letter
    assert "wrote or changed 1 item of yours" in letter
    assert "could not read" not in letter


@pytest.mark.parametrize("delivered", [False, True])
def test_an_erased_name_leaves_someone_elses_package(
    workspace, submitted, erased, officer, download, collect, delivered
):
    remember(workspace, "user:bo", content="- Likes jam\n- Married to Ann Invented\n")
    remember(workspace, "user:cy", content="- Likes ham\n")
    his, unrelated = submitted("user:bo", kind="access"), submitted("user:cy", kind="access")
    for request in (his, unrelated):
        collect(request) if delivered else decisions.approve(actor=officer, request=request)
    erasure = erased(ANN, mentions=["Ann Invented"])
    assert (erasure.outcome, download(his).status, download(unrelated).status) == ("complete", 1, 0)
    if not delivered:
        copy = b"".join(collect(his).values())
        assert (b"Likes jam" in copy, b"Ann Invented" in copy) == (True, False)


def test_a_later_write_is_noticed_in_a_source_that_gives_no_size_or_time(
    workspace, submitted, collect, officer, monkeypatch
):
    find = Builtin.find

    def undated(self, subject):
        found = find(self, subject)
        return replace(
            found, items=[each._replace(size=0, updated_at=None, written_at=None) for each in found.items]
        )

    monkeypatch.setattr(Builtin, "find", undated)
    note = remember(workspace, "user:later", content="- first\n")
    request = submitted("user:later", kind="both")
    collect(request)
    note.content = b"- other\n"
    note.save()
    decisions.approve(actor=officer, request=request)
    assert request.packages.get().later == 1
