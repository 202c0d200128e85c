"""Recognising a person in a piece of text."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from anyascii import anyascii

from memory.errors import Invalid
from memory.identity import identifiers, uuids
from memory.identity.names import without_prefix
from memory.search import attachments
from memory.search.addresses import ADDRESS, Address
from memory.search.byte_patterns import Needle, unescaped_part
from memory.search.folding import UNSPACED, Reading, Rewrite, Span, fold, fold_plain, merged, readings
from memory.search.ids import standing
from memory.search.names import Name
from memory.search.phones import Phone
from memory.search.screen import Screen
from memory.search.unspaced_names import UnspacedName
from memory.search.words import Certainty, Phrase, Term, has_unspaced

MAX_TERMS = 20
_ROUNDS = 8
_SHOWN, _AROUND = 3, 60  # Places in attached files, and characters on each side.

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


def is_searchable(term: str) -> bool:
    return len(re.findall(r"[^\W_]", term)) >= (2 if has_unspaced(term) else 3)


def is_full(term: str) -> bool:
    """Whether a name or number from a link is enough to tell one person by. A first name alone is not."""
    if not re.search(r"[^\W\d_]", term):
        return len(re.findall(r"\d", term)) >= 7
    return is_searchable(term) and (len(term.split()) > 1 or bool(re.search(f"[{UNSPACED}@]", term)))


def is_distinctive(name: str) -> bool:
    """Whether an ID, less its prefix, is unlikely to stand in a text by chance. `cust-1` is; `ana` and `42` are not."""
    if not re.search(r"[^\W\d_]", name):
        return uuids.is_one(name)
    if re.search(r"\d", name):
        return len(name) >= 6
    return len(name) >= 8 and bool(re.search(r"\w[._@-]\w", name))


def check_terms(terms: Iterable[str]) -> tuple[str, ...]:
    """Returns each term once. Raises Invalid if there are too many, or one is too short or too long."""
    tidied = (identifiers.check_text(term, "name", 200) for term in terms)
    checked = tuple(dict.fromkeys(filter(None, tidied)))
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
        """`loosely` adds the weaker forms of the terms, such as an initial with the surname.

        A distinctive ID must stand alone, or `loosely` may be part of a longer name.

        Any other ID counts only `loosely`, behind its prefix or as a whole field. A small number is in many
        fields, so the key must say that it is a person, or with `in_any_field` not say that it is a measure.
        `others` are other people's IDs that hold one of these, and are passed over.
        """
        terms = list(terms)
        self._terms = [*map(_term, terms), *(_in_latin_letters(terms) if loosely else ())]
        self._loosely, self.has_terms = loosely, bool(terms)
        long = {name for name in map(without_prefix, ids) if is_distinctive(name)}
        short = {value for value in ids if loosely and without_prefix(value) not in long}
        long = {one.lower() if uuids.is_one(one) else one for name in long for one in uuids.spellings(name)}
        bare = [without_prefix(each) for each in short]
        self._names = {name.lower() for name in (*long, *bare)}
        self._alone, self._in_longer = (short, long) if loosely else (long, set[str]())
        self._fields = re.compile(_FIELD.replace("ID", "|".join(map(re.escape, bare)))) if short else None
        self._in_any_field = in_any_field
        self._other_ids = list(others)
        needles = [needle for term in self._terms for needle in term.needles(loosely)]
        self.screen = Screen([*needles, *map(_id_needle, (*long, *bare))])

    def finds(self, text: str) -> bool:
        return any(self._found(text))

    def spans(self, text: str) -> list[Span]:
        """Returns where the person is named in the text as it is written, in order and without overlaps."""
        spans = merged(self._found(text))
        for _ in range(_ROUNDS if spans else 0):  # Erasing one mention can uncover another that touched it.
            erased = Rewrite(text, ((start, end, "[]") for start, end in spans))
            if (more := merged([*spans, *map(erased.back, self._found(erased.text))])) == spans:
                break
            spans = more
        return spans

    def in_attachments(self, text: str, part: Span | None = None) -> list[str]:
        """Returns the first few places where a file in the text, or in that part, names the person, decoded."""
        files = (file for _, file in attachments.in_text(text, part))
        places = (file[max(a - _AROUND, 0) : b + _AROUND] for file in files for a, b in self.spans(file))
        return [
            " ".join(place.split()).encode(errors="backslashreplace").decode()
            for place in islice(places, _SHOWN)
        ]

    def may_find(self, content: bytes) -> bool:
        """A quick test on undecoded bytes. If it is False, `finds` is False too."""
        return self.screen.passes(content)

    def _found(self, text: str) -> Iterator[Span]:
        if not self.screen.passes_text(text):
            return
        usual, *as_a_path = readings(text)
        yield from self._term_spans(usual)
        for reading in as_a_path:  # It is asked only for the names that start right after a backslash.
            yield from (span for span in self._term_spans(reading) if text[span[0]] == "\\")
        yield from self._id_spans(usual)
        # No part of an attached file can be cut, so all of it counts.
        yield from (span for span, file in attachments.in_text(text) if self.finds(file))

    def _term_spans(self, reading: Reading) -> Iterator[Span]:
        least = Certainty.WEAK if self._loosely else Certainty.SURE
        for term in self._terms:
            for span, certainty in term.find(reading, self._loosely):
                if certainty >= least:
                    yield reading.as_written(reading.unfold(span))

    def _id_spans(self, reading: Reading) -> Iterator[Span]:
        yield from map(reading.as_written, self._ids_in(reading.plain))
        if reading.plain != reading.written:
            yield from (reading.as_written(reading.as_plain(span)) for span in self._ids_in(reading.written))

    def _ids_in(self, text: str) -> Iterator[Span]:
        lower = text.lower()
        if any(name in lower for name in self._names):
            others = standing(text, loosely=self._other_ids)
            masked = Rewrite(text, ((start, end, "\0" * (end - start)) for start, end in others)).text
            yield from standing(masked, self._alone, self._in_longer)
            yield from self._field_spans(text)

    def _field_spans(self, text: str) -> Iterator[Span]:
        fields = self._fields.finditer(text) if self._fields else ()
        return (field.span("value") for field in fields if self._is_a_person(field))

    def _is_a_person(self, field: re.Match[str]) -> bool:
        key, value = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", field["key"]).lower(), field["value"]
        if key in _NEVER_A_PERSON or _MEASURE.search(key):
            return False
        small = value.isdecimal() and len(value) < 5
        return self._in_any_field or not small or bool(_PERSON.search(key))


def _id_needle(name: str) -> Needle:
    """An ID is also looked for in the text as it is written, where nothing is folded."""
    folded = fold_plain(part := unescaped_part(name))
    return Needle(folded, outline=f"{re.escape(folded)}|{re.escape(part)}")


def _term(term: str) -> Term:
    if ADDRESS.fullmatch(fold(term)):
        return Address(term)
    return Phone.typed(term) or UnspacedName.typed(term) or Name.typed(term) or Phrase(term)


def _in_latin_letters(terms: Iterable[str]) -> list[Term]:
    """Greek and Cyrillic names as they are often typed abroad. Other scripts have no one such spelling."""
    names = (Name.typed(anyascii(term)) for term in terms if re.match("[\u0370-\u052f]", term))
    return [name for name in names if name]
