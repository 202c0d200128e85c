import shutil

import pytest
from django.utils import timezone

from console.accounts import access
from console.audit.events import Event
from console.audit.models import Head
from console.erasure import api_deletes, holds
from console.erasure import tasks as erasures
from console.upkeep import cleanup_sites, sources, tasks
from console.upkeep.models import CleanupBackup
from memory.cleanup import operations
from memory.errors import Forbidden, NotFound, Refused
from memory.models import MemoryFile
from tests.health.stores import CATS, TEA, hermes, put, tree
from tests.support import logged, remember, sample

ANN = "user:ann"
NOTES = f"- {TEA}\n- Met Ravi Okonta\n- {CATS}\n"


def connect(operator, kind, path, **more):
    sources.add(actor=operator, name=kind, kind=kind, values={"path": str(path), **more})


@pytest.fixture(params=["builtin", "folder", "hermes"])
def site(request, operator, officer, tmp_path):
    """Ann's three notes, in each kind of source."""
    if request.param == "builtin":
        remember(operator.workspace, ANN, content=NOTES)
    elif request.param == "folder":
        put(tmp_path / "memory/production/user:ann/MEMORY.md", NOTES.encode())
        connect(operator, "folder", tmp_path)
    else:
        hermes(tmp_path, TEA, "Met Ravi Okonta", CATS)
        connect(operator, "hermes", tmp_path, owner=ANN)
    [(source, [place], _)] = cleanup_sites.listed(actor=officer)
    return cleanup_sites.find(actor=officer, source=source.name, key=place.label.key)


def trim(site):
    return operations.apply(site=site, plan=operations.trim(site=site, refs=["MEMORY.md#1"]))


def count(site):
    return len(operations.read(site=site).entries())


def test_a_clean_up_is_logged_with_counts_and_can_be_undone(site, workspace):
    stamp = trim(site)
    [intent], [result] = logged(Event.CLEANUP_INTENDED), logged(Event.CLEANED_UP)
    assert (count(site), intent.additional_data["entries"], result.additional_data["entries"]) == (2, 1, 1)
    assert workspace.pseudonyms([ANN])[0] in result.subjects
    assert "Ravi" not in str(
        [each.additional_data for each in (intent, result, *logged(Event.MEMORY_EXAMINED))]
    )
    operations.apply(site=site, plan=operations.restore(site=site, stamp=stamp))
    assert count(site) == 3


def test_a_hold_placed_after_the_preview_refuses_it(site, officer):
    plan = operations.trim(site=site, refs=["MEMORY.md#1"])
    holds.place(actor=officer, identifier=ANN, reason="Claim")
    with pytest.raises(Refused, check=lambda error: error.code == "held"):
        operations.apply(site=site, plan=plan)
    assert (count(site), operations.backups(site=site), len(logged(Event.REFUSED))) == (3, [], 1)
    assert cleanup_sites.HELD in operations.trim(site=site, refs=["MEMORY.md#1"]).warnings


def test_a_restore_that_awaits_replay_refuses_it(site):
    Head.objects.update(restored_at=timezone.now())
    with pytest.raises(Refused, check=lambda error: error.code == "restored"):
        trim(site)


def test_backups_expire_on_schedule_but_not_while_held(site, officer, travel):
    trim(site)
    tasks.expire_backups()
    hold = holds.place(actor=officer, identifier=ANN, reason="Claim")
    travel(days=31)
    tasks.expire_backups()
    assert len(operations.backups(site=site)) == 1
    holds.release(actor=officer, reference=hold.reference)
    tasks.expire_backups()
    assert operations.backups(site=site) == []


@pytest.mark.usefixtures("no_worker")
@pytest.mark.parametrize(("who", "names"), [(ANN, []), ("user:ravi", ["Ravi Okonta"])])
def test_erasure_reaches_the_backups(site, erased, tmp_path, who, names):
    stamp = trim(site)
    erased("user:bob")
    assert len(operations.backups(site=site)) == 1
    erased(who, mentions=names)
    assert not CleanupBackup.objects.exists()
    assert not any(b"Ravi" in content for content in tree(tmp_path).values())
    if names and operations.backups(site=site):
        assert operations.restore(site=site, stamp=stamp).restored == []


@pytest.mark.usefixtures("no_worker")
@pytest.mark.parametrize("site", ["builtin"], indirect=True)
def test_a_held_backup_that_names_an_erased_person_cannot_be_restored(site, erased, officer):
    stamp = trim(site)
    hold = holds.place(actor=officer, identifier=ANN, reason="Claim")
    erased("user:ravi", mentions=["Ravi Okonta"])
    assert CleanupBackup.objects.exists()
    with pytest.raises(NotFound):
        operations.restore(site=site, stamp=stamp)
    holds.release(actor=officer, reference=hold.reference)
    tasks.expire_backups()
    assert not CleanupBackup.objects.exists()


@pytest.mark.parametrize("site", ["builtin"], indirect=True)
def test_a_delete_through_the_api_takes_the_backup(site, operator):
    trim(site)
    api_deletes.memory(actor=operator, owner=ANN)
    erasures.sweep()
    assert not CleanupBackup.objects.exists()


def test_places_are_largest_first_and_stay_in_their_workspace(workspace, officer, support, elsewhere):
    for size in (1, 3, 2):
        remember(workspace, f"user:{size}", content="x" * size)
    [found] = cleanup_sites.listed(actor=officer, limit=2)
    assert [place.label.size for place in found.places] == [3, 2]
    key = str(MemoryFile.objects.first().scope_id)
    with pytest.raises(NotFound):
        cleanup_sites.find(actor=access.as_operator(elsewhere), source="builtin", key=key)
    with pytest.raises(Forbidden):
        cleanup_sites.find(actor=support, source="builtin", key=key)


@pytest.mark.parametrize("path", [".", "volume", "volume/memory/production/user:ann/MEMORY.md"])
def test_a_path_in_or_around_any_workspaces_source_is_that_source(expunge, hire, elsewhere, tmp_path, path):
    file = put(tmp_path / "volume/memory/production/user:ann/MEMORY.md", f"- {TEA}\n- {TEA}\n".encode())
    connect(access.as_operator(elsewhere), "folder", tmp_path / "volume")
    hire("sam", "support", elsewhere)
    officer, dedupe = hire("olga", "officer", elsewhere), ("memory", "dedupe", tmp_path / path, "--confirm")
    assert "role" in expunge("memory", "report", tmp_path / path, "--as", "sam").err
    hold = holds.place(actor=officer, identifier=ANN, reason="Claim")
    assert "legal hold" in expunge(*dedupe).err
    holds.release(actor=officer, reference=hold.reference)
    assert expunge(*dedupe, "--as", "olga").status == 0
    assert [entry.actor_name for entry in logged(Event.CLEANED_UP, elsewhere)] == ["staff:olga"]
    assert tree(tmp_path) == {file: f"- {TEA}\n".encode()}, "no plain backup"
    assert len(expunge("memory", "backups", file.parent, "--json").json["backups"]) == 1


def test_a_hold_stops_a_prune(expunge, operator, tmp_path):
    shutil.copytree(sample("hermes-store"), tmp_path, dirs_exist_ok=True)
    connect(operator, "hermes", tmp_path, owner=ANN)
    holds.place(actor=operator, identifier=ANN, reason="Claim")
    before = tree(tmp_path)
    assert "legal hold" in expunge("memory", "prune", tmp_path, "--confirm").err
    assert tree(tmp_path) == before
