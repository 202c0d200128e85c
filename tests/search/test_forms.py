import json

import pytest

from memory.search.matcher import Matcher
from tests.search.test_spans import erase

SURE, WEAK, NONE = "a mention", "a possible match", "nothing"


def verdict(term, text):
    return (
        SURE if Matcher([term]).finds(text) else WEAK if Matcher([term], loosely=True).finds(text) else NONE
    )


@pytest.mark.parametrize(
    ("term", "text", "expected"),
    [
        ("Ida Müller", "Ida Mueller, Ida Muller", SURE),
        ("Ida Mueller", "Ida Müller", SURE),
        ("Ida Tarrow", "First,Middle,Last\nIda,,Tarrow,Leeds", SURE),
        ("Ida Tarrow", '"Ida";"";"Tarrow"', SURE),
        ("Ida Tarrow", "| Ida | | Tarrow |", SURE),
        ("Ida Tarrow", '[{"field":"first_name","value":"Ida"},{"field":"last_name","value":"Tarrow"}]', WEAK),
        ("Ida Tarrow", '[{"field":"pet","value":"Ida"},{"field":"street","value":"Tarrow"}]', NONE),
        ("Ida Müller", repr("Ida Müller".encode()), SURE),
        ("Ida Müller", json.dumps(repr("Ida Müller".encode("latin-1"))), SURE),
        ("Ida Tarrow", repr({"who": "Ida\xa0Tarrow"}), SURE),
        ("+44 7700 900456", "447700900456.0", SURE),
        ("+44 7700 900456", "447700900456.05", NONE),
        ("Michael Tarrow", "Michal Tarrow", NONE),
        ("Tarrow, Ida", "Ask Ida Tarrow™", SURE),
        ("Dr Ida Tarrow", "Ida Tarrow", SURE),
        ("Ida J. Tarrow", "Ida J Tarrow", SURE),
        ("Ida J. Tarrow", "Ida Tarrow", WEAK),
        ("Ida Jane Tarrow", "Ida J. Tarrow", SURE),
        ("Ida van der Tarrow", "Tarrow, Ida van der", SURE),
        ("Ida van der Tarrow", "Mrs van der Tarrow", WEAK),
        ("Ida Tarrow", "an Ida Tarrow-approved plan", SURE),
        ("Ida Tarrow", "Ida Tarrow CEO", SURE),
        ("Ida Tarrow", "Ida Tarrow Vance", WEAK),
        ("Ida Tarrow", "we met Lena Ida Tarrow", WEAK),
        ("Ida Tarrow", "Ida Tarrow-Vance", NONE),
        ("Ida Tarrow", "I. Tarrow", WEAK),
        ("Ida Tarrow", "K. Tarrow", NONE),
        ("Ida Tarrow", "Tarrow rang", NONE),
        ("Ida Tarrow", "* Invite Ida\n* Tarrow sent a quote", NONE),
        ("Ida Tarrow", "trip-with-ida-tarrow.md", SURE),
        ("Ida Tarrow", "ida-tarrow-vance.md", WEAK),
        ("Ida Tarrow", "greet-ida-tarrow", SURE),
        ("Ida Tarrow", "marie-ida-tarrow.md", WEAK),
        ("Ida Tarrow", "<td>Ida</td><td>Tarrow</td>", WEAK),
        ("Ida Tarrow", "etunimi: Ida\nsukunimi: Tarrow", WEAK),
        ("Will Price", "Will price it", WEAK),
        ("040 000 6283", "10400006283", NONE),
        ("Ida St. Tarrow", "Ida St. Tarrow", SURE),
        ("Ida Tarrow, Jr.", "Ida Tarrow, Jr. rang", SURE),
        ("Mark Price", "the price mark", WEAK),
        ("王试", "王试说好", SURE),
        ("王试", "王试明说好", WEAK),
        ("4 Alder Row", "at 4 alder row.", SURE),
        ("4 Alder Row", "14 Alder Row", NONE),
        ("ida+shop@example.org", "ida+work@example.org", WEAK),
        ("ida@example.org", "idá@example.org", WEAK),
        ("ida@example.org", "bob+ida@example.org", NONE),
        ("ida@example.org", "?next=%2F%3Fto%3Dida%2540example.org", SURE),
        ("ida@example.org", "users/ida@example.org.json", SURE),
        ("07700 900456", "+44 (0)7700 900456", SURE),
        ("447700900456", "07700 900456", SURE),
        ("+44 7700 900456", "07700 900456 07700 900222", SURE),
        ("+44 7700 900456", "invoice 7700900456", WEAK),
        ("+44 7700 900456", "+33 7700 900456", NONE),
        ("+44 7700 900456", "077009004561", NONE),
        ("+1 415 555 0142", "555-0142", WEAK),
    ],
)
def test_how_surely_a_form_is_the_person(term, text, expected):
    assert verdict(term, text) == expected


@pytest.mark.parametrize("indent", [None, 0, 2])
@pytest.mark.parametrize("depth", [1, 2, 3])
def test_a_split_name_is_erased_from_its_own_record_only(indent, depth):
    def spelt(given, family):
        value = [
            {"first_name": "Zoë", "last_name": "Vance"},
            {"last_name": family, "pet": {"name": "Rex"}, "tags": ["a"], "first_name": given},
            {"first_name": "Kai", "last_name": "Tarrow"},
        ]
        for _ in range(depth):
            value = json.dumps(value, indent=indent)
        return value

    assert erase(spelt("Zoë", "Tarrow"), Matcher(["Zoe Tarrow"])) == spelt("[erased]", "[erased]")


@pytest.mark.parametrize(
    "layout",
    [
        "- first_name: {}\n  pets:\n    - Rex\n  last_name: '{}'  # checked\n- first_name: Ida\n",
        "a:\r\n  firstName: {}\r\n  lastName: {}\r\nb:\r\n  firstName: Ida\r\n",
        "- First name: {}\n- Last name: {}\n",
        '7,"{}","{}",Hull\n',
        "| {} | {} |\n",
    ],
)
def test_only_the_values_of_a_split_name_are_erased(layout):
    assert erase(layout.format("Ida", "Tarrow"), Matcher(["Ida Tarrow"])) == layout.format(*["[erased]"] * 2)


@pytest.mark.parametrize(
    "text",
    [
        "a:\n  first_name: Ida\nb:\n  last_name: Tarrow\n",
        "first_name: Ida\n---\nlast_name: Tarrow\n",
        "first_name: Ida\nspouse:\n  last_name: Tarrow\n",
        "first_name: Ida, last_name: Vance\nlast_name: Tarrow, first_name: Kai\n",
        '{"first_name": "Ida"}\n{"last_name": "Tarrow"}\n',
    ],
)
def test_fields_of_two_records_are_not_a_name(text):
    assert verdict("Ida Tarrow", text) == NONE
