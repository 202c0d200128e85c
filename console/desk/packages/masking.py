"""Hiding masks in a text. Every other byte stays, and JSON stays valid however deep in other JSON's strings it lies."""

import re
from collections.abc import Iterable, Iterator

from console.desk.packages import json_values, person_records
from console.desk.packages.masks import Mask
from console.desk.packages.redaction import REDACTED
from memory.identity import identifiers
from memory.json_text import JsonValue, Shape
from memory.search import cuts, encodings
from memory.search.cuts import Cut, JsonString, replacements
from memory.search.folding import Span, merged
from memory.search.matcher import Matcher, is_searchable

IN_YAML = "(Redacted)"

_FRONT_MATTER = re.compile(r"\ufeff?---\r?\n.*?\n---", re.DOTALL)
_LETTER = r"[^\W\d_\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"  # Of a script with spaces.
_DATE = re.compile(r"\d{4}([-./])\d\d?\1\d\d?|\d\d?([-./])\d\d?\2\d{2,4}")
_NAME = re.compile(r"[^\s\d\"{}:=]+(?: [^\s\d\"{}:=]+){0,4}")
_CONTACT = re.compile(r"[^\s\"]+@[^\s\"]+|\+?(?:[ ()./-]*\d){7,15}")


class Masker:
    """Any mask is found as written, in any case and spacing. A name, address or number is found in any spelling."""

    def __init__(self, masks: Iterable[Mask]) -> None:
        terms = {term for mask in masks for term in (mask.text, *mask.details)}
        # A passage that is copied from a page may have JSON's escapes in it.
        terms |= {plain for term in terms if (plain := json_values.unescaped(term).strip())}
        self._passages = [re.compile(_as_written(term), re.IGNORECASE) for term in sorted(terms)]
        self._matcher = Matcher(sorted(filter(_has_spellings, terms)))
        self.hidden = 0  # Places so far.

    def name(self, text: str) -> str:
        return self._masked(text, self.edits(text))

    def owner(self, key: str) -> str:
        """A conversation that is its own owner has its name in the key. It is counted as that name."""
        return cuts.apply(key, self.edits(key)) if key.startswith(identifiers.CONVERSATION) else key

    def file(self, data: bytes, name: str = "") -> bytes:
        if not self._passages:
            return data
        text, encoding = encodings.decode(data)
        edits = self.edits(text)
        front_matter = _FRONT_MATTER.match(text)
        yaml = front_matter.end() if front_matter else 0
        yaml = len(text) if name.lower().endswith((".yaml", ".yml")) else yaml
        # In YAML, a square bracket would open a list.
        edits = [Cut(a, b, new.replace(REDACTED, IN_YAML) if a < yaml else new) for a, b, new, _ in edits]
        if "\0" in text and encoding == "utf-8":  # A binary format counts on its offsets.
            edits = [Cut(a, b, "0" * len(encodings.encode(text[a:b], encoding))) for a, b, *_ in edits]
        return encodings.encode(self._masked(text, edits), encoding)

    def conversation(self, line: bytes) -> bytes:
        if not self._passages:
            return line
        text, encoding = encodings.decode(line)
        return encodings.encode(self._masked(text, self.edits(text, transcript=True)), encoding)

    def covers(self, text: str) -> bool:
        """Whether the masks would hide every letter and digit of the text."""
        rest = cuts.apply(text, replacements(self._spans(text), ""))
        return not any(map(str.isalnum, rest))

    def edits(self, text: str, *, transcript: bool = False, whole: bool = False) -> list[Cut]:
        """Returns the cuts in order, with no overlap. With `whole`, all goes but the shape of the text's JSON."""
        if not self._passages:
            return []
        spans, trees = merged(self._spans(text)), json_values.documents(text, transcript=transcript)
        records = (fields for name, fields in person_records.in_prose(text, trees) if self.covers(name))
        prose = [(0, len(text))] if whole else merged([*spans, *(each.at for run in records for each in run)])
        edits = [Cut(a, b, REDACTED) for a, b in json_values.spans_outside(prose, trees) if text[a:b].strip()]
        edits += [edit for tree in trees for edit in self._in_value(text, tree, spans, whole)]
        return sorted(edit for edit in edits if text[edit.start : edit.end] != edit.new)

    def _masked(self, text: str, edits: list[Cut]) -> str:
        self.hidden += len(edits)
        return cuts.apply(text, edits)

    def _spans(self, text: str) -> list[Span]:
        written = [found.span() for passage in self._passages for found in passage.finditer(text)]
        return [*written, *self._matcher.spans(text)]

    def _in_value(self, text: str, value: JsonValue, spans: list[Span], whole: bool) -> Iterator[Cut]:
        if value.shape in (Shape.OBJECT, Shape.ARRAY):
            if name := person_records.name_of(text, value):
                whole = self.covers(name)
            yield from self._in_keys(text, value, spans)
            for each in value.inner:
                yield from self._in_value(text, each, spans, whole)
        elif value.structural:
            return
        elif value.shape == Shape.STRING:
            yield from self._in_string(text, value, spans, whole)
        elif (whole or cuts.touching(spans, value.start, value.end)) and value.read(text) != "null":
            yield Cut(value.start, value.end, f'"{REDACTED}"')

    def _in_string(self, text: str, value: JsonValue, spans: list[Span], whole: bool) -> list[Cut]:
        start, end = value.start + 1, value.end - 1
        spelt, touching = text[start:end], cuts.touching(spans, start, end)
        if "\\" in spelt or spelt.lstrip().startswith("[") or person_records.MAY_HOLD_ONE.search(spelt):
            # A passage that was copied with several fields in it takes each of them.
            crossed = any(a < value.start or b > value.end for a, b in touching)
            edits = self.edits(value.read(text), whole=whole or crossed)
            return edits and JsonString(text, (value.start, value.end)).cuts_in_text(edits)
        going = [(start, end)] if whole else touching
        return [Cut(max(a, start), min(b, end), REDACTED) for a, b in going if spelt]

    def _in_keys(self, text: str, record: JsonValue, spans: list[Span]) -> Iterator[Cut]:
        """Two keys that come to read the same are numbered, since a parser would keep only one."""
        taken = {each.key for each in record.inner}
        for value in record.inner:
            if not value.key_at:
                continue
            start, end = value.key_at[0] + 1, value.key_at[1] - 1
            if "\\" not in text[start:end] and not cuts.touching(spans, start, end):
                continue
            if edits := replacements(merged(self._spans(value.key)), REDACTED):
                number = 1
                while (key := cuts.apply(value.key, edits)) in taken:
                    number += 1
                    edits[-1] = edits[-1]._replace(new=f"{REDACTED} {number}")
                taken.add(key)
                yield from JsonString(text, value.key_at).cuts_in_text(edits)


def _has_spellings(term: str) -> bool:
    shaped = _NAME.fullmatch(term) or (_CONTACT.fullmatch(term) and not _DATE.fullmatch(term))
    return bool(shaped) and len(term) <= 200 and is_searchable(term)


def _as_written(term: str) -> str:
    """Returns a pattern for the term with any spacing, but never as part of a longer word or number."""

    def edge(character: str) -> str:
        return r"\d" if character.isdigit() else _LETTER if re.match(_LETTER, character) else ""

    before, after = edge(term[0]), edge(term[-1])
    words = r"\s+".join(map(re.escape, term.split()))
    return (f"(?<!{before})" if before else "") + words + (f"(?!{after})" if after else "")
