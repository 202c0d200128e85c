"""Whether two texts that look alike say different things."""

import re
from dataclasses import dataclass
from itertools import groupby, pairwise
from string import digits
from unicodedata import normalize

from memory.health import tokens


def _listed(words: str) -> frozenset[str]:
    return frozenset(words.split())


_NEGATIONS = _listed(
    "no not never none nor neither nobody nothing nowhere without cannot dont doesnt didnt isnt arent "
    "false wrong incorrect wont cant avoid avoids stopped forbidden "
    "nicht kein keine keinen nie niemals ohne pas jamais sans "
    "aucun nunca não sem non niet geen ikke inte не нет никогда без 안 못 "
    "不 没 沒 无 無 未 非 别 別 勿 禁"
)
_NEGATIVE_ENDING = re.compile("n['’]t\\b|ない|ません|なかっ|なく|せず|않|없|ไม่")
_OPPOSITES = (("", "un"), ("", "dis"), ("", "non"), ("", "non-"), ("", "in"), ("en", "dis"), ("in", "ex"))
_OPPOSING = tuple(opposite for _, opposite in _OPPOSITES)
_RETRACTIONS = (
    *("no longer", "any more", "anymore", "obsolete", "outdated", "correction:", "不再"),
    *("untrue", "not true", "not valid", "not correct", "not the case"),
)
_NUMBERS = _listed(
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred "
    "thousand million billion half once twice first second third fourth fifth"
)
_NUMERAL = re.compile(r"(?:(?<!\w)-)?\d+(?:[.,:]\d+)*|[〇零一二两三四五六七八九十百千万亿]+")
# Capitalised for opening a sentence, and no subject of their own.
_PLAIN = _NEGATIONS | _listed(
    "a an the this that these those it its we i you they he she our all each every always also and but "
    "for in on at to if when is are was be do does did use please note now so"
)
# Scripts without capitals: katakana, a name before an honorific, or a common Chinese surname.
_UNSPACED_NAME = re.compile(
    "[ァ-ヺー]{2,}|[一-鿿]{1,3}(?=さん|様|氏|先生|女士)|[王李张張刘劉陈陳杨楊黄赵趙吴吳周徐孙孫朱胡郭林罗郑梁][一-鿿]"
)


@dataclass(frozen=True, slots=True)
class Claims:
    """The parts of a text in which it can contradict another."""

    words: frozenset[str]
    numbers: list[str]
    names: list[str]
    denials: list[tuple[set[str], list[str]]]  # A sentence's subject, and the words that it denies.
    text: str


def claims(text: str) -> Claims:
    text = normalize("NFKC", text)
    lower, written = text.lower(), tokens.words(text)
    words = written if text == lower else tokens.words(tokens.canonical(text))
    names = [_name(word) for word in written if _is_name(word)] if text != lower or "/" in text else []
    if not text.isascii():
        names += _UNSPACED_NAME.findall(text)
    negative = not _NEGATIONS.isdisjoint(map(str.lower, written))
    denies = negative or _NEGATIVE_ENDING.search(lower) or _retracts(lower)
    denials = [_denial(sentence) for sentence in tokens.sentences(lower)] if denies else []
    return Claims(frozenset(words + names), _numbers(lower, words), names, denials, lower)


def between(one: Claims, other: Claims) -> str:
    """Returns what they disagree in: `negation`, `number` or `name`. Empty if in none of them."""
    if _denied(one, other) != _denied(other, one) or _opposed(one, other) or _opposed(other, one):
        return "negation"
    if not (_within(one.numbers, other.numbers) or _within(other.numbers, one.numbers)):
        return "number"
    if not (other.words.issuperset(one.names) or one.words.issuperset(other.names)):
        return "name"
    return "name" if _shared_names(one, other) != _shared_names(other, one) else ""


def _is_name(word: str) -> bool:
    return "/" in word or (word != word.lower() and word.lower() not in _PLAIN)


def _name(word: str) -> str:
    return tokens.canonical(word).removesuffix("'s")


def _shared_names(one: Claims, other: Claims) -> list[str]:
    """In order, since who reports to whom is a matter of order."""
    theirs = set(other.names)
    return [name for name in dict.fromkeys(one.names) if name in theirs]


def _numbers(text: str, words: list[str]) -> list[str]:
    numerals = _NUMERAL.findall(text) if not text.isascii() or any(map(text.__contains__, digits)) else []
    if _NUMBERS.isdisjoint(words):
        return numerals
    return numerals + [" ".join(run) for spelt, run in groupby(words, _NUMBERS.__contains__) if spelt]


def _retracts(text: str) -> bool:
    return any(phrase in text for phrase in _RETRACTIONS)


def _subject(sentence: str) -> set[str]:
    return tokens.tokens(sentence) - _PLAIN


def _denial(sentence: str) -> tuple[set[str], list[str]]:
    if _retracts(sentence):
        return set(), [""]
    words = tokens.words(_NEGATIVE_ENDING.sub(" not ", sentence))
    return _subject(sentence), [after for word, after in pairwise([*words, ""]) if word in _NEGATIONS]


def _denied(one: Claims, other: Claims) -> list[str]:
    """A denial counts unless its sentence is about something that the other text does not speak of."""
    subjects = [_subject(sentence) for sentence in tokens.sentences(other.text)] if one.denials else []
    return sorted(
        word
        for subject, denied in one.denials
        if denied and (len(subject) < 2 or any(_alike(subject, theirs) for theirs in subjects))
        for word in denied
    )


def _alike(one: set[str], other: set[str]) -> bool:
    return 2 * len(one & other) >= min(len(one), len(other)) > 0


def _opposed(one: Claims, other: Claims) -> bool:
    ours = {word for word in one.words - other.words if len(word) > 3}
    return any(
        word.startswith(opposite) and plain + word.removeprefix(opposite) in ours
        for word in other.words - one.words
        if word.startswith(_OPPOSING)
        for plain, opposite in _OPPOSITES
    )


def _within(some: list[str], more: list[str]) -> bool:
    rest = iter(more)
    return all(item in rest for item in some)
