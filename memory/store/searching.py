"""Reading the whole built-in store for mentions.

The matching is in Python because neither database folds case and Unicode forms as it must be done, and an
index of words would be one more copy to erase. PostgreSQL only rules out the files that need no folding.
"""

from collections.abc import Iterator

from django.db import connection
from django.db.models import Max, QuerySet

from memory.batching import batches
from memory.models import Conversation, MemoryFile, Workspace
from memory.search.matcher import Matcher
from memory.store import content, fast

KEYS = 100_000
BYTES = 32 * 2**20
NEEDLES = 12  # PostgreSQL takes about 10 µs a file for 6, and over 100 µs for 131. Python hardly slows down.


def files(workspace: Workspace, matcher: Matcher) -> Iterator[int]:
    """Yields the primary keys of the files that may mention the names."""
    # Other workspaces' rows are left out afterwards: a join here would cost more than reading them.
    mine = MemoryFile.objects.filter(scope__owner__workspace=workspace)
    suspects = MemoryFile.objects.all()
    if connection.vendor == "postgresql" and len(matcher.screen.needles) <= NEEDLES:
        suspects = content.files_that_may_match(matcher.screen.ascii_patterns())
    rows = (row for page in _pages(suspects) for row in content.read_files(page, "pk", "path"))
    hits = (pk for pk, path, data in rows if matcher.may_find(data) or matcher.may_find(path.encode()))
    for some in batches(hits, 200):
        yield from mine.filter(pk__in=some).values_list("pk", flat=True)


def conversations(workspace: Workspace, matcher: Matcher) -> Iterator[int]:
    """Yields the primary keys of the conversations that may mention the names."""
    for page in _pages(Conversation.objects.filter(workspace=workspace)):
        for pk, key, *texts in content.read_transcripts(page, "pk", "key"):
            if any(map(matcher.may_find, filter(None, texts))) or matcher.finds(key):
                yield pk


def _pages(wanted: QuerySet) -> Iterator[QuerySet]:
    """Divides the rows into short queries of bounded size."""
    table = wanted.model.objects
    for start in range(0, table.aggregate(end=Max("pk", default=0))["end"], KEYS):
        sizes = fast.rows(wanted.filter(pk__gt=start, pk__lte=start + KEYS).values_list("pk", "size"))
        for some in batches(sizes, weigh=lambda row: row[1], weight=BYTES):
            yield table.filter(pk__in=fast.among(pk for pk, _ in some))
