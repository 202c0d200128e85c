"""The forms in which the texts of entries are compared."""

import re
from unicodedata import normalize

# Thai, Lao, kana and Han, which are written without spaces.
UNSPACED = "\u0e00-\u0eff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# \w leaves out combining marks, and with them the vowels of many scripts.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
LETTER = rf"(?:[^\W_{UNSPACED}]|[{_MARKS}])"

_FOLDED = bytes(ord(char.lower() if char.isalnum() else " ") for char in map(chr, range(128))).ljust(256)
_TOKEN = re.compile(rf"{LETTER}{{3,}}|[\uac00-\ud7a3]{{2}}")
_BIGRAM = re.compile(rf"(?=([{UNSPACED}]{{2}}))")
_WORD_FORM = r"""{0}+(?:[-_.,:/\\'@]{0}+)*|[^\s.,;:!?、。，；：！？"“”()]"""
_WORD, _ASCII_WORD = (re.compile(_WORD_FORM.format(letter)) for letter in (LETTER, "[a-zA-Z0-9]"))
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|(?<=[。！？；])|(?<![:：\s])[^\S\n]*\n\s*")
_CLAUSE_END = re.compile(r"(?<=[.!?;:,—])\s+|(?<=[。！？；：，、])|\n")
_LEAD_IN = re.compile(r"(?: (?:[-*]|and|also|now|the|note|\[ \S+ \]))+(?= )")
_MEANINGFUL = re.compile(r"!(?=[=\w(])|(?<![\w)])\.(?=[\w./])|[?？](?!\w)")
_ASKED = "¿"
_CODE_SIGN = re.compile(r"[/\\_=$`]|\.\w|--?(?<!\S-)\w|\d ?[KMGTkmgt][Bb]|<!--")
_CODE = re.compile(
    r"(<!--.*?(?:-->|\Z)|`[^`]*`|(?<=\d) ?[KMGTkmgt][Bb](?:ps|it)?\b"
    r"|(?<!\S)(?:--?\w\S*|(?=\S*?(?:[/\\_=$]|\.\w))\S+))"
)


def tokens(text: str) -> set[str]:
    """What scores are counted in: words of three letters or more, or else pairs of characters."""
    if text.isascii():
        return {word for word in text.encode().translate(_FOLDED).decode().split() if len(word) > 2}
    text = normalize("NFKC", text).casefold()
    return set(_TOKEN.findall(text) + _BIGRAM.findall(text))


def canonical(text: str) -> str:
    """Returns a form that is equal for exact duplicates. Case counts only in paths, code, flags and the like."""
    text = " ".join(normalize("NFC", text).split())
    lower = text.lower()
    if text == lower or not _CODE_SIGN.search(text):
        return lower
    return "".join(part if odd % 2 else part.lower() for odd, part in enumerate(_CODE.split(text)))


def words(text: str) -> list[str]:
    """Every word and symbol, however short, without the punctuation of prose."""
    text = normalize("NFC", text).replace("’", "'")
    return (_ASCII_WORD if text.isascii() else _WORD).findall(text)


def sentences(text: str) -> list[str]:
    """A line that ends in a colon stays with the next, whose meaning it can turn round."""
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence]


def restates(longer: str, shorter: str) -> bool:
    """Whether each sentence of `shorter` opens a clause of `longer`, unbroken and in the same order.

    Words put in front can change whom it is about, as in “The daughter of Bruno is allergic”.
    """
    clauses = [_spaced(clause) for clause in _CLAUSE_END.split(longer)]
    whole, openings = "", set()
    for clause in filter(str.strip, clauses):
        lead = _LEAD_IN.match(clause)
        openings |= {len(whole), len(whole) + (lead.end() if lead else 0)}
        whole += clause.rstrip()
    position = 0
    for sentence in filter(str.strip, map(_spaced, sentences(shorter))):
        fits = (at for at in sorted(openings) if at >= position and f"{whole} ".startswith(sentence, at))
        start = next((at for at in fits if not whole.startswith(_ASKED, at + len(sentence))), None)
        if start is None:
            return False
        position = start + len(sentence) - 1
    return True


def _spaced(text: str) -> str:
    """Its words, with the marks that are not mere punctuation: in `!=`, `.5`, `../`, and a question."""
    marked = _MEANINGFUL.sub(lambda found: {"!": "¬", ".": "·"}.get(found[0], _ASKED), canonical(text))
    return f" {' '.join(words(marked))} "
