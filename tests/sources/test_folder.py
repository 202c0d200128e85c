import json
import os
import threading
from contextlib import suppress
from functools import partial

import pytest

from console.desk.requests import decisions, running
from console.erasure import holds
from memory import disk
from memory.identity.subject import Subject
from memory.models import SourceConfig
from memory.sources.base import Listing, SourceError
from memory.sources.kinds.folder import Folder, FolderSettings
from tests.support import at_once, converse, logged, owner, remember, sql

ANA, BEN = "11111111-1111-4111-8111-111111111111", "22222222-2222-4222-8222-222222222222"


@pytest.fixture
def root(open_world):
    return open_world("folder").folder


def write(root, path, text="x"):
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / path).write_bytes(text.encode())
    return root / path


def members(root, *pairs):
    write(
        root,
        "members.jsonl",
        "".join(json.dumps({"id": uuid, "external_id": value}) + "\r\n" for uuid, value in pairs),
    )


def left(root):
    return sorted(path.relative_to(root / "memory").as_posix() for path in root.glob("memory/*/*"))


def result(request):
    return request.erasure.results.get(name="outside")


def test_a_members_folders_conversation_memory_and_line_go(root, workspace, erased):
    members(root, (ANA, "user:ana"), (BEN, "user:ben"), (ANA, "anon:7"))
    converse(workspace, "user:ana", "c-1")
    for folder in (f"member:{ANA}", "anon%3A7", "conv:c-1", f"member:{BEN}", "conv:c-10"):
        write(root, f"memory/production/{folder}/MEMORY.md")
    (root / "memory/staging/user:ana/empty").mkdir(parents=True)
    assert erased("user:ana").outcome == "complete"
    assert left(root) == ["production/conv:c-10", f"production/member:{BEN}"]
    assert (
        root / "members.jsonl"
    ).read_bytes() == f'{{"id": "{BEN}", "external_id": "user:ben"}}\r\n'.encode()


@pytest.mark.usefixtures("no_worker")
def test_two_workers_do_not_put_back_each_others_lines(root, submitted, officer, monkeypatch):
    members(root, (ANA, "user:ana"), (BEN, "user:ben"))
    both, replace = threading.Barrier(2), disk.replace

    def replace_together(path, content, was):
        with suppress(threading.BrokenBarrierError):
            both.wait(0.5)
        replace(path, content, was=was)

    monkeypatch.setattr(disk, "replace", replace_together)
    requests = [submitted(name) for name in ("user:ana", "user:ben")]
    for request in requests:
        decisions.approve(actor=officer, request=request)
    at_once(*(partial(running.wait, request) for request in requests))
    assert ([each.outcome for each in requests], (root / "members.jsonl").read_text()) == (
        ["complete"] * 2,
        "",
    )


def test_2500_files_in_three_environments_go_in_one_approval(open_world, erased):
    world = open_world("folder")
    world.put("user:ana", "x", 2500)
    assert (result(erased("user:ana")).deleted, left(world.folder)) == (2500, [])


@pytest.mark.parametrize("folder", [f"member:{BEN}", "ana", "ana "])
def test_a_folder_that_may_be_theirs_is_reported_and_left(root, expunge, erased, folder):
    write(root, f"memory/production/{folder}/MEMORY.md")
    assert expunge("lookup", "user:ana", "--json").json["sources"][1]["status"] == "unknown"
    assert (result(erased("user:ana")).result, left(root)) == ("unsupported", [f"production/{folder}"])


@pytest.mark.parametrize(
    ("path", "identifier"),
    [
        ("memory/user:ana/MEMORY.md", "user:ana"),
        ("memory/production/slack:T/C/MEMORY.md", "slack:T/C"),
        ("memory/production/shop/user:ana/MEMORY.md", "user:ana"),
        ("memory/user:ana/conv:c-1/MEMORY.md", "user:ana"),
        ("memory/production/ana.md", "user:ana"),
        (".cleanup-backups/1/memory/production/user:ana/MEMORY.md", "user:ana"),
        ("memory/.cleanup-backups/1/production/user:ana/MEMORY.md", "user:ana"),
    ],
)
def test_what_is_misplaced_is_a_possible_match_for_them_alone(root, erased, path, identifier):
    write(root, path)
    rows = [result(erased(each)) for each in (identifier, "user:ben")]
    assert ([row.has("possible_match") for row in rows], rows[0].result) == ([True, False], "unsupported")


@pytest.mark.parametrize(
    "path", ["memory/notes.md", "memory/production/shared/a.md", ".cleanup-backups/1/a.md"]
)
def test_a_mention_outside_any_owners_folder_is_reported_and_left(root, erased, path):
    file = write(root, path, "Ana Lima called")
    rows = [result(erased("user:ana", mentions=[name])) for name in ("Ana Lima", "Ana Reis")]
    assert ([row.has("possible_match") for row in rows], file.read_text()) == (
        [True, False],
        "Ana Lima called",
    )


def test_a_member_who_joins_while_a_line_is_dropped_is_kept(root, workspace, monkeypatch):
    members(root, (ANA, "user:ana"))
    source = Folder("outside", FolderSettings(path=str(root)))
    items = source.find(Subject(("user:ana",))).items
    monkeypatch.setattr(os, "fsync", lambda handle: members(root, (ANA, "user:ana"), (BEN, "user:ben")))
    with pytest.raises(SourceError, check=lambda error: error.code == "written_meanwhile"):
        source.delete(items)
    assert "user:ben" in (root / "members.jsonl").read_text()


def test_a_uuid_that_is_someone_elses_here_is_left(root, workspace, erased):
    key = owner(workspace, "user:ana").key
    members(root, (key, "user:ben"))
    write(root, f"memory/production/{key}/MEMORY.md")
    assert (erased("user:ana").outcome, len(left(root))) == ("partial", 1)


@pytest.mark.parametrize("layout", ["[{},\n {}]", "{}{}"])
def test_any_layout_of_members_keeps_the_others(root, erased, layout):
    ana, ben = ({"id": uuid, "external_id": f"user:{uuid[0]}"} for uuid in (ANA, BEN))
    write(root, "members.jsonl", layout.format(json.dumps(ana), json.dumps(ben)))
    assert (erased("user:1").outcome, json.loads((root / "members.jsonl").read_text())) == ("complete", ben)


def test_the_built_in_store_can_tie_a_folder_to_an_id(root, workspace, erased):
    for name in ("user:ana", "user:ben"):
        write(root, f"memory/production/{owner(workspace, name).key}/MEMORY.md")
    assert (erased("user:ana").outcome, len(left(root))) == ("complete", 1)


@pytest.mark.parametrize(
    "link", ["production/user:ana/file", "production/user:ana/folder", "production/user:ana", "staging"]
)
def test_a_link_is_never_followed_and_prevents_verified(root, tmp_path, erased, link):
    outside = write(tmp_path, "outside/user:ana/kept.md")
    (root / "memory" / link).parent.mkdir(parents=True, exist_ok=True)
    (root / "memory" / link).symlink_to(outside if link.endswith("file") else tmp_path / "outside")
    assert (erased("user:ana").outcome, outside.read_text()) == ("partial", "x")


def test_a_hold_under_another_of_their_ids_keeps_it(root, erased, officer):
    members(root, (ANA, "user:ana"), (ANA, "anon:7"))
    write(root, "memory/production/user:ana/MEMORY.md")
    holds.place(actor=officer, identifier="anon:7", reason="Claim")
    assert (result(erased("user:ana")).result, len(left(root))) == ("retained", 1)


def test_mentions_are_cut_in_place(root, erased):
    index = write(
        root,
        "memory/production/user:ben/MEMORY.md",
        "- Tea\r\n- Sister: ana-lima.md\r\n- ANA LIMA called\r\n",
    )
    index.chmod(0o640)
    about = write(root, "memory/production/user:ben/ana-lima.md", "Has a dog")
    assert erased("user:ana", mentions=["Ana Lima"]).outcome == "complete"
    assert (index.read_bytes(), index.stat().st_mode & 0o777, about.exists()) == (b"- Tea\r\n", 0o640, False)


def test_retention_works_on_it(root, expunge):
    old, new = (
        write(root, "memory/production/user:ana/old.md"),
        write(root, "memory/production/user:ana/new.md"),
    )
    os.utime(old, (0, 1_600_000_000))
    expunge("retention", "set", "--kind", "memory", "--days", "30", "--source", "outside", "--confirm")
    assert expunge("retention", "run", "--confirm").status == 0
    assert (old.exists(), new.exists()) == (False, True)


def test_a_slow_source_holds_up_no_other(root, expunge, workspace, settings, monkeypatch):
    remember(workspace, "user:ana")
    settings.SOURCE_TIMEOUT, over = 0.1, threading.Event()
    monkeypatch.setattr(Folder, "find", lambda self, subject: over.wait(30) and Listing([]))
    statuses = [each["status"] for each in expunge("lookup", "user:ana", "--json").json["sources"]]
    over.set()
    assert statuses == ["found", "unknown"]


def test_only_the_operator_connects_a_source_and_its_settings_are_encrypted(root, expunge, admin, tmp_path):
    assert (
        expunge("source", "add", "b", "--kind", "folder", "--set", f"path={root}", "--as", "ada").status == 1
    )
    assert expunge("source", "list", "--as", "ada", "--json").json["sources"][0]["settings"] == {}
    (tmp_path / "value").write_text(f"{root}/missing\r\n", "utf-16")
    assert expunge("source", "add", "b", "--kind", "folder", "--set", f"path=@{tmp_path}/value").status == 3
    assert str(root) not in str(sql("SELECT * FROM memory_sourceconfig") + sql("SELECT * FROM audit_entry"))
    assert expunge("source", "set", "b", "--set", f"path={root}/memory").status == 0
    assert "no setting" in expunge("source", "set", "b", "--set", "url=x").err
    assert expunge("source", "remove", "b").status == 0
    assert (SourceConfig.objects.count(), len(logged("source.added")), len(logged("source.removed"))) == (
        1,
        2,
        1,
    )
