"""Small helpers that many tests share."""

import atexit
import hashlib
import os
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from html.parser import HTMLParser
from pathlib import Path
from threading import Barrier

import pytest
from django.db import connections, transaction

from console.audit import triggers
from console.audit.models import Entry
from memory import transcripts
from memory.identity import identifiers
from memory.models import Conversation, ExternalId, Member, MemoryFile, MemoryScope, Owner
from memory.sources.base import Kind
from memory.sources.kinds.builtin import Builtin
from memory.store.subjects import resolve

ROOT = Path(__file__).resolve().parent.parent
PASSWORD = "invented-pass-phrase"
lasting = ExitStack()  # Servers that are started on first use, and serve all of this process's tests.
atexit.register(lasting.close)


def need(available, reason):
    """Skip for a user who lacks something; fail in CI, which must have it."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def server_program(name):
    """One of the servers that Debian lacks."""
    path = Path(os.environ.get("TEST_SERVERS_BIN", "unset")) / name
    need(path.exists(), f"Needs {name}: set TEST_SERVERS_BIN, as docs/architecture.md says")
    return path


def writers_python():
    """The Python that has the libraries whose versions conflict with ours."""
    path = ROOT / ".venv/writers/bin/python"
    need(path.exists(), "Google ADK and Strands are not installed: make .venv/with-writers")
    return path


def lasting_folder():
    return Path(lasting.enter_context(tempfile.TemporaryDirectory()))


def manual_file(name):
    """A file that the manual shows whole, below a comment with its name."""
    page = "".join(path.read_text("utf-8") for path in (ROOT / "docs/developer").glob("*.md"))
    return re.search(rf"```\w+\n(# {re.escape(name)}\n.*?)```", page, re.DOTALL)[1]


def sample(name):
    """A public sample that is kept outside the repository."""
    path = Path(os.environ.get("TEST_SAMPLES", ROOT.parent / "shared" / "samples")) / name
    if not path.exists():
        pytest.skip(f"The sample {name} is not on this machine")
    return path


def sqlite_rewrites():
    """A number that SQLite itself raises by one at each VACUUM."""
    return sql("PRAGMA schema_version")[0][0]


def logged(event, workspace=None):
    """The entries of one event, oldest first."""
    entries = Entry.objects.filter(event=event).order_by("pk")
    return list(entries.filter(workspace=workspace) if workspace else entries)


def at_once(*calls):
    """Run each call in its own thread from a common start. Gives each one's result or exception."""
    start = Barrier(len(calls))

    def run(call):
        start.wait()
        try:
            return call()
        except Exception as error:
            return error
        finally:
            connections.close_all()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def owner(workspace, identifier, *more_ids):
    """The owner with this ID, made if need be."""
    if identifier.startswith("conv:"):
        return Owner.objects.get_or_create(workspace=workspace, key=identifier)[0]
    member = Member.objects.filter(workspace=workspace, external_ids__value=identifier).first()
    member = member or Member.objects.create(workspace=workspace)
    for value in (identifier, *more_ids):
        ExternalId.objects.get_or_create(workspace=workspace, member=member, value=value)
    return Owner.objects.get_or_create(workspace=workspace, key=member.key, member=member)[0]


def remember(workspace, identifier, path="MEMORY.md", content="- Likes tea\n", **fields):
    """Put a memory file in the built-in store."""
    place = {name: fields.pop(name) for name in ("project", "environment", "agent") if name in fields}
    place = {"project": "default", "environment": "production"} | place
    scope = MemoryScope.objects.get_or_create(owner=owner(workspace, identifier), **place)[0]
    file = memory_file(scope, path, content, **fields)
    file.save()
    return file


def memory_file(scope, path, content, **fields):
    """Not yet saved."""
    data = content.encode() if isinstance(content, str) else content
    digest = hashlib.sha256(data).hexdigest()
    return MemoryFile(scope=scope, path=path, content=data, size=len(data), sha256=digest, **fields)


def converse(workspace, identifier, key, text="Where is my order?", messages=None, **fields):
    """Put a conversation in the built-in store. With no identifier it is its own owner."""
    identifier = identifier or identifiers.conversation_key(key)
    made = conversation(owner(workspace, identifier), identifier, key, text, messages, **fields)
    made.save()
    return made


def conversation(owner, identifier, key, text, messages=None, **fields):
    """Not yet saved."""
    messages = messages or [
        {"role": "user", "content": text},
        {"role": "assistant", "content": "One moment."},
    ]
    encoded = transcripts.dumps(messages)
    return Conversation(
        workspace=owner.workspace,
        key=key,
        owner=owner,
        owner_key=identifier,
        messages=encoded,
        message_count=len(messages),
        size=len(encoded.encode()),
        **fields,
    )


def held(workspace, *ids):
    """How many files and conversations the built-in store lists for these IDs."""
    counts = Builtin(workspace).find(resolve(workspace, ids)).counts()
    return counts[Kind.FILES], counts[Kind.CONVERSATIONS]


def drop_triggers():
    """As the database's owner could."""
    with connections["default"].cursor() as cursor:
        if connections["default"].vendor == "sqlite":
            for name in ("update", "delete", "replace"):
                cursor.execute(f"DROP TRIGGER IF EXISTS log_no_{name}")
        else:
            cursor.execute("DROP TRIGGER IF EXISTS log_no_change ON audit_entry")


def only_on(vendor):
    reason = f"Needs {vendor}" + (": set TEST_DATABASE_URL" if vendor == "postgresql" else "")
    return pytest.mark.skipif(connections["default"].vendor != vendor, reason=reason)


def sql(statement, *values):
    with connections["default"].cursor() as cursor:
        cursor.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else None


def back_up():
    """Copy every table. Gives a function that puts the copy back, as a restore of the database would."""
    connection = connections["default"]
    tables = {table: sql(f'SELECT * FROM "{table}"') for table in connection.introspection.table_names()}

    def restore():
        drop_triggers()
        with transaction.atomic(), connection.cursor() as cursor:
            for table, rows in tables.items():
                cursor.execute(f'DELETE FROM "{table}"')
                for row in rows:
                    cursor.execute(f'INSERT INTO "{table}" VALUES ({", ".join(["%s"] * len(row))})', row)
        triggers.install()

    return restore


def opened_form(client, address):
    """What a browser would send from that page's inputs, if nothing were changed."""
    values = {}

    class Inputs(HTMLParser):
        def handle_starttag(self, tag, attrs):
            attrs = dict(attrs)
            if tag == "input" and "name" in attrs and (attrs["type"] != "checkbox" or "checked" in attrs):
                values[attrs["name"]] = attrs.get("value", "on" if "checked" in attrs else "")

    Inputs().feed(client.get(address).text)
    return values
