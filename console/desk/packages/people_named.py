"""Who is named in a package: the requester's own details, and other people's to suggest as masks."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from django.db.models import TextChoices

from console.desk.packages import json_values, masks, person_records
from console.desk.packages.masking import Masker
from console.desk.packages.masks import Mask
from console.desk.packages.person_records import PersonField
from console.desk.packages.texts import PackageText
from memory.identity import identifiers
from memory.identity.names import without_prefix
from memory.identity.subject import Subject
from memory.json_text import Shape
from memory.search.matcher import fold

_ADDRESS = re.compile(r"(?<![\w.+-])\w[\w.+-]{0,63}@(?:[^\W_][\w-]{0,62}\.){1,8}[^\W\d_]{2,24}(?!\w)")
# International, North American, or national behind a zero. A bare run of digits is more often an order number.
_TELEPHONE = re.compile(
    r"(?<![\w.:/+-])(?:\+\d(?:[ ().-]{0,2}\d){7,14}|(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}"
    r"|(?!\d\d[./-]\d\d[./-]\d{4})(?:\(0\d{1,4}\) ?|0\d{1,4}[ ./-])\d(?:[ .-]?\d){5,9})(?![\w:]|[.-]\d)"
)
_DIGITS = re.compile(r"\+?(?:[ ().-]*\d){7,15}")  # Enough under a key that says it is a telephone number.


class DetailKind(TextChoices):
    NAME = "name", "Name"
    ADDRESS = "email", "E-mail address"
    TELEPHONE = "telephone", "Telephone number"


@dataclass
class NamedDetail:
    what: DetailKind
    text: str
    first: PackageText  # Where it was first seen, less the text.
    items: set[str] = field(default_factory=set)
    details: set[str] = field(default_factory=set)  # The telling values of a name's records.


class People:
    def __init__(self, texts: Iterable[PackageText], person: Subject, given: Iterable[str]) -> None:
        """`given` are the names and addresses that staff confirmed as the requester's."""
        found: dict[str, NamedDetail] = {}
        for each in texts:
            for what, text, fields in _named_in(each.text, each.transcript):
                named = found.setdefault(text.casefold(), NamedDetail(what, text, each._replace(text="")))
                named.items.add(each.entry.ref)
                named.details.update(masks.tidy(one.text) for one in fields if person_records.is_telling(one))
        ids = [without_prefix(value) for value in person.external_ids if not identifiers.is_shared(value)]
        addresses = filter(None, map(identifiers.address_in, person.external_ids))
        known = {*given, *person.linked.terms, *person.linked.shared, *addresses}
        confirmed = Masker(Mask(term) for term in known if term.strip())
        theirs = [each for each in found.values() if _is_requester(each, ids, confirmed)]
        known.update(term for each in theirs for term in (each.text, *each.details))
        self.own = Masker(Mask(term) for term in known if term.strip())
        self._everyone = list(found.values())

    def mask(self, text: str) -> Mask:
        """Returns the mask, with the details of whoever it names, less those that the requester shares."""
        masker = Masker([Mask(text)])
        named = (each for each in self._everyone if each.details and masker.covers(each.text))
        details = {detail for each in named for detail in each.details}
        return Mask(text, tuple(sorted(each for each in details if not self.own.covers(each))))

    def is_name(self, text: str) -> bool:
        return any(
            each.what == DetailKind.NAME and each.text.casefold() == text.casefold()
            for each in self._everyone
        )

    def others(self, masked: Iterable[Mask]) -> list[NamedDetail]:
        """Returns the other people not masked yet, names first. An address in a record goes with its name."""
        masker = Masker(masked)
        left = [one for one in self._everyone if not (self.own.covers(one.text) or masker.covers(one.text))]
        details = {detail for each in left for detail in each.details}
        return sorted(
            (each for each in left if each.text not in details and sum(map(str.isalnum, each.text)) > 1),
            key=lambda each: (each.what != DetailKind.NAME, -len(each.items), each.text),
        )


def _is_requester(named: NamedDetail, ids: list[str], confirmed: Masker) -> bool:
    """Decides by a confirmed name, or an ID that spells it. Relatives share an address, so that is not enough."""
    if named.what != DetailKind.NAME:
        return named.what == DetailKind.ADDRESS and named.text.partition("@")[0] in ids
    words = set(re.findall(r"[^\W\d_]+", fold(named.text)))
    spelt = any(words <= set(re.findall(r"[^\W\d_]+", fold(value))) for value in ids)
    has_their_id = any(each in named.details for each in ids if "@" not in each)
    return spelt or has_their_id or confirmed.covers(named.text)


def _named_in(text: str, transcript: bool = False) -> Iterator[tuple[DetailKind, str, list[PersonField]]]:
    trees = json_values.documents(text, transcript=transcript)
    for name, fields in person_records.in_prose(text, trees):
        yield DetailKind.NAME, name, fields
    for start, end in json_values.spans_outside([(0, len(text))], trees):
        yield from _contacts(text[start:end])
    waiting = trees[::-1]
    while waiting:
        value = waiting.pop()
        waiting += reversed(value.inner)
        if value.structural:
            continue
        if name := person_records.name_of(text, value):
            yield DetailKind.NAME, name, list(person_records.fields_of(text, value, name))
        if value.key_at:
            yield from _contacts(value.key)
        if value.shape in (Shape.STRING, Shape.BARE):
            said = value.read(text)
            if person_records.TELEPHONE_KEY.search(value.key) and _DIGITS.fullmatch(said):
                yield DetailKind.TELEPHONE, masks.tidy(said), []
            elif value.shape == Shape.STRING:
                yield from _named_in(said)


def _contacts(text: str) -> Iterator[tuple[DetailKind, str, list[PersonField]]]:
    for address in _ADDRESS.findall(text) if "@" in text else ():
        yield DetailKind.ADDRESS, address, []
    for number in _TELEPHONE.findall(text):
        yield DetailKind.TELEPHONE, number, []
