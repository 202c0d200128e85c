"""What the sources behind an HTTP API share."""

import json
import threading
import weakref
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from memory import http
from memory.errors import Invalid
from memory.sources.base import SourceError

_MEANING = {401: "It refused the credential", 403: "The credential lacks a permission"}


class Service:
    """One API, with its connection kept for as long as the source that uses it."""

    def __init__(self, url: str, headers: Mapping[str, str] | None = None) -> None:
        client = self._client = http.Client(url, headers)
        # In a thread of its own, because the collector may strike while this one runs another client's loop.
        weakref.finalize(
            self, lambda: threading.Thread(target=client.close, daemon=True).start()
        ).atexit = False

    def call(self, method: str, path: str, **options: Any) -> http.Response:
        """Gives a success, or one of the refusals that a source can make sense of."""
        try:
            return self._client.request(method, path, allow=(400, 401, 403, 404, 406, 422), **options)
        except http.HttpError as error:
            raise SourceError(str(error)) from None


def address(url: str) -> str:
    """Raises ValueError."""
    try:
        return str(http.check_url(url)).rstrip("/")
    except Invalid as problem:
        raise ValueError(str(problem)) from None


def expect(response: http.Response, *statuses: int) -> http.Response:
    """The body is never quoted, since it can repeat an ID."""
    if response.status not in statuses:
        raise SourceError(
            f"{_MEANING.get(response.status, 'It gave an unexpected answer')} (HTTP {response.status})."
        )
    return response


def decoded(body: bytes) -> Any:
    """None if it is not JSON."""
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def segment(value: str) -> str:
    return quote(value, safe="")
