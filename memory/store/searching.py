"""Reading the whole built-in store for mentions.

The matching is in Python because neither database folds case and Unicode forms as it must be done, and an
index of words would be one more copy to erase.
"""

from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

from django.db.models import QuerySet

from memory.batching import batches
from memory.models import Conversation, MemoryFile, Workspace
from memory.search.matcher import Matcher
from memory.store import content, fast

KEYS = 5000
BYTES = 2 * 2**20


def files(workspace: Workspace, matcher: Matcher) -> Iterator[list[int]]:
    """Yields the primary keys of the files that may mention the names, a page at a time."""
    # Other workspaces' rows are left out afterwards: a join here would cost more than reading them.
    mine = MemoryFile.objects.filter(scope__owner__workspace=workspace)
    for page in _pages(MemoryFile.objects.all()):
        if hits := _passing(content.read_files(page, "pk", "path"), matcher):
            yield list(mine.filter(pk__in=hits).values_list("pk", flat=True))


def conversations(workspace: Workspace, matcher: Matcher) -> Iterator[list[int]]:
    """Yields the primary keys of the conversations that may mention the names, a page at a time."""
    for page in _pages(Conversation.objects.filter(workspace=workspace)):
        if hits := _passing(content.read_transcripts(page, "pk", "key"), matcher):
            yield hits


def _passing(rows: Sequence[tuple[Any, ...]], matcher: Matcher) -> list[int]:
    """Each row is a primary key, a name, and its content in one or more parts."""
    if not rows:
        return []
    pks, names, *parts = zip(*rows, strict=True)
    columns = (list(map(str.encode, names)), *parts)
    return sorted({pks[index] for column in columns for index in matcher.screen.passing(column)})


def _pages(rows: QuerySet) -> Iterator[QuerySet]:
    """Divides the rows that are there now into short queries of bounded size."""
    table, last = rows.model.objects, 0
    end = table.order_by("pk").values_list("pk", flat=True).last() or 0
    while sizes := fast.rows(
        rows.filter(pk__gt=last, pk__lte=end).order_by("pk").values_list("pk", "size")[:KEYS]
    ):
        for some in batches(sizes, weigh=itemgetter(1), weight=BYTES):
            yield table.filter(pk__in=fast.among(map(itemgetter(0), some)))
        last = sizes[-1][0]
