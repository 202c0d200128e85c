import json
import subprocess
import sys

import pytest

from console.proof import notes
from tests.proof.logs import BASE, KEY, SEED, Log
from tests.serving import command, environment
from tests.support import ROOT

FILES = {
    "export": Log(700).export().decode(),
    "receipt": json.dumps(Log(5).receipt(), indent=2, ensure_ascii=False) + "\n",
    "checkpoint": Log(5).note(),
}
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "no final newline": lambda text: text[:-1],
    "blank last lines": lambda text: text + "\n\n",
}


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("how", SAVED)
def test_a_file_saved_again_holds(verify, save, kind, how):
    assert verify(SAVED[how](FILES[kind]), "--json", key=save(SAVED[how](KEY + "\n"))).json["kind"] == kind


@pytest.mark.parametrize("kind", FILES)
def test_another_key_fails(refusal, kind):
    assert refusal(FILES[kind], key=notes.verifier_key(BASE, bytes(32))) == "wrong_key"


def test_the_key_may_be_in_a_file(verify, save):
    for key in (f"@{save(KEY)}", save({"key": KEY}), f" {KEY}\n"):
        assert verify(Log(1).note(), key=key).status == 0


def test_a_bad_key_is_refused(fault, save):
    for key in ("key.txt", "@absent", save("nothing"), KEY[:-4], "x" + KEY):
        fault(Log(1).note(), key=key)


@pytest.mark.parametrize("content", [b"", b"%PDF-1.7\n\xff", b"{}", b"\xff\xfea"])
def test_other_files_are_refused(refusal, content):
    assert refusal(content) == "unverified"


def test_a_failure_is_also_given_as_json(run_command, tmp_path):
    for path in (tmp_path, tmp_path / "absent"):
        ran = run_command("verify", path, "--key", KEY, "--json")
        assert (ran.status, ran.json["ok"]) == (1, False)
        assert str(path) in ran.json["problem"]
        assert ran.json["problem"] in ran.err


@pytest.mark.parametrize("size", [0, 1, 512, 699, 700])
def test_an_export_grew_from_an_earlier_checkpoint(verify, size):
    assert verify(FILES["export"], "--json", since=Log(size).note()).json["since"]["size"] == size


def test_since_takes_an_export_or_a_receipt_and_verifies_it(verify, fault):
    log = Log(3)
    export, receipt = log.export(), log.receipt()
    assert verify(log.add().export(), since=export).status == 0
    assert verify(log.export(), since=receipt).status == 0
    for bad in (export.replace(b"web", b"api"), receipt | {"statement": {}}, Log(3, seed=bytes(32)).note()):
        assert "--since" in fault(log.export(), since=bad)


def test_a_signed_fork_or_cut_shows_only_with_since(verify, refusal):
    kept, fork = Log(5).note(), Log(4).add(actor="eve")
    assert refusal(fork.note(), since=kept) == "diverged"
    for content in (fork.export(), fork.receipt(earlier=[5]), fork.export()):
        assert verify(content).status == 0
        assert refusal(content, since=kept) == "diverged"
    for content in (Log(4).export(), Log(4).note(), Log(1).receipt()):
        assert refusal(content, since=kept) == "diverged"


def test_a_receipt_needs_a_proof_from_that_checkpoint(verify, fault):
    log = Log(9)
    receipt = log.receipt(earlier=[6])
    for since in (Log(0), Log(6), log):
        assert verify(receipt, since=since.note()).status == 0
    assert "`expunge receipt REQ-7 --since FILE`" in fault(receipt, since=Log(5).note())
    assert "`expunge audit export`" in fault(log.note(), since=Log(5).note())


def test_a_restarted_log_says_so_under_every_key_up_to_its_own(verify):
    for generation in range(3):
        key = notes.verifier_key(notes.origin(BASE, generation), SEED)
        assert verify(Log(3, generation=2).export(), "--json", key=key).json["restores"] == 2


def test_a_later_key_names_the_key_for_an_older_file(fault, refusal):
    later = notes.verifier_key(notes.origin(BASE, 1), SEED)
    assert KEY in fault(Log(3).export(), key=later)
    assert refusal(Log(3, seed=bytes(32)).export(), key=later) == "wrong_key"


def test_a_restore_does_not_excuse_lost_entries(verify, refusal):
    restored = Log(4, generation=1).add(event="log.restarted").add().export()
    assert verify(restored, "--json", since=Log(4).note()).json["restores"] == 1
    for size in (5, 9):
        assert refusal(restored, since=Log(size).note()) == "diverged"
        assert notes.origin(BASE, 1) in verify(restored, since=Log(size).note()).err
    assert refusal(Log(9).export(), since=restored) == "diverged"


def test_no_data_folder_is_made(save, tmp_path):
    ran = command(tmp_path / "data", "verify", save(FILES["export"]), "--key", KEY)
    assert (ran.returncode, ran.stderr) == (0, "")
    assert not (tmp_path / "data").exists()


def test_an_ascii_terminal_gets_the_answer(save, tmp_path):
    ascii_only = environment(tmp_path / "data", PYTHONIOENCODING="ascii")
    ran = command(tmp_path / "data", "verify", save(FILES["receipt"]), "--key", KEY, env=ascii_only)
    assert (ran.returncode, ran.stderr) == (0, "")
    assert "m\\xe9moire" in ran.stdout


def test_a_checkpoint_pasted_with_stray_spaces_holds(verify):
    assert verify(FILES["checkpoint"].replace("\n", " \n  ")).status == 0


def test_the_package_needs_no_django():
    code = "import sys, console.proof.verify; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0
