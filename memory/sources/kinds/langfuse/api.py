"""Langfuse's public API: its paging, its shortened metadata and its rate limits."""

import json
import time
import weakref
from base64 import b64encode
from collections.abc import Collection, Iterator, Mapping
from itertools import count
from typing import Any

from memory import http
from memory.batching import batches
from memory.sources.base import NotYet, SourceError
from memory.sources.support import activity, remote

Row = dict[str, Any]

MAX_IDS = 50  # Langfuse's advice for one delete. It also keeps a filter's URL short.
UNKNOWN_FORM = "It answered in a form that Expunge does not know."
_OUTLINE = "core,basic,time"
_EVERYTHING = f"{_OUTLINE},io,metadata,model,usage,prompt,trace_context"
_CUT_AT = 200  # Characters of a metadata value.
# Reads are limited by the minute. One that gave up sooner would begin its listing again, and never end it.
_LONGEST_PAUSE = 60
_ATTEMPTS = 4


class Api:
    def __init__(self, url: str, public_key: str, secret_key: str) -> None:
        keys = b64encode(f"{public_key}:{secret_key}".encode()).decode()
        # The client's own retries would cut a long Retry-After short, and repeat a delete that timed out.
        self._client = http.Client(f"{url}/api/public", {"Authorization": f"Basic {keys}"}, retries=0)
        weakref.finalize(self, self._client.close)

    def check(self) -> None:
        for path in ("v2/observations", "v3/scores", "dataset-items"):
            self._page(path, {"limit": 1})

    def observations(self, column: str = "", values: Collection[str] = ()) -> Iterator[Row]:
        """Without their content: all, or those whose `column` has one of the values."""
        for narrowing in _any_of(column, values) if column else [{}]:
            for row in self._rows("v2/observations", {"fields": _OUTLINE, "limit": 1000, **narrowing}):
                if not column or row.get(column) in values:
                    yield row

    def whole_observations(self, traces: Collection[str]) -> Iterator[Row]:
        for narrowing in _any_of("traceId", traces):
            query = {"fields": _EVERYTHING, "limit": 50, **narrowing}
            rows = list(self._rows("v2/observations", query))
            expanded: set[str] = set()
            if long := {key for row in rows for key in _maybe_cut(row) if "," not in key}:
                expanded = long
                rows = list(self._rows("v2/observations", query | {"expandMetadata": ",".join(sorted(long))}))
            for row in (row for row in rows if row.get("traceId") in traces):
                cut = sorted(_maybe_cut(row) - expanded)
                yield row | ({"truncatedMetadata": cut} if cut else {})

    def scores(self, key: str = "", values: Collection[str] = ()) -> Iterator[Row]:
        """All, or at least those whose `key` has one of the values."""
        query = {"fields": "details,subject,annotation", "limit": 100}
        # The filter is a list with commas, and has no way to quote.
        if not key or any("," in value or value != value.strip() for value in values):
            yield from self._rows("v3/scores", query)
            return
        for some in batches(sorted(values), MAX_IDS):
            yield from self._rows("v3/scores", query | {key: ",".join(some)})

    def dataset_items(self) -> Iterator[Row]:
        for page in count(1):
            rows, meta = self._page("dataset-items", {"page": page, "limit": 50})
            if not isinstance(pages := meta.get("totalPages"), int):
                raise SourceError(UNKNOWN_FORM)
            yield from rows
            if page >= pages:
                return

    def dataset_item(self, item_id: str) -> Row | None:
        response = remote.expect(self._get(f"dataset-items/{remote.segment(item_id)}", {}), 200, 404)
        if response.status == 404:
            return None
        if not isinstance(row := remote.decoded(response.body), dict):
            raise SourceError(UNKNOWN_FORM)
        return row

    def delete_traces(self, traces: Collection[str]) -> None:
        remote.expect(self._delete("traces", json={"traceIds": list(traces)}), 200, 202, 204)

    def delete_score(self, score: str) -> None:
        remote.expect(self._delete(f"scores/{remote.segment(score)}"), 200, 202, 204, 404)

    def _rows(self, path: str, query: Mapping[str, Any]) -> Iterator[Row]:
        """An empty page is not the end. Only a missing cursor is."""
        seen: set[str] = set()
        position: dict[str, str] = {}
        while True:
            rows, meta = self._page(path, {**query, **position})
            yield from rows
            if not (cursor := str(meta.get("cursor") or "")):
                return
            if cursor in seen:
                raise SourceError("Its pages go round in a circle.")
            seen.add(cursor)
            position = {"cursor": cursor}

    def _page(self, path: str, query: Mapping[str, Any]) -> tuple[list[Row], Row]:
        response = self._get(path, query)
        if response.status == 404:
            raise SourceError(f"It has no /api/public/{path}. Check the address, or upgrade Langfuse.")
        match remote.decoded(remote.expect(response, 200).body):
            case {"data": list(rows), "meta": dict(meta)} if all(
                isinstance(row, dict) and isinstance(row.get("id"), str) for row in rows
            ):
                activity.note()
                return rows, meta
        raise SourceError(UNKNOWN_FORM)

    def _get(self, path: str, query: Mapping[str, Any]) -> http.Response:
        attempt = 0
        while True:
            try:
                return self._client.request("GET", path, params=query, allow=(401, 403, 404))
            except http.HttpError as error:
                attempt += 1
                pause = 0.25 * 2**attempt if error.retry_after is None else error.retry_after
                passing = error.status in (429, 502, 503, 504) or error.code in ("unreachable", "timed_out")
                if not passing or attempt == _ATTEMPTS or pause > _LONGEST_PAUSE:
                    raise _failure(error, "Langfuse’s limit on requests has been reached.") from None
                time.sleep(pause)

    def _delete(self, path: str, **body: Any) -> http.Response:
        try:
            return self._client.request("DELETE", path, allow=(401, 403, 404), **body)
        except http.HttpError as error:
            raise _failure(error, "Langfuse’s limit on deletes has been reached.") from None


def _failure(error: http.HttpError, limited: str) -> SourceError:
    if error.status == 429:
        return NotYet(limited, error.retry_after or _LONGEST_PAUSE)
    return SourceError(str(error))


def _any_of(column: str, values: Collection[str]) -> Iterator[dict[str, str]]:
    for some in batches(sorted(values), MAX_IDS):
        condition = {"type": "stringOptions", "column": column, "operator": "any of", "value": some}
        yield {"filter": json.dumps([condition])}


def _maybe_cut(row: Row) -> set[str]:
    metadata = row.get("metadata") or {}
    # Whichever unit Langfuse counts in, none is smaller than a byte.
    return {key for key, value in metadata.items() if len(str(value).encode(errors="replace")) >= _CUT_AT}
