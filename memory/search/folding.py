"""Text with its escapes undone and in one spelling, and the way back to offsets in the text as it was written."""

import html
import json
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from urllib.parse import unquote

Span = tuple[int, int]

UNSPACED = (  # Scripts with no space around a name.
    "\u0e00-\u0eff\u1100-\u11ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
)
# Python does not count the vowel signs of India's scripts as letters.
LETTER = rf"(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0971-\u0dff])"
BASIC = (range(0x3400), range(0xA640, 0xE000), range(0xF900, 0x10000))
_FOLDED = (*BASIC, range(0x1D400, 0x1D800))  # With mathematical letters. `fold` changes nothing else.

_RUN = r"\\(?<!\\\\)\\*+"  # JSON inside a JSON string doubles its backslashes.
_UNIT = r"u(?:[dD][89abAB][0-9a-fA-F]{2}\\+u[dD][c-fC-F][0-9a-fA-F]{2}|[0-9a-fA-F]{4})"
# Each escape's pattern is one group, so that `split` returns the escapes too.
_JSON = re.compile(rf"({_RUN}(?:{_UNIT}|[nrt/]))")
_JSON_IN_A_PATH = re.compile(rf"({_RUN}(?:{_UNIT}|/))")
_IN_A_PATH = re.compile(r"\\[nrt](?:[a-z]|[^\x00-\x7f]|\\+u)")
_MORE = "(?:%[89ab][0-9a-f])"
_URL = re.compile(
    rf"(%(?i:[cd][0-9a-f]{_MORE}|e[0-9a-f]{_MORE}{{2}}|f[0-4]{_MORE}{{3}}|[0-9a-f]{{2}}))", re.ASCII
)
_NEXT = r"(?:\\++x[89ab][0-9a-f])"
_PYTHON = re.compile(  # As `repr` writes bytes, and characters that cannot be seen.
    rf"({_RUN}x(?:[cd][0-9a-f]{_NEXT}|e[0-9a-f]{_NEXT}{{2}}|f[0-4]{_NEXT}{{3}}|[89a-f][0-9a-f]))"
)
_NOT_ASCII = re.compile(r"[^\x00-\x7f][^\x00-\x7f]*")
_HTML = re.compile(r"(&#?\w{1,32};)", re.ASCII)
_COLOUR = re.compile(r"(\x1b\[[0-?]*[ -/]*[@-~])")  # It ends in a letter, which would join the name.
# Accents, Hebrew's and Arabic's optional vowels, and marks that cannot be seen.
_SILENT = re.compile(
    "[\xad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670"
    "\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufe00-\ufe0f\ufeff]"
)
_ALIKE = str.maketrans(
    dict(zip("øłđðħıŧىیکةәғқңөұүһі", "olddhitييكهагкноуухи", strict=True))
    | {"æ": "ae", "œ": "oe", "þ": "th"}
    | dict.fromkeys("‘’ʼʻ", "'")
    | dict.fromkeys("‐‑‒–—―−־", "-")
)


class Rewrite:
    """A text with some parts replaced, which knows where each of its offsets came from."""

    def __init__(self, source: str, changes: Iterable[tuple[int, int, str]]) -> None:
        self._old: tuple[list[int], list[int]] = ([], [])  # The starts and the ends of the changes.
        self._new: tuple[list[int], list[int]] = ([], [])
        pieces, at, growth = [], 0, 0
        for start, end, replacement in changes:
            pieces += [source[at:start], replacement]
            self._old[0].append(start)
            self._old[1].append(at := end)
            self._new[0].append(start + growth)
            growth += len(replacement) - (end - start)
            self._new[1].append(end + growth)
        self.text = "".join([*pieces, source[at:]])

    @classmethod
    def of(cls, source: str, pattern: re.Pattern[str], replace: Callable[[str], str]) -> "Rewrite":
        found = ((each.start(), each.end(), replace(each[0])) for each in pattern.finditer(source))
        return cls(source, found)

    def back(self, span: Span) -> Span:
        """Returns the span's offsets in the source. One that ends inside a change takes all of it."""
        return _carry(span, self._new, self._old)

    def forth(self, span: Span) -> Span:
        return _carry(span, self._old, self._new)


class Reading:
    """A text as it was `written`, `plain` without its escapes, and `folded`."""

    def __init__(self, written: str, *, as_path: bool = False) -> None:
        r"""`as_path` takes the `\n` of `C:\nancy` for a backslash and a letter."""
        self.written = self.plain = written
        self._undone: list[tuple[str, re.Pattern[str], Callable[[str], str]]] = []
        for sign, pattern, replace in (
            ("\\", _JSON_IN_A_PATH if as_path else _JSON, _from_json),
            ("\\x", _PYTHON, lambda escape: _from_url(re.sub(r"\\+x", "%", escape))),
            ("%", _URL, _from_url),
            ("%", _URL, _from_url),  # A URL inside another is escaped twice.
            ("&", _HTML, html.unescape),
            ("\x1b", _COLOUR, lambda code: ""),
        ):
            if sign in self.plain:
                self._undone.append((self.plain, pattern, replace))
                pieces = pattern.split(self.plain)
                pieces[1::2] = map(replace, pieces[1::2])
                self.plain = "".join(pieces)

    @cached_property
    def folded(self) -> str:
        return fold_plain(self.plain)

    def unfold(self, span: Span) -> Span:
        """From offsets in `folded` to those in `plain`."""
        return span if self.plain.isascii() else self._resized.back(span)

    def spelling(self, span: Span) -> str:
        """A span of `folded`, with its capitals and accents."""
        start, end = self.unfold(span)
        return self.plain[start:end]

    def as_written(self, span: Span) -> Span:
        """From offsets in `plain` to those in `written`, with whole escapes and every accent of the last letter."""
        start, end = span
        while end < len(self.plain) and unicodedata.category(self.plain[end]).startswith("M"):
            end += 1
        for step in reversed(self._steps):
            start, end = step.back((start, end))
        if self.written[start : start + 1] in ("b", "f", "n", "r", "t"):
            while start and self.written[start - 1] == "\\":
                start -= 1
        return start, end

    def as_plain(self, span: Span) -> Span:
        """From offsets in `written` to those in `plain`."""
        for step in self._steps:
            span = step.forth(span)
        return span

    @cached_property
    def _steps(self) -> list[Rewrite]:
        """Only a text with a match needs its offsets."""
        return [Rewrite.of(*each) for each in self._undone]

    @cached_property
    def _resized(self) -> Rewrite:
        unusual = set("".join(_NOT_ASCII.findall(self.plain)))
        uneven = "".join(sorted(each for each in unusual if len(fold_plain(each)) != 1))
        return Rewrite.of(self.plain, re.compile(f"[{uneven}]" if uneven else "(?!)"), fold_plain)


def readings(text: str) -> list[Reading]:
    """The ways to read a text. There are two if a backslash could be either an escape's or a Windows path's."""
    return [Reading(text), Reading(text, as_path=True)] if _IN_A_PATH.search(text) else [Reading(text)]


def reveal(text: str) -> str:
    """The text, followed by itself with JSON's, URLs' and HTML's escapes undone."""
    plain = Reading(text).plain
    return text if plain == text else f"{text}\0{plain}"


def fold(text: str) -> str:
    """One spelling for every case, accent, dash, Unicode form and escape."""
    return Reading(text).folded


def fold_character(character: str) -> str:
    point = ord(character)
    if 0xDC80 <= point <= 0xDCFF:  # A stray byte is read as Windows would.
        return fold_plain(bytes([point - 0xDC00]).decode("cp1252", "replace"))
    if not any(point in block for block in _FOLDED):
        return character
    if character.isdecimal():
        return str(int(character))
    apart = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    folded = _SILENT.sub("", apart).translate(_ALIKE)
    if character == "´":
        return "'"
    # ™ and ½ must not turn into letters that join a name.
    symbol = len(folded) > 1 and (not character.isalpha() or " " in folded)
    return character if symbol and not unicodedata.is_normalized("NFKC", character) else folded


def merged(spans: Iterable[Span]) -> list[Span]:
    """Returns the spans in order, with those that overlap made one."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start < result[-1][1]:
            result[-1] = result[-1][0], max(end, result[-1][1])
        else:
            result.append((start, end))
    return result


class _FoldTable(dict[int, str]):
    def __missing__(self, point: int) -> str:
        return self.setdefault(point, fold_character(chr(point)))


_TABLE = _FoldTable()


def fold_plain(plain: str) -> str:
    """As `fold`, but it leaves escapes as they are."""
    if plain.isascii():
        return plain.lower()
    encoded = plain.encode(errors="surrogatepass")
    if len(encoded) > len(plain) * 1.05:
        return plain.translate(_TABLE)
    # A few accents need not send every letter through the table.
    return _NOT_ASCII.sub(
        lambda run: run[0].translate(_TABLE), encoded.lower().decode(errors="surrogatepass")
    )


def _carry(span: Span, here: tuple[list[int], list[int]], there: tuple[list[int], list[int]]) -> Span:
    start, end = span
    if (at := bisect_right(here[0], start) - 1) >= 0:
        start = there[0][at] if start < here[1][at] else start - here[1][at] + there[1][at]
    if (at := bisect_left(here[0], end) - 1) >= 0:
        end = there[1][at] + max(end - here[1][at], 0)
    return start, end


@lru_cache(maxsize=4096)
def _from_json(escape: str) -> str:
    if escape[-5:-4] == "u" and escape.count("u") == 1:
        return chr(int(escape[-4:], 16))
    return json.loads('"' + re.sub(r"\\+", r"\\", escape) + '"')


@lru_cache(maxsize=4096)
def _from_url(escape: str) -> str:
    return unquote(escape, errors="surrogateescape")
