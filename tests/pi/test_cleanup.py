"""/memory-cleanup in the real Pi."""

import json

from tests.health.stores import CATS, MAPS, TEA, hermes, joined, mirrored, put, tree
from tests.serving import command

BEES = "Sells honey on Sundays"


def test_each_menu_item_previews_asks_and_applies(pi):
    file = hermes(pi.root, TEA, CATS, TEA, MAPS, BEES, memoryMode="legacy-inject")
    snapshots = [put(file.with_name(f".MEMORY.md.recovery-{1000 + n}-ab"), b"old") for n in range(12)]
    pi.env["DATABASE_URL"] = "some-other-project's"
    before = tree(file.parent)
    with pi.session() as session:
        session.type("/memory-cleanup", None)
        tags = [(each.partition(":")[0], each.rpartition(" ")[2]) for each in session.dialogs[0]["options"]]
        assert dict(tags) == {
            "report": "nothing)",
            "limits": "nothing)",
            "trim": "prompt)",
            "dedupe": "prompt)",
            "prune": "disk)",
        }
        assert "Groups of exact duplicates: 1" in session.type("/memory-cleanup", "report:")
        assert "Mode: legacy-inject" in session.type("/memory-cleanup", "limits:")
        assert "Nothing was changed" in session.type("/memory-cleanup", "dedupe:", False)
        assert tree(file.parent) == before

        assert TEA in session.type("/memory-cleanup", "dedupe:", True)
        assert sorted(file.read_text().split("\n§\n")) == sorted([TEA, CATS, MAPS, BEES])

        told = session.type("/memory-cleanup", "trim:", CATS, BEES, "Preview the 2", True)
        assert "This changes the prompt" in session.dialogs[-1]["message"]
        assert "memory restore" in told
        assert sorted(file.read_text().split("\n§\n")) == mirrored(file) == sorted([TEA, MAPS])

        assert snapshots[0].name in session.type("/memory-cleanup", "prune:", True)
        assert "only the disk" in session.dialogs[-1]["message"]
        assert [each.exists() for each in snapshots] == [False] * 2 + [True] * 10

        assert pi.model.calls == []
        session.type("Hello")
    assert "Noted." in pi.transcripts()
    assert not any(text in pi.model.request + pi.transcripts() for text in (TEA, CATS, "legacy-inject"))


def test_it_works_on_the_one_file_that_is_loaded_and_says_how_much_of_each_is_sent(pi):
    notes = put(pi.root / "notes.md", b"- Uses vim\n" * 2)
    long, last = put(pi.root / "long.md", b"- A line\n" * 300), put(pi.root / "last.md", b"- Unseen\n")
    with pi.session() as session:
        pi.set(files=[str(notes)])
        session.type("/memory-cleanup", "dedupe:", True)
        assert notes.read_text() == "- Uses vim\n"

        pi.set(files=[str(notes), str(long), str(last)], store=str(long))
        told = session.type("/memory-cleanup limits")
        assert f"- {notes}: all\n- {long}: only the start\n- {last}: nothing" in told


def test_typed_sub_commands_apply_only_what_was_shown(pi):
    with pi.session() as session:
        assert "There is no Hermes store" in session.type("/memory-cleanup dedupe --confirm")
        store = pi.home / "other store"
        hermes(store, TEA, CATS)
        file = put(store / 'projects-memory/Zoë\'s "app"/MEMORY.md', joined(TEA, CATS, MAPS))
        pi.set(store=store, files=[file])
        for line, cause in [
            ("wipe", "no sub-command “wipe”"),
            ("dedupe --confrim", "does not take “--confrim”"),
            ("dedupe --confirm=no", "does not take “--confirm=no”"),
            ("report --confirm", "does not take “--confirm”"),
            ("prune --keep --confirm", "--keep needs a value"),
            ("prune --keep -1 --confirm", "-1 is not in the range"),
            ("trim --remove 'MEMORY.md#1", "is not closed"),
            ("trim", f"MEMORY.md#2 (7 tokens) {MAPS}"),
            ("help", "/memory-cleanup prune [--keep N]"),
        ]:
            assert cause in session.type(f"/memory-cleanup {line}")

        def agent_writes():
            file.write_bytes(joined(TEA, CATS, MAPS, BEES))
            return True

        trim = r"""/memory-cleanup trim --remove "projects-memory/Zoë's \"app\"/MEMORY.md#1" """
        assert "nothing was applied" in session.type(f"{trim} --confirm", agent_writes)
        preview = session.type(trim)
        assert (CATS in preview, "This changes the prompt" in preview) == (True, True)
        assert file.read_bytes() == joined(TEA, CATS, MAPS, BEES)
        session.type(preview.splitlines()[-1].strip(), True)
        assert file.read_bytes() == joined(TEA, MAPS, BEES)

        def agent_reorders():
            file.write_bytes(joined(MAPS, TEA, BEES))
            return "Preview the 1"

        assert "changed while you chose" in session.type(
            "/memory-cleanup trim --confirm", MAPS, agent_reorders
        )

        record = pi.root / "expunge-installation.json"
        record.write_text(json.dumps(json.loads(record.read_text()) | {"program": [str(pi.home / "moved")]}))
        assert f"no longer at {pi.home}/moved" in session.type("/memory-cleanup limits")
    assert pi.model.calls == []


def test_with_nobody_to_ask_confirm_needs_the_previews_digest(pi):
    file = hermes(pi.root, TEA, CATS)
    ran = pi.print("/memory-cleanup trim --confirm --remove MEMORY.md#1")
    assert (ran.returncode, CATS in ran.stderr) == (1, True)
    assert file.read_bytes() == joined(TEA, CATS)
    (line,) = (each.strip() for each in ran.stderr.splitlines() if "--unchanged=" in each)
    ran = pi.print(line)
    assert (ran.returncode, file.read_bytes(), pi.model.calls) == (0, joined(TEA), [])


def test_a_hold_is_obeyed_though_pi_is_not_told_where_the_database_is(pi, tmp_path):
    hermes(pi.root, TEA, CATS)
    source = ["hermes", "--kind", "hermes", "--set", f"path={pi.root}", "--set", "owner=user:zoe"]
    added = command(tmp_path / "data", "source", "add", *source)
    assert added.returncode == 0, added.stderr
    assert command(tmp_path / "data", "hold", "place", "user:zoe", "--reason", "A dispute").returncode == 0
    with pi.session() as session:
        told = session.type("/memory-cleanup trim --confirm --remove MEMORY.md#1", True)
    assert "Expunge: A legal hold covers this memory" in told
    assert (pi.root / "pi-hermes-memory/MEMORY.md").read_bytes() == joined(TEA, CATS)


def test_both_commands_work_beside_another_extension_with_the_name(pi, run_command):
    other = 'export default (pi) => pi.registerCommand("memory-cleanup", {handler: () => console.error("Theirs")});'
    put(pi.root / "extensions/other.js", other.encode())
    assert "Another extension also has /memory-cleanup" in pi.print("Hello").stderr
    run_command("pi", "install")
    ran = pi.print("/memory-cleanup", "/expunge-cleanup")
    assert ran.stderr.startswith("Theirs\n/expunge-cleanup report")
