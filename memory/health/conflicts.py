"""Whether two texts that look alike say different things."""

import re
from collections import Counter
from dataclasses import dataclass
from unicodedata import normalize

from memory.health import tokens


def _listed(words: str) -> frozenset[str]:
    return frozenset(words.split())


_NEGATIONS = _listed(
    "no not never none nor neither nobody nothing nowhere without cannot dont doesnt didnt isnt arent "
    "wont cant avoid avoids stopped forbidden nicht kein keine keinen nie niemals ohne pas jamais sans "
    "aucun nunca não sem non niet geen ikke inte не нет никогда без 안 못 "
    "不 没 沒 无 無 未 非 别 別 勿 禁"
)
_NEGATIVE_ENDING = re.compile("n['’]t\\b|ない|ません|なかっ|なく|せず|않|없|ไม่", re.IGNORECASE)
_OPPOSITES = (("", "un"), ("", "dis"), ("", "non"), ("", "non-"), ("", "in"), ("en", "dis"), ("in", "ex"))
_RETRACTION = re.compile(
    r"\b(?:no longer|any ?more|obsolete|outdated|untrue|not (?:true|valid|correct|the case))\b|不再"
)
_NUMBERS = _listed(
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred "
    "thousand million billion half once twice first second third fourth fifth"
)
_NUMBER = re.compile(
    r"(?<!\w)-\d[\d.,:]*(?<=\d)|\d+(?:[.,:]\d+)*|[〇零一二两三四五六七八九十百千万亿]+|[a-z]+"
)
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
    sentences: list[tuple[frozenset[str], list[str]]]  # The subject of each, and the words that it denies.


def claims(text: str) -> Claims:
    text = normalize("NFKC", text)
    words, lower = tokens.words(text), text.lower()
    numbers = [n for n in _NUMBER.findall(lower) if n in _NUMBERS or not "a" <= n[0] <= "z"]
    names = [_name(word) for word in words if _is_name(word)] + _UNSPACED_NAME.findall(text)
    sentences = [_sentence(sentence) for sentence in tokens.sentences(lower)]
    return Claims(frozenset(map(str.lower, words)).union(names), numbers, names, sentences)


def between(one: Claims, other: Claims) -> str:
    """What they disagree in: negation, number or name. Empty if in none of them."""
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


def _sentence(text: str) -> tuple[frozenset[str], list[str]]:
    if _RETRACTION.search(text):
        return frozenset(), [""]
    words = tokens.words(_NEGATIVE_ENDING.sub(" not ", text))
    denied = [after for word, after in zip(words, [*words[1:], ""], strict=False) if word in _NEGATIONS]
    return tokens.tokens(text) - _PLAIN, denied


def _denied(one: Claims, other: Claims) -> Counter[str]:
    """A denial counts unless its sentence is about something that the other text does not speak of."""
    return Counter(
        word
        for subject, denied in one.sentences
        if denied and (len(subject) < 2 or any(_alike(subject, theirs) for theirs, _ in other.sentences))
        for word in denied
    )


def _alike(one: frozenset[str], other: frozenset[str]) -> bool:
    return 2 * len(one & other) >= min(len(one), len(other)) > 0


def _opposed(one: Claims, other: Claims) -> bool:
    theirs = other.words - one.words
    return any(
        len(word) > 3 and word.startswith(plain) and opposite + word[len(plain) :] in theirs
        for word in one.words - other.words
        for plain, opposite in _OPPOSITES
    )


def _within(some: list[str], more: list[str]) -> bool:
    rest = iter(more)
    return all(item in rest for item in some)
