"""Reading the environment for the settings. A value that makes no sense ends the process, with the reason."""

import math
import os
import re
import sys
from importlib.util import find_spec
from typing import Any, NoReturn, TypeVar
from urllib.parse import SplitResult, urlsplit

import environ

Number = TypeVar("Number", int, float)
_DATABASES = ("postgres", "postgresql", "psql", "pgsql", "sqlite")


def refuse(*reasons: str) -> NoReturn:
    sys.exit("\n".join(f"expunge: {reason}" for reason in reasons))


def required(name: str, by: str) -> str:
    return os.environ.get(name, "").strip() or refuse(f"{by} needs {name} too.")


def number(name: str, default: Number) -> Number:
    """Of the same type as its default."""
    given = os.environ.get(name, "").strip()
    try:
        value = type(default)(given or default)
    except ValueError:
        value = 0
    if not 0 < value < math.inf:
        kind = "a whole number" if isinstance(default, int) else "a number"
        refuse(f"{name} must be {kind} above 0, not {given!r}.")
    return value


def url(name: str, schemes: tuple[str, ...], example: str, default: str = "") -> SplitResult:
    """The refusal never repeats the value, which may hold a password."""
    try:
        parts = urlsplit(os.environ.get(name, "").strip() or default)
        if parts.scheme in schemes and parts.hostname and parts.port != 0 and "@" not in parts.netloc:
            return parts
    except ValueError:
        pass
    refuse(f"{name} must be an address like {example}.")


def database() -> dict[str, Any]:
    given = os.environ["DATABASE_URL"]
    try:
        if given.partition("://")[0] in _DATABASES:
            return environ.Env.db_url_config(given)
    except ValueError:
        pass
    refuse("DATABASE_URL must name PostgreSQL or SQLite, as in postgresql://user:password@host:5432/expunge.")


def redis_cache(broker: str) -> dict[str, Any]:
    _need("redis", "CELERY_BROKER_URL")
    options = {"socket_connect_timeout": 0.5, "socket_timeout": 0.5}
    return {
        "BACKEND": "console.cache.Shared",
        "LOCATION": broker,
        "KEY_PREFIX": "expunge",
        "OPTIONS": options,
    }


def bucket(folder: str = "") -> dict[str, Any]:
    parts = url("EXPUNGE_STORAGE_URL", ("s3",), "s3://bucket/prefix")
    if parts.query or parts.fragment or re.search(r"//|/\.\.?(/|$)", parts.path):
        refuse("EXPUNGE_STORAGE_URL must be an address like s3://bucket/prefix.")
    _need("storages", "EXPUNGE_STORAGE_URL")
    options = {"bucket_name": parts.netloc, "location": f"{parts.path.rstrip('/')}/{folder}".strip("/")}
    if os.environ.get("EXPUNGE_S3_ENDPOINT"):
        endpoint = url("EXPUNGE_S3_ENDPOINT", ("http", "https"), "https://s3.example.com")
        options["endpoint_url"] = endpoint.geturl()
    return {"BACKEND": "console.s3.Bucket", "OPTIONS": options}


def _need(module: str, setting: str) -> None:
    if not find_spec(module):
        refuse(f"{setting} needs more packages: pip install 'expunge-console[production]'.")
