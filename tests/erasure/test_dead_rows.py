"""`expunge scrub` on a PostgreSQL cluster of the test's own, beside whatever keeps dead rows alive."""

import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

from tests.faults import servers
from tests.serving import command, environment
from tests.support import ROOT, need, only_on

pytestmark = only_on("postgresql")
MARKER = "zq9marker"
PREPARED = "max_prepared_transactions=1"
IMPATIENT = """
import django, os, sys
os.environ["DJANGO_SETTINGS_MODULE"] = "console.settings"
django.setup()
from console.erasure import dead_rows
from console.management.main import main
dead_rows.PATIENCE, dead_rows.LOCK_TIMEOUT = float(os.environ["PATIENCE"]), 0.1
main()
"""


class Cluster:
    def __init__(self, folder, url):
        self.folder, self.url = folder, url

    def connect(self, **options):
        return psycopg.connect(self.url, **options)

    def sql(self, statement, *values):
        with self.connect(autocommit=True) as connection:
            cursor = connection.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else None

    def expunge(self, *arguments, patience=0):
        env = environment(self.folder / "expunge", DATABASE_URL=self.url, PATIENCE=str(patience))
        return command(None, *arguments, program=[sys.executable, "-c", IMPATIENT], env=env, cwd=ROOT)

    def leave_a_dead_row(self):
        self.sql(
            "WITH member AS (INSERT INTO memory_member (workspace_id, uuid, created_at) "
            "SELECT id, gen_random_uuid(), now() FROM memory_workspace RETURNING *) "
            "INSERT INTO memory_externalid (workspace_id, member_id, value) SELECT workspace_id, id, %s FROM member",
            MARKER,
        )
        self.sql("DELETE FROM memory_externalid")

    def has_dead_row(self):
        self.sql("CHECKPOINT")
        [(content,)] = self.sql("SELECT pg_read_binary_file(pg_relation_filepath('memory_externalid'))")
        return MARKER.encode() in content


@pytest.fixture(scope="module")
def cluster():
    need(servers.postgres_programs(), "Needs initdb")
    with (
        tempfile.TemporaryDirectory() as folder,
        servers.postgres(Path(folder, "primary"), PREPARED) as url,
    ):
        cluster = Cluster(Path(folder), url)
        assert cluster.expunge("migrate").returncode == 0
        yield cluster


@contextmanager
def reading_standby(cluster, name, *settings):
    feedback = ["hot_standby_feedback=on", "wal_receiver_status_interval=1", PREPARED, *settings]
    holders = "SELECT backend_xmin FROM pg_stat_replication UNION ALL SELECT xmin FROM pg_replication_slots"
    standby = servers.postgres(cluster.folder / name, *feedback, standby_of=cluster.url)
    with standby as url, psycopg.connect(url) as reader:
        reader.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        reader.execute("SELECT 1")
        servers.until(lambda: any(xmin for (xmin,) in cluster.sql(holders)), "the standby's feedback")
        yield reader


def assert_refused(cluster, cause):
    cluster.leave_a_dead_row()
    ran = cluster.expunge("scrub")
    assert (ran.returncode, ran.stdout, cause in ran.stderr) == (1, "", True), ran.stderr


def test_a_standby_is_named_while_it_reads_and_waited_for_once_it_stops(cluster):
    with reading_standby(cluster, "standby") as reader:
        assert_refused(cluster, "a standby with hot_standby_feedback")
        assert cluster.has_dead_row()
        reader.rollback()
        assert cluster.expunge("scrub", patience=60).returncode == 0
    assert not cluster.has_dead_row()


def test_the_slot_of_a_standby_that_is_down_is_named(cluster):
    cluster.sql("SELECT pg_create_physical_replication_slot('reports')")
    try:
        with reading_standby(cluster, "slotted", "primary_slot_name=reports"):
            pass
        assert_refused(cluster, "the replication slot reports")
    finally:
        cluster.sql("SELECT pg_drop_replication_slot('reports')")


def test_a_prepared_transaction_is_named(cluster):
    cluster.sql("BEGIN; PREPARE TRANSACTION 'order-7'")
    try:
        assert_refused(cluster, "the prepared transaction order-7")
    finally:
        cluster.sql("ROLLBACK PREPARED 'order-7'")


def test_a_writer_in_another_database_is_named(cluster):
    with cluster.connect(dbname="template1") as other:
        other.execute("SELECT pg_current_xact_id()")
        assert_refused(cluster, f"a transaction (process {other.info.backend_pid})")
        cluster.sql("VACUUM FULL memory_externalid")
        assert cluster.has_dead_row(), "which is why it refuses"


def test_it_gives_way_to_a_session_that_keeps_a_lock(cluster):
    with cluster.connect() as other:
        other.execute("LOCK memory_externalid IN ACCESS SHARE MODE")
        assert_refused(cluster, "keeps a lock on memory_externalid")


def test_rows_that_a_setting_keeps_are_not_reported_gone(cluster):
    if not cluster.sql("SELECT 1 FROM pg_settings WHERE name = 'vacuum_defer_cleanup_age'"):
        pytest.skip("PostgreSQL 16 dropped the setting")
    cluster.sql("ALTER SYSTEM SET vacuum_defer_cleanup_age = 1000")
    cluster.sql("SELECT pg_reload_conf()")
    try:
        assert_refused(cluster, "vacuum_defer_cleanup_age")
    finally:
        cluster.sql("ALTER SYSTEM RESET vacuum_defer_cleanup_age")
        cluster.sql("SELECT pg_reload_conf()")
