"""The cache that holds throttles and rate limits, where the broker is Redis."""

import logging
import time
from collections.abc import Callable
from typing import Any

from django.core.cache.backends.locmem import LocMemCache
from django.core.cache.backends.redis import RedisCache
from redis import RedisError

RETRY_SECONDS = 5


def _or_local(name: str) -> Callable[..., Any]:
    def call(self: "Shared", *args: Any, **kwargs: Any) -> Any:
        if time.monotonic() >= self.retry_at:
            try:
                return getattr(RedisCache, name)(self, *args, **kwargs)
            except RedisError as error:
                self.retry_at = time.monotonic() + RETRY_SECONDS
                logging.getLogger(__name__).warning(
                    "Redis failed (%s); this process counts limits by itself", type(error).__name__
                )
        return getattr(LocMemCache("without-redis", {}), name)(*args, **kwargs)

    return call


class Shared(RedisCache):
    """While Redis is down each process counts by itself, so limits loosen but never vanish."""

    retry_at = 0.0

    add = _or_local("add")
    get = _or_local("get")
    set = _or_local("set")
    touch = _or_local("touch")
    delete = _or_local("delete")
    incr = _or_local("incr")
    has_key = _or_local("has_key")
    get_many = _or_local("get_many")
    set_many = _or_local("set_many")
    delete_many = _or_local("delete_many")
