"""A person's name as people write it: in either order, with a middle name, as a slug, or split over fields."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain

from memory.search import name_fields, name_outlines, vocabulary
from memory.search.byte_patterns import Needle
from memory.search.folding import Reading, Span, fold
from memory.search.longer_names import is_whole
from memory.search.vocabulary import NameWord
from memory.search.words import GAP, SPACE, Certainty, Found, whole_words

Unit = Sequence[NameWord]  # What stands between two spaces: Castaño-Díaz.

_LETTERS = r"[^\W\d_](?:[^\W\d_]|[\u0900-\u0dff]){0,20}"
_TYPED = re.compile(rf"{_LETTERS}(?:(?:[.,]? +|[.'-]){_LETTERS}){{1,9}}\.?")
_JOINT = rf"(?:{GAP}|\.)"
_DASH = rf"(?:{_JOINT}| - |-\r?\n *)?"
_MIDDLE = rf"(?P<middle>{_LETTERS}(?:\.?[ -]{_LETTERS}){{0,2}})\.?"
_NICKNAME = rf"""\\{{0,7}}["'“„«(]{_LETTERS}\\{{0,7}}["'”“»)]"""
_SUFFIXES = ("jr", "sr")
_END = "(?![a-zа-яα-ω])"  # Makes the pattern try a longer ending. `whole_words` has the last word.
_CELL = (  # An empty cell, for a middle name, may lie between.
    r"""(?P<gap>\\*["']?(?: {0,40}\| {0,40}(?:\| {0,40})?|[\t,;](?:(?:\\*["']){0,2}[\t,;])?|(?<=["']), )\\*["']?)"""
)
_CELL_OPENS = re.compile(r"""(?:^|[\n|\t,;\["']|\| +)\Z""")
_CELL_CLOSES = re.compile(r""" *(?:\Z|[\r\n|\t,;\]"'\\])""")
# Other punctuation, the tags between two cells, a form's next answer, or a key that `name_fields` does not know.
_APART = (
    r"""(?P<gap> ?[,;:(/"'“«][ ("'“«]{0,3}|["'”»)] |</\w{1,20}>\s{0,40}<\w{1,20}>"""
    r"""|\\{0,7}["']\s{0,40}\},\s{0,40}\{[^{}]{0,80}?(?:last|family|sur)[ _-]?name[^{}]{0,60}?: ?\\{0,7}["']"""
    r"""|\\{0,7}["']?[,;&\r\n]\s{0,40}\\{0,7}["']?\w[\w' -]{0,30}\\{0,7}["']? ?[:=] ?\\{0,7}["']?)"""
)
_TITLE = re.compile(r"(?<![\w'-])(?P<title>[^\s.,;:(\"'*]+)(?:\. ?| )\Z")
_TITLE_AFTER = re.compile(r"[ -](?P<title>[^\s.,;:!?)\"'*]+)")
_INITIALS = re.compile(r"(?<![\w'.])(?P<first>[^\W\d_])(?:(?:\.[ -]?| )[^\W\d_]){0,2}(?:\. ?| |_)\Z")
_INITIALS_AFTER = re.compile(r",? (?P<first>[^\W\d_])(?:\.(?: ?[^\W\d_]\.){0,2}|(?![\w'-]| \w))")


class Name:
    def __init__(self, units: Sequence[Unit]) -> None:
        self._units = units
        self._words = [word for unit in units for word in unit]
        self._capitalised = units[-1][0].capitalised
        self._longest = max((*units[0], *units[-1]), key=lambda word: len(word.folded))
        self._prefix = f"[{vocabulary.PREFIXES}]?" * ("\u0590" < self._words[0].folded[0] < "\u0700")

    @classmethod
    def typed(cls, term: str) -> "Name | None":
        """Returns None unless the term is two or more words of letters."""
        if not _TYPED.fullmatch(fold(term)) or term.count(",") > 1:
            return None
        family, _, given = Reading(term).plain.rpartition(",")
        ordered = f"{family} {given}" if fold(given).strip(" .") in _SUFFIXES else f"{given} {family}"
        units = [re.findall(r"[^.‐-―−־-]+\.?", each) for each in ordered.split()]
        if len(units) > 2 and fold(" ".join(units[0])).rstrip(".") in ("mr", "mrs", "ms", "dr", "prof"):
            del units[0]
        words = [[NameWord(each) for each in unit if fold(each).strip(".")] for unit in units]
        return cls(words) if len(words) > 1 and all(words) else None

    def needles(self, loosely: bool) -> list[Needle]:
        telling = [word for word in self._words if loosely and _is_telling(word)]
        alone = len(telling) == len(self._words)  # Otherwise a stem may be run together with a `van`.
        needles = [Needle(each) for each in self._longest.spellings]
        needles += (Needle(stem, starts_a_word=alone) for word in telling for stem in word.stems)
        return name_outlines.narrowed(needles, self._words, [self._longest, *telling], self._prefix)

    def find(self, reading: Reading, loosely: bool) -> Iterator[Found]:
        found: Iterable[Found] = ()
        if all(any(each in reading.folded for each in self._units[at][0].spellings) for at in (0, -1)):
            found = chain(self._in_prose(reading), self._in_cells(reading), self._in_fields(reading))
        if loosely:
            found = chain(found, ((span, Certainty.WEAK) for span in self._weaker(reading)))
        for span, certainty in found:
            if certainty and not any(word.is_misspelt_in(reading.spelling(span)) for word in self._words):
                yield span, certainty

    def _in_prose(self, reading: Reading) -> Iterator[Found]:
        for found in whole_words(self._in_order, reading.folded):
            written, whole = reading.spelling(found.span()), is_whole(reading, found.span())
            # In "Will price it", only the first word is written as a name.
            doubtful = self._capitalised and written[0].isupper() and written.split()[-1].islower()
            yield found.span(), min(whole, Certainty.WEAK) if doubtful else whole
        for pattern in self._with_a_middle_name:
            for found in whole_words(pattern, reading.folded):
                yield found.span(), min(_middle(reading, found), is_whole(reading, found.span()))
        for found in whole_words(self._surname_first, reading.folded):
            written = reading.spelling(found.span())
            small = (word.islower() and word not in vocabulary.PARTICLES for word in written.split())
            # Mark Price is not in "the price mark", nor in two lines that end and start with those words.
            doubtful = (" " in written and any(small)) or "\n" in written
            whole = is_whole(reading, found.span(), surname_first=True)
            yield found.span(), min(whole, Certainty.WEAK) if doubtful else whole

    def _in_cells(self, reading: Reading) -> Iterator[Found]:
        text = reading.folded
        for pattern in self._cells:
            for found in whole_words(pattern, text):
                start, end = found.span()
                whole = _CELL_OPENS.search(text, max(0, start - 42), start) and _CELL_CLOSES.match(text, end)
                if whole:  # Two strings side by side may as well be a list of two people.
                    certainty = Certainty.WEAK if ", " in found["gap"] else Certainty.SURE
                    yield (start, found.start("gap")), certainty
                    yield (found.end("gap"), end), certainty

    def _in_fields(self, reading: Reading) -> Iterator[Found]:
        for fields in name_fields.records(reading.folded):
            given, family = fields[0].value, fields[-1].value
            whole = (" ".join(each.value for each in order).rstrip(".") for order in (fields, fields[::-1]))
            ways = (*whole, f"{given} {family}".rstrip("."), f"{given.split()[0]} {family}")
            if any(self._in_order.fullmatch(each) or self._surname_first.fullmatch(each) for each in ways):
                yield from (((field.start, field.end), Certainty.SURE) for field in fields)
            elif self._shortened.fullmatch(f"{given} {family}"):
                yield from (((field.start, field.end), Certainty.WEAK) for field in fields)

    def _weaker(self, reading: Reading) -> Iterator[Span]:
        text = reading.folded
        if not any(stem in text for word in self._words if _is_telling(word) for stem in word.stems):
            return
        for pattern in self._altered:
            for found in whole_words(pattern, text):
                if is_whole(reading, found.span()) and (not found.lastgroup or _middle(reading, found)):
                    yield found.span()
        for found in (found for pattern in self._apart for found in whole_words(pattern, text)):
            halves = (found.start(), found.start("gap")), (found.end("gap"), found.end())
            whole = all(is_whole(reading, span) for span in (found.span(), *halves))
            if whole and not reading.spelling(halves[1]).islower():
                yield from halves
        for pattern, initial, is_given in self._lone_words:
            for found in whole_words(pattern, text):
                span = _with_title_or_initials(reading, found.span(), initial)
                if span and is_whole(reading, span) >= (Certainty.SURE if is_given else Certainty.WEAK):
                    yield span

    @cached_property
    def _splits(self) -> list[tuple[Sequence[Unit], Sequence[Unit]]]:
        """Each way to part it into given names and surnames."""
        return [(self._units[:at], self._units[at:]) for at in range(1, len(self._units))]

    @cached_property
    def _in_order(self) -> re.Pattern[str]:
        first, *middle, last = self._units
        comma = ",?" if last[0].folded in _SUFFIXES else ""
        initials = "".join(rf"(?:{_spelt([each])}|{each[0].folded[0]}\.?){comma}{_JOINT}" for each in middle)
        return re.compile(f"{_spelt([first])}{_JOINT}{initials}{_spelt([last])}{_END}")

    @cached_property
    def _with_a_middle_name(self) -> list[re.Pattern[str]]:
        return [re.compile(f"{_spelt(a)}{_JOINT}{_MIDDLE}{_JOINT}{_spelt(b)}{_END}") for a, b in self._splits]

    @cached_property
    def _surname_first(self) -> re.Pattern[str]:
        gap = rf"(?:[,،]{SPACE}|{_JOINT}|/)"
        return re.compile("|".join(f"{_spelt(b)}{gap}{_spelt(a)}{_END}" for a, b in self._splits))

    @cached_property
    def _cells(self) -> list[re.Pattern[str]]:
        orders = (each for split in self._splits for each in (split, split[::-1]))
        return [re.compile(f"{_spelt(a)}{_CELL}{_spelt(b)}") for a, b in orders]

    @cached_property
    def _surnames(self) -> list[Sequence[Unit]]:
        """All that follows the first word, and each part of that. The longest come first."""
        rest = self._units[1:]
        parts = [[[word]] for unit in rest for word in unit if _is_telling(word)]
        return [*(rest[at:] for at in range(len(rest)) if any(map(_is_telling, chain(*rest[at:])))), *parts]

    @cached_property
    def _any_surname(self) -> str:
        return "(?:" + ("|".join(dict.fromkeys(_inflected(each) for each in self._surnames)) or "(?!)") + ")"

    @cached_property
    def _shortened(self) -> re.Pattern[str]:
        given = self._units[0]
        return re.compile(rf"(?:{_spelt([given])}|{given[0].folded[0]}\.?) {self._any_surname}")

    @cached_property
    def _altered(self) -> list[re.Pattern[str]]:
        """With endings, with a part left out, or run together."""
        given, surname = _inflected(self._units[:1]), self._any_surname
        return [
            re.compile(f"{self._prefix}{given}{_JOINT}?{surname}{_END}"),
            re.compile(f"{self._prefix}{given}{SPACE}{_MIDDLE}{SPACE}{surname}{_END}"),
            re.compile(f"{given} {_NICKNAME} {surname}{_END}"),
            re.compile(f"{surname}(?:,{SPACE}|{_JOINT})?{given}{_END}"),
        ]

    @cached_property
    def _apart(self) -> list[re.Pattern[str]]:
        given, surname = _spelt(self._units[:1]), self._any_surname
        return [re.compile(f"{a}{_APART}{b}{_END}") for a, b in ((given, surname), (surname, given))]

    @cached_property
    def _lone_words(self) -> list[tuple[re.Pattern[str], str, bool]]:
        """Either end of the name, the other end's initial, and whether it is the end that was typed first."""
        first, last = self._units[0], self._units[-1]
        surname = re.compile(self._any_surname + _END), first[0].folded[0], False
        given = re.compile(_inflected([first]) + _END), last[0].folded[0], True
        return [surname, given] if any(map(_is_telling, first)) else [surname]


def _is_telling(word: NameWord) -> bool:
    """False for an initial or the `der` of `van der Berg`, which say nothing by themselves."""
    return len(word.folded) > 1 and word.folded not in (*vocabulary.PARTICLES, *_SUFFIXES)


def _spelt(units: Sequence[Unit]) -> str:
    return _joined(([word.pattern for word in unit] for unit in units), _JOINT)


def _inflected(units: Sequence[Unit]) -> str:
    return _joined(([word.inflected for word in unit] for unit in units), f"{_JOINT}?")


def _joined(units: Iterable[list[str]], joint: str) -> str:
    return joint.join(_DASH.join(unit) for unit in units)


def _middle(reading: Reading, found: re.Match[str]) -> Certainty:
    """Whether what stands between a given name and a surname is a middle name."""
    words = re.findall(r"[^\s.]+", reading.spelling(found.span("middle")))
    names = [word for word in words if len(fold(word)) > 1 or not word.isupper()]  # Less the initials.
    if re.search(r"\w\w\.\s", reading.folded[found.start("middle") : found.end()]):
        return Certainty.NONE
    if any(each in vocabulary.ORDINARY for word in names for each in fold(word).split("-")):
        return Certainty.NONE
    if not reading.spelling(found.span())[0].isupper():  # Without capitals, it could be any word.
        return Certainty.WEAK if len(names) < 2 else Certainty.NONE
    if not all(word[0].isupper() or fold(word) in vocabulary.PARTICLES for word in names):
        return Certainty.NONE
    return Certainty.SURE if len(names) < 2 and all(word[0].isupper() for word in names) else Certainty.WEAK


def _with_title_or_initials(reading: Reading, span: Span, initial: str) -> Span | None:
    """Widens a surname to `R. Lima`, `Lima, R.` or `Mr Lima`. None if it stands alone, or has another initial."""
    text, (start, end) = reading.folded, span

    def is_theirs(initials: re.Match[str]) -> bool:
        capital = reading.spelling(initials.span("first")).isupper()
        return initials["first"] == initial and (capital or "." in initials[0])

    if (initials := _INITIALS.search(text, max(0, start - 12), start)) and is_theirs(initials):
        return initials.start(), end
    if (initials := _INITIALS_AFTER.match(text, end)) and is_theirs(initials):
        return start, initials.end()
    if (title := _TITLE.search(text, max(0, start - 16), start)) and title["title"] in vocabulary.TITLES:
        return title.start(), end
    if (title := _TITLE_AFTER.match(text, end, end + 16)) and title["title"] in vocabulary.TITLES_AFTER:
        return start, title.end()
    return None
