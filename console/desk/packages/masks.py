"""The names and passages that staff chose to hide everywhere in a request's package."""

from collections.abc import Iterable
from typing import NamedTuple

from console.desk.models import ErasureRequest
from memory.errors import Invalid
from memory.identity import identifiers

MAX_MASKS = 200
MAX_LENGTH = 2000


class Mask(NamedTuple):
    text: str
    # For a person who has a record: those of its values, such as a date of birth, that are hidden elsewhere too.
    details: tuple[str, ...] = ()


def stored(request: ErasureRequest) -> list[Mask]:
    return [Mask(text, tuple(details)) for text, details in request.masks or ()]


def tidy(text: str) -> str:
    """A mask matches across any white space, so it is kept with single spaces."""
    return " ".join(text.split())


def checked(texts: Iterable[str]) -> list[str]:
    """Returns each text once, tidied. Raises Invalid, without quoting it, for one that cannot be a mask."""
    tidied = (identifiers.check_text(tidy(text), "name or passage", MAX_LENGTH) for text in texts)
    wanted = list({text.casefold(): text for text in tidied if text}.values())
    if not wanted:
        raise Invalid("Give a name or passage to mask.")
    if any(sum(map(str.isalnum, text)) < 2 for text in wanted):
        raise Invalid("A mask needs at least two letters or digits.")
    check_number(len(wanted))
    return wanted


def check_number(count: int) -> None:
    if count > MAX_MASKS:
        raise Invalid(f"A package can have at most {MAX_MASKS} masks. Leave out whole items instead.")
