"""Reading the whole built-in store for mentions.

The matching is in Python because neither database folds case and Unicode forms as it must be done, and an
index of words would be one more copy to erase. PostgreSQL only rules out the files that need no folding.
"""

from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

from django.db import connection
from django.db.models import Max, QuerySet

from memory.batching import batches
from memory.models import Conversation, MemoryFile, Workspace
from memory.search import byte_patterns
from memory.search.matcher import Matcher
from memory.store import content, fast

FILE_KEYS, CONVERSATION_KEYS = 100_000, 5000  # In one query for sizes.
BYTES = 2 * 2**20
NEEDLES = 12  # PostgreSQL takes about 10 µs a file for 6, and over 100 µs for 131. Python hardly slows down.


def files(workspace: Workspace, matcher: Matcher) -> Iterator[list[int]]:
    """Yields the primary keys of the files that may mention the names, a page at a time."""
    # Other workspaces' rows are left out afterwards: a join here would cost more than reading them.
    mine = MemoryFile.objects.filter(scope__owner__workspace=workspace)
    suspects = MemoryFile.objects.all()
    if connection.vendor == "postgresql" and len(matcher.screen.needles) <= NEEDLES:
        suspects = content.files_that_may_match(byte_patterns.in_plain_ascii(matcher.screen.needles))
    for page in _pages(suspects, FILE_KEYS):
        if hits := _passing(content.read_files(page, "pk", "path"), matcher):
            yield list(mine.filter(pk__in=hits).values_list("pk", flat=True))


def conversations(workspace: Workspace, matcher: Matcher) -> Iterator[list[int]]:
    """Yields the primary keys of the conversations that may mention the names, a page at a time."""
    for page in _pages(Conversation.objects.filter(workspace=workspace), CONVERSATION_KEYS):
        if hits := _passing(content.read_transcripts(page, "pk", "key"), matcher):
            yield hits


def _passing(rows: Sequence[tuple[Any, ...]], matcher: Matcher) -> list[int]:
    """Each row is a primary key, a name, and its content in one or more parts."""
    if not rows:
        return []
    pks, names, *parts = zip(*rows, strict=True)
    columns = (list(map(str.encode, names)), *parts)
    return sorted({pks[index] for column in columns for index in matcher.screen.passing(column)})


def _pages(rows: QuerySet, keys: int) -> Iterator[QuerySet]:
    """Divides the rows that are there now into short queries of bounded size."""
    table = rows.model.objects
    for start in range(0, table.aggregate(end=Max("pk", default=0))["end"], keys):
        sizes = fast.rows(rows.filter(pk__gt=start, pk__lte=start + keys).values_list("pk", "size"))
        for some in batches(sorted(sizes), weigh=itemgetter(1), weight=BYTES):
            yield table.filter(pk__in=fast.among(map(itemgetter(0), some)))
