"""Ruling text out quickly, in two steps.

One pass over its bytes finds the needles, and the escapes that could hide one. Only the clause around each is then
folded, to see whether it holds a needle's outline: “climate” has the needle of Lima, but not as a word.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, count
from operator import add
from typing import Any

import re2

from memory.batching import batches
from memory.search import byte_patterns
from memory.search.byte_patterns import DISGUISES, Needle, encode
from memory.search.encodings import decode, is_utf8
from memory.search.folding import Reading, Span, readings

_AT_ONCE = 1000  # Needles in one pattern.
# The most that RE2 may use for a pattern, and for each needle. With too little it is a hundred times slower.
_MEMORY, _MEMORY_EACH = 32 * 2**20, 2**19
_BREAKS = ',"?=\0'  # No escape has one, so what lies between two folds alone as it does in its place.
_AMBIGUOUS = re.compile(r"\\[nrt]")
_BACKSLASH_AND_ESCAPE = r"\\\u"


class Screen:
    def __init__(self, needles: Iterable[Needle]) -> None:
        self.needles = sorted(set(needles))
        written = "".join(each.text for each in self.needles)
        self._breaks = bytes(ord(each) for each in _BREAKS if each not in written)
        self._to_a_break = re.compile(b"[^%s]*" % self._breaks if self._breaks else rb"(?s).*").match

    def passes(self, content: bytes | str) -> bool:
        """False only if no reading of the content holds a needle, as its outline has it."""
        encoded = encode(content) if isinstance(content, str) else content
        clauses = [encoded[start:end] for start, end in self._clauses(encoded)]
        return bool(clauses) and self._confirms(content, clauses)

    def passing(self, contents: Sequence[bytes]) -> list[int]:
        """The indexes of the contents that pass. For short ones, this is far quicker than asking about each."""
        joined, clauses = b"\0".join([b"", *contents]), defaultdict(list)
        if not (spans := list(self._clauses(joined))):
            return []
        # Where the break before each content is.
        starts = list(map(add, accumulate(map(len, contents), initial=0), count()))
        for start, end in spans:
            for index in range(bisect_right(starts, start) - 1, bisect_left(starts, end)):
                clauses[index].append(joined[max(start, starts[index]) : min(end, starts[index + 1])])
        return [index for index in sorted(clauses) if self._confirms(contents[index], clauses[index])]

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

    def _confirms(self, content: bytes | str, clauses: list[bytes]) -> bool:
        encoded = encode(content) if isinstance(content, str) else content
        if is_utf8(encoded):
            text = b"\0".join(clauses).decode()
            each_way = [Reading(text), *([Reading(text, as_path=True)] if _AMBIGUOUS.search(text) else [])]
            # A break can cut a colour code in two, and an escape can swallow the backslash that ended a word.
            if not (_BACKSLASH_AND_ESCAPE in text or any("\x1b" in each.plain for each in each_way)):
                seen = "\0".join([text, *(each.folded for each in each_way)])
                return bool(self._outlines.search(encode(seen)))
        # In a binary format, the byte beside a word may look like a letter. So any needle will do.
        if _any_matches(self._exact, encoded):
            return True
        text = content if isinstance(content, str) else decode(content)[0]
        return any(_any_matches(self._exact, encode(each.folded)) for each in readings(text))

    @cached_property
    def _suspects(self) -> list[Any]:
        return [self._compile(pattern + b"|" + DISGUISES) for pattern in self._patterns]

    @cached_property
    def _exact(self) -> list[Any]:
        return list(map(self._compile, self._patterns))

    @cached_property
    def _patterns(self) -> list[bytes]:
        return list(map(byte_patterns.any_of, batches(self.needles, _AT_ONCE)))

    @cached_property
    def _outlines(self) -> Any:
        outlines = {each.outline or re.escape(each.text) for each in self.needles}
        return self._compile(encode("|".join(sorted(outlines))), re2.Options.Encoding.UTF8)

    def _compile(self, pattern: bytes, encoding: Any = re2.Options.Encoding.LATIN1) -> Any:
        options = re2.Options()
        options.encoding, options.case_sensitive = encoding, False
        options.max_mem = max(_MEMORY, _MEMORY_EACH * len(self.needles))
        options.log_errors = False  # An error would print the person's name.
        compiled = re2.compile(pattern, options)
        if options.max_mem > _MEMORY:
            re2.purge()  # Its cache would keep a hundred of these in a worker.
        return compiled


def _any_matches(patterns: list[Any], content: bytes) -> bool:
    return any(pattern.search(content) for pattern in patterns)
