"""What the screen can know of a name beyond its letters, so that “limit” and “climate” do not pass for Lima.

Wherever `Name` finds one, a word of the text is a word of the name with at most an ending, or several run together.
"""

from collections.abc import Sequence

from memory.search.byte_patterns import Needle
from memory.search.vocabulary import ENDING, ENDINGS, NameWord, any_of
from memory.search.words import is_letter

_NO_LETTER = "[^0-9a-zа-яα-ω\u05d0-\u05ea\u0621-\u063a\u0641-\u064a]"  # Or none of the common ones.
_START = rf"(?:^|{_NO_LETTER}|\\[bfv])"  # Folding leaves these escapes, which JSON or COPY may have written.
_SHORT = 6  # A longer needle is seldom part of another word.
_AHEAD = 3  # Letters.
_LATIN_ENDINGS = ["", *filter(str.isascii, ENDINGS)]


def narrowed(
    needles: list[Needle], words: Sequence[NameWord], needed: Sequence[NameWord], prefix: str
) -> list[Needle]:
    """Every match holds one of the `needed` words. `prefix` is a pattern for what may be joined to its front."""
    forms = {form for word in words for form in word.forms}
    if any(" " in each or not (is_letter(each) and is_letter(each[-1:])) for each in forms):
        return needles
    one, either = any_of(form for word in needed for form in word.forms), any_of(forms)
    outline = f"{_START}{prefix}(?:{one}{ENDING}(?:$|{_NO_LETTER})|{either}{ENDING}{either})"
    return [each._replace(outline=outline, followed_by=_followers(each.text, forms)) for each in needles]


def _followers(start: str, forms: set[str]) -> tuple[str, ...]:
    if len(start) > _SHORT or not start.isascii():
        return ()
    rests = {form.removeprefix(start) for form in forms if form.startswith(start)}
    ended = {(rest + ending)[:_AHEAD] for rest in rests for ending in _LATIN_ENDINGS}
    return tuple(sorted({(each + form)[:_AHEAD] for each in ended for form in (" ", *forms)}))
