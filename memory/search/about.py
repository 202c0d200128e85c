"""Is a heading, a sentence or a record about the person, or does it only name them?

The words here are mostly English. Where none of them fits, the answer rests on where the name stands.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from memory.search.cuts import REDACTED, Cut, apply, relative, replacements, within
from memory.search.folding import Span

# Words that can stand beside a name and say no more than who it is.
_LABELS = re.compile(
    r"about|on|of|re|the|a|my|our|his|her|their|s|mr|mrs|ms|miss|dr|prof|herr|frau|mme|sr|sra|notes|note|"
    r"profile|details|info|name|full|email|e|mail|phone|tel|mobile|customer|contact|person|people|client|"
    r"patient|guest|member|user|employee|passenger|student|friend|colleague|sister|brother|mother|father|"
    r"mum|mom|dad|wife|husband|partner|son|daughter|aunt|uncle|cousin|neighbour|neighbor|boss|kunde|kundin|"
    r"cliente|nom|nombre|nome|naam"
)
_JOINS = r"and|or|und|oder|et|ou|y|e|en"
_BEFORE = re.compile(
    rf"(?:(?<!\w)(?i:{_JOINS}|with|to|from|for|by|via|cc|mit|von|für|avec|pour|con|com|para|met)|[&+]"
    r"|[A-Z]\w+ [A-Z]\w+(?: \([^()]*\))?,)[\s*_\[]*(?:(?i:my|our) \w+,? )?(?:(?:Mrs?|Ms|Dr)\.? )?\Z"
)
_ASIDE = re.compile(r"[*_]* \([^()]*\)")
_AFTER = re.compile(
    rf"(?:{_ASIDE.pattern})?[\s*_\]]*(?:(?:{_JOINS}|&|\+)\s|,\s*[A-Z]\w+(?: [A-Z]|,| and\b|\W*\Z))"
)
_DESCRIBED = re.compile(
    r"[*_\]]*(?:\s+\([^()]*\))?,?\s+(?:is|isn['’]t|was|has|had|lives|works|suffers|needs|takes|owes|who|ist|hat|est|es|tiene)\b"
)
_MORE = re.compile(r"[^\w\n]{0,20}\w")
_WRITER = re.compile(r"\b(?:I|(?i:we|ich|wir|je|nous|yo|eu|io|ik|wij))\b")
# An address or a number that follows the name closely is very likely theirs.
_WITH_DETAILS = re.compile(r"[^\w\n]{1,4}(?:\w{1,6}\W{1,2})?(?:[\w.+-]+@\w|\+?\d(?:[ ()-]{0,2}\d){8})")
_INTRODUCED = re.compile(r"[\s*_\]]*(?::|[–—(]|-\s)")
_GOES_ON = re.compile(r"(?:She|He|They|Her|His|Their|Sie|Er|Elle|Ella|Él|Ela|Ele|Lei|Lui|Zij|Hij)\b")
_SENTENCE_END = re.compile(
    r"""(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)(?<!\bSt)(?<!\b\w)([.!?]+["'’”)*_]*)\s+(?![a-z])"""
    r"|([。！？।؟۔]+)\s*|(;)\s+(?=[A-Z]\w+ [A-Z])"
)
_NAME_KEY = re.compile(
    r"(?:full|first|last|given|family|display|sur|fore|vor|nach|customer|patient|guest|passenger|client)?name"
    r"|nom|nombre|nome|naam|customer|patient|guest|passenger|client|person|who|kunde|kundin|cliente|employee|student|attendee"
)
_CONTACT_KEY = re.compile(
    r"e?mail(?:address)?|(?:tele)?phone(?:number)?|tel|mobile|(?:user|customer|member)?id"
    r"|profile|user|member|account|identity|(?:personal)?(?:details|info)"
)
_TWO_CAPITALS = re.compile(r"(?<!\w)([^\W\d_]+)\.? ([^\W\d_]{2,})(?!\w)")
# Two words with capitals are taken for a name, unless one is among these.
_TOPICS = re.compile(
    r"(?:medical|health|history|plan|step|type|number|date|order|item|preference|address|information|record|list|"
    r"status|summary|log|request|issue|background|travel|payment|street|road|row|lane|avenue|birth|and|in|at|"
    r"she|he|they)e?s?"
)


def is_only_them(text: str, spans: Sequence[Span]) -> bool:
    """Whether the text says who they are and nothing more, as `Customer: Ana Lima (Leeds)` does."""
    return bool(spans) and _are_labels(re.sub(r"\([^()]*\)", " ", apply(text, replacements(spans, " "))))


def is_only_them_in(text: str, spans: Sequence[Span], start: int, end: int) -> bool:
    return is_only_them(text[start:end], relative(spans, start, end))


def is_headed_by_them(text: str, spans: Sequence[Span]) -> bool:
    """Whether it is their name, alone or followed by a description."""
    start, end = spans[0]
    introduced = _are_labels(text[:start]) and bool(_INTRODUCED.match(text, end))
    return is_only_them(text, spans) or (introduced and not is_accompanied(text, spans[0]))


def names_another(text: str, spans: Sequence[Span] = (), *, at_start: bool = False) -> bool:
    """Whether it has, or starts with, what looks like the name of someone else."""
    words = (word.start() for word in re.finditer(r"\w+", text))
    starts = [len(text) - len(text.lstrip("*_[ "))] if at_start else words
    return any(
        (pair := _TWO_CAPITALS.match(text, start))
        and not within(spans, *pair.span())
        and all(
            word[0].isupper() and not (_LABELS.fullmatch(word.lower()) or _TOPICS.fullmatch(word.lower()))
            for word in pair.groups()
        )
        for start in starts
    )


def is_first_person(text: str) -> bool:
    return bool(_WRITER.search(text) or re.search(r"(?i)\b(?:my|our|me|user|mein\w*|mon|mi)\b", text))


def is_accompanied(text: str, span: Span) -> bool:
    """Whether the name stands beside someone else, as in `lunch with Ana Lima`, or in a list of people."""
    return bool(_BEFORE.search(text[max(span[0] - 80, 0) : span[0]]) or _AFTER.match(text, span[1]))


def is_subject(sentence: str, spans: Sequence[Span]) -> bool:
    """Whether it says something of them, and is not its writer's own account or a list of people."""

    def at(start: int, end: int) -> bool:
        if _WITH_DETAILS.match(sentence, end) and not names_another(sentence, spans):
            return True
        if is_accompanied(sentence, (start, end)) or not _MORE.match(sentence, end):
            return False
        writers_own = _WRITER.search(sentence, max(start - 200, 0), start)
        return bool(_DESCRIBED.match(sentence, end)) or not writers_own

    return is_only_them(sentence, spans) or any(at(*span) for span in spans)


def sentences(text: str, spans: Sequence[Span]) -> tuple[list[Cut], bool]:
    """Returns the cuts that take whole sentences, and whether any sentence is about the person.

    If some are, only those go, with the sentences that go on about them, and the others lose the name.
    """
    theirs: list[Span] = []
    named: list[Span] = []
    asides: list[Span] = []
    alone = False  # Whether the last of theirs named nobody else, to whom a pronoun could point.
    for start, end in _sentences(text, spans):
        sentence, inside = text[start:end], relative(spans, start, end)
        follows = bool(theirs) and not text[theirs[-1][1] : start].strip()
        if is_subject(sentence, inside) or (
            follows and alone and _GOES_ON.match(sentence) and not names_another(sentence, inside)
        ):
            theirs.append((theirs.pop()[0] if follows else start, end))
            alone = not names_another(sentence, inside)
        elif inside:
            named.append((start, end))
            for a, b in inside:
                if aside := _ASIDE.match(sentence, b):
                    asides.append((start + a, start + aside.end()))
    theirs += asides
    return [*replacements(theirs or named), *replacements(spans)], bool(theirs)


def record_is_theirs(fields: Iterable[tuple[str, bool]], *, by_contact: bool = True) -> bool:
    """Whether all of its name fields or, with none, any contact field names only the person.

    `fields` has each key whose value is not empty, and whether that value is only the person.
    """
    keyed = [(re.sub(r"[\W_]", "", key.lower()), theirs) for key, theirs in fields]
    names = [theirs for key, theirs in keyed if _NAME_KEY.fullmatch(key)]
    contacts = [theirs for key, theirs in keyed if by_contact and _CONTACT_KEY.fullmatch(key)]
    return all(names) if names else any(contacts)


def _are_labels(text: str) -> bool:
    words = re.finditer(r"[^\W\d_]+", text.replace(REDACTED, " ").lower())
    return all(_LABELS.fullmatch(word[0]) for word in words)


def _sentences(text: str, spans: Sequence[Span]) -> Iterator[Span]:
    start = 0
    for found in _SENTENCE_END.finditer(text):
        end = found.end(found.lastindex or 0)
        if not any(b > end for _, b in within(spans, end - 1, end + 1) if _ < end):
            yield start, end
            start = found.end()
    if text[start:].strip():
        yield start, len(text.rstrip())
