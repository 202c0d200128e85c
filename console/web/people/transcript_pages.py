"""A conversation a page at a time. A page limits both messages and text, so a long message has several."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from django.core.paginator import Page, Paginator

from console.people.content import Preview
from console.web import transcript
from console.web.transcript import Block, Turn
from memory import json_text

MESSAGES = 200
CHARACTERS = 200_000
# A message with more values is shown as it is spelt. Parsed and laid out, each takes some hundred bytes.
VALUES = 100_000


class _Span(NamedTuple):
    """Where one page lies in the conversation's text."""

    first: int  # The number of its first passage, from 0.
    start: int
    end: int
    part: int | None = None  # Of one long message.


class Shown(NamedTuple):
    page: Page
    turns: list[Turn]
    messages: int  # In the whole conversation.


def page_of(preview: Preview, number: int | str | None) -> Shown:
    spans, count = _spans(preview)
    page = Paginator(spans, 1).get_page(number)
    turns = [turn for span in page for turn in _turns(preview, span)]
    return Shown(page, turns, count - preview.extras)


def _spans(preview: Preview) -> tuple[list[_Span], int]:
    spans: list[_Span] = []
    at = -1
    for at, (_, start, end) in enumerate(json_text.children(preview.passages)):
        last = spans[-1] if spans else None
        if end - start > CHARACTERS:
            parts = sum(1 for _ in _parts(_long(preview, at, start, end)))
            spans += (_Span(at, start, end, part) for part in range(parts))
        elif last and last.part is None and at - last.first < MESSAGES and end - last.start <= CHARACTERS:
            spans[-1] = _Span(last.first, last.start, end)
        else:
            spans.append(_Span(at, start, end))
    return spans, at + 1


def _turns(preview: Preview, span: _Span) -> list[Turn]:
    if span.part is None:
        values = json_text.READABLE.decode(f"[{preview.passages[span.start : span.end]}]")
        return [_turn(preview, at, value) for at, value in enumerate(values, span.first)]
    turn = _long(preview, span.first, span.start, span.end)
    for number, blocks in enumerate(_parts(turn)):
        if number == span.part:
            return [replace(turn, speaker=turn.speaker + ", continued" * bool(number), blocks=blocks)]
    return []


def _turn(preview: Preview, at: int, value: Any) -> Turn:
    return transcript.detail(value) if at < preview.extras else transcript.turn(value)


def _long(preview: Preview, at: int, start: int, end: int) -> Turn:
    text = preview.passages
    spelt = json_text.members(text[start:end]).values() or [text[start:end]]
    if sum(map(_values_in, spelt)) <= VALUES:
        return _turn(preview, at, json_text.READABLE.raw_decode(text, start)[0])
    return Turn("Long message", [Block(text[start:end], f"As it is stored, {end - start:,} characters")])


def _values_in(spelt: str) -> int:
    """At most."""
    return 1 if spelt[0] == '"' else sum(map(spelt.count, ",[{"))


def _parts(turn: Turn) -> Iterator[list[Block]]:
    part: list[Block] = []
    room = CHARACTERS
    for block in turn.blocks:
        for start in range(0, len(block.text) or 1, CHARACTERS):
            piece = block.text[start : start + CHARACTERS]
            if part and (len(piece) > room or len(part) == MESSAGES):
                yield part
                part, room = [], CHARACTERS
            part.append(replace(block, text=piece, open=len(block.text) > CHARACTERS))
            room -= len(piece)
    yield part
