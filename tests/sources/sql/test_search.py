"""The search of a SQL source must pass on every row in which the plain matcher finds the person."""

import json
import random

import pytest

from memory.search.matcher import Matcher
from memory.sources import registry
from memory.sources.base import SourceError
from memory.sources.kinds.sql import screening
from tests.databases import on_each_server
from tests.search.test_screen import NAMES, OTHER_TERMS, nearly_naming

TERMS = [*NAMES, *OTHER_TERMS]
CONTROLS = ["", "", "\b", "\f", "\v", "\t", "\r", "\\N", "\\"]


def passed_on(workspace, matcher):
    pieces = registry.named(workspace, "shop").scan(matcher)
    return {piece.item.name: json.loads(piece.content) for piece in pieces}


@on_each_server
def test_no_row_with_a_match_is_ruled_out(shop, workspace, monkeypatch):
    monkeypatch.setattr(screening, "PAGE", 50)
    binary = "bytea" if shop.server == "postgresql" else "blob"
    shop.run("CREATE TABLE notes (id integer PRIMARY KEY, empty text, said text)")
    shop.run("CREATE TABLE events (id integer PRIMARY KEY, said json)")
    shop.run(f"CREATE TABLE uploads (id integer PRIMARY KEY, said {binary})")
    chance, plain = random.Random(7), Matcher(TERMS, loosely=True)
    monkeypatch.setattr(plain.screen, "passes_text", lambda content: True)
    texts = [nearly_naming(term, chance) for term in TERMS * 15]
    texts += [f"x{control}{term}{control}" for control in CONTROLS for term in ("Ana L.", "Lima, Ana")]
    shop.run("BEGIN")
    for n, text in enumerate([*texts, "Nobody"]):
        shop.insert("notes", id=n, said=text)
        shop.insert("events", id=n, said=json.dumps({"text": text}))
        shop.insert("uploads", id=n, said=text.encode())
    shop.run("COMMIT")
    found = passed_on(workspace, Matcher(TERMS, loosely=True))
    naming = [n for n, text in enumerate(texts) if plain.finds(text)]
    assert len(naming) > 60
    for n in naming:
        assert found[f"events/{n}"] == {"said": {"text": texts[n]}}
        assert {f"notes/{n}", f"uploads/{n}"} <= found.keys()
        if not texts[n].lstrip().startswith('"'):  # That may be read as JSON.
            assert found[f"notes/{n}"] == {"empty": None, "said": texts[n]}
    assert not any(name.endswith(f"/{len(texts)}") for name in found)


@pytest.mark.parametrize("server", ["postgresql"])
def test_a_row_keeps_its_types_whatever_its_columns_are_called(shop, workspace):
    shop.run('CREATE TABLE odd ("5% off" text[], "%s" float, "a:b" boolean, phone bigint, at date)')
    shop.run("INSERT INTO odd VALUES ('{tea,cake}', 0.5, true, 447700900456, '2020-01-02')")
    [row] = passed_on(workspace, Matcher(["+44 7700 900456"])).values()
    assert row == {
        "5% off": "{tea,cake}",
        "%s": 0.5,
        "a:b": True,
        "phone": 447700900456,
        "at": "2020-01-02",
    }


@pytest.mark.parametrize("server", ["postgresql"])
def test_a_table_that_cannot_be_read_fails_the_search(shop, workspace):
    shop.run("CREATE MATERIALIZED VIEW unfilled AS SELECT body FROM messages WITH NO DATA")
    with pytest.raises(SourceError, match="The table unfilled cannot be read"):
        passed_on(workspace, Matcher(["Ana Lima"]))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_text_in_a_blob_is_found_in_the_encodings_of_windows(shop, desk, encoding):
    shop.run("CREATE TABLE uploads (id integer PRIMARY KEY, said blob)")
    shop.insert("uploads", id=1, said="Ask Zoë Lima".encode(encoding))
    assert len(desk.open("user:zoe", "--mention", "Zoë Lima")["matches"]) == 1
