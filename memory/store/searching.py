"""Reading the whole built-in store for mentions.

The matching is in Python because neither database folds case and Unicode forms as it must be done, and an
index of words would be one more copy to erase.
"""

from collections.abc import Iterator
from itertools import accumulate

from django.db.models import QuerySet

from memory.mentions import Matcher
from memory.models import Conversation, MemoryFile, Workspace
from memory.store import fast

_UTF16 = (b"\xff\xfe", b"\xfe\xff")
ROWS = 20_000
BYTES = 32 * 2**20


def files(workspace: Workspace, matcher: Matcher) -> Iterator[int]:
    """The primary keys of the files that may mention the names."""
    # Other workspaces' rows are left out afterwards: a join here would cost more than reading them.
    mine = MemoryFile.objects.filter(scope__owner__workspace=workspace)
    for rows in _scan(MemoryFile.objects.all(), "path", "content"):
        if matcher.may_find(b"\n".join([row[2] for row in rows])) or any(
            row[2].startswith(_UTF16) for row in rows
        ):
            hits = [pk for pk, _, content in rows if matcher.may_find(content)]
        else:
            hits = []
        if matcher.may_find("\n".join([row[1] for row in rows]).encode()):
            hits += [pk for pk, path, _ in rows if matcher.finds(path)]
        yield from mine.filter(pk__in=set(hits)).values_list("pk", flat=True) if hits else ()


def conversations(workspace: Workspace, matcher: Matcher) -> Iterator[int]:
    for rows in _scan(Conversation.objects.filter(workspace=workspace), "key", "messages"):
        yield from (
            pk for pk, key, messages in rows if matcher.may_find(messages.encode()) or matcher.finds(key)
        )


def _scan(table: QuerySet, *columns: str) -> Iterator[list[tuple]]:
    """Every row, in short queries of bounded size."""
    last = 0
    while sizes := fast.rows(table.filter(pk__gt=last).order_by("pk").values_list("pk", "size")[:ROWS]):
        fitting = sum(total <= BYTES for total in accumulate(size for _, size in sizes))
        first, last = last, sizes[max(fitting, 1) - 1][0]
        yield fast.rows(table.filter(pk__gt=first, pk__lte=last).values_list("pk", *columns))
