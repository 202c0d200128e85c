"""Sending a file."""

from collections.abc import Iterable

from django.http import StreamingHttpResponse

CSV = "text/csv; charset=utf-8"
JSONL = "application/x-ndjson"


def attachment(name: str, content_type: str, chunks: Iterable[bytes]) -> StreamingHttpResponse:
    """The name stays in the browser's history, so it must hold nothing personal."""
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingHttpResponse(chunks, content_type=content_type, headers=headers)
