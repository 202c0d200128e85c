"""The quick tests must let through whatever the matcher would find without them."""

import json
import random
import re
import unicodedata
from urllib.parse import quote

import pytest

from memory.search import encodings
from memory.search.matcher import Matcher
from memory.search.screen import Screen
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
        monkeypatch.setattr(unscreened.screen, "passes", lambda content: True)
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
        assert expected <= set(searching.files(workspace, matcher))


def test_plain_text_that_names_the_person_matches_a_database_pattern():
    for terms, lines in people():
        matcher = Matcher(terms, loosely=True)
        for line in lines:
            if line.isascii() and not set(line) & set("\\%&") and matcher.finds(line):
                assert any(
                    re.search(each, line, re.IGNORECASE) for each in matcher.screen.ascii_patterns()
                ), line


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
