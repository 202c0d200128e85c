"""A program that runs one step of a rebuild in Chroma's engine: `chroma_engine.py STEP WORKING_FOLDER`.

Each step has a process of its own. Chroma writes uninitialised memory into its index files, so the process that
loads the new store must never have held a deleted record.

It calls the engine under chromadb's client. The client would set up each collection's embedding function, which
can download a model, and it is also where the telemetry is.
"""

import json
import os
import pickle
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

BATCH = 1000
_PARTS = ["embeddings", "metadatas", "documents", "uris"]


def export(work: Path, plan: dict[str, Any]) -> None:
    engine = _open(work / "old", plan)
    with (work / "records").open("wb") as file:
        for collection, tenant, database, ids in plan["collections"]:
            for start in range(0, len(ids), BATCH):
                place = collection, tenant, database
                pickle.dump((place, _get(engine, place, ids[start : start + BATCH])), file)


def load(work: Path, plan: dict[str, Any]) -> None:
    engine, numpy = _open(work / "new", plan), import_module("numpy")
    for (collection, tenant, database), (ids, vectors, metadatas, documents, uris) in _exported(work):
        arrays = [numpy.asarray(each, dtype="float32") for each in vectors]
        engine.add(
            ids, collection, arrays, [each or None for each in metadatas], documents, uris, tenant, database
        )


def compare(work: Path, plan: dict[str, Any]) -> None:
    """Opens the new store as the app will. An index for cosine distance rounds a vector's last digit."""
    engine, numpy = _open(work / "new", plan), import_module("numpy")
    for place, (ids, vectors, *rest) in _exported(work):
        new_ids, new_vectors, *new_rest = _get(engine, place, ids)
        if (new_ids, new_rest) != (ids, rest) or not numpy.allclose(new_vectors, vectors, rtol=1e-5):
            raise ValueError("The copy differs.")


def _open(folder: Path, plan: dict[str, Any]) -> Any:
    """It only validates the schema: to migrate it could lock out an app that has an older chromadb."""
    rust = import_module("chromadb_rust_bindings")
    config = rust.SqliteDBConfig(
        hash_type=rust.MigrationHash.MD5 if plan["md5"] else rust.MigrationHash.SHA256,
        migration_mode=rust.MigrationMode.Validate,
        url=str(folder / "chroma.sqlite3"),
    )
    return rust.Bindings(
        allow_reset=False, sqlite_db_config=config, persist_path=str(folder), hnsw_cache_size=10_000
    )


def _get(engine: Any, place: tuple[str, str, str], ids: list[str]) -> list[Any]:
    collection, tenant, database = place
    got = engine.get(collection, ids, None, None, 0, None, _PARTS, tenant, database)
    columns = [got.ids, *(getattr(got, part) for part in _PARTS)]
    if any(len(each) != len(ids) for each in columns) or not all(map(len, columns[1])):
        raise ValueError("A record or its vector is missing.")
    return columns


def _exported(work: Path) -> Iterator[Any]:
    with (work / "records").open("rb") as file:
        while file.peek(1):
            yield pickle.load(file)


if __name__ == "__main__":
    step, working = {"export": export, "load": load, "compare": compare}[sys.argv[1]], Path(sys.argv[2])
    step(working, json.loads((working / "plan.json").read_bytes()))
    os._exit(0)  # The engine's threads may still be closing, and everything has been committed.
