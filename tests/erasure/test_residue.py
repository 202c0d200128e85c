import base64
import logging
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from django.apps import apps
from django.db import connection, transaction

from console.desk import tasks
from console.desk.letters import recording, sending
from console.desk.mail import submissions
from console.desk.packages import handling, mask_handling
from console.desk.requests import attachments, decisions, intake, manual_tasks, rechecks, running
from console.erasure import holds, kept_versions, receipts
from console.erasure.stored_fields import INVENTORY, personal_columns
from console.people import content, lookups
from console.upkeep import cleanup_sites
from memory import scrubbing, vault
from memory.cleanup import operations
from memory.models import ExternalId, MemoryFile
from tests.support import converse, only_on, owner, remember, sql, sqlite_rewrites

MARKER = "zq9marker"
MARKED = f"user:{MARKER}"


def test_every_model_and_field_is_classified():
    stored = {
        model._meta.label: sorted(field.name for field in model._meta.concrete_fields)
        for model in apps.get_models(include_auto_created=True)
    }
    assert stored == {label: sorted(" ".join(fields).split()) for label, fields in INVENTORY.items()}
    for model in apps.get_models():
        sealed = {field.name for field in model._meta.concrete_fields if isinstance(field, vault.SealedField)}
        assert sealed == set(
            f"{INVENTORY[model._meta.label].sealed} {INVENTORY[model._meta.label].secret}".split()
        )


def columns_with(text):
    """Where SQL finds it, encrypted values included."""
    found = set()
    for table in connection.introspection.table_names():
        with connection.cursor() as cursor:
            cursor.execute(f'SELECT * FROM "{table}"')
            names = [column[0] for column in cursor.description]
            for row in cursor.fetchall():
                for name, value in zip(names, row, strict=True):
                    sealed = isinstance(value, str) and value.startswith(vault.FORMAT)
                    plain = str(vault.decrypt(value) if sealed else value)
                    if text in plain or base64.b64encode(text.encode()).decode() in plain:
                        found.add((table, name))
    return found


def files_with(folder, text):
    return [
        path.name for path in Path(folder).rglob("*") if path.is_file() and text.encode() in path.read_bytes()
    ]


def packages(folder):
    return [path for path in Path(folder, "packages").rglob("*") if path.is_file()]


@pytest.fixture
def planted(workspace, monkeypatch):
    """The marker in every column of the store, among other people's rows, written in no order."""
    if connection.vendor == "sqlite":
        options = connection.settings_dict["OPTIONS"]
        monkeypatch.setitem(options, "init_command", options["init_command"] + "; PRAGMA secure_delete=OFF")
        connection.close()
        assert sql("PRAGMA secure_delete") == [(0,)]
    shuffler = random.Random(7)
    rows = [(who, number) for who in (MARKER, "ann", "bob") for number in range(120)]
    shuffler.shuffle(rows)
    with transaction.atomic():
        owner(workspace, MARKED, f"anon:{MARKER}")
        for who, number in rows:
            text, name = f"{who} " * shuffler.choice([3, 40, 900]), f"{shuffler.random()}-{who}"
            place = {"project": f"p-{who}", "environment": f"e-{who}"}
            remember(workspace, f"user:{who}", name, text, agent=who, **place)
            if number % 4 == 0:
                converse(workspace, f"user:{who}", name, text, agent=who, extras=f'{{"a":"{who}"}}', **place)
                remember(workspace, f"conv:{name}", name, text)
    sql("ANALYZE")


@pytest.mark.usefixtures("planted", "no_worker")
def test_a_marker_in_every_personal_field_is_found_nowhere_after_erasure(
    workspace, support, officer, settings, caplog, travel, signed_in, link
):
    link("names", "user", "name", [(MARKER, f"Ms {MARKER}")])
    link("users", "email", "user", [(f"{MARKER}@example.org", MARKER)])
    settings.EMAIL_URL_SET, settings.DEFAULT_FROM_EMAIL = True, "privacy@shop.example"
    asked = {"kind": "access", "regime": "gdpr", "language": "en", "details": MARKER, "caller": "192.0.2.1"}
    submissions.submit(workspace, address=f"{MARKER}@example.org", **asked)
    refused = intake.open_request(actor=support, ids=[MARKED], verified="email")
    decisions.reject(actor=officer, request=refused, reason="other")
    sending.send(actor=support, request=refused, fill=[MARKER])
    seen = columns_with(MARKER)
    tasks.mail_the_person()
    seen |= columns_with(MARKER)
    travel(days=2)
    tasks.tidy_packages()
    caplog.set_level(logging.DEBUG)
    member = str(ExternalId.objects.get(value=MARKED).member.uuid)
    digest = MemoryFile.objects.filter(path__contains=MARKER).first().sha256
    signed_in(support).post("/people/", {"id": MARKED}, follow=True)
    person = lookups.give_reason(
        actor=support, person=lookups.look_up(actor=support, ids=[MARKED]), reason="complaint"
    )
    list(content.export(actor=support, person=person).lines)
    earlier = intake.open_request(actor=support, ids=[MARKED], verified="email", evidence=MARKER)
    decisions.cancel(actor=support, request=earlier, note=MARKER)
    task = manual_tasks.add(actor=support, request=earlier, kind="tell", description=MARKER)
    manual_tasks.close(actor=support, task=task, vendor_reference="CASE-1")
    copy = intake.open_request(actor=support, ids=[MARKED], kind="access", verified="email")
    task = manual_tasks.add(actor=support, request=copy, kind="supply", description="Ask the shop.")
    attachments.add(actor=support, task=task, name=MARKER, content=MARKER.encode())
    manual_tasks.close(actor=support, task=task)
    mask_handling.mask(actor=support, request=copy, wanted=[f"Mr {MARKER}"])
    seen |= columns_with(MARKER)
    decisions.approve(actor=officer, request=copy)
    running.wait(copy)
    assert packages(settings.DATA_DIR)
    handling.note_collected(actor=support, package=copy.packages.last())
    notes = remember(workspace, MARKED, f"{MARKER}.md", "- One\n- Two\n")
    site = cleanup_sites.find(actor=officer, source="builtin", key=str(notes.scope_id))
    operations.apply(site=site, plan=operations.trim(site=site, refs=[f"{MARKER}.md#0"]))
    hold = holds.place(actor=officer, identifier=MARKED, reason=MARKER)
    kept_versions.keep(workspace=workspace, files=[notes.pk])
    remember(workspace, "slack:T/C", content=f"- Kept\n- {MARKER} called\n")
    first = intake.open_request(
        actor=support, ids=[MARKED], verified="email", evidence=MARKER, mentions=[MARKER]
    )
    seen |= columns_with(MARKER)
    decisions.approve(actor=officer, request=first)
    running.wait(first)
    [raised] = rechecks.release_hold(actor=officer, reference=hold.reference)
    request = workspace.erasurerequest_set.get(reference=raised)
    seen |= columns_with(MARKER)
    derived = {("memory_member", "uuid"), ("memory_memoryfile", "sha256"), ("erasure_batch", "pending")}
    assert set(personal_columns()) - seen - derived == {("erasure_ledgerrecord", "unwritten")}, (
        "plant it there too"
    )

    decisions.approve(actor=officer, request=request)
    running.wait(request)
    assert request.outcome == "complete"
    kept = {("erasure_erasure", "target"), ("desk_erasurerequest", "addresses")}
    assert columns_with(MARKER) == kept, "encrypted, for the re-checks and the reply"
    for each in workspace.erasurerequest_set.filter(reply_owed=True):
        recording.answered(actor=support, request=each)
    if connection.vendor == "postgresql":
        assert not [
            row for row in sql("SELECT s::text FROM pg_stats s") if MARKER in row[0] or member in row[0]
        ]
    for text in (MARKER, member, member.replace("-", ""), digest):
        assert files_with(settings.DATA_DIR, text) == []
    assert packages(settings.DATA_DIR) == [], "compression hides the marker, so no file may be left"
    assert MARKER not in caplog.text
    assert columns_with("user:ann")

    travel(days=31)
    tasks.recheck()
    tasks.tidy_packages()
    assert columns_with(MARKER) == set()


@only_on("sqlite")
@pytest.mark.usefixtures("planted", "no_worker")
def test_a_blocked_scrub_is_not_done_and_one_scrub_serves_several(
    expunge, submitted, officer, settings, monkeypatch
):
    monkeypatch.setattr(scrubbing, "PATIENCE", 0.01)
    requests = [submitted(MARKED), submitted("user:bob")]
    with closing(sqlite3.connect(connection.settings_dict["NAME"], isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM memory_memoryfile").fetchall()
        for request in requests:
            ran = expunge("request", "approve", request.reference, "--wait", "--json")
            assert (ran.status, ran.json["state"], ran.json["outcome"]) == (3, "running", None)
        assert expunge("receipt", requests[0].reference, "--output", "-").status == 1

    before = sqlite_rewrites()
    for request in requests:
        running.wait(request)
    assert [request.outcome for request in requests] == ["complete", "complete"]
    assert sqlite_rewrites() == before + 1
    assert files_with(settings.DATA_DIR, MARKER) == []


@only_on("postgresql")
@pytest.mark.usefixtures("planted")
def test_the_receipt_owns_up_to_dead_rows_and_the_heavy_scrub_removes_them(expunge, erased, officer):
    scrub = receipts.document(actor=officer, reference=erased(MARKED).reference)["statement"]["scrub"]
    assert "keeps no planner statistics" in " ".join(scrub["done"])
    assert "Dead rows" in " ".join(scrub["not_done"])

    def in_files():
        sql("CHECKPOINT")
        ours = "relnamespace::regnamespace::text IN ('public', 'pg_toast') AND relkind IN ('r', 'i', 't')"
        found = "position(%s::bytea in pg_read_binary_file(pg_relation_filepath(oid))) > 0"
        return sql(f"SELECT relname FROM pg_class WHERE CASE WHEN {ours} THEN {found} END", MARKER.encode())

    assert in_files()
    assert expunge("scrub").status == 0
    assert in_files() == []
