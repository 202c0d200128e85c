"""Databases that real libraries wrote, each erased by a map that was discovered from a neighbour."""

import json
import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from tests.support import sample

SAMPLES = ["adk", "adk-legacy", "adk-sqlite-memory", "agno", "chainlit", "langchain", "open-webui", "phoenix"]


def rows(path, tables, test="true"):
    with closing(sqlite3.connect(path)) as database:
        return {name: Counter(database.execute(f'SELECT * FROM "{name}" WHERE {test}')) for name in tables}


@pytest.mark.parametrize("name", SAMPLES)
def test_exactly_her_rows_go(name, expunge, desk, tmp_path):
    facts = json.loads(sample("sql-stores/expected.json").read_text())
    tables, person = facts["databases"][f"{name}.db"]["tables"], facts["person"]
    path = tmp_path / "app.db"
    shutil.copyfile(sample(f"sql-stores/{name}.db"), path)
    staying = {
        table: before - rows(path, [table], tables[table].get("where", "false"))[table]
        for table, before in rows(path, tables).items()
    }

    url, found = f"sqlite:///{path}", tmp_path / "map.yaml"
    unexplained = desk.run("source", "discover", url, "--example", "cust_70", "--output", found)[
        "unexplained"
    ]
    expunge("source", "add", "app", "--kind", "sql", "--set", f"url={url}", "--set", f"map=@{found}")
    done = desk.erase(f"user:{person['id']}")

    assert rows(path, tables) == staying
    assert (done["state"], done["outcome"]) == ("completed", "partial" if unexplained else "complete")
    left = b"".join(each.read_bytes() for each in tmp_path.glob("app.db*")).lower()
    assert [each for each in ("marker", "name", "email") if person[each].lower().encode() in left] == []
