"""Patterns that say whose a name is, such as `memories.{id}` or `{id}:*`.

`{id}` is the external ID without `user:`, `{conv}` is a conversation's ID, `*` is one segment, and a final `**` is
anything deeper.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from memory.identity import identifiers

_TOKEN = re.compile(r"(\{id\}|\{conv\}|\*\*|\*)")
_MARK = re.compile(r"[\W_]")


class Fit(NamedTuple):
    user: str
    conversation: str


class Start(NamedTuple):
    """Every name that a pattern gives to one ID begins with `text` and holds `inner`."""

    text: str
    inner: str
    whole: bool = False  # Nothing follows it.
    or_bare: bool = False  # The name may also be `text` less its last mark.

    @property
    def exactly(self) -> list[str]:
        return [self.text] if self.whole else [self.text[:-1]] if self.or_bare else []


class Pattern:
    def __init__(self, text: str, separators: str = "") -> None:
        """No placeholder spans one of `separators`. With none given, the marks beside each `*` separate.

        So under `{id}:*` the name `a:b:1` is `a:b`'s. Raises ValueError for a pattern that has two readings.
        """
        pieces = _TOKEN.split(text)
        literals, tokens = pieces[::2], pieces[1::2]
        if tokens.count("{id}") > 1 or tokens.count("{conv}") > 1:
            raise ValueError("It can have {id} and {conv} once each.")
        self.deep = "**" in tokens
        if self.deep and not (text.endswith("**") and tokens.count("**") == 1):
            raise ValueError("** can only come last.")
        between = [set(_MARK.findall(literal)) for literal in literals[1:-1]]
        if not all(marks.intersection(separators or marks) for marks in between):
            raise ValueError(
                f"Put a mark such as “{separators[:1] or ':'}” between its parts, with no * beside {{id}}."
            )
        self.names_user, self.names_conversation = "{id}" in tokens, "{conv}" in tokens
        beside = "".join(
            "".join(_MARK.findall(literals[at])[-1:] + _MARK.findall(literals[at + 1])[:1])
            for at, token in enumerate(tokens)
            if token in ("*", "**")
        )
        segment = f"[^{re.escape(separators or beside)}]+" if separators or beside else ".+"
        # Before `**`, nothing else would say where an ID ends.
        own = segment if separators or self.deep else ".+"
        forms = {"{id}": f"(?P<user>{own})", "{conv}": f"(?P<conversation>{own})", "*": segment, "**": ".*"}
        if self.names_user and self.names_conversation and not separators:
            first = min("{id}", "{conv}", key=tokens.index)
            mark = _MARK.findall(literals[tokens.index(first) + 1])[0]
            forms["{conv}"] = f"(?P<conversation>[^{re.escape(mark)}]+)"
        spelt = [forms[piece] if at % 2 else re.escape(piece) for at, piece in enumerate(pieces)]
        if self.deep and _MARK.fullmatch(literals[-2][-1:]):  # `a.**` takes in `a` itself.
            spelt[-3:] = [re.escape(literals[-2][:-1]), f"(?:{re.escape(literals[-2][-1])}.*)?"]
        self._pieces = pieces
        self._form = re.compile("".join(spelt), re.DOTALL)

    def fit(self, name: str) -> Fit | None:
        found = self._form.fullmatch(name)
        if not found:
            return None
        return Fit(
            found["user"] if self.names_user else "", found["conversation"] if self.names_conversation else ""
        )

    def starts(self, users: Iterable[str], conversations: Iterable[str]) -> list[Start]:
        """How the names of these users and conversations begin."""
        return [
            *(self._start("{id}", each) for each in sorted(users) if self.names_user),
            *(self._start("{conv}", each) for each in sorted(conversations) if self.names_conversation),
        ]

    def _start(self, token: str, value: str) -> Start:
        before, first, after, *rest = self._pieces
        if first != token:
            return Start(before, value)
        if not rest:
            return Start(before + value + after, value, whole=True)
        if rest[0] == "**" and _MARK.fullmatch(after[-1:]):
            return Start(before + value + after, value, or_bare=True)
        return Start(before + value + after, value)


def several(text: str, separators: str = "") -> list[Pattern]:
    """Patterns that commas separate, each of which names a user or a conversation."""
    patterns = [Pattern(each.strip(), separators) for each in text.split(",") if each.strip()]
    if not all(each.names_user or each.names_conversation for each in patterns):
        raise ValueError("It needs {id} once, or {conv}.")
    return patterns


def loosely(text: str, names: Iterable[str], deeper: str = "") -> re.Pattern[str]:
    """The patterns with these IDs in place, and wildcards that span any mark. More may follow the mark `deeper`."""
    theirs = "|".join(map(re.escape, names)) or "(?!)"
    forms = (
        "".join(
            re.escape(piece) if at % 2 == 0 else f"(?:{theirs})" if piece == "{id}" else ".+"
            for at, piece in enumerate(_TOKEN.split(each.strip()))
        )
        for each in text.split(",")
        if "{id}" in each
    )
    rest = f"(?:{re.escape(deeper)}.*)?" * bool(deeper)
    return re.compile("|".join(form + rest for form in forms) or "(?!)", re.DOTALL)


def first_fit(patterns: Iterable[Pattern], *names: str) -> Fit | None:
    for pattern in patterns:
        for name in names:
            if found := pattern.fit(name):
                return found
    return None


def shapes(names: Iterable[str], most: int = 8) -> list[tuple[str, int]]:
    """The commonest forms among these names, such as `support_ticket_<number>`, each with its count."""
    alike: dict[tuple[str, ...], Counter[tuple[str, ...]]] = defaultdict(Counter)
    for name in names:
        name = identifiers.UUID_FORM.sub("<uuid>", name)
        name = re.sub(r"(?<![^\W_])\d+(?![^\W_])", "<number>", re.sub(r"[\w.+-]+@[\w.-]+", "<address>", name))
        pieces = re.split(r"([.:/=&]|(?<=[^\W_])[_-](?=<))", name)
        alike[tuple(pieces[1::2])][tuple(pieces)] += 1
    found: Counter[str] = Counter()
    for forms in alike.values():
        # A part that takes many values is an ID. One that takes few is the app's own word.
        varies = [len(set(values)) > 2 for values in zip(*forms, strict=True)]
        for form, count in forms.items():
            found["".join("*" if many else piece for piece, many in zip(form, varies, strict=True))] += count
    return found.most_common(most)
