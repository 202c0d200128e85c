"""A conversation a page at a time. A page limits both messages and text, so a long message has several."""

import re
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
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')


class _Span(NamedTuple):
    """Where one page lies in the conversation's text."""

    first: int  # The number of its first passage, from 0.
    start: int
    end: int
    part: int | None = None  # Of one long message.
    as_spelt: bool = False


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
            whole = _Span(at, start, end, as_spelt=_has_many_values(preview.passages[start:end]))
            spans += (whole._replace(part=part) for part, _ in enumerate(_parts(_long(preview, whole))))
        elif last and last.part is None and at - last.first < MESSAGES and end - last.start <= CHARACTERS:
            spans[-1] = _Span(last.first, last.start, end)
        else:
            spans.append(_Span(at, start, end))
    return spans, at + 1


def _turns(preview: Preview, span: _Span) -> list[Turn]:
    if span.part is None:
        values = json_text.READABLE.decode(f"[{preview.passages[span.start : span.end]}]")
        return [_turn(preview, at, value) for at, value in enumerate(values, span.first)]
    turn = _long(preview, span)
    for number, blocks in enumerate(_parts(turn)):
        if number == span.part:
            return [replace(turn, speaker=turn.speaker + ", continued" * bool(number), blocks=blocks)]
    return []


def _turn(preview: Preview, at: int, value: Any) -> Turn:
    return transcript.detail(value) if at < preview.extras else transcript.turn(value)


def _long(preview: Preview, span: _Span) -> Turn:
    spelt = preview.passages[span.start : span.end]
    if span.as_spelt:
        return Turn("Long message", [Block(spelt, f"As it is stored, {len(spelt):,} characters")])
    return _turn(preview, span.first, json_text.READABLE.decode(spelt))


def _has_many_values(message: str) -> bool:
    outside, strings = _STRING.subn("", message, VALUES)
    return strings + sum(map(outside.count, ",[{")) > VALUES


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
