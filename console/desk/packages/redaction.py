"""Blanking lines of a file, or messages of a conversation, in the package's copy only.

A passage is named by a keyed hash of its text, and is blanked in every item that has it: a renamed file or a newer
version is another item. If an agent rewrites a redacted passage, nothing says where the other person's data now is,
so the item in which it was chosen stays out.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from console.desk.models import ErasureRequest
from memory import json_text, transcripts
from memory.search import encodings, passages

REDACTED = "[Redacted]"


def chosen(request: ErasureRequest) -> defaultdict[str, set[str]]:
    """The marks of the redacted passages, by the reference of the item in which they were chosen."""
    found = defaultdict(set)
    for ref, _, mark in (key.partition(":") for key in request.left_out if ":" in key):
        found[ref].add(mark)
    return found


def marks(request: ErasureRequest, parts: Iterable[Any]) -> list[str]:
    """Returns a keyed hash of each line or message. Those that read the same share one."""
    stamp = request.workspace.hasher(f"passage:{request.reference}")
    plain = (each.strip() if isinstance(each, str) else each for each in parts)
    return [stamp(json.dumps(each, sort_keys=True)) for each in plain]


class Redactor:
    """Each method returns the item's copy, or None if it must stay out."""

    def __init__(self, request: ErasureRequest) -> None:
        self._request, self._chosen = request, chosen(request)
        self._every = set().union(*self._chosen.values())
        self.blanked = 0

    def file(self, ref: str, data: bytes) -> bytes | None:
        if not self._every:
            return data
        text, encoding = encodings.decode(data)
        body = text.removeprefix("\ufeff")
        pieces = list(passages.pieces(body, False))
        if (going := self._going(ref, [part.text for part, _ in pieces])) is None:
            return None
        kept = ((REDACTED if at in going else part.text) + end for at, (part, end) in enumerate(pieces))
        return encodings.encode(text[: len(text) - len(body)] + "".join(kept), encoding)

    def conversation(self, ref: str, line: bytes) -> bytes | None:
        """The other messages keep their spelling, so no number is rounded."""
        if not self._every:
            return line
        own, extras, messages = transcripts.split(line)
        found = list(passages.each_message(transcripts.passages(extras, messages)))
        if (going := self._going(ref, [value for _, _, value in found])) is None:
            return None
        keys = len(json_text.members(extras))
        blanks = {at: _blank(found[at][2]) if at >= keys else _blank_key(at) for at in going}
        kept = ",".join(blanks.get(at, spelt) for at, (_, spelt, _) in enumerate(found))
        extras, messages = transcripts.from_passages(f"[{kept}]", extras)
        return f"{json_text.joined(own | json_text.members(extras) | {'messages': messages})}\n".encode()

    def _going(self, ref: str, parts: list[Any]) -> set[int] | None:
        found = marks(self._request, parts)
        if not self._chosen[ref] <= set(found):
            return None
        going = {at for at, mark in enumerate(found) if mark in self._every}
        self.blanked += len(going)
        return going


def _blank_key(number: int) -> str:
    """The key's name goes too, since it may be what names someone."""
    return transcripts.dumps({f"redacted_{number + 1}": REDACTED})


def _blank(message: Any) -> str:
    role = {"role": message["role"]} if isinstance(message, dict) and "role" in message else {}
    return transcripts.dumps(role | {"content": REDACTED})
