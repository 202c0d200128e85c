"""Reading the whole built-in store for mentions.

The matching is in Python because neither database folds case and Unicode forms as it must be done, and an
index of words would be one more copy to erase.
"""

from collections.abc import Iterator
from functools import partial
from itertools import accumulate

from django.db import connection
from django.db.models import Func, Max, QuerySet, Sum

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
    for page in _pages(MemoryFile.objects.all()):
        paths, contents = _joined(page)
        # Joined, a UTF-16 file is no longer read as one.
        wide = not contents.isascii() and any(mark in contents for mark in _UTF16)
        hits = set()
        if wide or matcher.may_find(contents):
            hits |= {
                pk
                for pk, content in fast.rows(page.values_list("pk", "content"))
                if matcher.may_find(content)
            }
        if matcher.may_find(paths.encode()):
            hits |= {pk for pk, path in page.values_list("pk", "path") if matcher.finds(path)}
        yield from mine.filter(pk__in=hits).values_list("pk", flat=True) if hits else ()


def conversations(workspace: Workspace, matcher: Matcher) -> Iterator[int]:
    for page in _pages(Conversation.objects.filter(workspace=workspace)):
        for pk, key, messages in fast.rows(page.values_list("pk", "key", "messages")):
            if matcher.may_find(messages.encode()) or matcher.finds(key):
                yield pk


def _joined(page: QuerySet[MemoryFile]) -> tuple[str, bytes]:
    """All of a page's paths, and all of its contents, so that one test can rule the page out."""
    if connection.vendor != "postgresql":
        rows = list(page.values_list("path", "content"))
        return "\n".join(path for path, _ in rows), b"\n".join(content for _, content in rows)
    # A Func, not an Aggregate, so that Django adds no GROUP BY.
    join = partial(Func, template="string_agg(%(expressions)s, chr(10)%(cast)s)")
    [(paths, contents)] = fast.rows(page.values_list(join("path", cast=""), join("content", cast="::bytea")))
    return paths or "", contents or b""


def _pages(table: QuerySet) -> Iterator[QuerySet]:
    """Every row, in short queries of bounded size."""
    last = 0
    while True:
        ahead = table.filter(pk__gt=last).order_by("pk").values_list("pk", "size")[:ROWS]
        end, total = ahead.aggregate(Max("pk"), Sum("size")).values()
        if end is None:
            return
        if total > BYTES and (sizes := fast.rows(ahead)):
            fitting = sum(total <= BYTES for total in accumulate(size for _, size in sizes))
            end = sizes[max(fitting, 1) - 1][0]
        yield table.filter(pk__gt=last, pk__lte=end)
        last = end
