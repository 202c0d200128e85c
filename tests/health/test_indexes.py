import json

import pytest

from memory.health import report
from memory.health.snapshot import File, Snapshot
from tests.health.test_report import TODAY


def reported(files):
    roles = {path: "index" if path.endswith("MEMORY.md") else "note" for path in files}
    return report.build(
        Snapshot([File(path, text.encode(), roles[path]) for path, text in files.items()]), today=TODAY
    )


@pytest.mark.parametrize(
    ("text", "past"), [("", 0), ("a\n" * 200, 0), ("a\r\n" * 202 + "a", 3), (("a" * 9999 + "\n") * 4, 2)]
)
def test_lines_past_the_prompts_limit_are_counted(text, past):
    assert reported({"MEMORY.md": text})["indexes"][0]["lines_past_limit"] == past


def test_links_are_checked_both_ways():
    index = """- [Bike](./bike%20fit.md#saddle "Fit") and [tea](<tea (green).md>)
- [Gone](gone.md), [shop](https://shop.example/a.md), [top](#top), [above](../other.md), [all](trips/)
- See orders.md. Also [[sizes]]"""
    names = ["bike fit.md", "tea (green).md", "orders.md", "sizes.md", "trips/alps.md", ".DS_Store"]
    [found] = reported({"MEMORY.md": index} | dict.fromkeys(names, ""))["indexes"]
    assert found["missing"] == [{"line": 2, "target": "gone.md"}]
    assert found["unlisted"] == ["trips/alps.md"]


def test_each_index_answers_for_its_own_folder():
    found = reported({"a/MEMORY.md": "[x](x.md)", "a/x.md": "", "b/MEMORY.md": "", "b/x.md": ""})["indexes"]
    assert [index["unlisted"] for index in found] == [[], ["b/x.md"]]


@pytest.mark.parametrize(
    ("before", "value", "kind"),
    [
        ("Use ", "AKIA" + "X" * 16, "AWS access key"),
        ("Use ", "ghp_" + "x" * 36, "GitHub token"),
        ("Wifi password: ", "invented99", "password or key"),
        ("postgres://shop:", "invented@", "password in an address"),
    ],
)
def test_a_likely_secret_is_placed_and_never_quoted(before, value, kind):
    data = reported({"MEMORY.md": f"- Likes tea\n- {before}{value}\n"})
    assert data["secrets"] == [{"path": "MEMORY.md", "line": 2, "kind": kind}]
    assert value not in json.dumps(data)


def test_talk_of_passwords_is_not_a_secret():
    assert not reported({"MEMORY.md": "The password is forgotten\ntoken=$TOKEN_1\nhttps://a.example:80/b"})[
        "secrets"
    ]
