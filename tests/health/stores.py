"""Small Hermes stores for the clean-up tests."""

import json
import sqlite3
from contextlib import closing

TEA, CATS, MAPS = "Drinks green tea at noon", "Keeps two cats named Oru and Pim", "Collects old railway maps"


def joined(*entries):
    return "\n§\n".join(entries).encode()


def dated(text, created="2026-01-01", last=None, more=""):
    return f"{text} <!-- created={created}, last={last or created}{more} -->"


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def hermes(root, *entries, **config):
    """Gives the global MEMORY.md."""
    put(root / "hermes-memory-config.json", json.dumps(config).encode())
    file = put(root / config.get("memoryDir", "pi-hermes-memory") / "MEMORY.md", joined(*entries))
    with closing(sqlite3.connect(file.parent / "sessions.db")) as database, database:
        database.execute(
            "CREATE TABLE memories (id INTEGER PRIMARY KEY, project, target, category, content, created, "
            "last_referenced)"
        )
        rows = [(entry.partition(" <!--")[0],) for entry in dict.fromkeys(entries)]
        database.executemany("INSERT INTO memories (target, content) VALUES ('memory', ?)", rows)
    return file


def mirrored(file):
    with closing(sqlite3.connect(file.parent / "sessions.db")) as database:
        return sorted(text for (text,) in database.execute("SELECT content FROM memories"))


def tree(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}
