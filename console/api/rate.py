"""The limit on each key's calls in a minute."""

import threading
import time

from django.conf import settings
from django.core.cache import caches
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from console.audit.actors import Actor
from console.config.cache import Shared
from memory.errors import Problem

local = FixedWindowRateLimiter(MemoryStorage())
_turn = threading.Lock()  # MemoryStorage can lose a count when two threads begin a window together.


class TooFast(Problem):
    code = "rate_limited"


def count(actor: Actor) -> None:
    """Count one call, in Redis if there is one. Raises TooFast once the key has used up this minute."""
    limit = RateLimitItemPerMinute(settings.API_RATE)
    key = f"{actor.workspace.pk}:{actor.name}:{int(time.time()) // 60}"

    def here() -> bool:
        with _turn:
            return local.hit(limit, key)

    cache = caches["default"]
    if not (
        cache.or_local(lambda: cache.limiter.hit(limit, key), here) if isinstance(cache, Shared) else here()
    ):
        raise TooFast(f"A key can make {settings.API_RATE:,} calls a minute.")
