import json
import os
import tracemalloc

import pytest

from console.proof import saved
from console.proof.verify import check
from tests.proof.logs import KEY, Log, entry, joined

L = Log(7).lines()


@pytest.mark.parametrize("size", [0, 1, 7, 900])
def test_an_export_holds(verify, size):
    answer = verify(Log(size).export(), "--json").json
    assert (answer["ok"], answer["kind"], answer["size"], answer["restores"]) == (True, "export", size, 0)


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([*L[:3], entry(3, actor="eve"), *L[4:]], "at least one was edited"),
        ([*L[:3], L[3] + b" ", *L[4:]], "at least one was edited"),
        ([*L[:3], entry(5), *L[4:]], "Line 4 was edited or put in"),
        (L[1:], "Line 1 is missing"),
        (L[:3] + L[4:], "Line 4 is missing"),
        (L[:2] + L[5:], "Lines 3 to 5 are missing"),
        (L[:4] + L[3:], "Line 5 repeats index 3"),
        ([*L[:2], L[3], L[2], *L[4:]], "index 2 belongs on line 3 but is on line 4"),
        (L[:5] + L[7:], "cut from the end: the checkpoint covers 7 and the export has 5"),
        (L[7:], "cut from the end"),
        ([*L[:7], entry(7), L[7]], "added from line 8"),
        (L[:7], "no checkpoint line: it stops at line 7"),
        ([*L, entry(7)], "Line 9 comes after the checkpoint"),
        (L + L, "Line 9 comes after the checkpoint"),
        ([*L[:7], L[7][:-9]], "(line 8) is not valid JSON"),
        ([*L[:7], L[7][:-1] + b',"more":1}'], "unknown key “more”"),
        ([*L[:7], b'{"checkpoint":7}'], "does not hold a signed note"),
        ([*L[:6], L[7].replace(b"\\n7\\n", b"\\n6\\n")], "Bad signature"),
        ([*L[:2], b"", *L[2:]], "Line 3 is blank"),
        ([b"\xff title", *L], "Line 1 is not a log entry"),
        ([*L[:2], b"[" * 100_000, *L[3:]], "Line 3 is not a log entry"),
        ([json.dumps(json.loads(line)).encode() for line in L], "reformatted"),
        (Log(7, seed=bytes(32)).lines(), "Wrong key: the checkpoint is signed by"),
        (Log(7, base="expunge/other").lines(), "Wrong key: it is for the log"),
    ],
)
def test_tampering_is_named(fault, lines, words):
    assert words in fault(joined(lines))


def test_an_earlier_checkpoint_narrows_down_an_edit(fault):
    edited = joined([*L[:3], entry(3, actor="eve"), *L[4:]])
    assert "after line 2" in fault(edited, since=Log(2).note())
    assert "lines up to 5" in fault(edited, since=Log(5).note())


def test_a_line_has_a_cap(fault):
    assert "Line 2 is longer than 8 MiB" in fault(L[0] + b"\n" + b"x" * (saved.LIMIT + 1))


def test_lines_do_not_depend_on_where_chunks_end():
    data = b"a\r\nbc\r\n\r\nd\re\nf"
    for at in range(len(data)):
        lines = [line for batch in saved.batches([data[:at], data[at:]]) for line in batch]
        assert lines == [b"a", b"bc", b"", b"d", b"e", b"f"]


@pytest.mark.parametrize(("lines", "status", "words"), [(L, 0, "Verified"), (L[1:], 1, "instead of a pipe")])
def test_a_pipe_is_read_once(run_command, lines, status, words):
    reader, writer = os.pipe()
    os.write(writer, joined(lines))
    os.close(writer)
    ran = run_command("verify", f"/dev/fd/{reader}", "--key", KEY)
    os.close(reader)
    assert ran.status == status
    assert words in ran.out + ran.err


def test_a_good_export_is_neither_held_in_memory_nor_parsed(save, monkeypatch):
    log = Log()
    log.leaves = [b'{"actor":"%s"}' % (b"x" * 1000)] * 8000
    path, parsed, loads = save(log.export()), [], json.loads
    monkeypatch.setattr(json, "loads", lambda text, **more: parsed.append(text) or loads(text, **more))
    tracemalloc.start()
    try:
        check(path, KEY)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 8
    assert len(parsed) == 1
