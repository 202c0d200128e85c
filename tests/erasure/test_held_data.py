"""What a hold keeps besides stopping deletes, and what it says when it cannot."""

import json
import time
from threading import Thread
from zipfile import ZipFile

import pytest
from django.db import connections

from console.desk.requests import rechecks
from console.erasure import holds
from console.erasure.models import KeptVersion
from memory.sources.base import SourceError
from memory.sources.kinds.builtin import Builtin
from memory.sources.kinds.folder import Folder
from tests.api.conftest import api  # noqa: F401
from tests.support import converse, held, logged, remember

INDEX = "/v1/users/{}/memory/files/MEMORY.md"


@pytest.fixture
def hold(workspace, officer):
    remember(workspace, "user:a", content="- First\n")
    return holds.place(actor=officer, identifier="user:a", reason="Claim")


@pytest.fixture
def exported(expunge, tmp_path):
    """The content of each file in a hold's export: those of today, and the earlier versions."""

    def exported(hold):
        assert expunge("hold", "export", hold.reference, "--output", tmp_path / "hold.zip").status == 0
        with ZipFile(tmp_path / "hold.zip") as archive:
            files = json.loads(archive.read("manifest.json"))["files"]
            return tuple(
                [archive.read(each["path"]) for each in files if ("replaced_at" in each) == earlier]
                for earlier in (False, True)
            )

    return exported


@pytest.fixture
def folder(expunge, tmp_path):
    path = tmp_path / "memory" / "production" / "user:a" / "notes.md"
    path.parent.mkdir(parents=True)
    path.write_text("- On disk\n")
    assert (
        expunge("source", "add", "disk", "--kind", "folder", "--set", f"path={tmp_path / 'memory'}").status
        == 0
    )
    return path


def test_an_agent_keeps_writing_and_every_held_version_stays(api, workspace, hold, exported, officer):  # noqa: F811
    client = api("store")
    remember(workspace, "user:b")
    for user, body in [("a", "- Second\n"), ("a", "- Second\n"), ("a", ""), ("b", "")]:
        assert client.put(INDEX.format(user), content=body).status_code == 200
    assert exported(hold) == ([b""], [b"- First\n", b"- Second\n"])
    assert len(logged("hold.version_kept")) == 2
    rechecks.release_hold(actor=officer, reference=hold.reference)
    assert not KeptVersion.objects.exists()


def test_an_import_keeps_what_it_replaces(expunge, hold, exported, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "MEMORY.md").write_text("- Imported\n")
    ran = expunge("import", tmp_path / "in", "--owner", "user:a")
    assert ran.status == 0, ran.err
    assert exported(hold) == ([b"- Imported\n"], [b"- First\n"])


def test_the_export_covers_every_source_and_the_page_offers_it(
    workspace, hold, folder, exported, signed_in, officer
):
    converse(workspace, "user:a", "c-1", "Held words", restricted=True)
    remember(workspace, "user:b", content="Not held")
    now = b"".join(exported(hold)[0])
    assert [text in now for text in (b"First", b"On disk", b"Held words", b"Not held")] == [True] * 3 + [
        False
    ]
    page = signed_in(officer).get("/policies/holds/").text
    assert holds.OUTSIDE in page
    assert f"/policies/holds/{hold.reference}/export/" in page


def test_a_hold_that_is_too_late_for_a_delete_says_so(folder, erased, officer, monkeypatch):
    delete, placed = Folder.delete, []

    def place():
        hold = holds.place(actor=officer, identifier="user:a", reason="Claim")
        placed.append((hold.overtaken_by, holds.coverage(actor=officer, hold=hold)[0]["files"]))
        connections.close_all()

    placing = Thread(target=place)

    def delete_under_a_new_hold(source, items):
        placing.start()
        while not logged("hold.placed"):
            time.sleep(0.01)
        return delete(source, items)

    monkeypatch.setattr(Folder, "delete", delete_under_a_new_hold)
    erased("user:a")
    placing.join()
    [([said], covered)] = placed
    assert ("1 file, which the hold could not stop" in said, covered, folder.exists()) == (True, 0, False)


def test_what_a_hold_kept_never_reads_as_come_back(
    workspace, hold, erased, officer, expunge, monkeypatch, travel
):
    request = erased("user:a")
    travel(days=2)
    assert expunge("recheck", "--all", "--json").json["returned"] == []

    def down(*_):
        raise SourceError("It is down.")

    with monkeypatch.context() as patch:
        patch.setattr(Builtin, "find", down)
        assert rechecks.release_hold(actor=officer, reference=hold.reference) == []
        expunge("recheck", "--all")
    assert expunge("recheck", "--all", "--json").json["returned"] == []
    assert (request.follow_ups.get().cause, held(workspace, "user:a")) == ("hold_released", (1, 0))
