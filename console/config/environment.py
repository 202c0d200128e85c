"""Reading the environment for the settings. A value that makes no sense ends the process, with the reason."""

import math
import os
import re
import ssl
import sys
from importlib.util import find_spec
from typing import Any, NoReturn, TypeVar
from urllib.parse import SplitResult, urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from memory import addresses

Number = TypeVar("Number", int, float)
_DATABASES = ("postgres", "postgresql", "psql", "pgsql", "sqlite")


def refuse(*reasons: str) -> NoReturn:
    sys.exit("\n".join(f"expunge: {reason}" for reason in reasons))


def required(name: str, by: str) -> str:
    return os.environ.get(name, "").strip() or refuse(f"{by} needs {name} too.")


def number(name: str, default: Number) -> Number:
    """Returns a number above 0, of the same type as `default`."""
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


def site() -> SplitResult:
    return url("EXPUNGE_URL", ("http", "https"), "https://expunge.example.com", "http://127.0.0.1:8000")


def database() -> dict[str, Any]:
    given = addresses.escaped(os.environ["DATABASE_URL"])
    try:
        if given.partition("://")[0] in _DATABASES:
            return environ.Env.db_url_config(given)
    except ValueError:
        pass
    refuse("DATABASE_URL must name PostgreSQL or SQLite, as in postgresql://user:password@host:5432/expunge.")


def email() -> dict[str, Any]:
    try:
        found = environ.Env.email_url_config(addresses.escaped(os.environ["EMAIL_URL"]))
    except (ValueError, ImproperlyConfigured):
        refuse("EMAIL_URL must be an address like smtp+tls://user:password@mail.example.com:587.")
    return {name: value for name, value in found.items() if value}


def broker() -> str:
    """Returns the broker's address, or "". Several addresses, to fail over between, are joined by semicolons."""
    given = re.split(r";(?=\w+://)", os.environ.get("CELERY_BROKER_URL", "").strip())
    urls = [re.sub(r"^\w+(?=://)", lambda scheme: scheme[0].lower(), addresses.escaped(url)) for url in given]
    try:
        for url in urls:
            _ = urlsplit(url).port
    except ValueError:
        refuse("CELERY_BROKER_URL must be an address like rediss://:password@redis.example.com:6379/0.")
    os.environ["CELERY_BROKER_URL"] = ";".join(urls)  # Celery prefers the variable to its setting.
    return os.environ["CELERY_BROKER_URL"]


def broker_tls(broker: str) -> dict[str, Any] | None:
    """Returns the TLS options. Without them, kombu accepts any certificate for Redis, and any host's for AMQP."""
    if broker.startswith("rediss://"):
        return {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    if broker.startswith("amqps://"):
        return {"cert_reqs": ssl.CERT_REQUIRED, "server_hostname": None}  # kombu fills in the host's name.
    return None


def redis_cache(broker: str) -> dict[str, Any]:
    _need("redis", "CELERY_BROKER_URL")
    return {
        "BACKEND": "console.config.cache.Shared",
        # Celery's manual spells it CERT_REQUIRED, which redis-py refuses.
        "LOCATION": re.sub(r"(?<=ssl_cert_reqs=)CERT_(\w+)", lambda name: name[1].lower(), broker),
        "KEY_PREFIX": "expunge",
        "OPTIONS": {"socket_connect_timeout": 0.5, "socket_timeout": 0.5},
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
    return {"BACKEND": "console.config.s3_storage.Bucket", "OPTIONS": options}


def _need(module: str, setting: str) -> None:
    if not find_spec(module):
        refuse(f"{setting} needs more packages: pip install 'expunge-console[production]'.")
