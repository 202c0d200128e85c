import json
import os
import shlex
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from tests.health.stores import CATS, MAPS, TEA, dated, hermes, joined, mirrored, put, tree
from tests.support import ROOT, sample

BASE = "The staging database runs behind the shared connection pooler"


@pytest.fixture
def root(tmp_path):
    return tmp_path / "my agent"


@pytest.fixture
def memory(expunge):
    return lambda *arguments: expunge("memory", *arguments, "--json")


@pytest.fixture
def confirm(expunge):
    """Run the command that a dry run printed."""
    return lambda dry: expunge(*shlex.split(dry.json["command"])[1:], "--json")


def snapshot(folder, at, kind="recovery", of="MEMORY.md"):
    return put(folder / f".{of}.{kind}-{at}-0a1b-2c3d", b"old")


def test_it_needs_no_set_up_and_defaults_to_pis_root(root, tmp_path):
    file = hermes(root, TEA, CATS, TEA)
    settings = {
        "EXPUNGE_DATA_DIR": str(tmp_path / "data"),
        "DATABASE_URL": "",
        "PI_CODING_AGENT_DIR": str(root),
    }
    ran = subprocess.run(
        [sys.executable, ROOT / "manage.py", "memory", "dedupe", "--confirm", "--json"],
        env=os.environ | settings | {"DJANGO_SETTINGS_MODULE": "console.settings"},
        capture_output=True,
        check=True,
    )
    assert json.loads(ran.stdout)["bytes_freed"] == len(TEA) + 4
    assert file.read_bytes().count(TEA.encode()) == 1
    assert not (tmp_path / "data").exists()


def test_reading_and_dry_runs_leave_the_sample_untouched_and_a_restore_undoes_a_dedupe(expunge, memory, root):
    shutil.copytree(sample("hermes-store"), root)
    before = tree(root)
    for command in ("report", "limits", "trim", "dedupe", "prune", "backups"):
        assert expunge("memory", command, root).status == memory(command, root).status == 0
    assert tree(root) == before
    done = memory("dedupe", root, "--confirm").json
    assert done["removed"]
    assert memory("dedupe", root).json["removed"] == []
    assert memory("restore", root, done["backup"], "--confirm").status == 0
    assert all(path.read_bytes() == content for path, content in before.items() if path.suffix == ".md")


@pytest.mark.parametrize(
    ("path", "ref"),
    [
        ("my agent", "pi-hermes-memory/MEMORY.md#1"),
        ("my agent/pi-hermes-memory", "MEMORY.md#1"),
        ("my agent/pi-hermes-memory/MEMORY.md", "MEMORY.md#1"),
        (".", "my agent/pi-hermes-memory/MEMORY.md#1"),
    ],
)
def test_a_hermes_file_gets_its_lock_mirror_and_backup_however_it_is_reached(memory, root, path, ref):
    file, path = hermes(root, TEA, CATS), root.parent / path
    done = memory("trim", path, "--remove", "MEMORY.md#1", "--confirm").json
    assert (done["removed"], file.read_bytes(), mirrored(file)) == ([ref], joined(TEA), [TEA])
    assert (root / ".pi-hermes-locks.sqlite").exists()
    assert (file.parent / ".cleanup-backups" / done["backup"] / "MEMORY.md").read_bytes() == joined(TEA, CATS)
    assert memory("restore", path, done["backup"], "--confirm").status == 0
    assert (file.read_bytes(), mirrored(file)) == (joined(TEA, CATS), [TEA, CATS])


def test_a_global_folder_outside_the_root_is_found(memory, root):
    file = hermes(root, TEA, CATS, MAPS, memoryDir="../kept")
    assert memory("trim", root, "--remove", "MEMORY.md#0", "--confirm").json["removed"] == [
        "../kept/MEMORY.md#0"
    ]
    assert memory("trim", file.parent, "--remove", "MEMORY.md#0", "--confirm").status == 0
    assert mirrored(file) == [MAPS]


def test_a_linked_file_stays_linked_and_mirrored(memory, root, monkeypatch):
    file = hermes(root, TEA, CATS, MAPS)
    target = file.rename(put(root.parent / "dots" / "notes.md", b""))
    file.symlink_to(target)
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(root))
    for path in (file, target):
        assert memory("trim", path, "--remove", "MEMORY.md#0", "--confirm").status == 0
    assert (file.is_symlink(), target.read_bytes(), mirrored(file)) == (True, joined(MAPS), [MAPS])


def test_a_confirm_removes_the_entry_that_was_shown_wherever_it_has_moved(memory, confirm, root):
    file = hermes(root, "First", TEA, CATS, MAPS)
    dry = memory("trim", root, "--remove", "MEMORY.md#2", "MEMORY.md#1")
    file.write_bytes(joined(TEA, CATS, MAPS, "New"))
    assert confirm(dry).status == 0
    assert file.read_bytes() == joined(MAPS, "New")


@pytest.mark.parametrize("now", [(TEA, CATS + " and a dog", MAPS), (CATS,), (TEA, CATS, CATS)])
def test_a_confirm_refuses_if_the_entry_is_edited_alone_or_doubled(memory, confirm, root, now):
    file = hermes(root, TEA, CATS, MAPS)
    dry = memory("trim", root, "--remove", "MEMORY.md#1")
    file.write_bytes(joined(*now))
    assert (confirm(dry).status, file.read_bytes()) == (1, joined(*now))


def test_a_plan_cannot_be_used_twice_on_twins(memory, confirm, root):
    file = hermes(root, TEA, TEA, CATS)
    dry = memory("trim", root, "--remove", "MEMORY.md#0")
    assert [confirm(dry).status, confirm(dry).status] == [0, 1]
    assert file.read_bytes() == joined(TEA, CATS)


def test_a_dedupe_survives_a_move_but_needs_its_keepers(memory, confirm, root):
    old, new = dated(TEA), dated(TEA, "2026-02-02")
    file = hermes(root, CATS, old, new)
    dry = memory("dedupe", root)
    file.write_bytes(joined(CATS, old))
    assert "changed since" in confirm(dry).err
    file.write_bytes(joined(old, MAPS, new))
    assert (confirm(dry).status, file.read_bytes()) == (0, joined(MAPS, new))


@pytest.mark.parametrize(
    "arguments",
    [
        "trim --remove MEMORY.md#0 MEMORY.md#99",
        "trim --remove MEMORY.md#0 --remove MEMORY.md#1",
        "trim --remove MEMORY.md#0 MEMORY.md#1 MEMORY.md#99",
        "trim --remove MEMORY.md#-1",
        "trim --remove MEMORY.md",
        "trim --remove ../OTHER.md#0",
        "trim --remove pi-hermes-memory/STANDING.md#0",
        "trim --remove MEMORY.md#0 --plan abc",
        "trim",
        "dedupe --remove MEMORY.md#0",
        "prune --keep abc",
        "prune --keep -1",
        "prune --keep 0 --plan abc",
        "restore ../..",
    ],
)
def test_a_mistake_is_an_error_that_changes_nothing(memory, root, arguments):
    snapshot(hermes(root, TEA, CATS).parent, 1)
    put(root / "pi-hermes-memory/STANDING.md", b"- One\n- Two\n")
    before, (command, *flags) = tree(root), arguments.split()
    ran = memory(command, root, *flags, "--confirm")
    assert (ran.status in (1, 2), ran.out, tree(root)) == (True, "", before)
    assert ran.err.startswith("expunge: ")


@pytest.mark.parametrize(
    "entries",
    [
        (
            dated(f"{BASE} and is restarted"),
            dated(f"{BASE} and is not restarted on any Sunday", "2026-02-02"),
        ),
        (dated(f"{BASE} for Alice"), dated(f"{BASE} for Bruno since last spring", "2026-02-02")),
        (f"{BASE} with 20 GB", f"{BASE} with 50 GB"),
        ("The key is in /srv/App/key", "The key is in /srv/app/key"),
        (f"{BASE} <!-- one -->", f"{BASE} <!-- two -->"),
        (dated(TEA, more=", project64=YQ"), dated(TEA, more=", project64=Yg")),
    ],
)
def test_dedupe_keeps_what_no_other_entry_says(memory, root, entries):
    file = hermes(root, *entries)
    put(file.with_name("USER.md"), joined(entries[0], CATS))
    assert memory("dedupe", root, "--confirm").json["removed"] == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("later", ["- Uses vim for all editing", "- Uses vim for all editing now"])
def test_dedupe_never_moves_a_fact_past_the_prompts_limit(memory, tmp_path, later, encoding):
    lines = ["- Uses vim for all editing", *(f"- Owns a book called vol{n}x" for n in range(250)), later]
    file = put(tmp_path / "MEMORY.md", "\n".join(lines).encode(encoding))
    removed = memory("dedupe", file, "--confirm").json["removed"]
    assert removed == ["MEMORY.md#251"] * (later == lines[0])
    assert file.read_text(encoding).splitlines()[0] == lines[0]


def test_a_link_that_is_skipped_is_named(memory, tmp_path):
    put(tmp_path / "notes/other.md", b"- Likes tea\n")
    (tmp_path / "notes/MEMORY.md").symlink_to(put(tmp_path / "real.md", b"- Has a cat\n" * 2))
    assert "MEMORY.md is a link" in memory("dedupe", tmp_path / "notes").json["warnings"][0]


def test_dedupe_respects_files_headings_and_code_in_markdown(memory, tmp_path):
    text = (
        "## Ann\n- Likes tea\n- Has a cat\n- Likes tea\n\n## Bob\n- Likes tea\n```\nmake all\nmake all\n```\n"
    )
    ann, bob = put(tmp_path / "ann/notes.md", text.encode()), put(tmp_path / "bob/notes.md", b"- Likes tea\n")
    assert memory("dedupe", tmp_path, "--confirm").json["bytes_freed"] == len("- Likes tea\n")
    assert ann.read_text().partition("## Bob")[2] == text.partition("## Bob")[2]
    assert (ann.read_text().count("Likes tea"), bob.read_text()) == (2, "- Likes tea\n")


@pytest.mark.parametrize(
    ("text", "removed"),
    [
        ("Ann\n- Allergic to nuts\nBob\n- Allergic to nuts\n", []),
        ("Ann\n\n1. Allergic to nuts\n\nBob\n\n1. Allergic to nuts\n", []),
        ("Name: Ann\nDiet: vegan\n\nName: Bob\nDiet: vegan\n", []),
        ("- Name: Ann\n- Diet: vegan\n\n- Name: Bob\n- Diet: vegan\n", []),
        ("Likes tea\n\nHas a cat\n\nLikes tea\n", ["notes.md#0"]),
        ("Likes tea\nHas a cat\nLikes tea\n", ["notes.md#0"]),
    ],
)
def test_dedupe_takes_no_line_from_one_record_because_another_has_it(memory, tmp_path, text, removed):
    assert memory("dedupe", put(tmp_path / "notes.md", text.encode())).json["removed"] == removed


@pytest.mark.parametrize(
    "text",
    [
        "Name: Ann Vik\nDiet: vegan\nName: Bo Ek\nDiet: none\nName: Cy Orr\nDiet: vegan\n",
        "- **Name:** Ann\n- Takes insulin\n- **Name:** Bo\n- Takes insulin\n",
        "name = Ann\ndiet = vegan\nname = Bo\ndiet = vegan\n",
        "Ann Vik\nDiet: vegan\nBo Ek\nDiet: vegan\n",
        "Ann\n\nTakes insulin\n\nBo\n\nTakes insulin\n",
        "Ann\n===\nTakes insulin\nthe twins\n===\nTakes insulin\n",
        "- Ann is her sister\n- Takes insulin\n- Bo is her son\n- Takes insulin\n",
        "- her aunt rang\n- She takes insulin\n- her niece rang\n- She takes insulin\n",
        "bot: Order the lamp?\nuser: please do\nbot: Return the rug?\nuser: please do\n",
        "Order the lamp?\nplease do\nReturn the rug?\nplease do\n",
        "2026-01-05\ntook the tablet\n2026-01-06\ntook the tablet\n",
        "> Be brief.\n> \n> Be kind.\n> \n> Be brief.\n",
        "**Three pets:**\n- a grey cat\n- a dog\n- a grey cat\n",
        "## Pets (2)\n\n- a grey cat\n- a grey cat\n",
        "1. stir the pot\n1. add the salt\n1. stir the pot\n",
        "- paid £20\n- paid £20\n",
    ],
)
def test_dedupe_keeps_a_repeated_line_whose_context_differs(memory, tmp_path, text):
    assert memory("dedupe", put(tmp_path / "notes.md", text.encode())).json["removed"] == []


@pytest.mark.parametrize(
    "text",
    [
        "Name: Ann\nDiet: vegan\nDiet: vegan\nName: Bo\nDiet: vegan\n",
        "## 2026-01-05\n- Likes tea\n- Lives in Leeds\n- Diet: vegan\n- Likes tea\n",
        "- Diet: vegan\n- Likes tea\n- Diet: vegan\n",
        "- Chess\n- Rowing\n- Chess\n",
        "- Ann is vegan\n- Bo has a cat\n- Ann is vegan\n",
        "- [Tea](tea.md): how she takes it\n- [Cat](cat.md): its vet\n- [Tea](tea.md): how she takes it\n",
    ],
)
def test_dedupe_removes_a_line_that_is_repeated_in_one_context(memory, tmp_path, text):
    assert len(memory("dedupe", put(tmp_path / "notes.md", text.encode())).json["removed"]) == 1


def test_a_file_with_a_nul_byte_is_reported_with_a_warning_and_not_deduped(memory, tmp_path):
    put(tmp_path / "notes/MEMORY.md", b"- Likes tea\n- Has a\0 cat\n- Likes tea\n")
    report = memory("report", tmp_path / "notes").json
    assert (report["entries"], len(report["exact"])) == (3, 1)
    assert "MEMORY.md holds a NUL byte" in report["warnings"][0]
    plan = memory("dedupe", tmp_path / "notes").json
    assert (plan["removed"], "was skipped" in plan["warnings"][0]) == ([], True)


@pytest.mark.parametrize("between", [" \n§ \n", "\r§\r"])
def test_dedupe_skips_a_file_whose_delimiters_are_damaged(memory, tmp_path, between):
    file = put(tmp_path / "MEMORY.md", between.join([TEA, CATS, TEA]).encode())
    done = memory("dedupe", file, "--confirm").json
    assert (done["removed"], "was skipped" in done["warnings"][0]) == ([], True)


def test_every_other_byte_is_kept(memory, root):
    file = hermes(root, TEA)
    first, last, between = b"\xef\xbb\xbf Caf\xe9 \n \xc2\xa7 \n", b"Last\r\n", "\r\n§\r\n".encode()
    file.write_bytes(between.join([first, b"Goes", last]))
    file.chmod(0o640)
    assert memory("trim", root, "--remove", "MEMORY.md#1", "--confirm").status == 0
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (first + between + last, 0o640)


@pytest.mark.parametrize(("mode", "changes"), [("policy-only", False), ("legacy-inject", True)])
def test_it_says_whether_the_prompt_changes(memory, root, mode, changes):
    file = hermes(root, TEA, CATS, memoryMode=mode)
    put(file.with_name("failures.md"), joined(dated(TEA, "2020-01-01"), dated(CATS, "2020-01-01")))
    assert memory("trim", root, "--remove", "MEMORY.md#0").json["changes_prompt"] is changes
    assert memory("trim", root, "--remove", "failures.md#0").json["changes_prompt"] is False


def test_an_old_layout_copy_is_trimmed_too_or_warned_of(memory, root):
    hermes(root, TEA)
    put(root / "projects-memory/site/MEMORY.md", joined(TEA, CATS, MAPS))
    old = put(root / "site/MEMORY.md", joined(TEA, CATS))
    trim = ("trim", root, "--remove", "projects-memory/site/MEMORY.md#0", "--confirm")
    stamp = memory(*trim).json["backup"]
    assert old.read_bytes() == joined(CATS)
    around = memory("trim", root.parent, "--remove", "my agent/projects-memory/site/MEMORY.md#0")
    assert "when it next starts" in around.json["warnings"][0]
    assert "site/MEMORY.md when it next starts" in memory(*trim).json["warnings"][0]
    memory("restore", root, stamp, "--confirm")
    assert old.read_bytes() == joined(TEA, CATS)


def test_prune_keeps_the_newest_of_each_file_by_name_and_follows_no_link(memory, confirm, root, tmp_path):
    folder, project = hermes(root, TEA).parent, root / "projects-memory/site"
    stay = [snapshot(folder, at) for at in range(100, 110)] + [snapshot(folder, 1, of="USER.md")]
    stay += [snapshot(project, at) for at in range(100, 110)] + [snapshot(tmp_path / "far", 1)]
    go = [snapshot(folder, 99), snapshot(folder, 98, "retired"), snapshot(folder, 97, "conflict-local")]
    go += [snapshot(project, 99)]
    (root / "projects-memory/link").symlink_to(tmp_path / "far")
    (folder / ".MEMORY.md.recovery-2-ab").symlink_to(stay[-1])
    assert memory("prune", root, "--keep=50").json["removed"] == []
    done = confirm(memory("prune", root)).json
    assert (sorted(root / path for path in done["removed"]), done["bytes_freed"]) == (sorted(go), 12)
    assert all(path.exists() for path in stay)
    assert not any(path.exists() for path in go)
    memory("prune", root, "--keep", 0, "--confirm")
    assert [path for path in stay if path.exists()] == stay[-1:]


def test_a_restore_keeps_what_was_written_and_removed_since(memory, root):
    file = hermes(root, TEA, CATS, MAPS)
    stamp = memory("trim", root, "--remove", "MEMORY.md#0", "--confirm").json["backup"]
    file.write_bytes(joined(MAPS, "New"))
    assert memory("restore", root, stamp).json["restored"] == ["pi-hermes-memory/MEMORY.md#0"]
    assert file.read_bytes() == joined(MAPS, "New")
    for _ in range(2):
        assert memory("restore", root, stamp, "--confirm").status == 0
        assert file.read_bytes() == joined(MAPS, "New", TEA)


def test_a_restore_does_not_guess_a_heading(memory, tmp_path):
    file = put(tmp_path / "notes.md", b"# Ann\n- Tea\n# Bob\n- Cats\n")
    stamp = memory("trim", file, "--remove", "notes.md#1", "--confirm").json["backup"]
    file.write_bytes(file.read_bytes() + b"- Maps\n")
    assert "written since" in memory("restore", file, stamp, "--confirm").err


def test_a_restore_puts_a_line_back_in_its_own_record_or_refuses(memory, tmp_path):
    before, added = b"Name: Ann\nDiet: vegan\nName: Bo\nDiet: vegan\n", b"Name: Cy\n"
    file = put(tmp_path / "notes.md", before)
    stamp = memory("trim", file, "--remove", "notes.md#1", "--confirm").json["backup"]
    trimmed = file.read_bytes()
    file.write_bytes(trimmed.replace(b"Ann", b"Di"))
    assert "written since" in memory("restore", file, stamp, "--confirm").err
    file.write_bytes(trimmed + added)
    for _ in range(2):
        assert memory("restore", file, stamp, "--confirm").status == 0
        assert file.read_bytes() == before + added


def test_backups_expire_at_a_later_clean_up(memory, root):
    file = hermes(root, TEA, CATS, MAPS)
    made = memory("trim", root, "--remove", "MEMORY.md#0", "--confirm").json["backup"]
    old = f"{(datetime.now(UTC) - timedelta(days=31)).date()}{made[10:]}"
    (file.parent / ".cleanup-backups" / made).rename(file.parent / ".cleanup-backups" / old)
    assert [each["stamp"] for each in memory("backups", root).json["backups"]] == [old]
    new = memory("trim", root, "--remove", "MEMORY.md#0", "--confirm").json["backup"]
    assert [path.name for path in (file.parent / ".cleanup-backups").iterdir()] == [new]
