"""Where Redis is the broker, it also holds the API's rate limits, and allauth's throttles and used codes."""

import logging
import time
from collections.abc import Callable
from functools import partial, partialmethod
from importlib import import_module
from typing import Any, TypeVar

from django.core.cache.backends.locmem import LocMemCache
from django.core.cache.backends.redis import RedisCache
from limits.storage import RedisStorage
from limits.strategies import FixedWindowRateLimiter

RETRY_SECONDS = 5
T = TypeVar("T")


class Shared(RedisCache):
    """While Redis is down each process counts by itself, so limits loosen but never vanish."""

    retry_at = 0.0

    def __init__(self, server: str, params: dict[str, Any]) -> None:
        super().__init__(server, params)
        # This waits for another thread's import, which `limits` would take for an old version.
        import_module("redis")
        first = server.partition(";")[0]
        self.limiter = FixedWindowRateLimiter(RedisStorage(first, key_prefix="expunge", **params["OPTIONS"]))

    def or_local(self, shared: Callable[[], T], local: Callable[[], T]) -> T:
        """Returns `shared()`, or `local()` if Redis fails now or failed in the last few seconds."""
        from redis import RedisError  # Optional, and this module is imported without it.

        if time.monotonic() >= self.retry_at:
            try:
                return shared()
            except RedisError as error:
                self.retry_at = time.monotonic() + RETRY_SECONDS
                logging.getLogger(__name__).warning(
                    "Redis failed (%s); this process counts limits by itself", type(error).__name__
                )
        return local()

    def _call(self, name: str, *args: Any, **kwargs: Any) -> Any:
        backends = super(), LocMemCache("without-redis", {})
        return self.or_local(*(partial(getattr(backend, name), *args, **kwargs) for backend in backends))

    add = partialmethod(_call, "add")
    get = partialmethod(_call, "get")
    set = partialmethod(_call, "set")
    touch = partialmethod(_call, "touch")
    delete = partialmethod(_call, "delete")
    incr = partialmethod(_call, "incr")
    has_key = partialmethod(_call, "has_key")
    get_many = partialmethod(_call, "get_many")
    set_many = partialmethod(_call, "set_many")
    delete_many = partialmethod(_call, "delete_many")
