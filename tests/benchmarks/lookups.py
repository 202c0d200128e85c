"""Look-ups and searches in other programs' stores, each beside its baseline. Run it with `make bench`.

A large store has 20,000 customers, and a small one a tenth of that. Times are the best of several, taken in turns.
"""

import json
import shutil
import sqlite3
import time
from contextlib import ExitStack, closing
from functools import partial
from unittest.mock import patch
from uuid import UUID

import ormsgpack
import psycopg
import pytest
from redis import Redis

from console.people import content, lookups
from memory.sources import glances, mentions, registry
from memory.sources.survey import Survey
from tests import redis_servers
from tests.benchmarks import stores
from tests.benchmarks.measuring import SCALE, best, peak_megabytes
from tests.sources.conftest import open_world  # noqa: F401
from tests.support import only_on

pytestmark = only_on("postgresql")

OWNERS = int(20_000 * SCALE)
THREADS = OWNERS // 2  # Each has nine checkpoints, of up to 3 kB.
PERSON = stores.customer(7)
FLAT = 1.2


@pytest.fixture
def store(open_world, tmp_path):  # noqa: F811
    """Connect a store of this many customers, and give its world."""
    with ExitStack() as stack:

        def store(kind, fill, owners, name="large"):
            server = redis_servers.started(tmp_path / f"redis-{name}")
            with patch("tests.sources.worlds.redis.lasting_server", lambda _: stack.enter_context(server)):
                world = open_world(kind, name)
            stack.callback(shutil.rmtree, world.folder)
            fill(world, owners)
            return world

        yield store


@pytest.fixture
def look_up(operator, monkeypatch):
    """What a person's page does for one source. The small store counts as large too, or its survey would flatter."""
    monkeypatch.setattr(glances, "LARGE", OWNERS // 20)

    def look_up(source):
        person = lookups.look_up(actor=operator, ids=[f"user:{PERSON}"])
        [holding] = content.holdings(actor=operator, person=person, source=source)
        assert glances.ONLY_THEIRS in holding.findings

    return look_up


def with_members(world, owners):
    stores.folder(world, owners)
    members = (
        {"id": str(UUID(int=n << 96)), "external_id": f"user:{stores.customer(n)}"} for n in range(owners)
    )
    (next(world.folder.rglob("memory")).parent / "members.jsonl").write_text(
        "\n".join(map(json.dumps, members))
    )


INDEXED = {
    "folder": ("folder", stores.folder),
    "folder with members.jsonl": ("folder", with_members),
    "files": ("files", stores.folder),
    "Agents SDK": ("openai-agents", stores.agents),
    "LangGraph store on SQLite": ("langgraph", stores.graph_store),
    "LangGraph store on PostgreSQL": ("langgraph+postgresql", stores.graph_store),
}
WEIGHED = {
    "Agents SDK": INDEXED["Agents SDK"],
    "folder": INDEXED["folder"],
    "mem0 on Qdrant": ("mem0", stores.mem0),
    "mem0 on Chroma": ("mem0+chroma", stores.mem0),
    "Redis": ("redis", stores.redis),
    "checkpoints": ("langgraph", lambda world, owners: stores.graph_threads(world, owners // 2)),
}


@pytest.mark.parametrize("work", INDEXED)
def test_look_up_by_index(store, look_up, report, work):
    store(*INDEXED[work], OWNERS // 10, "small")
    store(*INDEXED[work], OWNERS)
    time.sleep(2)  # A folder that has only just gained an owner is listed.
    report(f"Look-up, {work}", *best(40, partial(look_up, "large"), partial(look_up, "small")), 1.2)


@pytest.mark.parametrize("work", WEIGHED)
def test_memory(store, settings, workspace, capsys, work):
    """Of the command that plans an erasure, which takes the inventory, lists the person and searches."""
    peaks = []
    for number, owners in enumerate([OWNERS // 10, OWNERS], 8):
        workspace.sources.all().delete()
        store(*WEIGHED[work], owners, f"store-{number}")
        request = ("request", "open", f"user:{stores.customer(number)}", "--verified", "login")
        peaks.append(peak_megabytes(settings, *request, "--mention", "Ana Lima"))
    small, large = peaks
    with capsys.disabled():
        print(f"\n| Memory of a plan, {work} | {large} MB | {small} MB | {large / small:.2f} | {FLAT} | |")
    assert large / small <= FLAT


def test_redis(store, look_up, report):
    world = store("redis", stores.redis, OWNERS)

    def scan():
        with Redis.from_url(world.server.url) as client:
            assert len(list(client.scan_iter(f"*:{PERSON}:*", count=1000))) == 5

    report("Look-up, Redis", *best(10, partial(look_up, "large"), scan), 2, "One SCAN with MATCH")


@pytest.mark.parametrize("engine", ["SQLite", "PostgreSQL"])
def test_checkpoints(store, look_up, operator, report, engine):
    kind = "langgraph" if engine == "SQLite" else "langgraph+postgresql"
    world = store(kind, stores.graph_threads, THREADS)
    world.talk("a-mention", "Please ask Ana Lima", user_id=stores.customer(1))
    if engine == "SQLite":
        connect = partial(sqlite3.connect, world.folder / "graph.db")
        user = "json_extract(CAST(metadata AS TEXT), '$.user_id')"
        packed = ["SELECT checkpoint, metadata FROM checkpoints", "SELECT value FROM writes"]
    else:
        connect = partial(psycopg.connect, world.connected["large"]["url"])
        user = "metadata ->> 'user_id'"
        packed = ["SELECT NULL, checkpoint, metadata FROM checkpoints"]
        packed += (f"SELECT blob FROM checkpoint_{each}" for each in ("blobs", "writes"))

    def query():
        with closing(connect()) as connection:
            found = connection.execute(
                f"SELECT DISTINCT thread_id FROM checkpoints WHERE {user} = '{PERSON}'"
            )
            assert len(found.fetchall()) == 1

    def unpack(blob):
        """As plain data. LangGraph's own loader also builds each message's object, which takes far longer."""
        return ormsgpack.unpackb(
            blob, ext_hook=lambda _, inner: unpack(inner), option=ormsgpack.OPT_NON_STR_KEYS
        )

    def fetch_and_unpack():
        with closing(connect()) as connection:
            for statement in packed:
                for blob, *_ in connection.execute(statement):
                    if blob:
                        unpack(blob)

    survey = Survey(operator.workspace, lookups.look_up(actor=operator, ids=[f"user:{PERSON}"]).subject)
    listed = survey.ask_one(registry.named(operator.workspace, "large"))

    def search():
        [holding] = mentions.run([mentions.Search(survey, listed, ["Ana Lima"])])
        assert {item.name for item in holding.listing.items if item.mention} == {"a-mention"}

    work = f"checkpoints on {engine}"
    with ExitStack() as rows:  # Each row is printed, even after a miss.
        rows.callback(
            report, f"Search, {work}", *best(2, search, fetch_and_unpack), 2, "Fetching and unpacking"
        )
        report(f"Look-up, {work}", *best(7, partial(look_up, "large"), query), 2, "One query on the metadata")
