import csv
import json
import subprocess
import sys

import pytest
from django.core.management import call_command
from django.db import DatabaseError, connection, models

from console.audit import checkpoints, tasks, triggers
from console.audit.models import Entry, Head
from console.proof import merkle, notes
from console.spreadsheets import csv_lines
from tests.serving import environment
from tests.support import ROOT, drop_triggers, only_on, remember, sql


@pytest.fixture
def evidence(expunge, workspace, erased, tmp_path):
    """What an auditor holds: a key, a checkpoint from before an erasure, and its receipt and log."""
    remember(workspace, "user:cust-1", content="Marta")
    key = expunge("audit", "key", "--json").json["key"]
    expunge("audit", "checkpoint", "--output", tmp_path / "before")
    reference = erased("user:cust-1").reference
    assert expunge("receipt", reference, "--output", tmp_path / "receipt").status == 0
    assert expunge("audit", "export", "--output", tmp_path / "log").status == 0
    return lambda name, *more: expunge("verify", tmp_path / name, "--key", key, *more)


@pytest.mark.parametrize("name", ["receipt", "log"])
def test_the_evidence_verifies_after_an_erasure_and_names_nobody(evidence, tmp_path, name):
    assert evidence(name).status == 0
    assert evidence(name, "--since", tmp_path / "before").status == 0
    assert not [word for word in ("Marta", "cust-1", "MEMORY.md") if word in (tmp_path / name).read_text()]


@pytest.mark.parametrize(
    "change",
    [
        lambda lines: [line.replace("staff:olga", "staff:olaf") for line in lines],
        lambda lines: lines[:3] + lines[4:],
        lambda lines: [lines[1], lines[0], *lines[2:]],
        lambda lines: lines[:-2] + lines[-1:],
        lambda lines: lines[:-1],
    ],
    ids=["edited", "removed", "reordered", "last entry cut", "checkpoint cut"],
)
def test_a_changed_export_fails(evidence, tmp_path, change):
    (tmp_path / "changed").write_text("".join(change((tmp_path / "log").read_text().splitlines(True))))
    assert evidence("changed").status == 1


def test_an_edited_receipt_and_a_wrong_key_fail(evidence, expunge, elsewhere, tmp_path):
    (tmp_path / "changed").write_text(
        (tmp_path / "receipt").read_text().replace('"deleted": 1', '"deleted": 2')
    )
    assert evidence("changed").status == 1
    other = expunge("audit", "key", "--workspace", "elsewhere").out.strip()
    assert expunge("verify", tmp_path / "receipt", "--key", other).status == 1


def test_a_fork_signed_with_the_real_key_fails_against_an_earlier_checkpoint(evidence, tmp_path, settings):
    lines = (
        (tmp_path / "log").read_text().replace("staff:olga", "staff:olaf").replace("workspace.created", "x")
    )
    leaves, frontier = lines.splitlines()[:-1], merkle.Frontier()
    for leaf in leaves:
        frontier.append(merkle.leaf_hash(leaf.encode()))
    origin = notes.read((tmp_path / "before").read_text()).origin
    seed = bytes.fromhex((settings.KEYS_DIR / "signing.key").read_text())
    note = notes.sign(notes.Checkpoint(origin, frontier.size, frontier.root()), seed, [origin])
    (tmp_path / "fork").write_text("\n".join([*leaves, json.dumps({"checkpoint": note})]))
    assert evidence("fork").status == 0
    assert evidence("fork", "--since", tmp_path / "before").status == 1


def test_a_receipt_can_be_tied_to_a_checkpoint_that_was_never_handed_out(
    expunge, workspace, erased, tmp_path
):
    (tmp_path / "old").write_text(checkpoints.sign(workspace))
    expunge("receipt", erased("user:a").reference, "--output", tmp_path / "r", "--since", tmp_path / "old")
    key = expunge("audit", "key").out.strip()
    assert expunge("verify", tmp_path / "r", "--key", key, "--since", tmp_path / "old").status == 0


def test_checkpoints_are_written_outside_the_database_on_schedule_and_after_an_erasure(workspace, erased):
    assert checkpoints.latest(workspace) is None
    tasks.sign_checkpoints()
    assert checkpoints.latest(workspace).size == Head.objects.get().size
    receipt = erased("user:a").erasure.receipts.get()
    assert checkpoints.latest(workspace).size > receipt.index


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE audit_entry SET event = 'x'",
        "DELETE FROM audit_entry",
        pytest.param("INSERT OR REPLACE INTO audit_entry SELECT * FROM audit_entry", marks=only_on("sqlite")),
        pytest.param("TRUNCATE audit_entry", marks=only_on("postgresql")),
    ],
)
def test_the_database_refuses_to_change_the_log(database, statement):
    with pytest.raises(DatabaseError, match="append-only"):
        sql(statement)


def test_the_triggers_survive_a_migration_that_rebuilds_the_table(database):
    old, new = Entry._meta.get_field("via"), models.CharField(max_length=11)
    new.set_attributes_from_name("via")
    with connection.schema_editor() as editor:
        editor.alter_field(Entry, old, new)
        editor.alter_field(Entry, new, old)
    call_command("migrate", verbosity=0)
    assert triggers.installed()


@pytest.mark.parametrize(
    ("statement", "fault"),
    [
        (
            "UPDATE audit_entry SET actor_name = 'staff:other' WHERE \"index\" = 2",
            "Entry 2 shows something other",
        ),
        ("UPDATE audit_entry SET subjects = 'x' WHERE \"index\" = 2", "Entry 2 shows something other"),
        ("UPDATE audit_entry SET leaf = '{}' WHERE \"index\" = 2", "Entry 2 does not have the hash"),
        ('DELETE FROM audit_entry WHERE "index" = 2', "Entry 2 is missing"),
        ("SELECT 1", "triggers"),
    ],
)
def test_the_check_names_what_the_databases_owner_changed(expunge, erased, statement, fault):
    erased("user:a")
    assert expunge("audit", "check").status == 0
    drop_triggers()
    sql(statement)
    ran = expunge("audit", "check")
    assert (ran.status, fault in ran.err) == (1, True)


def test_a_stored_receipt_that_was_edited_is_not_handed_out(expunge, erased, tmp_path):
    reference = erased("user:a").reference
    sql("UPDATE erasure_receipt SET statement = replace(statement, 'olga', 'olaf')")
    assert "not the one" in expunge("receipt", reference, "--output", tmp_path / "r").err


def test_the_csv_has_every_entry_and_no_live_formula(expunge, erased, tmp_path):
    erased("user:a")
    expunge("audit", "export", "--csv", "--output", tmp_path / "log.csv")
    rows = list(csv.DictReader((tmp_path / "log.csv").read_text("utf-8-sig").splitlines()))
    assert [row["index"] for row in rows] == [str(index) for index in range(Head.objects.get().size - 1)]
    written = b"".join(csv_lines(["a"], [["=1+1"], [" @x"], [-1]])).decode("utf-8-sig")
    assert written.splitlines() == ["a", "'=1+1", "' @x", "-1"]


APPENDER = """
import django; django.setup()
from console.accounts import access
from console.audit import checkpoints, log
actor = access.in_shell("default", None)
for number in range(100):
    log.record(actor, "audit.viewed")
    if number % 25 == 0:
        checkpoints.sign(actor.workspace)
"""


def test_four_processes_appending_at_once_leave_no_gap_or_fork(expunge, settings, database_url):
    env = environment(settings.DATA_DIR, DATABASE_URL=database_url, DJANGO_SETTINGS_MODULE="console.settings")
    writers = [subprocess.Popen([sys.executable, "-c", APPENDER], env=env, cwd=ROOT) for _ in range(4)]
    assert [writer.wait(120) for writer in writers] == [0] * 4
    assert sorted(Entry.objects.values_list("index", flat=True)) == list(range(401))
    assert expunge("audit", "check", "--json").json == {"ok": True, "faults": []}
