"""What the sources behind an HTTP API share."""

import json
from typing import Any
from urllib.parse import quote

from memory import http
from memory.errors import Invalid
from memory.sources.base import SourceError

_MEANING = {401: "It refused the credential", 403: "The credential lacks a permission", 429: "It is limiting our calls"}


def address(url: str) -> str:
    try:
        return http.check_url(url).rstrip("/")
    except Invalid as problem:
        raise Invalid(f"url: {problem}", field="url") from None


def call(client: http.Client, method: str, path: str, **options: Any) -> http.Response:
    try:
        return client.request(method, path, **options)
    except http.HttpError as error:
        raise SourceError(str(error)) from None


def expect(response: http.Response, *statuses: int) -> http.Response:
    """A redirect is a failure too. The body is never quoted, since it can repeat an ID."""
    if response.status not in statuses:
        raise SourceError(f"{_MEANING.get(response.status, 'It gave an unexpected answer')} (HTTP {response.status}).")
    return response


def decoded(body: bytes) -> Any:
    """None if it is not JSON."""
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def segment(value: str) -> str:
    """An ID as one segment of a path. Dots are encoded too, or `..` would change the route."""
    return quote(value, safe="").replace(".", "%2E") if not value.strip(".") else quote(value, safe="")
