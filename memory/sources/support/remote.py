"""What the sources behind an HTTP API share."""

import json
import weakref
from collections.abc import Mapping
from typing import Annotated, Any
from urllib.parse import quote

from pydantic import AfterValidator

from memory import http
from memory.errors import Invalid
from memory.sources.base import SourceError
from memory.sources.support import activity, files

_MEANING = {401: "It refused the credential", 403: "The credential lacks a permission"}


class Service:
    """One API, with its connection kept for as long as the source that uses it."""

    def __init__(self, url: str, headers: Mapping[str, str] | None = None) -> None:
        self._client = http.Client(url, headers)
        weakref.finalize(self, self._client.close)

    def call(self, method: str, path: str, **options: Any) -> http.Response:
        """Returns a success, or a refusal that a source can make sense of. Raises SourceError otherwise."""
        try:
            answer = self._client.request(method, path, allow=(400, 401, 403, 404, 406, 422), **options)
        except http.HttpError as error:
            raise SourceError(str(error)) from None
        activity.note()
        return answer


def address(url: str) -> str:
    """Returns it without a final slash. Raises ValueError, for pydantic, unless it is a web address."""
    try:
        return str(http.check_url(url)).rstrip("/")
    except Invalid as problem:
        raise ValueError(str(problem)) from None


def is_server(where: str) -> bool:
    return where.startswith(("http://", "https://"))


def _folder_or_server(where: str) -> str:
    return where and (address(where) if "://" in where else files.absolute(where))


FolderOrServer = Annotated[str, AfterValidator(_folder_or_server)]


def expect(response: http.Response, *statuses: int) -> http.Response:
    """Raises SourceError for any other status, without quoting the body, which can repeat an ID."""
    if response.status not in statuses:
        raise SourceError(
            f"{_MEANING.get(response.status, 'It gave an unexpected answer')} (HTTP {response.status})."
        )
    return response


def decoded(body: bytes) -> Any:
    """Returns the JSON value, or None if it is not JSON."""
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def segment(value: str) -> str:
    return quote(value, safe="")
