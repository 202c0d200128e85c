import json
from datetime import date

import pytest

from console.management.health_tables import report_lines
from console.management.terminal import Answer
from memory.errors import NotFound
from memory.health import report
from memory.health.snapshot import File, MeasuredFile, Snapshot
from memory.sources.kinds.hermes.store import DEFAULTS, HermesStore
from tests.support import sample

TODAY = date(2026, 8, 20)


def notes(*texts, path="MEMORY.md", role="memory", project=""):
    return File(path, "\n§\n".join(texts).encode(), role, project)


def dated(text, day):
    return f"{text} <!-- created={day}, last={day} -->"


def sample_shelf():
    store = HermesStore(sample("hermes-store").resolve())
    live = [(each.path, "project" if each.project else each.target, each.project) for each in store.live()]
    live.append((store.memory / "STANDING.md", "standing", ""))
    files = [File(str(path.relative_to(store.root)), path.read_bytes(), *rest) for path, *rest in live]
    return Snapshot(files, hermes=store.config)


def reported(*files, others=(), project="", **config):
    return report.build(Snapshot(list(files), list(others), DEFAULTS | config), today=TODAY, project=project)


def test_the_sample_store_injects_what_hermes_itself_measured():
    expected = json.loads(sample("hermes-store.expected.json").read_text())["hermes"]
    sent = report.build(sample_shelf(), today=TODAY)["injection"]
    assert (sent["mode"], sent["blocks"]["standing"]) == (
        "policy-only",
        expected["standing"]["block_chars_utf16"],
    )
    assert expected["injected_chars_utf16"] == {
        mode: {"no_project": size["chars"], "with_active_project": size["projects"]["lantern-api"]["chars"]}
        for mode, size in sent["modes"].items()
    }


@pytest.mark.parametrize(
    ("style", "text", "chars"),
    [("full", "", 3780), ("none", "", 0), ("custom", " ", 1792), ("custom", "Hi 🚲", 5)],
)
def test_policy_mode_sends_the_policy_and_no_memory(style, text, chars):
    data = reported(notes("Likes tea"), memoryPolicyStyle=style, memoryPolicyCustomText=text)
    assert data["injection"]["chars"] == chars
    assert not data["files"][0]["injected"]


def test_only_a_project_block_keeps_its_trailers_and_only_in_that_project():
    entry = dated("Likes tea", "2026-01-01")
    files = notes(entry), notes(entry, path="shop/MEMORY.md", role="project", project="shop")
    inside = reported(*files, project="shop", memoryMode="legacy-inject")
    assert inside["injection"]["blocks"] == {"memory": 400 + 6 + 9, "project": 388 + 4 + 7 + 54}
    assert [row["injected"] for row in inside["files"]] == [True, True]
    assert [row["injected"] for row in reported(*files, memoryMode="legacy-inject")["files"]] == [True, False]
    with pytest.raises(NotFound):
        reported(*files, project="shed")


def test_standing_rules_past_the_budget_are_not_sent():
    rules = "# Mine\n- Rule  a\n* rule A\n" + "".join(
        f"Rule {letter}\n" for letter in "bcdefghijklmnopqrstuv"
    )
    data = reported(File("STANDING.md", rules.encode(), "standing"))
    assert data["injection"]["blocks"]["standing"] == 271 + 20 * 9 + 31 + 167
    assert data["warnings"] == ["STANDING.md is over its budget. Rules that are never sent: 2."]


def test_storage_is_summed_by_kind():
    others = [MeasuredFile("sessions.db", 4096, "database"), MeasuredFile("sessions.db-wal", 100, "database")]
    data = reported(notes("Tea"), others=others)
    assert data["storage"] == [
        {"kind": "memory", "files": 1, "bytes": 3},
        {"kind": "database", "files": 2, "bytes": 4196},
    ]


def test_the_five_stalest_leave_out_undated_entries():
    data = reported(notes("Undated " * 20, *(dated(f"Note {n}", f"2026-01-0{9 - n}") for n in range(1, 8))))
    assert [row["ref"] for row in data["stalest"]] == [f"MEMORY.md#{n}" for n in (7, 6, 5, 4, 3)]
    assert (len(data["largest"]), data["largest"][0]["ref"], data["largest"][0]["tokens"]) == (
        5,
        "MEMORY.md#0",
        40,
    )


def test_a_stray_byte_and_a_terminal_control_print_safely(capsys):
    data = reported(File("MEMORY.md", b"Caf\xe9 \x1b[2J\n\xc2\xa7\n" * 2, "memory"))
    assert data["exact"] == [["MEMORY.md#0", "MEMORY.md#1"]]
    Answer(data, *report_lines(data)).give()
    assert "Caf\ufffd \\x1b[2J" in capsys.readouterr().out
