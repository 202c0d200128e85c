"""The search through 1 GB of messages on PostgreSQL, beside reading them out. It needs about 2 GB of disk.

Run: pytest -q tests/benchmarks/search.py
"""

import psycopg
import pytest

from memory import transcripts
from memory.models import Conversation
from memory.sources.base import Kind
from memory.sources.kinds.sql.discovery.proposal import discover
from tests import databases
from tests.benchmarks import data, messages, searcher
from tests.benchmarks.measuring import SCALE, best, copy_out, peak_megabytes, url
from tests.support import converse, only_on, sql

pytestmark = only_on("postgresql")

POOL = 25_000  # Different messages, of about 10 MB in all. A store has them many times over.
TENTH = max(1, round(10 * SCALE))  # How many times, in a tenth of the store.
TALKS = POOL // data.MESSAGES_EACH
MENTIONS = 5  # In each tenth.
MENTION = f"Please call {messages.NAME.upper()} about the parcel."

SCHEMA = """
CREATE TABLE customers (id integer PRIMARY KEY, external_id text UNIQUE);
CREATE TABLE conversations (id integer PRIMARY KEY, customer_id integer REFERENCES customers);
CREATE TABLE messages (id serial PRIMARY KEY, conversation_id integer, role text, body text,
  sent_at timestamptz DEFAULT now());
CREATE INDEX ON conversations (customer_id);
CREATE INDEX ON messages (conversation_id);
CREATE TEMPORARY TABLE pool (talk integer, role text, body text);
"""
ROLES = ["user", "assistant"]


class OwnStore:
    title, source = "built-in store", "builtin"
    query = "SELECT key, messages FROM memory_conversation"

    def __init__(self, workspace):
        self.workspace, self.url = workspace, url()
        said, each = messages.pool(POOL), data.MESSAGES_EACH
        talks = [
            transcripts.dumps([{"role": ROLES[n % 2], "content": said[at + n]} for n in range(each)])
            for at in range(0, POOL, each)
        ]
        sql(
            "CREATE TEMPORARY TABLE pool AS SELECT * FROM unnest(%s::text[]) WITH ORDINALITY p(talk, n)",
            talks,
        )

    def add_a_tenth(self, number):
        data.members(self.workspace, TALKS, 0, prefix=f"tenth{number}")
        newest = f"SELECT id, key FROM memory_owner ORDER BY id DESC LIMIT {TALKS}"
        data.insert(
            Conversation,
            f"generate_series(1, {TENTH}) g, pool JOIN ({newest}) o ON n = 1 + mod(o.id, {TALKS})",
            workspace=str(self.workspace.pk),
            key="gen_random_uuid()",
            owner="o.id",
            owner_key="o.key",
            messages="talk",
            message_count=str(data.MESSAGES_EACH),
            size="octet_length(talk)",
        )
        for n in range(MENTIONS):
            converse(self.workspace, f"user:tenth{number}-1", f"about-{number}-{n}", MENTION)


class AppStore:
    title, source = "`sql` source", "app"
    query = "SELECT * FROM messages"

    def __init__(self, app):
        self.app, self.url = app, app.url
        app.script(SCHEMA)
        app.insert("customers", id=-1, external_id="cust-7000")
        with app.connection.cursor().copy("COPY pool FROM STDIN") as copy:
            for n, text in enumerate(messages.pool(POOL)):
                copy.write_row([n // data.MESSAGES_EACH, ROLES[n % 2], text])

    def add_a_tenth(self, number):
        people, talks = number * TALKS, number * TALKS * TENTH
        self.app.script(
            f"""INSERT INTO customers SELECT n, 'member-' || n FROM generate_series({people}, {people + TALKS - 1}) n;
            INSERT INTO conversations SELECT {talks} + n, {people} + n % {TALKS}
              FROM generate_series(0, {TALKS * TENTH - 1}) n;
            INSERT INTO messages (conversation_id, role, body) SELECT {talks} + g * {TALKS} + talk, role, body
              FROM generate_series(0, {TENTH - 1}) g, pool"""
        )
        for n in range(MENTIONS):
            self.app.insert("messages", conversation_id=talks + n, role="user", body=MENTION)


@pytest.fixture(params=["builtin", "sql"])
def store(request, workspace, expunge):
    """A tenth of the store."""
    if request.param == "builtin":
        store = OwnStore(workspace)
        store.add_a_tenth(0)
        yield store
        sql("TRUNCATE memory_conversation")
        return
    with databases.postgresql() as app:
        store = AppStore(app)
        store.add_a_tenth(0)
        text = discover(app.url, ["member-270"]).text
        ran = expunge(
            "source", "add", "app", "--kind", "sql", "--set", f"url={app.url}", "--set", f"map={text}"
        )
        assert ran.status == 0, ran
        yield store


def test_search(store, report, settings):
    def settle():
        with psycopg.connect(store.url, autocommit=True) as connection:
            connection.execute("VACUUM ANALYZE")

    def peak():
        return peak_megabytes(settings, store.source, program=searcher.PROGRAM)

    settle()
    small = peak()
    for number in range(1, 10):
        store.add_a_tenth(number)
    settle()
    large, search = peak(), searcher.prepared(store.source)

    def ours():
        assert search().listing.counts()[Kind.MENTIONS] == 10 * MENTIONS

    sizes = []
    times = best(3, ours, lambda: sizes.append(copy_out(store.url, store.query)))
    remark = f"{large} MB; {small} MB at a tenth"
    report(f"Search {sizes[0] / 10**9:.2f} GB in the {store.title}", *times, 3, remark)
    assert large <= small * 1.1
