"""The quick tests must let through whatever the matcher would find without them."""

import json
import random
import unicodedata
from urllib.parse import quote

import pytest

from memory.search import encodings
from memory.search.matcher import Matcher
from memory.search.screen import Screen
from memory.search.vocabulary import ENDINGS
from memory.store import searching
from tests.search import labelled
from tests.support import remember

DISGUISES = [
    str,
    str.upper,
    quote,
    lambda letter: unicodedata.normalize("NFD", letter),
    lambda letter: unicodedata.normalize("NFKC", letter),
    lambda letter: json.dumps(letter)[1:-1],
    lambda letter: f"\\\\u{ord(letter):04X}",
    lambda letter: f"&#{ord(letter)};",
    lambda letter: f"\\u0026#{ord(letter)};",
    lambda letter: repr(letter.encode())[2:-1],
    lambda letter: ascii(letter)[1:-1],
    lambda letter: letter + "\u200b",
    lambda letter: letter + "\x1b[1m",
    lambda letter: chr(ord(letter) + 0xFEE0) if "!" <= letter <= "~" else letter,
    lambda letter: chr(ord(letter) + 0x1D3B9) if "a" <= letter <= "z" else letter,
]


def disguised(text, chance):
    disguise = chance.choice(DISGUISES)
    return "".join(disguise(letter) if chance.random() < 0.5 else letter for letter in text)


def people():
    for block in labelled.SETS[-1].read_text(encoding="utf-8").removeprefix("= ").split("\n= "):
        terms, *lines = block.splitlines()
        yield terms.split(" | "), [line[2:].replace("⏎", "\n") for line in lines if line.startswith("+")]


@pytest.mark.parametrize("loosely", [False, True])
def test_the_screen_is_never_wrongly_false(monkeypatch, loosely):
    chance, found = random.Random(3), 0
    for terms, lines in people():
        matcher, unscreened = Matcher(terms, loosely=loosely), Matcher(terms, loosely=loosely)
        monkeypatch.setattr(unscreened.screen, "passes_text", lambda content: True)
        for line in lines * 10:
            encoding = chance.choice(["utf-8", "utf-8", "utf-16", "cp1252"])
            content = disguised(line, chance).encode(encoding, "ignore")
            if unscreened.finds(text := encodings.decode(content)[0]):
                found += 1
                assert matcher.may_find(content), content
                assert matcher.finds(text), content
    assert found > 400


@pytest.mark.parametrize(
    "text", ["café", "Клиент просил счёт", "お客様", json.dumps("Клиент"), "5% & a%20b", "manager"]
)
def test_other_text_is_ruled_out_in_any_script(text):
    assert not Matcher(["Ana Lima", "Нина Пробова", "+44 7700 900456"], loosely=True).may_find(text.encode())


def test_a_search_for_nobody_passes_nothing():
    assert not Screen([]).passes(b"%41")


def test_the_store_passes_on_every_file_that_the_matcher_would_find(workspace):
    chance = random.Random(4)
    for person, (terms, lines) in enumerate(people()):
        matcher, expected = Matcher(terms, loosely=True), set()
        for number, line in enumerate(lines):
            text = disguised(line, chance) if number % 2 else line
            file = remember(workspace, f"user:u{person}", f"{number}.md", text)
            expected |= {file.pk} if matcher.finds(text) else set()
        assert expected
        assert expected <= set().union(*searching.files(workspace, matcher))


NAMES = [
    "Ana Lima",
    "Tom Ross",
    "Nancy van der Berg",
    "J. Müller-Roe",
    "Una O'Neil",
    "Pekka Virtanen",
    "Нина Пробка",
    "ليلى نموذج",
    "Mia 李",
]
OTHER_TERMS = ["+44 7700 900456", "ana@example.org", "12 Mill Lane, Exton", "a=b?c", 'Ana "Bee" Lima']
IDS = ["user:cust-77a", "user:Émile%41-9", "user:shop\\ana77", "user:42"]
JOINTS = [" ", " ", " ", "", "-", "_", ".", ", ", '","', "\n", "\\n", "\\", " | ", " B. "]
EDGES = [
    "",
    "",
    " ",
    ",",
    '"',
    "=",
    "?",
    "Mr ",
    " A.",
    "x",
    "7",
    "я",
    "李",
    "\\",
    "\\t",
    "\\ud83d",
    "%e9",
    "و",
]
EDGES += ["\x1b[?25l", "\x1b[1,", "&#27;", "%20", "first_name=", '{"last_name":"', "\nsurname: "]
HIDDEN = [
    *DISGUISES,
    lambda letter: "".join(f"%{each:02X}" for each in letter.encode()),
    lambda letter: "".join(f"%25{each:02X}" for each in letter.encode()),
    lambda letter: letter + "\x1b[?25l",
]


def nearly_naming(term, chance):
    """The term's words in some order, with endings, ligatures and escapes, among whatever could mislead a screen."""
    words = term.split() if chance.random() < 0.6 else chance.choices(term.split(), k=chance.randint(1, 3))
    if term in NAMES and chance.random() < 0.5:
        words = [word[: chance.choice([-1, 99])] + chance.choice(["", *sorted(ENDINGS)]) for word in words]
    text = chance.choice(JOINTS).join(words)
    if chance.random() < 0.3:
        text = text.replace("ae", "æ").replace("ss", "ß").replace("st", "ﬅ").replace("ao", "ꜵ")
    hide, share = chance.choice(HIDDEN), chance.choice([0, 0, 0.1, 0.5])
    text = "".join(hide(letter) if chance.random() < share else letter for letter in text)
    return "".join([*chance.choices(EDGES, k=2), text, *chance.choices(EDGES, k=2)])


@pytest.mark.parametrize("loosely", [False, True])
def test_no_shortcut_of_the_screen_loses_a_match(monkeypatch, loosely):
    chance, found = random.Random(6), 0
    everyone = Matcher(NAMES + OTHER_TERMS[:2], IDS, loosely=loosely).screen
    for term in (*NAMES, *OTHER_TERMS, *IDS):
        terms = ([], [term]) if term in IDS else ([term], [])
        screen, unscreened = Matcher(*terms, loosely=loosely).screen, Matcher(*terms, loosely=loosely)
        monkeypatch.setattr(unscreened.screen, "passes_text", lambda content: True)
        texts = [nearly_naming(term.removeprefix("user:"), chance).encode() for _ in range(300)]
        naming = {at for at, text in enumerate(texts) if unscreened.finds(text.decode())}
        found += len(naming)
        for each in [screen] if term in OTHER_TERMS[2:] else [screen, everyone]:
            passing = each.passing(texts)
            assert passing == [at for at, text in enumerate(texts) if each.passes(text)]
            assert [texts[at] for at in naming.difference(passing)] == []
            assert [texts[at] for at in naming if not screen.confirms(each.excerpt(texts[at]))] == []
        assert [texts[at] for at in naming if not screen.passes_text(texts[at].decode())] == []
        for only_ascii in (False, True):  # A store holds its messages as JSON.
            stored = [json.dumps([texts[at].decode()], ensure_ascii=only_ascii).encode() for at in naming]
            assert [each for each in stored if not screen.passes(each)] == []
    assert found > 400


@pytest.mark.parametrize("text", ["the climate", "limited analysis", "Нинель", "q=cli%6Date", "a Limb"])
def test_a_longer_word_is_ruled_out(text):
    assert not Matcher(["Ana Lima", "Нина Пробова"], loosely=True).may_find(text.encode())


def test_a_name_after_a_form_feed_passes_as_json():
    assert Matcher(["Ana Lima"]).may_find(json.dumps("\fLima, Ana").encode())


def test_a_name_before_a_backslash_passes_as_json():
    assert Matcher(["Tom Ross"]).may_find(json.dumps("Tom Ross\\я").encode())


def test_in_a_binary_format_the_byte_beside_a_name_is_no_letter():
    assert Matcher(["Ana Lima"]).may_find(b"\xa8Ana Lima\xe9")


def test_many_people_are_screened_for_at_once():
    matcher = Matcher([f"someone.{number}@example.org" for number in range(250)])
    assert matcher.finds("To someone.99@example.org")
    assert not matcher.may_find(b"To someone@example.org")


def test_any_term_is_found_as_it_was_typed():
    chance = random.Random(5)
    pieces = [
        "Ana",
        "van",
        "J.",
        "ß",
        "İ",
        "O'",
        "ﬁ",
        "李",
        "김",
        "ガ",
        "ไ",
        "ل",
        "é",
        "7",
        "@",
        "(",
        "😀",
        "-",
        ", ",
        " ",
    ]
    for _ in range(150):
        term = "Zo" + "".join(chance.choices(pieces, k=chance.randint(1, 5))) + "Lim"
        for loosely in (False, True):
            assert Matcher([term], loosely=loosely).finds(f"see {term}."), term


def test_the_store_passes_on_every_near_naming_that_the_matcher_finds(workspace, monkeypatch):
    chance = random.Random(8)
    for person, term in enumerate((*NAMES, *OTHER_TERMS, *IDS)):
        terms = ([], [term]) if term in IDS else ([term], [])
        unscreened = Matcher(*terms, loosely=True)
        monkeypatch.setattr(unscreened.screen, "passes_text", lambda content: True)
        texts = (nearly_naming(term.removeprefix("user:"), chance) for _ in range(100))
        naming = sorted(filter(unscreened.finds, texts), key=lambda text: not text.isascii())[:8]
        files = {remember(workspace, f"user:u{person}", f"{n}.md", text).pk for n, text in enumerate(naming)}
        assert files <= set().union(*searching.files(workspace, Matcher(*terms, loosely=True))), term
