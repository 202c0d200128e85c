"""A hundred waiting people beside one, across three large sources. Run it with `make bench`.

The sources are a shop's PostgreSQL database, LangGraph on PostgreSQL and Redis. Each request gives only an address,
and links lead to the account and the name. Staff act as on the pages, and then three threads work through the queued
messages, as the embedded worker does. Staff's own actions are timed too.
"""

import time
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import cycle, product

import pytest
from django.db import connections
from django.utils import timezone

from console.audit.actors import Via
from console.desk import monitoring, tasks
from console.desk.models import Planning
from console.desk.requests import decisions, intake, planning
from console.erasure.models import Erasure
from console.upkeep import links
from memory.sources.kinds.sql.discovery.proposal import discover
from tests import databases, redis_servers
from tests.benchmarks.measuring import SCALE
from tests.support import logged, only_on

pytestmark = only_on("postgresql")

CUSTOMERS, WAITING = max(int(10_000 * SCALE), 202), 100
MODEL = "cust-000000"  # The libraries write this customer's data, and everyone else gets a copy of it.
SAID = (
    "Could you tell me when the parcel with the garden chairs will arrive? I am at home on most mornings. "
    * 2
)
SHOP = """
CREATE TABLE conversations AS SELECT n AS id, 1 + n % {people} AS customer_id, 'About order ' || n AS title
  FROM generate_series(1, {people} * 10) n;
CREATE TABLE messages AS SELECT n AS id, 1 + n % ({people} * 10) AS conversation_id,
  (ARRAY['user', 'assistant'])[1 + n / ({people} * 10) % 2] AS role, '{said}' || n AS body,
  now() - n * interval '1 s' AS sent_at FROM generate_series(1, {people} * 100) n;
ALTER TABLE conversations ADD PRIMARY KEY (id), ADD FOREIGN KEY (customer_id) REFERENCES customers;
ALTER TABLE messages ADD PRIMARY KEY (id), ADD FOREIGN KEY (conversation_id) REFERENCES conversations;
CREATE INDEX ON conversations (customer_id);
CREATE INDEX ON messages (conversation_id);
VACUUM ANALYZE;
"""


def account(number):
    return f"cust-{number:06}"


def address(number):
    return f"buyer.{number:06}@example.org"


@pytest.fixture
def shop(expunge, operator):
    syllables = [a + b for a, b in product("bdgkmnrtvz", "aiou")]
    surnames = ("".join(each).title() + "vek" for each in product(syllables, repeat=3 + (CUSTOMERS > 64_000)))
    # Each first name is about one customer's in a hundred, as the commonest real ones are.
    firsts = cycle(["".join(each).title() + "lin" for each in product(syllables, repeat=2)][::15])
    with databases.postgresql() as app:
        app.run("CREATE TABLE customers (id int PRIMARY KEY, external_id text UNIQUE, email text, name text)")
        with app.connection.cursor().copy("COPY customers FROM STDIN") as rows:
            for n, surname in zip(range(1, CUSTOMERS + 1), surnames, strict=False):
                rows.write_row((n, account(n), address(n), f"{next(firsts)} {surname}"))
        app.script(SHOP.format(people=CUSTOMERS, said=SAID))
        connect(expunge, "shop", "sql", url=app.url, map=discover(app.url, [account(7)]).text)
        for kinds, columns in (
            (("email", "user"), "email, external_id"),
            (("user", "name"), "external_id, name"),
        ):
            terms = {"url": app.url, "query": f"SELECT {columns} FROM customers"}
            links.add(actor=operator, name="-".join(kinds), from_kind=kinds[0], to_kind=kinds[1], **terms)
        yield app


@pytest.fixture
def graph(expunge):
    from langgraph.checkpoint.postgres import PostgresSaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.store.postgres import PostgresStore

    with databases.postgresql() as app:
        with (
            PostgresSaver.from_conn_string(app.url) as saver,
            PostgresStore.from_conn_string(app.url) as store,
        ):
            saver.setup()
            store.setup()
            steps = StateGraph(MessagesState).add_node("reply", lambda _: {"messages": [("ai", SAID)]})
            agent = steps.add_edge(START, "reply").compile(checkpointer=saver)
            for turn in range(4):
                config = {"configurable": {"thread_id": f"{MODEL}/{turn % 2}", "user_id": MODEL}}
                agent.invoke({"messages": [("user", SAID)]}, config)
                store.put(("memories", MODEL), f"note-{turn}", {"text": SAID})
        for table in ("checkpoints", "checkpoint_blobs", "checkpoint_writes", "store"):
            copy_for_everyone(app, table)
        app.run("VACUUM ANALYZE")
        connect(expunge, "graph", "langgraph", url=app.url, namespace="memories.{id}")
        yield app


def copy_for_everyone(app, table):
    listing = "SELECT column_name, data_type FROM information_schema.columns WHERE table_name = ?"
    columns, theirs = dict(app.run(listing, table)), "'cust-' || lpad(n::text, 6, '0')"
    copies = (
        f"replace({name}::text, '{MODEL}', {theirs})::{kind}" if kind in ("text", "jsonb") else name
        for name, kind in columns.items()
    )
    app.run(
        f"WITH model AS (DELETE FROM {table} RETURNING *) INSERT INTO {table} ({', '.join(columns)}) "
        f"SELECT {', '.join(copies)} FROM generate_series(1, {CUSTOMERS}) n, model ORDER BY n"
    )


@pytest.fixture
def cache(expunge, tmp_path):
    from langchain_community.chat_message_histories import RedisChatMessageHistory

    with redis_servers.started(tmp_path / "redis", "--save", "") as server:
        history = RedisChatMessageHistory(MODEL, server.url)
        for _ in range(5):
            history.add_user_message(SAID)
            history.add_ai_message(SAID)
        history.redis_client.close()
        with server.client.pipeline(transaction=False) as commands:
            for n, session in product(range(1, CUSTOMERS + 1), range(3)):
                commands.copy(history.key, f"message_store:{account(n)}:{session}")
            commands.delete(history.key).execute()
        connect(expunge, "cache", "redis", url=server.url, session="{id}:*")
        yield server


def connect(expunge, name, kind, **settings):
    values = (each for pair in settings.items() for each in ("--set", "=".join(pair)))
    added = expunge("source", "add", name, "--kind", kind, *values)
    assert added.status == 0, added


def holdings(shop, graph, cache):
    """How many rows and keys each account has in each place, by the stores' own word."""
    owned = "FROM conversations c LEFT JOIN customers a ON a.id = customer_id"
    queries = [
        (shop, "external_id", "FROM customers"),
        (shop, "external_id", owned),
        (shop, "external_id", f"{owned} RIGHT JOIN messages ON conversation_id = c.id"),
        (graph, "split_part(prefix, '.', 2)", "FROM store"),
        *(
            (graph, "split_part(thread_id, '/', 1)", f"FROM {table}")
            for table in ("checkpoints", "checkpoint_blobs", "checkpoint_writes")
        ),
    ]
    counts = [dict(app.run(f"SELECT {who}, count(*) {rows} GROUP BY 1")) for app, who, rows in queries]
    return [*counts, dict(Counter(key.split(b":")[1].decode() for key in cache.client.scan_iter(count=5000)))]


@pytest.fixture
def work(monkeypatch):
    """Holds messages back. Gives a function that has three threads work through them."""
    queue = []
    monkeypatch.setattr(
        "celery.app.task.Task.apply_async", lambda task, args, **_: queue.append((task, args))
    )
    monkeypatch.setattr(monitoring, "alive", lambda: {"worker": True})
    # A page shows progress, and nobody sits waiting for it.
    monkeypatch.setitem(planning.PATIENCE, Via.WEB, -1)

    def do(task, arguments):
        try:
            task(*arguments)
        finally:
            connections.close_all()

    def work():
        with ThreadPoolExecutor(3) as pool:
            busy = set()
            while queue or busy:
                busy |= {pool.submit(do, *queue.pop(0)) for _ in range(len(queue))}
                done, busy = wait(busy, return_when=FIRST_COMPLETED)
                for each in done:
                    each.result()

    return work


def test_a_hundred_waiting_people(shop, graph, cache, work, support, officer, report):
    def serve(numbers):
        seconds = {}

        @contextmanager
        def timing(step):
            start = time.perf_counter()
            yield
            work()
            seconds[step] = time.perf_counter() - start

        with timing("Planning"):
            requests = [
                intake.open_request(actor=support, ids=[address(n)], verified="login") for n in numbers
            ]
        assert not Planning.objects.filter(finished_at=None).exists()
        with timing("Erasing"):
            for request in requests:
                request.refresh_from_db()
                decisions.approve(actor=officer, request=request)
        erasures = Erasure.objects.filter(reference__in=[each.reference for each in requests])
        assert list(erasures.values_list("state", "outcome")) == [("done", "complete")] * len(numbers)
        erasures.update(recheck_at=timezone.now())
        with timing("Re-checking"):
            tasks.recheck()
        return seconds | {"All three": sum(seconds.values())}

    before = holdings(shop, graph, cache)
    warm_up, alone, *many = range(1, CUSTOMERS + 1, CUSTOMERS // (WAITING + 2))[: WAITING + 2]
    serve([warm_up])  # The first pays for imports and cold caches, which would flatter the ratio.
    one, hundred = serve([alone]), serve(many)

    gone = set(map(account, [warm_up, alone, *many]))
    assert all(len(each) == CUSTOMERS for each in before)
    left = [{who: count for who, count in each.items() if who not in gone} for each in before]
    assert holdings(shop, graph, cache) == left
    checks = [(each.details["found"], each.details["unknown"]) for each in logged("erasure.rechecked")]
    assert checks == [(0, 0)] * len(gone)
    for step in one:
        most = 5 if step == "All three" else float("inf")
        report(f"{step}, {WAITING} people against one", hundred[step], one[step], most)
