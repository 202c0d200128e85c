"""An invented shop's stores: the built-in one, a folder, a PostgreSQL database and Redis. Written and read directly."""

import json
import shutil
from uuid import UUID

import psycopg
import redis
from django.db import transaction
from django.db.models import Q

from memory.models import Conversation, Member, MemoryFile, MemoryScope, Owner
from tests.faults import people

TABLES = """
CREATE TABLE customers (id serial PRIMARY KEY, account text UNIQUE NOT NULL, email text NOT NULL);
CREATE TABLE threads (id text PRIMARY KEY, customer_id integer NOT NULL REFERENCES customers);
CREATE TABLE orders (id serial PRIMARY KEY, customer_id integer NOT NULL REFERENCES customers, note text);
"""
MAP = """
format: expunge-map/1
tables:
  customers: {ties: [{column: account}]}
  threads: {ties: [{parent: customers, match: {customer_id: id}}]}
  orders: {ties: [{parent: customers, match: {customer_id: id}}]}
"""
ACCOUNTS = "SELECT email, account FROM customers"
THREADS = "SELECT account, threads.id FROM threads JOIN customers ON customers.id = customer_id"
# Without compression, a search of the files' bytes finds whatever they hold.
REDIS_OPTIONS = ["--appendonly", "yes", "--appendfsync", "no", "--rdbcompression", "no", "--hz", 50]


class Stores:
    def __init__(self, workspace, folder, shop_url, redis_port):
        self.workspace, self.shop_url, self.redis_port = workspace, shop_url, redis_port
        self.volume, self.redis_folder = folder / "volume", folder / "cache"
        self.cache = redis.Redis("127.0.0.1", redis_port, decode_responses=True)

    def connect(self, expunge):
        """As the operator would. Only the links lead from an address to an account, and on to its threads."""
        (self.volume / "memory" / "production").mkdir(parents=True)
        with psycopg.connect(self.shop_url) as shop:
            shop.execute(TABLES)
        sources = {
            ("volume", "folder"): [f"path={self.volume}"],
            ("shop", "sql"): [f"url={self.shop_url}", f"map={MAP}"],
            ("cache", "redis"): [f"url=redis://127.0.0.1:{self.redis_port}/0", "keys=profile:{id}"],
        }
        for (name, kind), settings in sources.items():
            expunge("source", "add", name, "--kind", kind, *(f"--set={each}" for each in settings))
        for name, start, end, query in (
            ("accounts", "email", "user", ACCOUNTS),
            ("threads", "user", "conv", THREADS),
        ):
            expunge(
                "link", "add", name, "--from", start, "--to", end, "--url", self.shop_url, "--query", query
            )

    def add(self, names, rng):
        """Returns the people, and what was written. Only every tenth has files in the folder."""
        before = set(map(_name, self.everything()))  # By name, since workers are changing others' meanwhile.
        added = [
            people.add(self.workspace, self.volume, name, rng, on_disk=40 * (at % 10 == 0))
            for at, name in enumerate(names)
        ]
        writes = self.cache.pipeline()
        with psycopg.connect(self.shop_url) as shop:
            for person in added:
                self._add_outside(shop, writes, person, rng)
        writes.execute()  # Only once a link says whose each thread is.
        return added, {each for each in self.everything() if _name(each) not in before}

    def remove(self, gone):
        """As the shop's own app would, so that the stores keep one size however long the run is."""
        ids, accounts = [person.id for person in gone], [person.name for person in gone]
        with transaction.atomic():
            talks = Conversation.objects.filter(owner_key__in=ids)
            keys = [f"conv:{key}" for key in talks.values_list("key", flat=True)]
            members = Member.objects.filter(external_ids__value__in=ids)
            owners = Owner.objects.filter(Q(key__in=keys) | Q(member__in=members))
            talks.delete()
            MemoryFile.objects.filter(scope__owner__in=owners).delete()
            MemoryScope.objects.filter(owner__in=owners).delete()
            owners.delete()
            members.delete()
        for each in ids:
            shutil.rmtree(self.volume / "memory" / "production" / each, ignore_errors=True)
        with psycopg.connect(self.shop_url) as shop:
            theirs = "customer_id IN (SELECT id FROM customers WHERE account = ANY(%s))"
            threads = shop.execute(f"DELETE FROM threads WHERE {theirs} RETURNING id", [accounts])
            self.cache.delete(*(f"message_store:{each}" for [each] in threads))
            self.cache.delete(*(f"profile:{each}" for each in accounts))
            shop.execute(f"DELETE FROM orders WHERE {theirs}", [accounts])
            shop.execute("DELETE FROM customers WHERE account = ANY(%s)", [accounts])

    def everything(self):
        """Every row, key, name and byte."""
        with psycopg.connect(self.shop_url) as shop:
            tables = "customers", "threads", "orders"
            rows = {(table, *row) for table in tables for row in shop.execute(f"SELECT * FROM {table}")}
        keys = {
            (key, self.cache.execute_command("DUMP", key, NEVER_DECODE=[])) for key in self.cache.keys("*")
        }
        return people.everything(self.volume) | rows | keys

    def in_redis_files(self, sought):
        """Those of these people whose secret is in Redis's files."""
        files = people.files(self.redis_folder)
        return [
            each for each in sought if any(_secret(each).encode() in (data or b"") for data in files.values())
        ]

    def _add_outside(self, shop, writes, person, rng):
        account = "INSERT INTO customers (account, email) VALUES (%s, %s) RETURNING id"
        [key] = shop.execute(account, [person.name, person.address]).fetchone()
        threads = [str(UUID(int=rng.getrandbits(128), version=4)) for _ in range(rng.randint(1, 2))]
        orders = rng.randint(0, 3)
        for thread in threads:
            shop.execute("INSERT INTO threads VALUES (%s, %s)", [thread, key])
            said = {
                "type": "human",
                "data": {"content": f"My door code is {_secret(person)}", "type": "human"},
            }
            writes.lpush(f"message_store:{thread}", json.dumps(said))
        for number in range(orders):
            shop.execute("INSERT INTO orders (customer_id, note) VALUES (%s, %s)", [key, f"Teapot {number}"])
        writes.hset(f"profile:{person.name}", mapping={"email": person.address, "door": _secret(person)})
        person.counts |= {
            ("shop", "records"): 1 + len(threads) + orders,
            ("cache", "conversations"): len(threads),
            ("cache", "records"): 1,
        }


def _secret(person):
    return f"<{person.name[::-1]}>"


def _name(entry):
    """Of one of `everything`: a key or a path, or else a row's table and key."""
    return entry[:1] if len(entry) == 2 else entry[:2]
