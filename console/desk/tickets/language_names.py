"""The language that a ticket names, by its name or its locale."""

import re
from collections.abc import Sequence
from functools import cache

from babel import Locale

from console.desk.languages import Language
from console.desk.tickets.words import plain

_THREE_LETTERS = "eng:en deu:de ger:de fra:fr fre:fr spa:es por:pt ita:it nld:nl dut:nl"
_PREFIX = re.compile(r"^(?:lang|language|locale|sprache|langue|idioma|lingua|taal) ")
_LOCALE = re.compile(r"([a-z]{2})(?: (?:[a-z]{2}|\d{3}))?(?: utf ?8| x \w+)?")


def read(*, stated: Sequence[str] = (), tags: Sequence[str] = ()) -> tuple[str, str]:
    """Returns the Language or "", and the words for one that is stated but is not one of the seven."""
    if not stated:
        stated = [tag for tag in tags if _PREFIX.match(plain(tag)) or _is_tag(plain(tag))]
    found = {_one(_PREFIX.sub("", plain(each))) for each in stated}
    return (language, "") if len(found) == 1 and (language := found.pop()) else ("", ", ".join(stated))


def _is_tag(text: str) -> bool:
    """`it` is more often a department."""
    return (
        text != "it"
        and bool(_one(text))
        and ((len(text) > 3 and text in _names()) or bool(_LOCALE.fullmatch(text)))
    )


def _one(text: str) -> str:
    if locale := _LOCALE.fullmatch(text):
        return locale[1] if locale[1] in Language.values else ""
    # As in "Português (Brasil)" and "British English".
    found = {_names()[word] for word in text.split() if word in _names() and (len(word) > 3 or word == text)}
    return found.pop() if len(found) == 1 else ""


@cache
def _names() -> dict[str, str]:
    names = {plain(Locale(one).languages[code]): code for one in Language.values for code in Language.values}
    codes = {pair[:3]: pair[4:] for pair in _THREE_LETTERS.split()}
    return names | codes | {"castellano": "es", "flemish": "nl", "vlaams": "nl"}
