"""The copy that a person can read without tools: what was said, with the machinery between folded away."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from html import escape
from itertools import chain, groupby
from typing import IO, Any, NamedTuple

from django.template.loader import render_to_string
from django.utils import translation
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, gettext_noop

from console.desk.languages import long_date
from console.desk.models import ErasureRequest
from console.desk.packages.file_sections import FileSections
from console.people import emphasis
from memory import transcripts
from memory.sources.base import Item

CHUNK = 2**18
END = b"</main></body></html>\n"
# Each part's heading, and what it says when it is empty.
PARTS = {
    "memory": (
        gettext_lazy("What our assistants noted about you"),
        gettext_lazy("This package holds no memory files."),
    ),
    "conversations": (
        gettext_lazy("Your conversations"),
        gettext_lazy("This package holds no conversations."),
    ),
}

# Turns are grouped by these, and they are translated as they are written out.
YOU, ASSISTANT = gettext_noop("You"), gettext_noop("Assistant")
PARTICIPANT, UNKNOWN = gettext_noop("A participant"), gettext_noop("Unknown speaker")
UNPARSED, INSTRUCTIONS = gettext_noop("As it is stored"), gettext_noop("Instructions to the assistant")
CALL, RESULT = gettext_noop("The assistant used a tool"), gettext_noop("What a tool returned")
THINKING, DETAILS = gettext_noop("The assistant’s reasoning"), gettext_noop("Technical details")

_SPEAKERS = {"user": YOU, "human": YOU, "assistant": ASSISTANT, "ai": ASSISTANT, "model": ASSISTANT}
_FOLDED_ROLES = {"system": INSTRUCTIONS, "developer": INSTRUCTIONS, "tool": RESULT, "function": RESULT}


class ReadableTurn(NamedTuple):
    label: str  # Who spoke, or what is folded.
    text: str
    folded: bool = True


class ReadableCopy:
    """The contents come first but are known last, so they and the body each wait in a file.

    Each call sets the language for itself, since other code runs between them, perhaps in another thread.
    """

    def __init__(self, request: ErasureRequest, contents: IO[bytes], body: IO[bytes]) -> None:
        self._contents, self._body, self._part = contents, body, ""
        self._counts: Counter[str] = Counter()
        self._language = request.language
        with translation.override(self._language):
            contents.write(render("copy", case=request))
            self._headings = {part: str(heading) for part, (heading, _empty) in PARTS.items()}
            self._files = FileSections()

    def begin(self, part: str) -> None:
        self._end_part()
        self._part = part

    def file(self, item: Item, name: str, path: str, data: bytes) -> None:
        """`name` is the item's, after any mask."""
        try:
            text = None if b"\0" in data else data.decode()
        except UnicodeDecodeError:
            text = None
        self._body.write(_encode(self._files.section(self._list(name, ""), item, name, path, text)))

    def conversation(self, line: bytes, *, shared: bool) -> None:
        try:
            record = json.loads(line)
            extras = {key: value for key, value in record.items() if key not in transcripts.KEYS}
            said = [*_of_extras(extras), *chain.from_iterable(map(_of_message, record.pop("messages")))]
        except (ValueError, RecursionError):  # Valid JSON that Python will not parse, such as a huge integer.
            record, said = {}, [ReadableTurn(UNPARSED, line.decode(errors="replace"), folded=False)]
        if shared:  # In a channel, a user may be anyone.
            said = [turn._replace(label=PARTICIPANT) if turn.label == YOU else turn for turn in said]
        begun = transcripts.moment(record.get("created_at"))
        opening = next((turn.text for turn in said if turn.label == YOU), "")
        with translation.override(self._language):
            title = _("Conversation %(number)s") % {"number": self._counts[self._part] + 1}
            title += f", {long_date(begun.date())}" if begun else ""
            anchor = self._list(title, Truncator(opening[:200]).chars(90))
            self._body.write(render("_conversation", anchor=anchor, title=title, record=record))
            self._body.writelines(map(_encode, _as_html(said)))
            back = _("Back to the contents")
        self._body.write(f'<p class="about"><a href="#contents">{back}</a></p></section>\n'.encode())

    def finish(self) -> tuple[Iterator[bytes], int]:
        """Returns the page's bytes, and their number."""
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
            heading = self._headings[self._part]
            self._contents.write(f'<h3><a href="#{self._part}">{heading}</a></h3>\n<ol>\n'.encode())
            self._body.write(f'<h2 id="{self._part}">{heading}</h2>\n'.encode())
        self._counts[self._part] += 1
        anchor = f"{self._part}-{self._counts[self._part]}"
        words = f": <q><bdi>{escape(opening)}</bdi></q>" if opening else ""
        self._contents.write(_encode(f'<li><a href="#{anchor}">{escape(title)}</a>{words}</li>\n'))
        return anchor

    def _end_part(self) -> None:
        if self._part:
            with translation.override(self._language):
                ending = "</ol>" if self._counts[self._part] else f"<p>{PARTS[self._part][1]}</p>"
            self._contents.write(f"{ending}\n".encode())


def render(template: str, **context: Any) -> bytes:
    return _encode(render_to_string(f"packages/archive/{template}.html", context))


def _encode(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _of_extras(extras: dict[str, Any]) -> Iterator[ReadableTurn]:
    """A conversation's other keys. Anthropic's system prompt and that of Responses are among them."""
    prompts = [key for key in ("system", "instructions") if extras.get(key)]
    for key in prompts:
        yield from _of_message({"role": "system", "content": extras[key]})
    if rest := {key: value for key, value in extras.items() if key not in prompts}:
        yield ReadableTurn(DETAILS, _as_json(rest))


def _as_html(turns: Iterable[ReadableTurn]) -> Iterator[str]:
    for speaker, group in groupby(turns, lambda turn: "" if turn.folded else turn.label):
        run = list(group)
        if speaker:
            texts = (
                escape(turn.text) if speaker == UNPARSED else emphasis.as_html(turn.text, escape)
                for turn in run
            )
            said = "".join(f'<p class="said" dir="auto">{text}</p>' for text in texts)
            side = ' class="you"' if speaker == YOU else ""
            name = _(speaker) if speaker in (YOU, ASSISTANT, PARTICIPANT, UNKNOWN, UNPARSED) else speaker
            yield f"<div{side}><h4>{escape(name)}</h4>{said}</div>\n"
            continue
        labels = dict.fromkeys(turn.label for turn in run)
        summary = " · ".join(_(label) for label in labels if label != DETAILS) or _(DETAILS)
        body = "".join(f'<p class="about">{_(turn.label)}</p><pre>{escape(turn.text)}</pre>' for turn in run)
        yield f"<details><summary>{summary}</summary>{body}</details>\n"


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


def _of_message(message: Any) -> Iterator[ReadableTurn]:
    """Reads OpenAI's and Anthropic's shapes. All but plain text is shown as JSON, so that nothing is dropped."""
    rest = dict(message) if isinstance(message, dict) else {"content": message}
    role = rest.pop("role") if isinstance(rest.get("role"), str) else ""
    if not role and str(rest.get("type")) in (*_SPEAKERS, *_FOLDED_ROLES):
        role = rest.pop("type")
    if not role and (label := _machinery(rest)):
        yield ReadableTurn(label, _as_json(rest))
        return
    folded, content = _FOLDED_ROLES.get(role.lower()), rest.pop("content", None)
    speaker = _SPEAKERS.get(role.lower(), role.capitalize() or UNKNOWN)
    for part in content if isinstance(content, list) else [] if content in (None, "") else [content]:
        text, more = _said(part)
        if text:
            yield ReadableTurn(folded or speaker, text, bool(folded))
        if more is not None:
            yield ReadableTurn(folded or _machinery(more) or DETAILS, _as_json(more))
    if rest := {key: value for key, value in rest.items() if value not in (None, [], "message")}:
        yield ReadableTurn(CALL if rest.keys() & {"tool_calls", "function_call"} else DETAILS, _as_json(rest))


def _said(part: Any) -> tuple[str, Any]:
    """A part's words, and whatever else it holds."""
    match part:
        case str():
            return part, None
        case {"type": "text" | "input_text" | "output_text", "text": str(text), **more} | {
            "type": "refusal",
            "refusal": str(text),
            **more,
        }:
            return text, {key: value for key, value in more.items() if value not in (None, [])} or None
    return "", part


def _machinery(part: Any) -> str:
    kind = str(part.get("type")) if isinstance(part, dict) else ""
    if kind.endswith(("_output", "tool_result")):
        return RESULT
    if kind.endswith(("_call", "tool_use")):
        return CALL
    return THINKING if kind.endswith(("reasoning", "thinking")) else ""
