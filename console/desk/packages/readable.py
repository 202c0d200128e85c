"""The package's two pages: its cover sheet, and the copy that a person can read without tools."""

import json
from typing import Any

from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.html import escape

from console.desk import letter_wording as wording
from console.desk.models import ErasureRequest
from console.desk.packages import contents
from console.desk.packages.contents import Entry
from console.upkeep.models import Data, RetentionRule
from memory import transcripts
from memory.sources.findings import Finding

END = b"</main></body></html>\n"


def cover(request: ErasureRequest, manifest: dict[str, Any]) -> bytes:
    rules = list(RetentionRule.objects.filter(workspace=request.workspace, enabled=True))
    sources = manifest["sources"]
    page = _render(
        "cover",
        case=request,
        today=timezone.localdate(timezone=request.workspace.zone),
        manifest=manifest,
        file_count=sum(source["files"] for source in sources),
        conversation_count=sum(source["conversations"] for source in sources),
        record_count=sum(source["records"] for source in sources),
        labels=[
            source["label"] for source in sources if wording.is_in_use(request.workspace, source["name"])
        ],
        unread=[
            (source["label"], wording.about_gaps(map(Finding.load, source["findings"])))
            for source in sources
            if source["notes"]
        ],
        left_out=contents.reasons({row["reason"]: row["count"] for row in manifest["left_out"]}),
        retention=[(kind.label, [rule for rule in rules if rule.kind == kind]) for kind in Data],
    )
    return page + END


def beginning(request: ErasureRequest) -> bytes:
    return _render("copy", case=request)


def heading(text: str) -> bytes:
    return f"<h2>{escape(text)}</h2>\n".encode()


def file(entry: Entry, path: str, data: bytes) -> bytes:
    try:
        text = None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        text = None
    return _render("_file", entry=entry, item=entry.item, path=path, text=text)


def conversation(line: bytes) -> bytes:
    try:
        record = json.loads(line)
        extras = {key: value for key, value in record.items() if key not in transcripts.KEYS}
        details = f"<h4>Other details</h4>{_as_json(extras)}\n" if extras else ""
        turns = details + "".join(map(_turn, record.pop("messages")))
    except (ValueError, RecursionError):  # Valid JSON that Python will not parse, such as a huge integer.
        record, turns = {}, f"<pre>{escape(line.decode(errors='replace'))}</pre>"
    return _render("_conversation", record=record) + _encode(f"{turns}</section>\n")


def _turn(message: Any) -> str:
    """Plain text is shown as such, and all else as JSON, so that nothing is dropped."""
    rest = dict(message) if isinstance(message, dict) else {"content": message}
    role = rest.pop("role") if isinstance(rest.get("role"), str) else "unknown"
    content = rest.pop("content", None)
    parts = content if isinstance(content, list) else [] if content is None else [content]
    blocks = "".join(map(_block, [*parts, rest] if rest else parts))
    return f"<h4>{escape(role.capitalize())}</h4>{blocks}\n"


def _block(part: Any) -> str:
    match part:
        case str(text) | {"type": "text" | "input_text" | "output_text", "text": str(text)} if (
            isinstance(part, str) or len(part) == 2
        ):
            return f'<p class="said" dir="auto">{escape(text)}</p>'
    return _as_json(part)


def _as_json(part: Any) -> str:
    return f"<pre>{escape(json.dumps(part, ensure_ascii=False, indent=2))}</pre>"


def _render(name: str, **context: Any) -> bytes:
    return _encode(render_to_string(f"packages/archive/{name}.html", context))


def _encode(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
