"""Whether a name that was found is the whole of a name, judged by the words on either side of it."""

import re
import unicodedata

from memory.search import vocabulary
from memory.search.folding import LETTER, Reading, Span, fold
from memory.search.words import Certainty, has_unspaced

_REACH = 48
_WORD = rf"(?P<word>{LETTER}+)"
_BEFORE = re.compile(rf"(?<!{LETTER}){_WORD}(?P<gap>[ \xa0_.‐‑-])\Z")
_PARTICLES = "|".join(sorted(vocabulary.PARTICLES))
_AFTER = re.compile(rf"(?P<gap>[ \xa0_.‐‑-])(?:(?:{_PARTICLES}) ){{0,2}}{_WORD}(?P<label>: )?")
_MID_SENTENCE = re.compile(r"[^\W\d][,;]? \Z")
_IN_AN_ADDRESS = re.compile(r"[\w.+-]*@\w")
_YEAR_OR_COUNT = re.compile(r"(?:19|20)\d\d(?:\d{4})?|\d\d?")
_EXTENSION = re.compile(r"\.[a-z0-9]{1,4}")
_HYPHENS = "-‐‑"

_HAN, _HANGUL = re.compile("[\u3400-\u9fff]"), re.compile("[\uac00-\ud7af]")
_KATAKANA, _THAI = re.compile("[\u30a1-\u30fa\u30fc]"), re.compile("[\u0e01-\u0e4e]")
_FOLLOWS_A_HAN_NAME = (
    "的是在和与與说說已要会會想将將了给給对對把被从從也都就还還没沒不有来來去打问問今昨先女小老同様氏君殿"
)
_ENDS_A_HAN_NAME, _STARTS_A_HAN_NAME = "子郎朗美恵江代奈香介助輔太夫雄男", "小大上下中内西東北南"
_FOLLOWS_A_KOREAN_NAME = "은는이가을를의에와과도만님씨께한랑하로으입예였고선부"


def is_whole(reading: Reading, span: Span, *, surname_first: bool = False) -> Certainty:
    """Returns NONE if the match is plainly part of a longer name, WEAK if it may be, and else SURE."""
    start, end = reading.unfold(span)
    before, name, after = (
        unicodedata.normalize("NFC", reading.plain[max(0, left) : right])
        for left, right in ((start - _REACH, start), (start, end), (end, end + _REACH))
    )
    if has_unspaced(name):
        return Certainty.WEAK if _may_run_on(before[-1:], name, after[:1]) else Certainty.SURE
    left, right = _BEFORE.search(before), _AFTER.match(after)
    if not re.search(r"\s", name):
        in_an_address = _IN_AN_ADDRESS.match(after)
        return Certainty.WEAK if in_an_address or _extends_slug(left, name, right) else Certainty.SURE
    if any(each and each["gap"] in _HYPHENS and _is_a_name(each["word"], name) for each in (left, right)):
        return Certainty.NONE
    if name.lower() == name.upper() and any(each and each["gap"] in _HYPHENS for each in (left, right)):
        return Certainty.WEAK  # The script has no capitals to tell by.
    leads = bool(left and left["gap"].isspace() and _leads(left, name, surname_first))
    follows = bool(right and right["gap"].isspace() and _follows(right, name))
    if leads and follows and "," in name:  # Tomas Lima, Ana Brekke.
        return Certainty.NONE
    return Certainty.WEAK if leads or follows else Certainty.SURE


def _is_a_name(word: str, name: str) -> bool:
    """Whether a word is written as the name is. An acronym is not."""
    if fold(word) in vocabulary.ORDINARY or fold(word) in vocabulary.TITLES:
        return False
    return word[0].isupper() and (not word.isupper() or any(map(str.isupper, name.split())))


def _leads(left: re.Match[str], name: str, surname_first: bool) -> bool:
    word = left["word"]
    if fold(word) in vocabulary.GIVEN_NAMES or fold(word) in vocabulary.KINSHIP:
        return True
    return _is_a_name(word, name) and bool(surname_first or _MID_SENTENCE.search(left.string[: left.start()]))


def _follows(right: re.Match[str], name: str) -> bool:
    word = right["word"]
    if fold(word) in vocabulary.KINSHIP:
        return True
    return _is_a_name(word, name) and not (right["label"] or fold(word) in vocabulary.TITLES_AFTER)


def _extends_slug(left: re.Match[str] | None, name: str, right: re.Match[str] | None) -> bool:
    """`ana-lima-souza` and `ana_lima_7731` may be someone else. `ana-lima-notes` and `ana-lima-2026` are not."""
    joints = set(re.findall(r"[_.]", name)) | {"-"}
    if left and left["gap"] in joints and fold(left["word"]) in vocabulary.GIVEN_NAMES:
        return True
    if not right or right["gap"] not in joints or _EXTENSION.fullmatch(right[0]):
        return False
    word = fold(right["word"])
    return not (word in vocabulary.ORDINARY or _YEAR_OR_COUNT.fullmatch(word))


def _may_run_on(before: str, name: str, after: str) -> bool:
    """For scripts with no spaces, where only the next character can tell."""
    if _HANGUL.match(name):
        return bool(_HANGUL.match(before) or (_HANGUL.match(after) and after not in _FOLLOWS_A_KOREAN_NAME))
    if _KATAKANA.match(name):
        return bool(_KATAKANA.match(before) or _KATAKANA.match(after))
    if _THAI.match(name):
        return bool(_THAI.match(after))
    length = len(_HAN.findall(name))
    if length > 2 and before and before in _STARTS_A_HAN_NAME:
        return True
    if not _HAN.match(after):
        return False
    open_ended = length == 2 or not _HAN.match(name[-1])
    return after not in _FOLLOWS_A_HAN_NAME if open_ended else after in _ENDS_A_HAN_NAME
