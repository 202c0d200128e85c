"""Invented data for the benchmarks, written straight into PostgreSQL."""

import json
import random
from datetime import UTC, datetime

from django.db import connection, transaction

from console.audit.models import HASH, Entry, Head
from console.desk.models import ErasureRequest, RequestId
from console.proof import merkle
from memory import transcripts
from memory.models import ExternalId, Member, MemoryFile, MemoryScope, Owner
from tests.support import sql

WORDS = [
    "order",
    "delivery",
    "prefers",
    "invoice",
    "bicycle",
    "morning",
    "refund",
    "asked",
    "about",
    "window",
    "blue",
]
MESSAGES_EACH = 25


def prose(rng, size):
    return " ".join(rng.choices(WORDS, k=size // 5))[:size]


def columns(model, given):
    """The SQL for every column: what is given, and otherwise the model's default."""
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    defaults = [
        field.get_db_prep_save(field.get_default(), connection) for field in fields if field.name not in given
    ]
    values = [given.get(field.name, f"%s::{field.db_type(connection)}") for field in fields]
    names = ", ".join(f'"{field.column}"' for field in fields)
    return f"INSERT INTO {model._meta.db_table} ({names}) SELECT {', '.join(values)}", defaults


def insert(model, source, **given):
    statement, defaults = columns(model, given)
    sql(f"{statement} FROM {source}", *defaults)


def members(workspace, count, files_each, prefix="member"):
    """Members `user:<prefix>-N`, each with files of 256 bytes."""
    ws, [(first,)] = str(workspace.pk), sql("SELECT coalesce(max(id), 0) FROM memory_member")
    new = f"(SELECT *, row_number() OVER (ORDER BY id) AS n FROM memory_member WHERE id > {first}) m"
    insert(Member, f"generate_series(1, {count})", workspace=ws, uuid="gen_random_uuid()")
    insert(ExternalId, new, workspace=ws, member="id", value=f"'user:{prefix}-' || n")
    insert(Owner, new, workspace=ws, member="id", key="'member:' || uuid")
    insert(MemoryScope, f"memory_owner WHERE member_id > {first}", owner="id")
    text = f"substr('{prose(random.Random(1), 2000)}', 1 + mod(s.id * 7 + n, 1500)::int, 224) || md5(s.id || '-' || n)"
    insert(
        MemoryFile,
        f"memory_memoryscope s JOIN memory_owner o ON o.id = owner_id AND member_id > {first}, "
        f"generate_series(1, {files_each}) n",
        scope="s.id",
        path="CASE n WHEN 1 THEN 'MEMORY.md' ELSE 'notes/' || n || '.md' END",
        content=f"convert_to({text}, 'UTF8')",
        size="256",
        sha256="md5(n::text) || md5(s.id::text)",
    )


def requests(workspace, count):
    insert(
        ErasureRequest,
        f"generate_series(1, {count}) n",
        workspace=str(workspace.pk),
        reference="'R-' || n",
        once="gen_random_uuid()",
        ticket="'T-' || n",
        received="current_date - mod(n, 30)",
        due="current_date + mod(n, 30)",
        opened_by="'staff:sam'",
    )
    insert(RequestId, "desk_erasurerequest", request="id", pseudonym="md5(reference)")


@transaction.atomic
def log(workspace, count):
    """Grow the log to this many entries, as a sound tree."""
    head, model = Head.objects.get(workspace=workspace), Entry.objects.filter(workspace=workspace).first()
    stored = bytes(head.frontier)
    frontier = merkle.Frontier(head.size, [stored[at : at + HASH] for at in range(0, len(stored), HASH)])
    model.event, model.reference, model.changes, model.additional_data = "person.looked_up", "", None, {}
    model.subjects, model.index, model.timestamp = (
        "5c47a816c843cd8f581bf9f4624a2dc1",
        7777777,
        datetime.now(UTC),
    )
    before, after = model.canonical().split("7777777")
    sql("CREATE TEMPORARY TABLE grown (n bigint, l text, h bytea) ON COMMIT DROP")
    with connection.cursor() as cursor, cursor.copy("COPY grown FROM STDIN") as copy:
        for index in range(head.size, count):
            leaf = f"{before}{index}{after}"
            copy.write_row([index, leaf, b"".join(frontier.append(merkle.leaf_hash(leaf.encode())))])
    same = {
        name: f"'{getattr(model, name)}'"
        for name in ("event", "subjects", "actor_name", "via", "timestamp", "action")
    }
    insert(
        Entry,
        "grown",
        workspace=str(workspace.pk),
        content_type=str(model.content_type_id),
        index="n",
        leaf="l",
        hashes="h",
        **same,
    )
    Head.objects.filter(pk=head.pk).update(size=frontier.size, frontier=b"".join(frontier.hashes))


def conversations(path, owner, messages):
    """A JSON Lines file of one owner's conversations, at about 435 bytes a message."""
    rng = random.Random(2)
    said = [prose(rng, 400) for _ in range(5000)]
    with path.open("w") as file:
        for number in range(messages // MESSAGES_EACH):
            talk = [
                {"role": ["user", "assistant"][turn % 2], "content": rng.choice(said)}
                for turn in range(MESSAGES_EACH)
            ]
            line = {"conversation_id": f"{owner}-{number}", "owner_key": f"user:{owner}", "messages": talk}
            file.write(transcripts.dumps(line) + "\n")
    return path


def copy_rows(path):
    """The same conversations as rows for COPY FROM."""
    for line in path.open():
        row = json.loads(line)
        yield row["conversation_id"], row["owner_key"], transcripts.dumps(row["messages"])
