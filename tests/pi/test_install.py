"""`expunge pi install`, and the flags that the extension relies on. None of this needs Node."""

import io
import json
import subprocess

import pytest

from console.pi.installer import EXTENSION, MARK
from tests.health.stores import CATS, MAPS, TEA, hermes, joined, put, tree

OTHER = b"export default (pi) => { pi.registerCommand(\n  'memory-cleanup', {}) }"


def read(path):
    return json.loads(path.read_text())


def test_it_installs_with_no_database_and_records_a_program_that_runs(root, run_command, tmp_path):
    ran = run_command("pi", "install")
    assert (ran.status, "/memory-cleanup opens" in ran.out, "no memory" in ran.out) == (0, True, True)
    assert (root / "extensions/expunge.js").read_bytes() == EXTENSION.read_bytes()
    record = read(root / "expunge-installation.json")
    assert record["environment"]["EXPUNGE_DATA_DIR"] == str(tmp_path / "data")
    subprocess.run([*record["program"], "--version"], env={}, cwd=root, check=True)


def test_the_default_folder_is_pis(root, run_command, monkeypatch):
    monkeypatch.delenv("PI_CODING_AGENT_DIR")
    run_command("pi", "install")
    assert (root.parent / ".pi/agent/extensions/expunge.js").is_file()


def test_installing_again_updates_it_and_keeps_the_settings(root, run_command, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    run_command("pi", "install", "--file", "a b.md", "--user", "zoe")
    put(root / "extensions/expunge.js", MARK + b" An older one.")
    settings = put(root / "expunge.json", (root / "expunge.json").read_bytes() + b"\n\n").read_bytes()
    monkeypatch.delenv("EXPUNGE_DATA_DIR")
    assert run_command("pi", "install", "--json").json["updated"]
    assert (root / "extensions/expunge.js").read_bytes() == EXTENSION.read_bytes()
    assert (root / "expunge.json").read_bytes() == settings
    assert read(root / "expunge-installation.json")["environment"]["EXPUNGE_DATA_DIR"] == str(
        tmp_path / "data"
    )
    run_command("pi", "install", "--user", "yan")
    assert read(root / "expunge.json") == {"files": [str(tmp_path / "a b.md")], "user": "yan"}


def test_a_key_is_saved_only_on_request_and_only_for_its_owner(root, run_command, monkeypatch):
    monkeypatch.setenv("EXPUNGE_KEY", "from-the-shell")
    monkeypatch.setattr("sys.stdin", io.StringIO("invented-key\n"))
    put(root / "expunge.json", b"{}").chmod(0o644)
    assert "invented-key" not in run_command("pi", "install", "--user", "zoe", "--key-stdin").out
    assert read(root / "expunge.json")["key"] == "invented-key"
    assert {path.stat().st_mode & 0o777 for path in tree(root)} == {0o600}
    assert b"from-the-shell" not in b"".join(tree(root).values())
    assert "The key is empty" in run_command("pi", "install", "--key-stdin").err


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("extensions/expunge.js", b"// Someone's own", "is not Expunge’s extension"),
        ("extensions/expunge.js/index.js", b"", "is not Expunge’s extension"),
        ("expunge-installation.json", b'{"mine": 1}', "is not Expunge’s"),
        ("expunge.json", b'{"files": [', "is not valid JSON"),
        ("expunge.json", b"[]", "is not a JSON object"),
    ],
)
def test_a_file_that_is_not_ours_is_left_alone(root, run_command, name, content, cause):
    path = put(root / name, content)
    ran = run_command("pi", "install", "--user", "zoe")
    assert (ran.status, cause in ran.err, tree(root)) == (1, True, {path: content})


@pytest.mark.parametrize(
    ("file", "settings", "clashes"),
    [
        ("extensions/tidy.ts", {}, True),
        ("extensions/tidy/extensions/main.ts", {}, True),
        ("", {"packages": ["npm:@jamiefutch/pi-hermes-memory-cleanup@0.1.5"]}, True),
        ("", {"packages": [{"source": "git:github.com/jamiefutch/pi-hermes-memory-cleanup"}]}, True),
        ("../tidy/extensions/main.ts", {"packages": ["../tidy"]}, True),
        ("../tidy.js", {"extensions": ["+~/tidy.js"]}, True),
        ("more/tidy.js", {"extensions": ["more/*.js"]}, True),
        ("extensions/tidy.ts.off", {"packages": ["npm:pi-hermes-memory", 3, "~nobody-here/x"]}, False),
        ("", {"packages": [{"source": "npm:pi-hermes-memory-cleanup", "extensions": []}]}, False),
        ("", [], False),
    ],
)
def test_another_name_is_used_if_the_original_has_ours(root, run_command, file, settings, clashes):
    put(root / "settings.json", json.dumps(settings).encode())
    if file:
        put(root / file, OTHER)
    for _ in range(2):
        ran = run_command("pi", "install")
        assert ("uses another name" in ran.out) == clashes
        name = read(root / "expunge-installation.json")["command"]
        assert name == ("expunge-cleanup" if clashes else "memory-cleanup")


@pytest.mark.parametrize("action", [["trim", "--remove=MEMORY.md#3"], ["dedupe"], ["prune", "--keep=0"]])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("MEMORY.md", joined(TEA, CATS, TEA, MAPS, "New")),
        ("MEMORY.md", joined(TEA)),
        ("USER.md", b"New"),
        (".MEMORY.md.recovery-2-ab", b"New"),
    ],
)
def test_unchanged_refuses_after_any_change_to_the_memory(root, expunge, action, name, content):
    file = hermes(root, TEA, CATS, TEA, MAPS)
    put(file.with_name(".MEMORY.md.recovery-1-ab"), b"Old")
    state = expunge("memory", *action, "--json").json["state"]
    put(root / "sessions/here/today.jsonl", b"{}")
    assert expunge("memory", *action, "--unchanged", state).status == 0
    put(file.with_name(name), content)
    before = tree(root)
    ran = expunge("memory", *action, "--confirm", "--unchanged", state)
    assert (ran.status, "nothing was applied" in ran.err, tree(root)) == (1, True, before)


def test_a_plans_json_quotes_entries_only_on_request(root, expunge):
    hermes(root, TEA, CATS, TEA)
    assert TEA not in expunge("memory", "dedupe", "--json").out + expunge("memory", "trim", "--json").out
    assert expunge("memory", "dedupe", "--json", "--excerpts").json["entries"][0]["excerpt"] == TEA
    choices = expunge("memory", "trim", "--json", "--excerpts").json["choices"]
    assert [each["excerpt"] for each in choices] == [CATS, TEA, TEA]


def test_a_reports_tables_fold_to_a_width(root, expunge):
    hermes(root, " ".join([TEA] * 9), CATS)
    tables = expunge("memory", "report", "--width", 60).out.partition("Largest entries")[2]
    assert max(map(len, tables.splitlines())) == 60
