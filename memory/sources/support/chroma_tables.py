"""Reading chroma.sqlite3. Chroma's own client writes to a folder as it opens it, so look-ups do without it."""

import json
import sqlite3
from collections.abc import Collection
from typing import Any, NamedTuple

from memory.sources.base import SourceError
from memory.sources.support.chroma import Record

PAGE = 2000
FILE = "chroma.sqlite3"
# What a rebuild carries over as it stands: everything but the records.
CATALOGUE = {"migrations", "tenants", "databases", "collections", "collection_metadata", "segments"}
CATALOGUE |= {"segment_metadata", "embeddings_queue_config", "maintenance_log", "acquire_write"}
FULL_TEXT = "embedding_fulltext_search"
_RECORDS = {"embeddings", "embedding_metadata", "embedding_metadata_array", "embeddings_queue", "max_seq_id"}
_NEEDED = {"collections", "databases", "segments", "embeddings_queue", "embedding_metadata", "max_seq_id"}


class Listed(NamedTuple):
    """A collection."""

    id: str
    name: str
    tenant: str
    database: str
    segment: str  # The one that has its texts and metadata.


def collections(database: sqlite3.Connection) -> list[Listed]:
    """Of every tenant. Raises SourceError for a schema that may keep records somewhere else."""
    tables = _tables(database)
    unknown = {name for name in tables - CATALOGUE - _RECORDS if not name.startswith((FULL_TEXT, "sqlite_"))}
    if odd := unknown | (_NEEDED - tables):
        raise SourceError(f"Its schema is not one that Expunge knows: see the table {min(odd)}.")
    rows = database.execute(
        "SELECT c.id, c.name, d.tenant_id, d.name, s.id FROM collections c "
        "JOIN databases d ON d.id = c.database_id "
        "JOIN segments s ON s.collection = c.id AND s.scope = 'METADATA' ORDER BY c.name"
    )
    return [Listed(*row) for row in rows]


def metadata(database: sqlite3.Connection, collection: Listed) -> dict[str, Any]:
    listing = "SELECT key, coalesce(str_value, int_value, float_value) FROM collection_metadata WHERE collection_id = ?"
    return dict(database.execute(listing, [collection.id]))


def is_behind(database: sqlite3.Connection, collection: Listed) -> bool:
    """Whether its queue has writes that its tables do not show yet."""
    waiting = database.execute(
        "SELECT 1 FROM embeddings_queue WHERE topic LIKE '%/' || ? "
        "AND seq_id > coalesce((SELECT seq_id FROM max_seq_id WHERE segment_id = ?), 0) LIMIT 1",
        (collection.id, collection.segment),
    )
    return bool(waiting.fetchall())


def next_ids(database: sqlite3.Connection, collection: Listed, after: str | None) -> list[str]:
    rows = database.execute(
        f"SELECT embedding_id FROM embeddings WHERE segment_id = ? AND embedding_id {'>=' if after is None else '>'} ? "
        "ORDER BY embedding_id LIMIT ?",
        (collection.segment, after or "", PAGE),
    )
    return [key for (key,) in rows]


def records(
    database: sqlite3.Connection, collection: Listed, ids: Collection[str] | None = None
) -> list[Record]:
    """In the order in which they were added."""
    where, values = "WHERE e.segment_id = ?", [collection.segment]
    if ids is not None:
        where += " AND e.embedding_id IN (SELECT value FROM json_each(?))"
        values.append(json.dumps(list(ids)))
    keys = database.execute(f"SELECT e.embedding_id FROM embeddings e {where} ORDER BY e.id", values)
    found: dict[str, dict[str, Any]] = {key: {} for (key,) in keys}
    for table in sorted(_tables(database) & {"embedding_metadata", "embedding_metadata_array"}):
        rows = database.execute(
            "SELECT e.embedding_id, m.key, coalesce(m.string_value, m.int_value, m.float_value), m.bool_value "
            f"FROM embeddings e JOIN {table} m ON m.id = e.id {where} ORDER BY m.rowid",
            values,
        )
        for key, name, plain, flag in rows:
            value = plain if flag is None else bool(flag)
            if table == "embedding_metadata":
                found[key][name] = value
            elif isinstance(found[key].get(name), list):
                found[key][name].append(value)
            else:
                found[key][name] = [value]
    return [
        Record(key, fields.pop("chroma:document", None), fields.pop("chroma:uri", None), fields)
        for key, fields in found.items()
    ]


def _tables(database: sqlite3.Connection) -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
