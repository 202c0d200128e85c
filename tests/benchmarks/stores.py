"""Large stores for the benchmarks. The real library writes one customer's data, and that is copied for the rest.

Every copy has IDs of the same length as the first, so that packed and pickled values stay sound.
"""

import base64
import re
import sqlite3
from contextlib import closing

from memory.identity.identifiers import UUID_FORM

FIRST = "cust-000000"
SAID = (
    "I would like to move the delivery of my order to Thursday morning, and to have the invoice sent again. "
    * 3
)
_UUID = re.compile(UUID_FORM.pattern.encode())
_ROW_NUMBERS = ("id", "message_id", "seq_id")


def customer(number):
    return f"cust-{number:06}"


def copied(value, number):
    """The value as this customer would have it, with UUIDs of their own."""
    if isinstance(value, str):
        return copied(value.encode(), number).decode()
    if not isinstance(value, bytes):
        return value
    value = value.replace(FIRST.encode(), customer(number).encode())
    return _UUID.sub(lambda uuid: b"%b%06x" % (uuid[0][:-6], number), value)


def multiply_sqlite(path, tables, owners, change=copied, kept=()):
    with closing(sqlite3.connect(path)) as database, database:
        # All are read first, since a trigger can add rows to a later table.
        cursors = {table: database.execute(f"SELECT * FROM {table}") for table in tables}
        firsts = {table: cursor.fetchall() for table, cursor in cursors.items()}
        for table, rows in firsts.items():
            names = [each[0] for each in cursors[table].description]

            def copy(name, value, number):
                if name in _ROW_NUMBERS and isinstance(value, int):
                    return value + number * 100
                return value if name in kept else change(value, number)

            database.executemany(
                f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(names))})",
                (
                    [copy(*each, n) for each in zip(names, row, strict=True)]
                    for n in range(1, owners)
                    for row in rows
                ),
            )
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def multiply_postgresql(connection, tables, owners):
    for table in tables:
        names = [each.name for each in connection.execute(f"SELECT * FROM {table} LIMIT 0").description]
        values = (_copied_in_postgresql(connection, table, name) for name in names)
        connection.execute(
            f"INSERT INTO {table} SELECT {', '.join(values)} "
            f"FROM generate_series(1, {owners - 1}) n, {table} ORDER BY n"
        )
    connection.execute("VACUUM ANALYZE")


def _copied_in_postgresql(connection, table, column):
    [kind] = connection.execute(f"SELECT pg_typeof({column})::text FROM {table} LIMIT 1").fetchone()
    changed = f"replace({column}::text, '{FIRST}', 'cust-' || lpad(n::text, 6, '0'))::{kind}"
    return changed if kind in ("text", "jsonb") else column


def multiply_folder(folder, owners):
    files = {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    for number in range(1, owners):
        for name, content in files.items():
            path = folder.with_name(copied(folder.name, number)) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def folder(world, owners):
    world.put(f"user:{FIRST}", SAID, 2)
    multiply_folder(next(world.folder.rglob(f"*{FIRST}")), owners)


def agents(world, owners):
    world.put(f"user:{FIRST}", SAID, 2)
    with closing(sqlite3.connect(path := world.folder / "sessions.db")) as database, database:
        names = database.execute(
            "SELECT name FROM sqlite_master WHERE type = 'table' AND sql LIKE '%session_id%'"
        )
        for table in (tables := [name for (name,) in names]):
            database.execute(f"DELETE FROM {table} WHERE session_id NOT LIKE '{FIRST}%'")
    multiply_sqlite(path, tables, owners)


def graph_store(world, owners):
    for key in ("tastes", "address"):
        world.store.put(("memories", FIRST), key, {"text": SAID})
    _multiply_graph(world, ["store"] + ["store_vectors"] * bool(world.store.index_config), owners)


def graph_threads(world, owners):
    """Each has one thread of three turns, which is nine checkpoints."""
    for _ in range(3):
        world.talk(f"thread-{FIRST}", SAID, user_id=FIRST)
    writes = ["checkpoint_blobs", "checkpoint_writes"] if hasattr(world, "sql") else ["writes"]
    _multiply_graph(world, ["checkpoints", *writes], owners)


def _multiply_graph(world, tables, owners):
    if hasattr(world, "sql"):
        multiply_postgresql(world.sql, tables, owners)
    else:
        multiply_sqlite(world.folder / "graph.db", tables, owners, _renamed)


def _renamed(value, number):
    """UUIDs stay, where they need only differ within one customer's rows."""
    if isinstance(value, bytes):
        return value.replace(FIRST.encode(), customer(number).encode())
    return value.replace(FIRST, customer(number)) if isinstance(value, str) else value


def redis(world, owners):
    world.put(f"user:{FIRST}", SAID, 3)
    dumps = {key: world.client.dump(key) for key in world.client.keys()}  # noqa: SIM118
    with world.client.pipeline(transaction=False) as pipeline:
        for number in range(1, owners):
            for key, dump in dumps.items():
                pipeline.restore(_renamed(key, number), 0, dump)
            if number % 1000 == 0:
                pipeline.execute()
        pipeline.execute()


def chroma(world, owners):
    world.put(f"user:{FIRST}", SAID, 2)
    _multiply_chroma(world, owners)


def _multiply_chroma(world, owners):
    """Its vectors and its full-text index are not copied. No look-up or search reads them."""
    tables = ["embeddings", "embedding_metadata"]
    multiply_sqlite(world.store / "chroma.sqlite3", tables, owners, _own_record, kept=["segment_id"])


def _own_record(value, number):
    is_id = isinstance(value, str) and re.fullmatch("[0-9a-f]{32}", value)
    return f"{value[:-6]}{number:06x}" if is_id else copied(value, number)


def mem0(world, owners):
    """Each has a memory with its history, an entity and a raw message."""
    world.infer(f"user:{FIRST}", SAID)
    multiply_sqlite(world.folder / "history.db", ["history", "messages"], owners)
    for path in world.folder.glob("qdrant/collection/*/storage.sqlite"):
        multiply_sqlite(path, ["points"], owners, _own_point)
    if hasattr(world, "store"):
        _multiply_chroma(world, owners)


def _own_point(value, number):
    """A row's key is its point's ID, pickled and in base64."""
    return (
        copied(value, number)
        if isinstance(value, bytes)
        else base64.b64encode(copied(base64.b64decode(value), number)).decode()
    )
