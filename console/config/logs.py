"""Application log lines that hold no personal data."""

import logging
import time
import traceback
from collections.abc import Callable
from contextvars import ContextVar
from datetime import UTC, datetime
from uuid import uuid4

from django.http import HttpRequest, HttpResponseBase

request_id: ContextVar[str] = ContextVar("request_id", default="")
Handler = Callable[[HttpRequest], HttpResponseBase]


def middleware(get_response: Handler) -> Handler:
    """Give each request an ID for its log lines, and log it by its route: an address can hold a user's ID."""
    logger = logging.getLogger("console.requests")

    def handle(request: HttpRequest) -> HttpResponseBase:
        token, began = request_id.set(uuid4().hex), time.monotonic()
        try:
            response = get_response(request)
            response["X-Request-ID"] = request_id.get()
            route = request.resolver_match.route or "/" if request.resolver_match else "-"
            level = logging.ERROR if response.status_code == 500 else logging.INFO
            taken = (time.monotonic() - began) * 1000
            logger.log(level, "%s %s %d %.0f ms", request.method, route, response.status_code, taken)
            return response
        finally:
            request_id.reset(token)

    return handle


class PrivateFormatter(logging.Formatter):
    """Shows where a fault happened, never the values involved.

    Libraries put paths, SQL parameters and exception messages in their log lines, and any of those can
    name a member. So only this project's own lines keep their arguments, and an exception is reduced to
    its type and stack.
    """

    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="seconds")
        ours = record.name.startswith(("console.", "memory."))
        template = f"{record.msg} " if record.args else ""  # With no arguments it may be formatted already.
        place = f"({record.module}.{record.funcName}:{record.lineno})"
        text = record.getMessage() if ours else template + place
        during = f"[{request_id.get()}] " if request_id.get() else ""
        lines = [f"{at} {record.levelname} {record.name} {during}{text}"]
        error = record.exc_info[1] if record.exc_info else None
        seen = set()
        while error is not None and id(error) not in seen:
            seen.add(id(error))
            lines.append(f"{type(error).__module__}.{type(error).__qualname__}")
            lines += [frame.rstrip() for frame in traceback.format_tb(error.__traceback__)]
            error = error.__cause__ or error.__context__
        return "\n".join(lines)
