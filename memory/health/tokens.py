"""The forms in which the texts of entries are compared."""

import re
import string
from unicodedata import normalize

# Thai, Lao, kana and Han, which are written without spaces.
UNSPACED = "\u0e00-\u0eff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# \w leaves out combining marks, and with them the vowels of many scripts.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
LETTER = rf"(?:[^\W_{UNSPACED}]|[{_MARKS}])"

_BLANKED = str.maketrans(string.punctuation, " " * len(string.punctuation))
_TOKEN = re.compile(rf"{LETTER}{{3,}}|[\uac00-\ud7a3]{{2}}")
_BIGRAM = re.compile(rf"(?=([{UNSPACED}]{{2}}))")
_WORD = re.compile(rf"{LETTER}+(?:[-_.,:/\\'@]{LETTER}+)*|[^\s.,;:!?、。\"“”()]")
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|(?<=[。！？；])|(?<![:：\s])[^\S\n]*\n\s*")
_CODE_SIGN = re.compile(r"[/\\_=$`]|\.\w|--?(?<!\S-)\w|\d ?[KMGTkmgt][Bb]|<!--")
_CODE = re.compile(
    r"(<!--.*?(?:-->|\Z)|`[^`]*`|(?<=\d) ?[KMGTkmgt][Bb](?:ps|it)?\b"
    r"|(?<!\S)(?:--?\w\S*|(?=\S*?(?:[/\\_=$]|\.\w))\S+))"
)


def tokens(text: str) -> frozenset[str]:
    """What scores are counted in: words of three letters or more, or else pairs of characters."""
    if text.isascii():
        return frozenset([word for word in text.lower().translate(_BLANKED).split() if len(word) > 2])
    text = normalize("NFKC", text).casefold()
    return frozenset(_TOKEN.findall(text) + _BIGRAM.findall(text))


def canonical(text: str) -> str:
    """Equal for exact duplicates. Case counts only in paths, code, flags, units and comments."""
    text = " ".join(normalize("NFC", text).split())
    if text.islower() or not _CODE_SIGN.search(text):
        return text.lower()
    return "".join(part if odd % 2 else part.lower() for odd, part in enumerate(_CODE.split(text)))


def words(text: str) -> list[str]:
    """Every word and symbol, however short, without the punctuation of prose."""
    return _WORD.findall(normalize("NFC", text).replace("’", "'"))


def sentences(text: str) -> list[str]:
    """A line that ends in a colon stays with the next, whose meaning it can turn round."""
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence]


def restates(longer: str, shorter: str) -> bool:
    """Whether each sentence of `shorter` is in `longer`, unbroken and in the same order."""
    whole, position = _spaced(longer), 0
    for sentence in filter(str.strip, map(_spaced, sentences(shorter))):
        position = whole.find(sentence, position)
        if position < 0:
            return False
        position += len(sentence) - 1
    return True


def _spaced(text: str) -> str:
    return f" {' '.join(words(canonical(text)))} "
