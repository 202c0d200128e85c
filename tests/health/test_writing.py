import os
import sqlite3
import time
from contextlib import closing

import pytest

from memory.sources.kinds.hermes import writing
from tests.health.stores import CATS, MAPS, TEA, dated, hermes, joined, mirrored, put


@pytest.fixture
def file(tmp_path):
    return hermes(tmp_path, TEA, CATS, MAPS)


@pytest.fixture
def trim(expunge, tmp_path):
    return lambda ref="MEMORY.md#1": expunge("memory", "trim", tmp_path, "--remove", ref, "--confirm")


def locks(file, statement, *values):
    with closing(sqlite3.connect(file.parent.parent / writing.LOCKS)) as database, database:
        return database.execute(statement, values).fetchall()


def hold(file, age=0, incarnation=None):
    with writing.lock(file):
        pass
    row = f"mutation:{file}", "agent", os.getpid(), incarnation, int((time.time() - age) * 1000)
    locks(file, "INSERT INTO locks VALUES (?, ?, ?, ?, ?)", *row)


def test_a_lock_that_is_never_freed_changes_nothing(file, trim, monkeypatch):
    monkeypatch.setattr(writing, "PATIENCE", 0)
    hold(file)
    assert trim().status == 1
    assert (file.read_bytes(), locks(file, "SELECT token FROM locks")) == (
        joined(TEA, CATS, MAPS),
        [("agent",)],
    )


@pytest.mark.parametrize("holder", [{"age": 301}, {"incarnation": "1"}])
def test_an_abandoned_lock_is_taken_over_and_released(file, trim, holder):
    hold(file, **holder)
    assert (trim().status, locks(file, "SELECT * FROM locks")) == (0, [])


@pytest.mark.parametrize(
    ("written", "status", "left"), [((CATS, MAPS, "New"), 0, (MAPS, "New")), ((TEA, MAPS), 1, (TEA, MAPS))]
)
def test_what_the_agent_writes_under_its_lock_is_kept(file, trim, monkeypatch, written, status, left):
    def agent_finishes(seconds):
        file.write_bytes(joined(*written))
        locks(file, "DELETE FROM locks")

    hold(file)
    monkeypatch.setattr(time, "sleep", agent_finishes)
    assert (trim().status, file.read_bytes()) == (status, joined(*left))
    backups = [path.read_bytes() for path in file.parent.glob(".cleanup-backups/*/MEMORY.md")]
    assert backups == ([] if status else [joined(*written)])


def test_a_snapshot_that_shares_the_files_inode_is_not_changed(file, trim):
    (twin := file.with_name(".MEMORY.md.recovery-1-ab")).hardlink_to(file)
    trim()
    assert (file.read_bytes(), twin.read_bytes()) == (joined(TEA, MAPS), joined(TEA, CATS, MAPS))


def test_a_broken_mirror_leaves_the_file_alone(file, trim):
    file.with_name("sessions.db").write_bytes(b"not a database" * 100)
    assert trim().status == 1
    assert file.read_bytes() == joined(TEA, CATS, MAPS)


def test_only_the_files_own_rows_change(file, trim, tmp_path):
    put(tmp_path / "projects-memory/site/MEMORY.md", joined(dated(TEA), dated("Two\nlines")))
    with closing(sqlite3.connect(file.with_name("sessions.db"))) as database, database:
        rows = [(TEA,), (dated("Two\nlines"),)]
        database.executemany(
            "INSERT INTO memories (project, target, content) VALUES ('site', 'memory', ?)", rows
        )
    trim("projects-memory/site/MEMORY.md#0")
    assert mirrored(file) == sorted([TEA, CATS, MAPS, dated("Two\nlines")])


@pytest.mark.parametrize("in_hermes", [True, False])
def test_what_is_written_without_the_lock_is_kept(expunge, tmp_path, monkeypatch, in_hermes):
    file = hermes(tmp_path, TEA, CATS) if in_hermes else put(tmp_path / "MEMORY.md", joined(TEA, CATS))

    def agent_writes(handle):
        if any(file.parent.glob(".expunge-*")):  # The new file is ready, and not yet in place.
            file.write_bytes(joined(TEA, CATS, MAPS))

    monkeypatch.setattr(os, "fsync", agent_writes)
    ran = expunge("memory", "trim", tmp_path, "--remove", "MEMORY.md#1", "--confirm")
    assert (ran.status, file.read_bytes()) == (1, joined(TEA, CATS, MAPS))
    assert not list(tmp_path.rglob(".cleanup-backups"))
