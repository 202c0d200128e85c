"""Rewrites of the embedded database: shared, paced, and never repeated for a busy log."""

import sqlite3
import threading
import time
from contextlib import closing, contextmanager

import pytest
from django.db import connection

from console.desk import tasks as desk_tasks
from console.desk.requests import decisions, running
from console.erasure import api_deletes, rewrite_pacing, tasks
from console.erasure.models import Receipt
from memory import scrubbing
from tests.erasure.test_residue import files_with
from tests.serving import command
from tests.support import only_on, remember, sqlite_rewrites

pytestmark = only_on("sqlite")
PEOPLE = [f"user:zq9marker-{number}" for number in range(8)]


@pytest.fixture
def rewrites(workspace):
    """Gives how many there have been in this test."""
    for person in PEOPLE:
        remember(workspace, person, content=person)
    before = sqlite_rewrites()
    return lambda: sqlite_rewrites() - before


@pytest.fixture
def large(settings):
    """Each rewrite earns a rest of minutes or hours, as that of a large database does."""
    settings.REWRITE_SHARE = 1e-5


@pytest.fixture
def sleep_travels(monkeypatch, travel):
    monkeypatch.setattr(time, "sleep", lambda seconds: travel(hours=1) if seconds > 1 else None)


@contextmanager
def reader_from_the_next_rewrite(monkeypatch):
    """Another program, which begins a long read just as VACUUM starts."""
    connect = sqlite3.connect
    with closing(connect(connection.settings_dict["NAME"], check_same_thread=False)) as reader:

        def trace(statement):
            if statement == "VACUUM" and not reader.in_transaction:
                reader.execute("BEGIN")
                reader.execute("SELECT count(*) FROM memory_memoryfile").fetchall()

        def traced(*arguments, **options):
            database = connect(*arguments, **options)
            database.set_trace_callback(trace)
            return database

        with monkeypatch.context() as patch:
            patch.setattr(sqlite3, "connect", traced)
            yield reader


@pytest.mark.usefixtures("large")
def test_deletes_in_a_row_share_the_next_rewrite(operator, rewrites, travel, settings):
    for person in PEOPLE:
        api_deletes.everything_of(actor=operator, owner=person)
    tasks.sweep()
    assert (rewrites(), Receipt.objects.count()) == (1, 1)
    travel(days=30)
    tasks.sweep()
    assert (rewrites(), Receipt.objects.count()) == (2, len(PEOPLE))
    assert files_with(settings.DATA_DIR, "zq9marker") == []


def test_deletes_that_are_still_queued_share_a_rewrite(operator, rewrites, monkeypatch):
    queue = []
    monkeypatch.setattr(tasks.advance, "apply_async", lambda arguments, **_: queue.append(arguments))
    for person in PEOPLE:
        api_deletes.everything_of(actor=operator, owner=person)
    for arguments in queue:
        tasks.advance(*arguments)
    assert (rewrites(), Receipt.objects.count()) == (1, len(PEOPLE))


@pytest.mark.usefixtures("large")
def test_requests_wait_their_turn_and_say_so(submitted, officer, rewrites, travel, expunge):
    for person in PEOPLE[:3]:
        decisions.approve(actor=officer, request=(last := submitted(person)))
    assert "follows the next rewrite" in expunge("request", "show", last.reference).out
    travel(days=30)
    desk_tasks.sweep()
    assert (rewrites(), Receipt.objects.count()) == (2, 3)


@pytest.mark.usefixtures("large", "no_worker", "sleep_travels")
def test_commands_with_no_server_stay_for_their_receipts(expunge, submitted, rewrites):
    for person in PEOPLE[:2]:
        ran = expunge("request", "approve", submitted(person).reference, "--wait", "--json")
        assert (ran.status, ran.json["outcome"]) == (0, "complete")
    assert expunge("workspace", "delete", "default").status == 0
    assert (rewrites(), Receipt.objects.count()) == (3, 3)


@pytest.mark.usefixtures("large")
def test_the_operators_scrub_goes_first_and_serves_those_waiting(operator, expunge, rewrites):
    for person in PEOPLE[:3]:
        api_deletes.everything_of(actor=operator, owner=person)
    assert expunge("scrub").status == 0
    tasks.sweep()
    assert (rewrites(), Receipt.objects.count()) == (2, 3)


def test_another_processes_rewrite_earns_nine_times_its_length_in_rest(database, settings):
    began = time.time()
    assert command(settings.DATA_DIR, "scrub").returncode == 0
    pace = rewrite_pacing.current()
    assert began + 10 * pace.seconds <= pace.rewrite_at <= pace.saved_at + 9 * pace.seconds


@pytest.mark.usefixtures("large")
def test_a_clock_that_is_set_back_delays_no_receipt(operator, rewrites, travel):
    api_deletes.everything_of(actor=operator, owner=PEOPLE[0])
    travel(days=-1)
    api_deletes.everything_of(actor=operator, owner=PEOPLE[1])
    assert Receipt.objects.count() == 2


def test_a_log_that_stays_busy_costs_no_second_rewrite(operator, rewrites, monkeypatch, settings):
    monkeypatch.setattr(scrubbing, "PATIENCE", 0.01)
    with reader_from_the_next_rewrite(monkeypatch):
        api_deletes.everything_of(actor=operator, owner=PEOPLE[0])
        tasks.sweep()
        assert (rewrites(), Receipt.objects.count()) == (1, 0)
    tasks.sweep()
    assert (rewrites(), Receipt.objects.count()) == (1, 1)
    assert files_with(settings.DATA_DIR, "zq9marker-0") == []


@pytest.mark.usefixtures("no_worker")
def test_a_rewrite_does_not_serve_an_erasure_that_came_after_it(submitted, officer, rewrites, monkeypatch):
    monkeypatch.setattr(scrubbing, "PATIENCE", 0.01)
    first, second = (submitted(person) for person in PEOPLE[:2])
    with reader_from_the_next_rewrite(monkeypatch):
        for request in first, second:
            decisions.approve(actor=officer, request=request)
            request.refresh_from_db()
            running.advance(request)
    running.wait(first)
    assert (rewrites(), Receipt.objects.count()) == (1, 1)
    running.wait(second)
    assert (rewrites(), Receipt.objects.count()) == (2, 2)


def test_a_scrub_waits_for_another_connections_checkpoint(tmp_path):
    """SQLite answers "busy" to a second checkpoint at once, whatever its time-out."""
    path = tmp_path / "agent.db"
    holder, other, probe = (
        sqlite3.connect(path, isolation_level=None, check_same_thread=False) for _ in range(3)
    )
    with closing(holder), closing(other), closing(probe):
        holder.executescript("PRAGMA journal_mode=WAL; CREATE TABLE notes (text); BEGIN IMMEDIATE")

        def checkpoint():
            while other.execute("PRAGMA wal_checkpoint(FULL)").fetchone()[0]:
                pass

        threads = [threading.Thread(target=checkpoint), threading.Timer(0.1, holder.commit)]
        threads[0].start()
        while not probe.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()[0]:
            pass
        threads[1].start()
        try:
            scrubbing.scrub_sqlite(path)
        finally:
            for thread in threads:
                thread.join()
