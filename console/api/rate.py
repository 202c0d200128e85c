"""The limit on each key's calls in a minute."""

import threading
import time
from collections.abc import Iterator

from django.conf import settings
from django.core.cache import cache

from console.audit.actors import Actor
from memory.errors import Problem

# A process takes this share of the limit at a time, which spares most calls a trip to Redis. So the limit is
# never passed, and can be reached early by this share for each process.
SHARE = 1000

# For each key: the minute, and the calls left to this process.
_taken: dict[str, tuple[int, Iterator[int]]] = {}
_turn = threading.Lock()  # Threads that each took a block would waste all but one.


class TooFast(Problem):
    code = "rate_limited"


def count(actor: Actor) -> None:
    key, minute = f"{actor.workspace.pk}:{actor.name}", int(time.time()) // 60
    with _turn:
        when, calls = _taken.get(key, (0, iter(())))
        if when == minute and next(calls, 0):
            return
        calls = _take(f"rate:{key}:{minute}")
        if not next(calls, 0):
            raise TooFast(f"A key can make {settings.API_RATE:,} calls a minute.")
        _taken[key] = minute, calls


def _take(name: str) -> Iterator[int]:
    """The numbers, from 1, of the next calls that the limit allows."""
    block = max(1, settings.API_RATE // SHARE)
    try:
        used = cache.incr(name, block)
    except ValueError:
        used = block if cache.add(name, block, 120) else cache.incr(name, block)
    return iter(range(used - block + 1, min(used, settings.API_RATE) + 1))
