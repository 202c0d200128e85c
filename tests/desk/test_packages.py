import errno
import hashlib
import io
import json
import os
import tracemalloc
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile, is_zipfile

import pytest
from django.conf import settings
from hypothesis import given
from hypothesis import strategies as st

from console.accounts import workspaces
from console.desk import removals, tasks
from console.desk.models import Package
from console.desk.packages import handling
from console.desk.packages.paths import Paths
from console.desk.requests import decisions, intake, running
from console.erasure import api_deletes
from console.erasure.models import Erasure
from console.upkeep.models import RetentionRule
from memory.errors import Forbidden, Invalid, Refused
from memory.models import MemoryFile
from memory.sources.base import SourceError
from memory.sources.kinds.builtin import Builtin
from tests.support import converse, held, logged, owner, remember

ANN = "user:ann"


@pytest.fixture(autouse=True)
def people(request):
    if "no_people" not in request.fixturenames:
        workspace = request.getfixturevalue("workspace")
        remember(workspace, ANN)
        converse(workspace, ANN, "c-1", "<script>alert(1)</script>")
        remember(workspace, "user:anna", content="not hers")


@pytest.fixture
def no_people():
    """For tests that need no database."""


def stored():
    return [path for path in Path(settings.DATA_DIR, "packages").rglob("*") if path.is_file()]


def left_out(files):
    return {row["reason"]: row["count"] for row in json.loads(files["manifest.json"])["left_out"]}


def keys(actor, request):
    [share] = handling.review(actor=actor, request=request).shares
    return {(entry.owner, entry.item.name): entry.shared or entry.ref for entry in share.entries}


@pytest.mark.usefixtures("no_worker")
def test_an_access_request_gives_a_faithful_copy_and_erases_nothing(workspace, expunge, submitted, collect):
    odd = {"A.md": b"1", "a.md": b"2", "con.txt": b"\xff\x00", "a.md/b?": b"\r\n", "x" * 400: b""}
    for path, data in odd.items():
        remember(workspace, ANN, path, data, project="../..")
    remember(workspace, ANN, environment="staging", is_template=True)
    converse(workspace, ANN, "c-2", messages=[7, {"role": 1}, {"role": "user", "content": "\ud800"}])
    request = submitted(ANN, kind="access")
    ran = expunge("request", "approve", request.reference, "--wait", "--json").json
    assert (ran["state"], ran["outcome"], ran["sources"][0]["included"]) == ("completed", "complete", 9)

    files = collect(request)
    listed = json.loads(files.pop("manifest.json"))["files"]
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    assert {row["path"]: row["sha256"] for row in listed} == hashes
    assert {
        row["original_path"]: files[row["path"]] for row in listed if row.get("project") == "../.."
    } == odd
    assert len(files["conversations.jsonl"].splitlines()) == 2
    page = files["your-data.html"].decode()
    assert "<script" not in page
    assert all(text in page for text in ("&lt;script&gt;", "default-src 'none'", "Untouched template"))
    assert b"not hers" not in b"".join(files.values())
    assert (held(workspace, ANN), Erasure.objects.count(), Package.objects.count()) == ((7, 2), 0, 1)
    assert len(logged("package.downloaded")) == len(logged("package.collected")) == 1


NAMES = st.sampled_from(["a", "A", "a.", "a (2)", "..", "NUL", "é", "e\u0301", "c:", "ß", "SS", "y" * 99])


@pytest.mark.usefixtures("no_people")
@given(st.lists(st.lists(NAMES, min_size=1, max_size=5), max_size=12))
def test_paths_stay_inside_and_apart_on_any_system(wanted):
    paths = Paths("memory")
    placed = [paths.place(parts).casefold().replace("e\u0301", "é") for parts in wanted]
    assert len(set(placed)) == len(placed)
    for path in placed:
        assert len(path) < 200
        assert not any(other.startswith(path + "/") for other in placed)
        assert all(part == part.rstrip(". ") not in ("", "nul", "c:") for part in path.split("/"))


def test_the_cover_sheet_says_only_what_was_set(workspace, operator, submitted, collect):
    request = submitted(ANN, kind="access")
    rule = RetentionRule.objects.create(workspace=workspace, kind="memory", source="builtin", days=45)
    before = collect(request)["cover-sheet.html"].decode()
    assert (before.count("<p>not set</p>"), "45 days" in before) == (4, False)
    told = ["Order help", "Invented Models Ltd", "None are made", "Nothing leaves"]
    workspaces.configure(actor=operator, **dict(zip(workspaces.COVER_SHEET, told, strict=True)))
    RetentionRule.objects.filter(pk=rule.pk).update(enabled=True)
    after = collect(submitted(ANN, kind="access"))["cover-sheet.html"].decode()
    assert all(text in after for text in (*told, "45 days"))
    assert "<p>not set</p>" not in after


def test_a_second_person_approves_the_ids_that_were_submitted(workspace, officer, admin):
    request = intake.open_request(actor=officer, ids=[ANN], kind="access", verified="login")
    with pytest.raises(Forbidden):
        decisions.approve(actor=officer, request=request)
    seen = handling.review(actor=admin, request=request).package.checksum
    owner(workspace, ANN, "anon:new")
    for digest in (None, seen):
        with pytest.raises(Refused, match="have changed"):
            decisions.approve(actor=admin, request=request, digest=digest)


def test_nobody_approves_their_own_copy(workspace, submitted, officer):
    herself = replace(officer, own_ids=frozenset(workspace.pseudonyms([ANN])))
    with pytest.raises(Forbidden):
        decisions.approve(actor=herself, request=submitted(ANN, kind="access"))


def test_only_confirmed_ids_are_exported(support, expunge, collect, tmp_path):
    request = intake.open_request(actor=support, ids=[ANN], kind="access")
    ran = expunge("request", "package", request.reference, "--output", tmp_path / "no.zip")
    assert (ran.status, (tmp_path / "no.zip").exists()) == (1, False)
    intake.confirm_identity(actor=support, request=request, method="login")
    intake.add_id(actor=support, request=request, value="user:anna")
    decisions.submit(actor=support, request=request)
    assert b"anna" not in b"".join(collect(request).values())


def test_shared_items_go_in_only_as_reviewed_and_any_item_can_be_left_out(
    workspace, support, submitted, collect
):
    channel = remember(workspace, "slack:T/C", content="channel notes")
    converse(workspace, "slack:T/C", "thread")
    remember(workspace, "conv:thread", content="thread notes")
    with pytest.raises(Invalid):
        submitted(ANN, "slack:T/C", kind="both")
    for other_way_in in ("conv:thread", channel.scope.owner.key):
        assert left_out(collect(submitted(other_way_in, kind="access")))["shared"] >= 2
    request, later = (submitted(ANN, "slack:T/C", kind="access") for _ in range(2))
    assert request.packages.get().left_out == {"shared": 3}

    named = keys(support, request)
    include = [named["slack:T/C", "MEMORY.md"], named[ANN, "MEMORY.md"]]
    handling.choose(actor=support, request=request, among=list(named.values()), include=include)
    files = collect(request)
    assert left_out(files) == {"left_out_by_staff": 1, "shared": 2}
    assert (b"channel notes" in files["your-data.html"], files["conversations.jsonl"]) == (True, b"")
    handling.choose(actor=support, request=later, among=include, include=include)
    MemoryFile.objects.filter(pk=channel.pk).update(content=b"more", size=4)
    handling.build(actor=support, request=later)
    assert left_out(collect(later))["shared"] == 3


def test_restricted_conversations_need_a_basis(workspace, submitted, collect, expunge):
    converse(workspace, ANN, "c-2", restricted=True)
    first, second = submitted(ANN, kind="access"), submitted(ANN, kind="access")
    assert expunge("request", "approve", first.reference, "--wait", "--json").json["outcome"] == "partial"
    assert left_out(collect(first, status=3)) == {"restricted": 1}
    expunge("request", "submit", second.reference, "--basis", "consent")
    assert left_out(collect(second)) == {}
    assert logged("person.basis_recorded")[0].reference == second.reference


@pytest.mark.parametrize("method", ["find", "read_each", "export"])
def test_an_unreadable_source_is_named(submitted, collect, monkeypatch, method):
    def down(*_):
        raise SourceError("It is down.")

    monkeypatch.setattr(Builtin, method, down)
    files = collect(submitted(ANN, kind="access"), status=3)
    assert json.loads(files["manifest.json"])["unread_sources"] == ["builtin"]
    assert "could not read all of our assistants’ memory store" in files["cover-sheet.html"].decode()


def test_with_both_erasure_waits_for_a_whole_download(
    workspace, submitted, support, officer, auditor, signed_in
):
    request = submitted(ANN, kind="both")
    url, client = f"/requests/{request.reference}/", signed_in(support)

    def approve_the_package():
        assert "Next: wait for an officer" in client.get(url).text
        assert "Approve the package" in signed_in(officer).get(url + "approve/").text
        decisions.approve(actor=officer, request=request)

    approve_the_package()
    assert signed_in(auditor).post(url + "package/download/").status_code == 403
    next(iter(client.post(url + "package/download/")))
    assert "Next: download the package" in client.get(url).text
    assert "Erasure waits" in signed_in(officer).get(url + "approve/").text
    with pytest.raises(Refused, match="Erasure waits"):
        decisions.approve(actor=officer, request=request)
    assert ZipFile(io.BytesIO(client.post(url + "package/download/").getvalue())).testzip() is None
    owner(workspace, ANN, "anon:new")
    decisions.submit(actor=support, request=request)
    approve_the_package()
    client.post(url + "package/download/").getvalue()
    decisions.approve(actor=officer, request=request)
    running.wait(request)
    assert (request.outcome, request.erasure.context["kind"], stored()) == ("complete", "both", [])


@pytest.mark.parametrize(
    ("way_out", "state"), [("retry", "awaiting_approval"), ("cancel", "cancelled"), ("reject", "rejected")]
)
def test_a_full_disk_leaves_nothing_and_blocks_no_way_out(
    submitted, expunge, monkeypatch, support, signed_in, way_out, state
):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        request = submitted(ANN, kind="access")
    ran = expunge("request", "approve", request.reference, "--wait")
    assert (ran.status, "No space left" in ran.err, stored()) == (1, True, [])
    assert "No space left" in signed_in(support).get(f"/requests/{request.reference}/").text
    assert expunge("request", way_out, request.reference, "--json").json["state"] == state
    assert len(stored()) == (way_out == "retry")


def test_the_sweep_finishes_a_build_that_died(submitted, operator, monkeypatch, travel):
    request = submitted(ANN, kind="access")

    def die(*_):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
        patch.setattr("console.desk.packages.building._conclude", die)
        handling.build(actor=operator, request=request)
    travel(minutes=1)
    tasks.sweep()
    assert (request.packages.last().available, len(stored())) == (True, 1)


def test_expired_and_stray_files_are_swept(submitted, support, collect, travel):
    request = submitted(ANN, kind="access")
    collect(request)
    [kept] = stored()
    (kept.parent.parent / "forgotten").mkdir()
    for stray in (kept.parent / ".draft", kept.parent.parent / "forgotten" / "old.zip"):
        stray.touch()
    tasks.tidy_packages()
    assert stored() == [kept]
    travel(days=7, seconds=1)
    with pytest.raises(Refused):
        handling.download(actor=support, request=request)
    tasks.tidy_packages()
    assert stored() == []


def test_a_damaged_package_is_not_collected(submitted, support, officer, expunge, tmp_path, collect):
    request = submitted(ANN, kind="both")
    decisions.approve(actor=officer, request=request)
    stored()[0].write_bytes(b"PK")
    assert "damaged" in expunge("request", "package", request.reference, "--output", tmp_path / "no.zip").err
    assert not logged("package.collected")
    handling.build(actor=support, request=request)
    assert b"Likes tea" in collect(request)["your-data.html"]


@pytest.mark.parametrize("how", ["request", "api", "workspace", "cancel"])
def test_packages_go_with_the_person(workspace, submitted, operator, erased, collect, how):
    owner(workspace, ANN, "anon:7")
    request = submitted("anon:7", kind="access")
    collect(submitted("user:anna", kind="access"))
    if how == "cancel":
        decisions.cancel(actor=operator, request=request)
    else:
        collect(request)
    if how == "request":
        erased(ANN)
    elif how == "api":
        api_deletes.everything_of(actor=operator, owner=ANN)
        tasks.tidy_packages()
    elif how == "workspace":
        removals.delete_workspace(actor=operator)
    assert (request.packages.get().state, len(stored())) == ("removed", how != "workspace")


def test_a_stored_package_is_encrypted(submitted, collect):
    files = collect(submitted(ANN, kind="access"))
    [kept] = stored()
    assert not is_zipfile(kept)
    assert not any(name.encode() in kept.read_bytes() for name in files)


def test_memory_use_does_not_grow_with_the_package(workspace, submitted, operator):
    for number in range(120):
        remember(workspace, ANN, f"{number}.bin", os.urandom(2**17))
    request = submitted(ANN, kind="access")
    tracemalloc.start()
    handling.build(actor=operator, request=request)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < request.packages.last().size / 3
