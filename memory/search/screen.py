"""Ruling text out quickly, in two steps.

One pass over its bytes finds the needles, and the escapes that could hide one. Only the clause around each is then
folded, to see whether it holds a needle's outline: “climate” has the needle of Lima, but not as a word.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, count
from operator import add
from threading import Lock
from typing import Any

import re2

from memory.batching import batches
from memory.search import attachments, byte_patterns
from memory.search.byte_patterns import DISGUISES, Needle, encode
from memory.search.encodings import decode, is_utf8
from memory.search.folding import Reading, Span, readings

_AT_ONCE = 1000  # Needles in one pattern.
# The most that RE2 may use for a pattern, and for each needle. With too little it is a hundred times slower.
_MEMORY, _MEMORY_EACH = 32 * 2**20, 2**19
_FEW = _MEMORY // _MEMORY_EACH
_SHORT = 300  # Characters. Folding so few costs far less than making the pattern for their bytes.
_BREAKS = ',"?=\0'  # No escape has one, so what lies between two folds alone as it does in its place.
_AMBIGUOUS = re.compile(r"\\[nrt]")
_BACKSLASH_AND_ESCAPE = r"\\\u"


class Screen:
    def __init__(self, needles: Iterable[Needle]) -> None:
        self.needles = tuple(sorted(set(needles)))
        written = "".join(each.text for each in self.needles)
        self._breaks = bytes(ord(each) for each in _BREAKS if each not in written)
        # It is told how many contents `passing` has read.
        self.on_page: Callable[[int], object] = lambda count: None
        self._to_a_break = re.compile(b"[^%s]*" % self._breaks if self._breaks else rb"(?s).*").match

    def passes(self, content: bytes | str) -> bool:
        """False only if no reading of the content holds a needle, as its outline has it."""
        return self.excerpt(content) is not None

    def passes_text(self, text: str) -> bool:
        """As `passes`, for a screen that may meet only a few short texts."""
        if len(text) > _SHORT or not self.needles:
            return self.passes(text)
        return self.confirms(Excerpt(text, encoded := encode(text), [encoded]))

    def excerpt(self, content: bytes | str) -> "Excerpt | None":
        """The part of the content that passes, if any. A screen with only some of these needles can judge by it."""
        encoded = encode(content) if isinstance(content, str) else content
        clauses = [encoded[start:end] for start, end in self._clauses(encoded)]
        found = Excerpt(content, encoded, clauses) if clauses else None
        return found if found and self.confirms(found) else None

    def confirms(self, found: "Excerpt") -> bool:
        return self._is_spelt_in(found) or any(map(self.passes, found.attached))

    def passing(self, contents: Sequence[bytes]) -> list[int]:
        """The indexes of the contents that pass. For short ones, this is far quicker than asking about each."""
        self.on_page(len(contents))
        joined, clauses = b"\0".join([b"", *contents]), defaultdict(list)
        if not (spans := list(self._clauses(joined))):
            return []
        # Where the break before each content is.
        starts = list(map(add, accumulate(map(len, contents), initial=0), count()))
        for start, end in spans:
            for index in range(bisect_right(starts, start) - 1, bisect_left(starts, end)):
                clauses[index].append(joined[max(start, starts[index]) : min(end, starts[index + 1])])
        return [
            at for at in sorted(clauses) if self.confirms(Excerpt(contents[at], contents[at], clauses[at]))
        ]

    def _is_spelt_in(self, found: "Excerpt") -> bool:
        if found.folded is not None:
            return bool(self._outlines.search(found.folded))
        # In a binary format, the byte beside a word may look like a letter. So any needle will do.
        return _any_matches(self._exact, found.encoded) or any(
            _any_matches(self._exact, each) for each in found.whole_readings
        )

    def _clauses(self, content: bytes) -> Iterator[Span]:
        """Yields each needle or escape with what surrounds it, from one break to the next."""
        for pattern in self._suspects:
            at = 0
            while found := pattern.search(content, at):
                start, end = found.span()
                start = max([at, *(content.rfind(each, at, start + 1) for each in self._breaks)])
                at = self._to_a_break(content, max(end, at + 1)).end()  # type: ignore[union-attr]
                yield start, at
                if at == len(content):
                    break

    @cached_property
    def _suspects(self) -> list[Any]:
        return _in_bytes(self.needles, b"|".join([b"", DISGUISES, attachments.START.encode()]))

    @cached_property
    def _exact(self) -> list[Any]:
        return _in_bytes(self.needles, b"")

    @cached_property
    def _outlines(self) -> Any:
        outlines = {each.outline or re.escape(each.text) for each in self.needles}
        return _compile(encode("|".join(sorted(outlines))), len(self.needles), re2.Options.Encoding.UTF8)


class Excerpt:
    """Content in which a screen has found needles, with the clauses around them."""

    def __init__(self, content: bytes | str, encoded: bytes, clauses: list[bytes]) -> None:
        self._content, self.encoded, self._clauses = content, encoded, clauses

    @cached_property
    def folded(self) -> bytes | None:
        """The clauses in each reading, or None if they cannot be read apart from the rest."""
        if not is_utf8(self.encoded):
            return None
        text = b"\0".join(self._clauses).decode()
        each_way = [Reading(text), *([Reading(text, as_path=True)] if _AMBIGUOUS.search(text) else [])]
        # A break can cut a colour code in two, and an escape can swallow the backslash that ended a word.
        if _BACKSLASH_AND_ESCAPE in text or any("\x1b" in each.plain for each in each_way):
            return None
        return encode("\0".join([text, *(each.folded for each in each_way)]))

    @cached_property
    def attached(self) -> list[str]:
        return attachments.in_bytes(self.encoded)

    @cached_property
    def whole_readings(self) -> list[bytes]:
        text = self._content if isinstance(self._content, str) else decode(self._content)[0]
        return [encode(each.folded) for each in readings(text)]


def _in_bytes(needles: tuple[Needle, ...], ending: bytes) -> list[Any]:
    with _compiling:  # Sources are searched side by side, mostly for the same needles.
        return (_for_a_few if len(needles) <= _FEW else _for_a_crowd)(needles, ending)


def _byte_patterns(needles: tuple[Needle, ...], ending: bytes) -> list[Any]:
    patterns = map(byte_patterns.any_of, batches(needles, _AT_ONCE))
    return [_compile(each + ending, len(needles), re2.Options.Encoding.LATIN1) for each in patterns]


# Each person's take about 20 ms to make, and are wanted again for every source. A crowd's are large.
_for_a_few, _for_a_crowd = lru_cache(32)(_byte_patterns), lru_cache(1)(_byte_patterns)
_compiling = Lock()


def _compile(pattern: bytes, needles: int, encoding: Any) -> Any:
    options = re2.Options()
    options.encoding, options.case_sensitive = encoding, False
    options.max_mem = max(_MEMORY, _MEMORY_EACH * needles)
    options.log_errors = False  # An error would print the person's name.
    compiled = re2.compile(pattern, options)
    if needles > _FEW:
        re2.purge()  # Its cache would keep a hundred of these in a worker.
    return compiled


def _any_matches(patterns: list[Any], content: bytes) -> bool:
    return any(pattern.search(content) for pattern in patterns)
