"""What a map says without its database, and marking a table in one that someone has laid out by hand."""

import pytest

from console.upkeep import discovery
from memory.sources.kinds.sql import map_file
from memory.sources.kinds.sql.maps import Entry, Erase
from memory.sources.kinds.sql.source import MapSettings, Sql

FORMAT = "format: expunge-map/1"
TIED = "users: {ties: {column: id}}"


@pytest.mark.parametrize("table", ["faq", "sales.FAQ: été #1"])
@pytest.mark.parametrize(
    "text",
    [
        f"{FORMAT}\ntables:\n  {TIED}\n  'NAME': unexplained # Ask Bo\n",
        f"\ufeff{FORMAT}\r\ntables:\r\n    'NAME':\r\n        unexplained # Ask Bo\r\n    {TIED}",
        f"{FORMAT}\ntables: {{\n  'NAME': unexplained, {TIED}, # Ask Bo\n  logs: shared }}",
        f"{FORMAT}\ntables: {{{TIED}}} # Ask Bo",
        f"{FORMAT}\ntables: {{}} # Ask Bo",
        f"tables:\n   {TIED} # Ask Bo\n{FORMAT}\n",
        f"---\n {FORMAT}\n tables:\n   {TIED}\n# Ask Bo\n...\n",
    ],
)
def test_marking_a_table_changes_nothing_else(text, table):
    text = text.replace("NAME", table)
    marked = discovery.marked(text, {table: "no personal data"})
    assert map_file.read(marked).entries == {**map_file.read(text).entries, table: Entry(Erase.IMPERSONAL)}
    assert "# Ask Bo" in marked


def test_a_table_that_shares_its_word_with_another_is_not_marked():
    text = f"{FORMAT}\ntables:\n  faq: &later unexplained\n  notes: *later\n"
    assert discovery.marked(text, {"notes": "shared"}) == text


def test_many_tables_that_only_lead_to_each_other_are_refused():
    ties = ", ".join(f"{{parent: t{n}, match: {{id: id}}}}" for n in range(20))
    tables = "".join(f"  t{n}: {{ties: [{ties}]}}\n" for n in range(20))
    with pytest.raises(ValueError, match="Line 3: the ties of t0 go round in a circle"):
        map_file.read(f"{FORMAT}\ntables:\n{tables}")


@pytest.mark.parametrize(
    ("url", "covered"),
    [
        ("postgresql://reader@/shop?sslmode=disable&host=/run/eu", True),
        ("postgresql://app@/shop?host=/run/us", False),
        ("postgresql://app@/shop?host=/run/eu&dbname=crm", False),
    ],
)
def test_a_links_table_is_covered_only_in_the_same_database(url, covered):
    settings = MapSettings(url="postgresql://app@/shop?host=/run/eu", map=f"{FORMAT}\ntables:\n  {TIED}")
    assert Sql("shop", settings).covers(url, "SELECT email, id FROM users") == covered
