"""The package's two pages: its cover sheet, and the copy that a person can read without tools."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import IO, Any

from django.template.loader import render_to_string
from django.utils.html import escape
from django.utils.text import Truncator

from console.desk.models import ErasureRequest
from console.desk.packages import turns
from console.desk.packages.turns import Turn
from memory import transcripts
from memory.sources.base import Item

CHUNK = 2**18
END = b"</main></body></html>\n"
# Each part's heading, and what it says when it is empty.
PARTS = {
    "memory": ("What our assistants noted about you", "This package holds no memory files."),
    "conversations": ("Your conversations", "This package holds no conversations."),
}


def cover(facts: dict[str, Any]) -> bytes:
    return _render("cover", **facts) + END


class Copy:
    """The contents come first but are known last, so they and the body each wait in a file."""

    def __init__(self, request: ErasureRequest, contents: IO[bytes], body: IO[bytes]) -> None:
        self._contents, self._body, self._part = contents, body, ""
        self._counts: Counter[str] = Counter()
        contents.write(_render("copy", case=request))

    def begin(self, part: str) -> None:
        self._end_part()
        self._part = part

    def file(self, item: Item, name: str, path: str, data: bytes) -> None:
        """`name` is the item's, after any mask."""
        try:
            text = None if b"\0" in data else data.decode()
        except UnicodeDecodeError:
            text = None
        anchor = self._list(name, "")
        self._body.write(_render("_file", anchor=anchor, item=item, name=name, path=path, text=text))

    def conversation(self, line: bytes, *, shared: bool) -> None:
        try:
            record = json.loads(line)
            extras = {key: value for key, value in record.items() if key not in transcripts.KEYS}
            said = [*turns.of_extras(extras), *turns.of(record.pop("messages"), shared=shared)]
        except (ValueError, RecursionError):  # Valid JSON that Python will not parse, such as a huge integer.
            record, said = {}, [Turn("As it is stored", line.decode(errors="replace"), folded=False)]
        begun = transcripts.moment(record.get("created_at"))
        title = f"Conversation {self._counts[self._part] + 1}"
        title += f", {begun.day} {begun:%B %Y}" if begun else ""
        opening = next((turn.text for turn in said if turn.label == turns.YOU), "")
        anchor = self._list(title, Truncator(opening[:200]).chars(90))
        self._body.write(_render("_conversation", anchor=anchor, title=title, record=record))
        self._body.writelines(map(_encode, turns.as_html(said)))
        self._body.write(b'<p class="about"><a href="#contents">Back to the contents</a></p></section>\n')

    def finish(self) -> tuple[Iterator[bytes], int]:
        """The page, and its size."""
        self._end_part()
        self._contents.write(b"</nav>\n")
        self._body.write(END)
        return self._pieces(), self._contents.tell() + self._body.tell()

    def _pieces(self) -> Iterator[bytes]:
        for file in (self._contents, self._body):
            file.seek(0)
            while piece := file.read(CHUNK):
                yield piece

    def _list(self, title: str, opening: str) -> str:
        if not self._counts[self._part]:
            heading = PARTS[self._part][0]
            self._contents.write(f'<h3><a href="#{self._part}">{heading}</a></h3>\n<ol>\n'.encode())
            self._body.write(f'<h2 id="{self._part}">{heading}</h2>\n'.encode())
        self._counts[self._part] += 1
        anchor = f"{self._part}-{self._counts[self._part]}"
        words = f": <q><bdi>{escape(opening)}</bdi></q>" if opening else ""
        self._contents.write(_encode(f'<li><a href="#{anchor}">{escape(title)}</a>{words}</li>\n'))
        return anchor

    def _end_part(self) -> None:
        if self._part:
            ending = "</ol>" if self._counts[self._part] else f"<p>{PARTS[self._part][1]}</p>"
            self._contents.write(f"{ending}\n".encode())


def _render(template: str, **context: Any) -> bytes:
    return _encode(render_to_string(f"packages/archive/{template}.html", context))


def _encode(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
