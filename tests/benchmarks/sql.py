"""A `sql` source with 5,000,000 messages on PostgreSQL, beside one with 50,000. Run it with `make bench-sql`."""

import statistics

import psycopg
import pytest

from memory.identity.subject import Subject
from memory.sources import registry
from memory.sources.kinds.sql.discovery.proposal import discover
from memory.sources.survey import Survey
from tests import databases
from tests.benchmarks.measuring import SCALE, median, peak_megabytes, timed

SCHEMA = """
CREATE TABLE customers AS SELECT n AS id, 'cust_' || n AS external_id, 'c' || n || '@example.org' AS email
  FROM generate_series(1, {people}) n;
CREATE TABLE conversations AS SELECT n AS id, 1 + n % {people} AS customer_id, 'About order ' || n AS title
  FROM generate_series(1, {people} * 10) n;
CREATE TABLE messages AS SELECT n AS id, 1 + n % ({people} * 10) AS conversation_id,
  (ARRAY['user', 'assistant'])[1 + n / ({people} * 10) % 2] AS role, repeat(md5(n::text) || ' ', 6) AS body,
  jsonb_build_object('model', 'invented', 'tokens', n % 500) AS metadata, now() - n * interval '1 s' AS sent_at
  FROM generate_series(1, {people} * 100) n;
ALTER TABLE customers ADD PRIMARY KEY (id), ADD UNIQUE (external_id);
ALTER TABLE conversations ADD PRIMARY KEY (id), ADD FOREIGN KEY (customer_id) REFERENCES customers;
ALTER TABLE messages ADD PRIMARY KEY (id), ADD FOREIGN KEY (conversation_id) REFERENCES conversations;
CREATE INDEX ON conversations (customer_id);
CREATE INDEX ON messages (conversation_id);
VACUUM ANALYZE;
"""
TABLES = ["customers", "conversations", "messages"]


@pytest.fixture(scope="module")
def apps():
    with databases.postgresql() as small, databases.postgresql() as large:
        for app, people in (small, 500), (large, int(50_000 * SCALE)):
            app.script(SCHEMA.format(people=people))
        large.run("CHECKPOINT")
        yield {"small": small, "large": large}


def by_hand(url):
    with psycopg.connect(url) as app:
        [(customer,)] = app.execute("SELECT id FROM customers WHERE external_id = %s", ["cust_207"])
        talks = [
            each for (each,) in app.execute("SELECT id FROM conversations WHERE customer_id = %s", [customer])
        ]
        rows = app.execute(
            "SELECT id, conversation_id, sent_at FROM messages WHERE conversation_id = ANY(%s)", [talks]
        )
        assert len(rows.fetchall()) == 100


def test_look_up(apps, expunge, workspace, report):
    for name, app in apps.items():
        text = discover(app.url, ["cust_270"]).text
        assert (
            expunge(
                "source", "add", name, "--kind", "sql", "--set", f"url={app.url}", "--set", f"map={text}"
            ).status
            == 0
        )

    def look_up(source):
        [found] = Survey(workspace, Subject(("user:cust_207",)), quick=True).ask([source])
        assert sum(item.messages for item in found.listing.items) == 100

    times = {"small": [], "large": [], "by hand": []}
    for _ in range(60):  # In turns, so that a busy moment does not fall on one of them.
        for name in apps:
            times[name].append(timed(look_up, registry.named(workspace, name)))
        times["by hand"].append(timed(by_hand, apps["large"].url))
    small, large, hand = map(statistics.median, times.values())
    report("Look-up, against 50,000 messages", large, small, 1.5)
    report("Look-up, against the same queries by hand", large, hand, 3)


def test_discovery(apps, report, settings, workspace, tmp_path):
    app = apps["large"]

    def scan():
        for table in TABLES:
            app.run(f"SELECT count(*) FROM {table} t WHERE t::text LIKE '%cust_270%'")

    ours = median(lambda: discover(app.url, ["cust_270"]), 3)
    peak = peak_megabytes(
        settings, "source", "discover", app.url, "--example", "cust_270", "--output", tmp_path / "m"
    )
    report("Discovery, against one scan", ours, median(scan, 3), 3, f"{peak} MB")
    assert peak < 300


def test_erasure(apps, expunge, desk, report):
    """It has no target. A plan and an erasure read every table, and the baseline is to read them out once."""
    app = apps["large"]
    text = discover(app.url, ["cust_270"]).text
    expunge("source", "add", "large", "--kind", "sql", "--set", f"url={app.url}", "--set", f"map={text}")

    def copy_out():
        for table in TABLES:
            with app.connection.cursor().copy(f"COPY {table} TO STDOUT") as rows:
                sum(map(len, rows))

    done = []
    ours = timed(lambda: done.append(desk.erase("user:cust_208")))
    report("From opening a request to its receipt", ours, timed(copy_out), float("inf"))
    assert done[0]["outcome"] == "complete"
