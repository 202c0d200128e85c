import json
import os
import re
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


def numbers(message):
    return [int(each) for each in re.findall(r"\b\d+\b", message)]


@pytest.mark.parametrize(
    ("lines", "code", "named"),
    [
        ([*L[:3], entry(3, actor="eve"), *L[4:]], "altered", []),
        ([*L[:3], L[3] + b" ", *L[4:]], "altered", []),
        ([*L[:3], entry(5), *L[4:]], "altered", [4, 5, 3]),
        (L[1:], "altered", [1, 0]),
        (L[:3] + L[4:], "altered", [4, 3]),
        (L[:2] + L[5:], "altered", [3, 5, 5, 2]),
        (L[:4] + L[3:], "altered", [5, 3, 4]),
        ([*L[:2], L[3], L[2], *L[4:]], "altered", [2, 3, 4, 3, 3]),
        (L[:5] + L[7:], "altered", [7, 5]),
        (L[7:], "altered", [7, 0]),
        ([*L[:7], entry(7), L[7]], "altered", [8, 7, 8]),
        ([*L[:6], L[7].replace(b"\\n7\\n", b"\\n6\\n")], "altered", []),
        ([*L[:2], b"", *L[2:]], "altered", [3]),
        ([b"\xff title", *L], "altered", [1]),
        ([*L[:2], b"[" * 100_000, *L[3:]], "altered", [3]),
        ([json.dumps(json.loads(line)).encode() for line in L], "altered", [1, 8785]),
        (L[:7], "unverified", [7]),
        ([*L, entry(7)], "unverified", [9, 8]),
        (L + L, "unverified", [9, 8]),
        ([*L[:7], L[7][:-9]], "unverified", [8, 16]),
        ([*L[:7], L[7][:-1] + b',"more":1}'], "unverified", [8]),
        ([*L[:7], b'{"checkpoint":7}'], "unverified", [8]),
    ],
)
def test_tampering_is_refused_with_its_lines_and_indexes(fault, refusal, lines, code, named):
    assert (refusal(joined(lines)), numbers(fault(joined(lines)))) == (code, named)


def test_another_logs_export_has_the_wrong_key(refusal):
    assert refusal(Log(7, base="expunge/other").export()) == "wrong_key"


def test_an_earlier_checkpoint_narrows_down_an_edit(fault):
    edited = joined([*L[:3], entry(3, actor="eve"), *L[4:]])
    assert [numbers(fault(edited, since=Log(size).note())) for size in (2, 5)] == [[2], [5]]


def test_a_line_has_a_cap(fault):
    assert numbers(fault(L[0] + b"\n" + b"x" * (saved.LIMIT + 1))) == [2, 8]


@pytest.mark.parametrize("size", range(1, 14))
def test_lines_do_not_depend_on_where_chunks_end(save, monkeypatch, size):
    monkeypatch.setattr(saved, "CHUNK", size)
    with saved.opened(save(b"a\r\nbc\r\n\r\nd\re\n\xff\x0c"), "it") as file:
        lines = [line for batch in saved.batches(file) for line in batch]
    assert lines == [b"a", b"bc", b"", b"d", b"e", b"\xff\x0c"]


@pytest.mark.parametrize(("lines", "status"), [(L, 0), (L[1:], 1)])
def test_a_pipe_is_read_once(run_command, lines, status):
    reader, writer = os.pipe()
    os.write(writer, joined(lines))
    os.close(writer)
    ran = run_command("verify", f"/dev/fd/{reader}", "--key", KEY)
    os.close(reader)
    assert (ran.status, numbers(ran.err)) == (status, [7, 6] * status)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_fault_is_found_on_the_second_reading_of_a_file_with_a_mark(fault, encoding):
    assert numbers(fault(joined(L[:3] + L[4:]).decode().encode(encoding))) == [4, 3]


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
