"""Builds invented Hermes stores, and looks into one without going through Expunge."""

import base64
import json
import re
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

G = "pi-hermes-memory"
WHEN = "2026-03-01T09:00:00.000Z"
TABLES = """
CREATE TABLE extension_metadata (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE sessions (id TEXT PRIMARY KEY, project TEXT NOT NULL, cwd TEXT NOT NULL, started_at TEXT NOT NULL,
    ended_at TEXT, message_count INTEGER DEFAULT 0);
CREATE TABLE session_files (path TEXT PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES sessions(id) ON DELETE CASCADE,
    size INTEGER NOT NULL, mtime_ms INTEGER NOT NULL, indexed_at TEXT NOT NULL);
CREATE TABLE messages (id TEXT PRIMARY KEY, session_id TEXT NOT NULL REFERENCES sessions(id),
    role TEXT NOT NULL CHECK (role IN ('user', 'assistant', 'system')), content TEXT NOT NULL,
    timestamp TEXT NOT NULL, tool_calls TEXT);
CREATE TABLE memories (id INTEGER PRIMARY KEY AUTOINCREMENT, project TEXT,
    target TEXT NOT NULL CHECK (target IN ('memory', 'user', 'failure')),
    category TEXT CHECK (category IN ('failure', 'correction', 'insight', 'preference', 'convention', 'tool-quirk')),
    content TEXT NOT NULL, failure_reason TEXT, tool_state TEXT, corrected_to TEXT,
    created DATE NOT NULL, last_referenced DATE NOT NULL);
INSERT INTO extension_metadata VALUES ('fts5_tokenizer_version', 'trigram-v1');
"""
INDEXES = {"memory_fts": ("memories", "id"), "message_fts": ("messages", "rowid")}


def index(name, tokenizer="trigram"):
    table, key = INDEXES[name]
    add = f"INSERT INTO {name}(rowid, content) VALUES (new.{key}, new.content);"
    drop = f"INSERT INTO {name}({name}, rowid, content) VALUES ('delete', old.{key}, old.content);"
    return f"""
    CREATE VIRTUAL TABLE {name} USING fts5(content, content='{table}', content_rowid='{key}', tokenize='{tokenizer}');
    CREATE TRIGGER {table}_ai AFTER INSERT ON {table} BEGIN {add} END;
    CREATE TRIGGER {table}_ad AFTER DELETE ON {table} BEGIN {drop} END;
    CREATE TRIGGER {table}_au AFTER UPDATE ON {table} BEGIN {drop} {add} END;
    """


SCHEMA = TABLES + "".join(map(index, INDEXES))


def entry(text, project=""):
    scope = project and ", project64=" + base64.urlsafe_b64encode(project.encode()).decode().rstrip("=")
    return f"{text} <!-- created=2026-03-01, last=2026-03-01{scope} -->"


def joined(*texts):
    return "\n§\n".join(map(entry, texts))


class Root:
    """A new store, or the one that is already at `path`."""

    def __init__(self, path, schema=SCHEMA):
        self.path, self.database = Path(path), Path(path) / G / "sessions.db"
        self.database.parent.mkdir(parents=True, exist_ok=True)
        if schema and not self.database.exists():
            with closing(self.connect()) as database:
                database.executescript(f"PRAGMA journal_mode=WAL; BEGIN; {schema} COMMIT;")

    def connect(self):
        database = sqlite3.connect(self.database, isolation_level=None)
        database.executescript("PRAGMA secure_delete=OFF; PRAGMA synchronous=OFF")
        return database

    def sql(self, statement, *values):
        with closing(self.connect()) as database:
            return database.execute(statement, values).fetchall()

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def row(self, content, **columns):
        row = {
            "target": "memory",
            "created": WHEN[:10],
            "last_referenced": WHEN[:10],
            "content": content,
        } | columns
        self.sql(
            f"INSERT INTO memories ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", *row.values()
        )

    def remember(self, *texts, project=None):
        for text in texts:
            self.row(entry(text) if "\n" in text else text, project=project)  # As Hermes does.
        return self.write(f"{f'projects-memory/{project}' if project else G}/MEMORY.md", joined(*texts))

    def synced(self, *projects):
        """The rows by which Hermes knows that its mirror of a memory file is up to date. None is the global file."""
        for project in projects:
            key = "mdsync:v1:" + json.dumps(["memory", project], separators=(",", ":"))
            self.sql(
                "INSERT INTO extension_metadata VALUES (?, ?)",
                key,
                json.dumps({"sha256": "0" * 64, "entryCount": 1}),
            )

    def skill(self, slug, body, description="A routine"):
        front = f'---\nname: "{slug}"\ndescription: {json.dumps(description)}\nversion: 1\n---\n'
        return self.write(f"{G}/skills/{slug}/SKILL.md", front + body)

    def session(self, session, *said, cwd="/home/invented/kiln"):
        """Each of `said` is a user's text, which is indexed too, or the fields of a line."""
        self.sql("INSERT INTO sessions VALUES (?, ?, ?, ?, NULL, 0)", session, Path(cwd).name, cwd, WHEN)
        lines, parent = (
            [{"type": "session", "version": 3, "id": session, "timestamp": WHEN, "cwd": cwd}],
            None,
        )
        for number, each in enumerate(said):
            key = f"{zlib.crc32(f'{session}/{number}'.encode()):08x}"
            fields = {"message": {"role": "user", "content": each}} if isinstance(each, str) else each
            lines.append({"type": "message", "id": key, "parentId": parent, "timestamp": WHEN} | fields)
            parent = key
            if isinstance(each, str):
                self.sql("INSERT INTO messages VALUES (?, ?, 'user', ?, ?, NULL)", key, session, each, WHEN)
        name = f"sessions/-{cwd.replace('/', '-')}--/2026-03-01_{session}.jsonl"
        path = self.write(name, "".join(json.dumps(line) + "\n" for line in lines))
        self.sql("INSERT INTO session_files VALUES (?, ?, 0, 0, ?)", str(path), session, WHEN)
        return path

    def contents(self):
        found = (path for path in sorted(self.path.rglob("*")) if path.is_file())
        return {path.relative_to(self.path).as_posix(): path.read_bytes() for path in found}

    def holding(self, text):
        """The paths that have the text in their name, their bytes, a JSON escape or a `project64`."""
        spellings = {text.lower().encode(), text.encode().lower(), json.dumps(text)[1:-1].lower().encode()}
        found = []
        for path in sorted(self.path.rglob("*")):
            name = path.relative_to(self.path).as_posix()
            content = name.encode() + (path.read_bytes() if path.is_file() else b"")
            for encoded in re.findall(rb"project64=([\w-]+) -->", content):
                content += base64.urlsafe_b64decode(encoded + b"==")
            found += [name] * any(each in content.lower() for each in spellings)
        return found

    def trigrams(self):
        """Every term in the indexes' leaf pages, those of deleted rows included. No query shows these."""
        terms = set()
        for name in INDEXES:
            for (page,) in self.sql(f"SELECT block FROM {name}_data WHERE id > 10 AND (id >> 31) & 63 = 0"):
                footer, at, term = int.from_bytes(page[2:4], "big"), 0, b""
                while footer < len(page):
                    step, footer = _varint(page, footer)
                    shared, start = _varint(page, at + step) if at else (0, step)
                    size, start = _varint(page, start)
                    at, term = at + step, term[:shared] + page[start : start + size]
                    terms.add(term[1:].decode(errors="replace"))
        return terms

    def assert_sound(self):
        """Its database is whole, and its indexes hold nothing but what its rows do."""
        assert self.sql("PRAGMA integrity_check") == [("ok",)]
        assert self.sql("PRAGMA foreign_key_check") == []
        texts = ""
        for name, (table, _) in INDEXES.items():
            self.sql(f"INSERT INTO {name}({name}, rank) VALUES ('integrity-check', 1)")
            for rowid, text in self.sql(f"SELECT rowid, content FROM {table}"):
                texts += text.lower()
                phrase = '"' + text[:12].replace('"', '""') + '"'
                assert (rowid,) in self.sql(f"SELECT rowid FROM {name} WHERE {name} MATCH ?", phrase)
        assert {term for term in self.trigrams() if term not in texts} == set()


def _varint(data, at):
    value = 0
    while data[at] & 0x80:
        value, at = value << 7 | data[at] & 0x7F, at + 1
    return value << 7 | data[at], at + 1
