"""The words that stand beside names, and the spellings and endings that a name's own words take. All are folded."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import product

from memory.search.folding import fold
from memory.search.words import has_unspaced


def _words(text: str) -> frozenset[str]:
    return frozenset(fold(text).split())


TITLES = _words(
    """mr mrs ms miss mx dr doctor prof professor sir dame madam rev nurse herr herrn frau hr fr m mme mlle monsieur
    madame docteur maître sr sra srta señor señora señorita don doña dra doutor doutora senhor senhora dona sig
    signor signore signora dott ssa dhr mevr mevrouw meneer heer fru herra rouva pan pani pana panu panem panią panie
    sayın bay bayan ông bà anh chị cô bapak ibu pak bu г-н г-жа г-ну г-же господин господина господину госпожа
    госпоже госпожу госпожи доктор пан пані κ κος κα κύριος κύριο κυρία السيد السيدة الأستاذ الأستاذة الدكتور
    الدكتورة د מר גברת גב श्री श्रीमती सुश्री डॉ آقای خانم திரு திருமதி"""
)
TITLES_AFTER = _words("san sama sensei bey hanım úr asszony ji जी साहब")
UNSPACED_TITLES_AFTER = _words(
    """さん さま 様 氏 君 くん ちゃん 殿 先生 部長 課長 社長 女士 小姐 太太 老师 老師 经理 医生 总
    씨 님 선생 고객 과장 부장 대리 사장 팀장"""
)
PARTICLES = _words("de da do dos das del della di du la le van von der den ter bin binti ibn al el")
# These go on to a father's or a child's name, in scripts with no capitals to show it.
KINSHIP = _words("بن ابن بنت عبد أبو أم בן בת")

# First halves of double names. At the start of a sentence, a capital does not tell them from a verb.
GIVEN_NAMES = _words(
    """ana ann anna anne betty billy carlos eva francisco franz hans jan jean joão john jorge josé juan karl klaus
    lisa luis luiz marc maria marie mary miguel mohamed mohammed muhammad ahmed abdul paul pedro peter pierre rosa
    sara sarah james david michael robert william thomas анна мария
    alexander alice andrea andrew anthony antonio carl catherine charles charlotte christian christopher claire
    daniel edward elizabeth emily emma eric francesco george giovanni hannah henry jane jennifer jessica johann
    jonathan joseph julia laura louis louise lucy manuel marco margaret martin matthew nicholas oliver olivia
    patrick philip richard samuel simon sofia sophie stephen susan victoria"""
)

# Words that are no part of a name, even with a capital or in a slug.
ORDINARY = _words(
    """a about after also am an and are as ask at attn be before but by call called can cc could dear did does email
    for from had has have he hello her hey hi his how i if in invite is it meet met my no not of on or our please re
    regards said says see she should so tell thank thanks that the their then they this to today tomorrow told via vs
    was we were what when where who why with would yesterday you your
    account accounts address agent archive attendee author aunt backup bio birthday booking boss brother card case
    chat client clients colleague contact contacts conversation copy customer customers cv daughter details draft
    employee file files final friend guest history husband info invoice lead letter log manager meeting member
    memory mobile name new note notes old order owner partner passenger patient people person phone photo
    preferences prefs profile project record report resume sister student summary team tel tenant ticket trip uncle
    user users visit wife
    monday tuesday wednesday thursday friday saturday sunday
    und oder mit für ist hat bei kunde kundin kunden kollege kollegin gast patientin mieter mieterin sie ihnen termin
    notizen et ou avec pour chez est y con para por cliente notas e com och og en met voor oraz и или с для от και
    و مع או עם של और से को ने का की के"""
)

ENDINGS = _words(
    """s es a e i o u y em ie iem owi owa ego eho emu ej iej im ym om ou ovi ove ova ovou ho mu oj as is us
    ui ai os iy yi ii
    n en an in on lle lla lta ssa sta ksi elle ella elta essa esta nak nek val vel t ot et at ne ban ben hoz
    а я у ю е и ы о ь й ой ей ою ею ом ем ым им ого его ому ему ая ую ий ый ії ія і ові еві ої
    α ας η ης ο ος ου ε ες ων"""
)
# Last letters that change before an ending, with what they can become.
STEMS = {
    "nen": ("nen", "s"),
    "kka": ("kk", "k"),
    "tti": ("tt", "t"),
    "ka": ("k", "c"),
    "ga": ("g", "dz", "z"),
    "ra": ("r", "rz"),
    "ta": ("t", "c"),
    "ek": ("ek", "k"),
    "ec": ("ec", "c"),
    "el": ("el", "l"),
    "tr": ("tr", "trz"),
    "ел": ("ел", "л"),
    "ец": ("ец", "ц"),
    "ка": ("к", "ц"),
}
PREFIXES = "ولبفكולבשמהכ"  # Arabic and Hebrew join "and", "to" and "with" to the next word.


_SPELT_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa", "đ": "dj"})
_PAIR = re.compile("([aou]e|aa)")
_DOUBLED = re.compile(r"(?<=\w\w)([b-df-hj-np-tv-z])\1")  # Often typed once.
_LAST_VOWEL = re.compile(r"(?:ая|[iy][iy]|ии|ыи|[αηο]σ|[aiu]s|[aeiouyаяеиоьαηο])\Z")
ENDING = "(?:" + "|".join(sorted(ENDINGS, key=lambda each: (-len(each), each))) + ")?"


class NameWord:
    def __init__(self, typed: str) -> None:
        dotted, typed = typed.endswith("."), typed.rstrip(".")
        self.folded, self.capitalised = fold(typed), typed[0].isupper()
        own = {self.folded, spelt_out(typed)}
        own |= {fold(typed.replace("\u200c", " "))}  # Persian's half space is often typed as a whole one.
        self._own = own | {each.replace("'", mark) for each in own for mark in ("", "-", "_", "''")}
        # Mueller is also Müller, which folds to "muller". But Michael is not Michal.
        pieces = [(one, one[0]) if _PAIR.fullmatch(one) else (one,) for one in _PAIR.split(self.folded, 3)]
        self._contracted = set(map("".join, product(*pieces))) - self._own
        self.spellings = self._own | self._contracted
        undoubled = _DOUBLED.sub(r"\1", self.folded)
        self.stems = {stem for each in (*self.spellings, undoubled) for stem in _stems(each)}
        dot = r"\.?" if dotted or len(self.folded) == 1 else ""
        self.pattern = any_of(self.spellings) + dot
        self.forms = self.stems | self.spellings  # What an ending can follow.
        self.inflected = any_of(self.forms) + ENDING + dot

    def is_misspelt_in(self, written: str) -> bool:
        """Whether the text lacks one of the word's letters, and has no umlaut to stand for it."""
        return any(
            fold(word) in self._contracted and spelt_out(word) != self.folded
            for word in (re.findall(r"[^\s,_.+*`-]+", written) if self._contracted else ())
        )


def spelt_out(word: str) -> str:
    return fold(unicodedata.normalize("NFC", word).lower().translate(_SPELT_OUT))


def _stems(word: str) -> list[str]:
    """Returns the stems, one of which starts each inflected form of the word."""
    if len(word) < 4 or has_unspaced(word):
        return [word]
    for last, changed in STEMS.items():
        if word.endswith(last) and len(word) > len(last) + 1:
            return [word.removesuffix(last) + each for each in changed]
    stem = _LAST_VOWEL.sub("", word)
    return [stem if len(stem) > 2 else word]


def any_of(spellings: Iterable[str]) -> str:
    return "(?:" + "|".join(map(re.escape, sorted(set(spellings), key=lambda each: (-len(each), each)))) + ")"
