import json

import pytest

from console.management.health_tables import limits_lines
from memory.health import limits
from memory.health.snapshot import File, Snapshot
from memory.sources.kinds.hermes.store import DEFAULTS
from tests.health.test_report import TODAY, dated, notes, sample_shelf
from tests.support import sample


def limited(*files, **config):
    return limits.build(Snapshot(list(files), hermes=DEFAULTS | config), today=TODAY)


def test_the_sample_store_uses_what_hermes_itself_counted():
    expected = json.loads(sample("hermes-store.expected.json").read_text())["hermes"]
    data = limits.build(sample_shelf(), today=TODAY)
    assert expected["usage"] == {
        row["path"]: {"entries": row["entries"], "chars_utf16": row["used"], "cap": row["cap"]}
        for row in data["files"]
    }
    assert data["failures"]["within_age"] == expected["failures_within_age"]
    assert (
        limits_lines(data)[-1]
        == "Warning: pi-hermes-memory/MEMORY.md is near its cap: 2,570 of 2,750 characters."
    )


@pytest.mark.parametrize(("text", "used", "near"), [("茶" * 89, 89, False), ("🚲" * 45, 90, True)])
def test_use_is_counted_in_utf_16_and_warned_of_at_90_percent(text, used, near):
    [row] = limited(notes(text), memoryCharLimit=100)["files"]
    assert (row["used"], row["near_cap"]) == (used, near)


@pytest.mark.parametrize("cap", [0, -5])
def test_a_cap_of_nothing_is_exceeded_and_has_no_percentage(cap):
    [row] = limited(notes("Tea"), memoryCharLimit=cap)["files"]
    assert (row["percent"], row["over_cap"]) == (None, True)


def test_failures_are_filtered_by_age_and_number():
    file = notes(dated("Old", "2026-08-12"), dated("Edge", "2026-08-13"), "Undated", role="failure")

    def counts(**config):
        failures = limited(file, memoryMode="legacy-inject", **config)["failures"]
        return failures["within_age"], failures["injected"]

    assert counts(failureInjectionMaxEntries=1) == (2, 1)
    assert counts(failureInjectionEnabled=False) == (2, 0)
    assert counts(failureInjectionMaxAgeDays=float("inf")) == (3, 3)


def test_windows_line_endings_are_counted_as_hermes_reads_them_and_said():
    data = limited(File("MEMORY.md", "Tea\r\n§\r\nCake".encode(), "memory"))
    assert (data["files"][0]["entries"], data["files"][0]["used"]) == (1, 12)
    assert "Windows line endings" in data["warnings"][0]


def test_an_index_is_held_to_the_prompts_lines_and_bytes():
    data = limits.build(Snapshot([File("MEMORY.md", b"- a\n" * 180, "index")]), today=TODAY)
    assert [(row["used"], row["cap"], row["near_cap"]) for row in data["files"]] == [
        (180, 200, True),
        (720, 25600, False),
    ]
