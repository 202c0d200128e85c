"""Bringing what people and helpdesks write into one spelling, and splitting it into tags."""

import re
import unicodedata

# A cell with one of these is a phrase, such as "do not delete" or "droit de suppression", and no list of tags.
_PHRASE = re.compile(
    r"(?:^| )(?:not|no|don.?t|nicht|keine?|pas|non|nao|niet|geen|to|of|my|me|and|droit|demande|derecho|solicitud"
    r"|direito|pedido|diritto|richiesta|recht"
    r"|delete|remove|removal|erase|forgotten|loschen|supprimer|verwijderen)(?= |$)"
)


def unaccented(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(each for each in letters if not unicodedata.combining(each))


def plain(text: str) -> str:
    """Lower-case words with no accents, and single spaces between them."""
    return " ".join(re.findall(r"[^\W_]+", unaccented(text)))


def any_of(words: str) -> str:
    """A pattern for any one of these patterns, which are separated by spaces. `_` stands for a space in one."""
    return r"\b(?:{})\b".format("|".join(words.split()).replace("_", " "))


def tags(cell: str) -> list[str]:
    """Zendesk separates them with spaces. The others use commas, and allow spaces in a tag."""
    if re.search(r"[,;|\n]", cell):
        return [each.strip() for each in re.split(r"[,;|\n]", cell) if each.strip()]
    return [cell] if _PHRASE.search(unaccented(cell)) else cell.split()
