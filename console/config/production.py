"""HTTPS for everything but loopback, and the settings with which no server will start."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core import checks
from django.db import connection
from django.http import HttpRequest
from django.http.request import split_domain_port
from django.middleware.security import SecurityMiddleware

from console.config import key_files
from console.config.environment import refuse
from console.erasure import ledger_location
from memory import vault

NO_BROKER = (
    "CELERY_BROKER_URL is not set, so no worker would erase anything. Set it and run Celery, "
    "or use `expunge serve`, which has a worker of its own."
)


class HttpsMiddleware(SecurityMiddleware):
    """Plain HTTP to loopback crosses no network, so it gets no redirect, and cookies that work there."""

    def process_request(self, request: HttpRequest) -> Any:
        return None if _plain_loopback(request) else super().process_request(request)

    def process_response(self, request: HttpRequest, response: Any) -> Any:
        if response.cookies and _plain_loopback(request):
            for cookie in response.cookies.values():
                cookie["secure"] = ""
        return super().process_response(request, response)


def _plain_loopback(request: HttpRequest) -> bool:
    host = request.META.get("HTTP_HOST") or request.META.get("SERVER_NAME", "")
    return not request.is_secure() and split_domain_port(host)[0] in settings.LOOPBACK_HOSTS


def faults() -> list[str]:
    """Returns a sentence for each unsafe setting. A missing key is not one: `serve` may be about to make it."""
    public = [host for host in settings.ALLOWED_HOSTS if host.lower() not in settings.LOOPBACK_HOSTS]
    if not public:
        return []
    found = []
    consoles = [host for host in public if host != settings.PUBLIC_HOST]
    if settings.PUBLIC_HOST and not settings.PUBLIC_URL.startswith("https://"):
        found.append("EXPUNGE_PUBLIC_URL must be an https:// address: codes and packages go through it.")
    if "*" in public:
        found.append("EXPUNGE_ALLOWED_HOSTS holds *, which lets a caller choose the host. List the names.")
    elif consoles and not settings.SITE_URL.startswith("https://"):
        found.append(
            f"{consoles[0]} is a public host, so EXPUNGE_URL must be the console’s https:// address."
        )
    issuer = urlsplit(settings.OIDC_URL)
    if settings.OIDC_URL and issuer.scheme != "https" and issuer.hostname not in settings.LOOPBACK_HOSTS:
        found.append("EXPUNGE_OIDC_URL must be an https:// address: only TLS shows who is answering.")
    exposed = [path for name in key_files.NAMES if _open_to_others(path := vault.path(name))]
    return found + [f"{path} is open to other users. Run chmod 600 on it." for path in exposed]


def _open_to_others(path: Path) -> bool:
    """A group may read, since that is how container platforms hand a secret to a process."""
    with suppress(OSError):
        return bool(path.stat().st_mode & 0o027) and os.name != "nt"
    return False


def _lost_files() -> list[str]:
    return key_files.faults() or ledger_location.faults()


def refuse_if_unsafe(*, needs_broker: bool = False, **_: object) -> None:
    found = faults() + _lost_files() + ([NO_BROKER] if needs_broker and settings.EMBEDDED_WORKER else [])
    connection.close()  # The server is about to fork.
    if found:
        sys.stderr = sys.__stderr__  # Celery's beat has pointed it at a log that drops the text.
        refuse(*found)


def check(**_: object) -> list[checks.CheckMessage]:
    return [checks.Error(fault, id="expunge.E001") for fault in faults() + _lost_files()]
