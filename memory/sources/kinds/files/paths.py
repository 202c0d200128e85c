"""Whose a path is. A pattern is matched level by level, so no placeholder spans a `/`."""

import re
from collections.abc import Collection
from typing import NamedTuple

from memory.sources.support.patterns import Pattern, Start

_PLACEHOLDER = re.compile(r"(\{id\}|\{conv\}|\*)")


class Place(NamedTuple):
    """What a path says. It is all empty for one that fits no pattern."""

    user: str = ""
    conversation: str = ""
    depth: int = 0  # How many folders lie above the first name that has either.
    session: str = ""  # From the one to the other, where one name has both.

    @property
    def fits(self) -> bool:
        return bool(self.user or self.conversation)


class _PathPattern:
    def __init__(self, text: str) -> None:
        self.deep = text.endswith(("/", "/**"))
        self.text = text.rpartition("/")[0] if self.deep else text
        levels = self.text.split("/")
        if "**" in self.text:
            raise ValueError("** can only come last, after a /.")
        if {"", ".", ".."}.intersection(levels):
            raise ValueError("Write it from the top of the folder, and end it in / to take a whole folder.")
        if re.search("[{}]", _PLACEHOLDER.sub("", text)):
            raise ValueError("Its placeholders are {id} and {conv}.")
        counts = text.count("{id}"), text.count("{conv}")
        if max(counts) != 1:
            raise ValueError("It needs {id} or {conv}, and can have each only once.")
        self._levels = [Pattern(each) if "{" in each else re.compile(_loosely(each)) for each in levels]

    def place(self, names: list[str], *, folder: bool) -> Place:
        """A folder need only be on the way to paths that fit."""
        spare = len(names) - len(self._levels)
        is_short = spare < 0 or (spare == 0 and self.deep)  # `users/index.json` is no user's folder.
        if (spare > 0 and not self.deep) or (is_short and not folder):
            return Place()
        found = Place()
        for depth, (level, name) in enumerate(zip(self._levels, names, strict=False)):
            if not isinstance(level, Pattern):
                if not level.fullmatch(name):
                    return Place()
            elif fit := level.fit(name):
                first = found.depth if found.fits else depth
                before, *_, after = _PLACEHOLDER.split(self.text.split("/")[depth])
                session = name.removeprefix(before).removesuffix(after) if all(fit) else ""
                found = Place(found.user or fit.user, found.conversation or fit.conversation, first, session)
            else:
                return Place()
        return found

    def start(self, token: str, value: str) -> Start:
        """How the paths begin that have this value for the placeholder."""
        text, *rest = _PLACEHOLDER.split(self.text + "/" * self.deep)
        if rest[0] != token:
            return Start(text, value)
        # A folder on the way is theirs too. Where one name has both IDs, the value can be all of that name.
        ending, slash, _ = rest[1].partition("/")
        if slash or len(rest) == 2:
            return Start(text + value + ending + slash, value, whole=not slash)
        return Start(text + value, value)


class Layout:
    def __init__(self, text: str) -> None:
        """Raises ValueError unless each of the patterns, which commas separate, has one reading."""
        self._patterns = [_PathPattern(each.strip()) for each in text.split(",") if each.strip()]
        if not self._patterns:
            raise ValueError("It needs {id} or {conv}.")

    def place(self, path: str, *, folder: bool = False) -> Place:
        """By the first pattern that fits."""
        names = path.removesuffix("/").split("/")
        places = (each.place(names, folder=folder or path.endswith("/")) for each in self._patterns)
        return next((place for place in places if place.fits), Place())

    def starts(self, users: Collection[str], conversations: Collection[str]) -> list[Start]:
        """How the paths of these users and conversations begin. No path has two of them."""
        every = {
            pattern.start(token, value)._replace(inner="")
            for pattern in self._patterns
            for token, values in (("{id}", users), ("{conv}", conversations))
            for value in values
            if token in pattern.text
        }
        kept: list[Start] = []
        for start in sorted(every):
            if not (kept and not kept[-1].whole and start.text.startswith(kept[-1].text)):
                kept.append(start)
        return kept

    def any_reading(self, users: Collection[str]) -> re.Pattern[str]:
        """Matches each path that an app could have made for one of these users, whoever's it is taken to be."""
        user = "|".join(map(re.escape, users))
        forms = [
            _loosely(each.text, user) + "(?:/.*)?" * each.deep
            for each in self._patterns
            if users and "{id}" in each.text
        ]
        return re.compile("|".join(forms) or "(?!)", re.DOTALL)


def _loosely(text: str, user: str = "") -> str:
    forms = {"{id}": f"(?:{user})", "{conv}": "[^/]+", "*": "[^/]+"}
    return "".join(forms.get(piece) or re.escape(piece) for piece in _PLACEHOLDER.split(text))
