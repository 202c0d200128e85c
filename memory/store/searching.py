"""Reading the whole built-in store for mentions.

The matching is in Python because neither database folds case and Unicode forms as it must be done, and an
index of words would be one more copy to erase. PostgreSQL only rules out the files that need no folding.
"""

from collections.abc import Iterator
from typing import Any

from django.db import connection
from django.db.models import BooleanField, Max, QuerySet
from django.db.models.expressions import RawSQL

from memory.batching import batches
from memory.models import Conversation, MemoryFile, Workspace
from memory.search.matcher import Matcher
from memory.store import fast

KEYS = 100_000
BYTES = 32 * 2**20
NEEDLES = 12  # PostgreSQL takes about 10 µs a file for 6, and over 100 µs for 131. Python hardly slows down.


def files(workspace: Workspace, matcher: Matcher) -> Iterator[int]:
    """The primary keys of the files that may mention the names."""
    # Other workspaces' rows are left out afterwards: a join here would cost more than reading them.
    mine = MemoryFile.objects.filter(scope__owner__workspace=workspace)
    rows = _rows(_suspects(matcher), "path", "content")
    hits = (pk for pk, path, content in rows if matcher.may_find(content) or matcher.may_find(path.encode()))
    for some in batches(hits, 200):
        yield from mine.filter(pk__in=some).values_list("pk", flat=True)


def conversations(workspace: Workspace, matcher: Matcher) -> Iterator[int]:
    mine = Conversation.objects.filter(workspace=workspace)
    for pk, key, *texts in _rows(mine, "key", fast.utf8("extras"), fast.utf8("messages")):
        if any(map(matcher.may_find, filter(None, texts))) or matcher.finds(key):
            yield pk


def _suspects(matcher: Matcher) -> QuerySet[MemoryFile]:
    """Files with a word of a name, or with anything that could disguise one."""
    if connection.vendor != "postgresql" or len(matcher.screen.needles) > NEEDLES:
        return MemoryFile.objects.all()
    # `encode` writes each byte that is not ASCII with a backslash. The screen's own pattern could rule
    # those files out too, but PostgreSQL takes far longer to run it than to hand them over.
    test = """encode(content || convert_to(path, 'UTF8'), 'escape') COLLATE "C" ~* %s"""
    pattern = "|".join([*matcher.screen.ascii_patterns(), r"[\\%&\u001b]"])
    # The planner guesses that a bare match keeps every row, and then scans with one process.
    return MemoryFile.objects.filter(RawSQL(f"({test})::int = 1", [pattern], BooleanField()))


def _rows(wanted: QuerySet, *columns: Any) -> Iterator[tuple[Any, ...]]:
    """Each row's primary key and columns, in short queries of bounded size."""
    table = wanted.model.objects
    for start in range(0, table.aggregate(end=Max("pk", default=0))["end"], KEYS):
        sizes = fast.rows(wanted.filter(pk__gt=start, pk__lte=start + KEYS).values_list("pk", "size"))
        for some in batches(sizes, weigh=lambda row: row[1], weight=BYTES):
            page = table.filter(pk__in=fast.among(str(pk) for pk, _ in some))
            yield from fast.rows(page.values_list("pk", *columns))
