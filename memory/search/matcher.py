"""Recognising a person in a piece of text."""

import html
import json
import re
import unicodedata
from collections.abc import Collection, Iterable
from urllib.parse import unquote

from memory.errors import Invalid
from memory.identity import identifiers, uuids
from memory.identity.names import bare
from memory.search.encodings import decode

MAX_TERMS = 20

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Scripts with no space around a name.
_LETTER = rf"[^\W_{_UNSPACED}]"
_GAP = r"[\s_*`>+-]+"  # Markdown and addresses put these between the words of a name.
_COLOUR = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_ENCODED = re.compile(r"%[0-9A-Fa-f]{2}|&#?\w+;")
_DISGUISED = re.compile(rb"\\u|\x1b|" + _ENCODED.pattern.encode())
_ESCAPE = re.compile(r"(?:\\+u[0-9a-fA-F]{4})+|\\+[nrt/]")
# Stray bytes are read as Latin-1, curly apostrophes as straight ones, and invisible marks not at all.
_PLAIN = {0xDC00 + byte: byte for byte in range(0x80, 0x100)} | dict.fromkeys(
    [0xAD, 0x200B, 0x200C, 0x200D, 0xFEFF]
)
_PLAIN |= {0x2019: 0x27, 0x2010: 0x2D, 0x2011: 0x2D}
# A key, then perhaps the start of a list or of an object with an `id`, then the ID with nothing else in its value.
# It takes up no text, since one field can lie inside another.
_FIELD = (
    r"""(?m)(?<![\w-])(?=(?P<key>[\w-]{1,64})\\*["']?[ \t]*[:=]\s{0,80}"""
    r"""(?:\[[^\[\]{}]{0,2000}?(?<=[\[,\s])|\{[^{}]{0,500}?(?<![\w-])id\\*["']?[ \t]*:\s{0,80})?"""
    r"""(?:\\*["'])?(?P<value>ID)(?:\\*["']|[ \t]*(?=[,}\]&;\r\0]|$)))"""
)
_NEVER_A_PERSON = {"role", "type", "content", "text", "source", "model", "status", "v"}
_MEASURE = re.compile(
    r"(?:^|_)(?:n|count|total|quantity|qty|amount|price|step|index|version|tokens|size|age|score)$"
)
_PERSON = re.compile(
    r"(?:^|[_-])(?:user|customer|cust|client|member|account|owner|actor|author|person|contact|patient|student|"
    r"employee|sender|recipient|uid|by)s?(?:[_-]?ids?)?$"
)


def reveal(text: str) -> str:
    """The text, followed by itself with JSON's, URLs' and HTML's escapes undone."""
    if "\\" in text:
        text = f"{text}\0{_ESCAPE.sub(_unescape, text)}"
    if ("%" in text or "&" in text) and _ENCODED.search(text):
        text = f"{text}\0{html.unescape(unquote(text))}"
    # A terminal's colour code ends in a letter, which would join the name.
    return _COLOUR.sub("", text) if "\x1b" in text else text


def fold(text: str) -> str:
    """One spelling for every case, Unicode form and escape."""
    text = reveal(text)
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text.translate(_PLAIN)).casefold())


def is_searchable(term: str) -> bool:
    return len(re.findall(r"[^\W_]", fold(term))) >= (2 if re.search(f"[{_UNSPACED}]", term) else 3)


def is_full(term: str) -> bool:
    """Whether a name or number from a link is enough to tell one person by. A first name alone is not."""
    if not re.search(r"[^\W\d_]", term):
        return len(re.findall(r"\d", term)) >= 7
    return is_searchable(term) and (len(term.split()) > 1 or bool(re.search(f"[{_UNSPACED}@]", term)))


def is_distinctive(name: str) -> bool:
    """Whether an ID, less its prefix, is unlikely to stand in a text by chance. `cust-1` is; `ana` and `42` are not."""
    if not re.search(r"[^\W\d_]", name):
        return uuids.is_one(name)
    return (
        len(name) >= 6 if re.search(r"\d", name) else len(name) >= 8 and bool(re.search(r"\w[._@-]\w", name))
    )


def check_terms(terms: Iterable[str]) -> tuple[str, ...]:
    checked = tuple(
        dict.fromkeys(filter(None, (identifiers.check_text(term, "name", 200) for term in terms)))
    )
    if len(checked) > MAX_TERMS:
        raise Invalid(f"A request can search for at most {MAX_TERMS} names and addresses.")
    for term in checked:
        if not is_searchable(term):
            raise Invalid(f"“{term}” is too short to search for. Give a whole name or address.")
    return checked


class Matcher:
    """Matches terms as whole words in any case, so that Ann is not found in Annual, and IDs exactly."""

    def __init__(
        self,
        terms: Iterable[str] = (),
        ids: Collection[str] = (),
        *,
        loosely: bool = False,
        in_any_field: bool = False,
        others: Iterable[str] = (),
    ) -> None:
        """A distinctive ID must stand alone, or `loosely` may be part of a longer name.

        Any other ID counts only `loosely`, behind its prefix or as a whole field. A small number is in many
        fields, so the key must say that it is a person, or with `in_any_field` not say that it is a measure.
        `others` are other people's IDs that hold one of these, and are passed over.
        """
        words = [list(filter(None, re.split(_GAP, fold(term).partition("\0")[0]))) for term in terms]
        self._words = [max(re.split(r"[\W_]+", " ".join(each)), key=len) for each in words]
        self._terms = re.compile("|".join(map(_whole, words)) or "(?!)")
        self.has_terms = bool(words)
        long = {name for name in map(bare, ids) if is_distinctive(name)}
        short = {value for value in ids if loosely and bare(value) not in long}
        long = {
            each.lower() if uuids.is_one(each) else each for name in long for each in uuids.spellings(name)
        }
        self._names = {name.lower() for name in (*long, *map(bare, short))}
        self._ids = re.compile(
            "|".join([*(_id(each, loosely) for each in long), *(_id(each) for each in short)]) or "(?!)"
        )
        self._fields = (
            re.compile(_FIELD.replace("ID", "|".join(re.escape(bare(each)) for each in short)))
            if short
            else None
        )
        self._in_any_field = in_any_field
        self._others = re.compile(
            "|".join(_id(each, True) for each in sorted(others, key=len, reverse=True)) or "(?!)"
        )
        self._needles = [*self._words, *(fold(name).partition("\0")[0] for name in self._names)]
        # Plain ASCII text that lacks all of these does not name the person.
        self.ascii_words = [needle for needle in self._needles if needle.isascii()]

    def finds(self, text: str) -> bool:
        if self._words:
            folded = fold(text)
            if any(word in folded for word in self._words) and self._terms.search(folded):
                return True
        return self.finds_id(text)

    def finds_id(self, text: str) -> bool:
        if not self._names:
            return False
        text = reveal(text)
        lower = text.lower()
        if not any(name in lower for name in self._names):
            return False
        return bool(self._ids.search(self._others.sub("\0", text))) or self.finds_field(text)

    def finds_field(self, text: str) -> bool:
        """Whether a short ID is the whole value of a field, in JSON, YAML or `key=value`."""
        return bool(self._fields) and any(map(self._is_a_person, self._fields.finditer(text)))  # type: ignore[union-attr]

    def may_find(self, content: bytes) -> bool:
        """A quick test that is never wrongly false."""
        plain = content.isascii() and not _DISGUISED.search(content)
        folded = content.decode().lower() if plain else fold(decode(content)[0])
        return any(needle in folded for needle in self._needles)

    def _is_a_person(self, field: re.Match[str]) -> bool:
        key, value = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", field["key"]).lower(), field["value"]
        if key in _NEVER_A_PERSON or _MEASURE.search(key):
            return False
        small = value.isdecimal() and len(value) < 5
        return self._in_any_field or not small or bool(_PERSON.search(key))


def _id(name: str, loosely: bool = False) -> str:
    spelt = f"(?i:{name})" if uuids.is_one(name) else re.escape(name)
    if loosely:
        return f"(?<!{_LETTER}){spelt}(?!{_LETTER})"
    return rf"(?<!{_LETTER}|[_@])(?<!{_LETTER}[.+-]){spelt}(?!{_LETTER}|[_@]|[.+-]{_LETTER})"


def _whole(words: list[str]) -> str:
    unspaced = re.search(f"[{_UNSPACED}]", words[0])
    before = f"(?<!{_LETTER})" if re.match(_LETTER, words[0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, words[-1][-1:]) else ""
    if "@" in "".join(words):  # ann@ex.com is not mary.ann@ex.com, nor ann@ex.com.au.
        before, after = r"(?<![^\W_])(?<![^\W_][._+-])", r"(?![^\W_]|[.-][^\W_])"
    return before + (r"[\s_-]*" if unspaced else _GAP).join(map(re.escape, words)) + after


def _unescape(found: re.Match[str]) -> str:
    return json.loads('"' + re.sub(r"\\+", r"\\", found[0]) + '"')
