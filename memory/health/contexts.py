"""Which entries of a file have the same context, so that one can stand in for another.

A line of Markdown takes its meaning from its heading, its paragraph and the record, question or person that it
follows. Every doubt ends a context: the cost is only that a duplicate stays.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from memory.health.entries import SPACE, Entry
from memory.health.snapshot import File
from memory.search import passages

_LIST_ITEM = re.compile(r"(?:[-*+•]|\d+[.)])\s")
_LABEL = re.compile(r"#|[-=*_]{3,}$|.*:\**$|\*\*[^*]+\*\*$")
_COUNT = re.compile(
    r"(?i)(?<![\w:/.-])(?:\d{1,3}|both|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)(?![\w/-]|[:.]\d)"
)
_MARKUP = re.compile(r"^[-*+•]\s+(?:\[[ xX]\]\s+)?|[*_`\"]")
_FIELD = re.compile(
    r"(?P<label>[^\W\d][\w ()'’/.-]{0,40}?)(?::\s|：|\s?=|\t)|\[[^\]]{1,40}\][:\s]|<[^>]{1,40}>\s"
)
_PARTICLES = {"al", "bin", "da", "de", "del", "den", "der", "di", "du", "la", "le", "van", "von"}
_WHO = re.compile(r"(?i)name|who|person|user|customer|client|patient|guest|contact|child|\bid\b|date")
_WHEN = re.compile(r"[\[(]?\d{1,4}[-/.:]\d|\d{1,2} [^\W\d]+ \d{4}|[^\W\d]+ \d{1,2}(?:, \d{4})?$")
_SUBJECT = re.compile(
    r"(?P<name>[^\W\d][\w -]{1,40}?)(?:['’]s | \(| (?:is|was|has|had|said|wrote|\w\w+ed)\b)"
)
# Quotations, numbered steps and payments repeat on purpose. A pronoun or an answer leans on the line before it.
_NEVER = re.compile(
    r"(?i)>|\d+[.)]\s|\W*$|</?\w+[^>]*>$|.*[$€£¥]\s?\d|(?:yes|no|ok|okay|none|done)\W*$"
    r"|(?:he|she|they|it|his|her|their|its|this|that|these|those|same|then|ditto)\b"
)


def of_lines(file: File) -> Iterator[list[Entry]]:
    for section in _sections(file):
        yield from _records(section)


def is_one_list(file: File) -> bool:
    """Whether a line would mean the same anywhere in the file."""
    sections = list(filter(None, _sections(file)))
    return len(sections) <= 1 and all(len(list(_records(section))) == 1 for section in sections)


def _sections(file: File) -> Iterator[list[tuple[Entry, bool]]]:
    """Each heading's, list's or paragraph's lines, and whether the layout would let each one go."""
    found = file.entries()
    if not found:
        return
    every = [part.text for part in passages.lines(file.content)]
    places = [at for at, line in enumerate(every) if line.strip(SPACE)]
    lines = [every[at] for at in places]
    gap_before = [True, *(later > earlier + 1 for earlier, later in pairwise(places)), True]
    section: list[tuple[Entry, bool]] = []
    fence, counted = "", False
    for entry, line, following in zip(found, lines, [*lines[1:], ""], strict=True):
        at = entry.number
        # Lines that stand alone are one list. A paragraph of several may be one person's record.
        if at and gap_before[at] and not (gap_before[at - 1] and gap_before[at + 1]):
            yield section
            section = []
        labels_a_list = _LIST_ITEM.match(following) and not (line[0] in " \t" or _LIST_ITEM.match(line))
        if fence:
            fence = "" if entry.raw.startswith(fence) else fence
        elif opening := re.match(r"`{3,}(?!.*`)|~{3,}" + ("|---$" if at == 0 else ""), entry.raw):
            fence = opening[0]
        elif labels_a_list or following.startswith(("===", "---")) or _LABEL.match(entry.raw):
            yield section
            section, counted = [], bool(_COUNT.search(entry.raw))
        elif line[0] not in " \t|":
            section.append((entry, not (counted or following.startswith((" ", "\t")))))
    yield section


def _records(section: list[tuple[Entry, bool]]) -> Iterator[list[Entry]]:
    """A section, divided at each line that may change whom or what the next ones are about."""
    texts = [_MARKUP.sub("", entry.text) for entry, _ in section]
    several_fields = len(set(filter(_FIELD.match, texts))) > 1
    # In a plain list of names, or of statements that each name their subject, no line leans on another.
    plain = all(map(_is_name, texts)) or all(map(_names_its_subject, texts))
    group: list[Entry] = []
    opener = ""
    for (entry, free), text in zip(section, texts, strict=True):
        if field := _FIELD.match(text):
            opens = several_fields or bool(_WHO.search(field["label"] or ""))
        else:
            opens = not plain and (_is_name(text) or _names_its_subject(text))
        opens = opens or text.endswith(("?", "？")) or bool(_WHEN.match(text))
        if opens and text != opener:
            yield group
            group = []
        # Only a copy that directly follows a line that opens a record has that line's context.
        opener = text if opens else ""
        if free and not _NEVER.match(text):
            group.append(entry)
    yield group


def _names_its_subject(text: str) -> bool:
    found = _SUBJECT.match(text)
    return bool(found and _is_name(found["name"]))


def _is_name(text: str) -> bool:
    words = [word for word in text.split() if word not in _PARTICLES]
    return 0 < len(words) <= 4 and all(word[0].isupper() for word in words)
