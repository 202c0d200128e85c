import json
import os
import sys
import threading
import tracemalloc
from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memory.models import Conversation, Member, Owner
from memory.store import limits
from memory.store.importing import conversations, records
from tests.support import converse, logged, sample

HELLO = {"role": "user", "content": "Grüße\u2028😀"}
REPLY = {"role": "assistant", "content": "Hello"}
UUID = "7b0e6c1e-52f4-4b0a-9d57-0d6f1f6a2c11"


def talk(key="c-1", owner="user:ana", messages=(HELLO,), **more):
    return {"conversation_id": key, "owner_key": owner, "messages": list(messages), **more}


def lines(*talks):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in talks)


def added(ran):
    assert ran.status == 0, ran.err
    return [ran.json[name] for name in ("members", "conversations", "messages")]


def stored():
    return {row.key: json.loads(row.messages) for row in Conversation.objects.order_by("created_at", "pk")}


def test_the_airline_sample_imports_once(expunge):
    path = sample("airline/conversations.jsonl")
    assert added(expunge("import", path, "--json")) == [34, 100, 2658]
    assert added(expunge("import", path, "--json")) == [0, 0, 0]
    given = [json.loads(line) for line in path.read_bytes().splitlines()]
    assert list(stored().items()) == [(line["conversation_id"], line["messages"]) for line in given]


TWO = [talk(), talk("c-2", messages=[HELLO, REPLY], turns=-1.5e10, done=False)]
FORMS = {
    "lines": lines(*TWO),
    "escaped": "\n".join(map(json.dumps, TWO)),
    "crlf": lines(*TWO).replace("\n", "\r\n"),
    "cr": lines(*TWO).replace("\n", "\r"),
    "blank lines": "\n" + lines(*TWO).replace("\n", "\n \t\n"),
    "joined files": "".join("\ufeff" + lines(record) for record in TWO),
    "array": json.dumps(TWO),
    "pretty array": json.dumps(TWO, indent=2).replace("\n", "\r\n"),
    "pretty objects": "".join(json.dumps(record, indent="\t") for record in TWO),
    **{
        f"{encoding}{' with a mark' if mark else ''}": (mark + lines(*TWO)).encode(encoding)
        for encoding in ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
        for mark in ("", "\ufeff")
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_saving_the_file_gives_the_same_conversations(load, form):
    assert added(load(FORMS[form])) == [1, 2, 3]
    assert stored() == {"c-1": [HELLO], "c-2": [HELLO, REPLY]}
    assert not any({"\n", "\r"} & set(row.messages) for row in Conversation.objects.all())


def test_a_file_may_be_cut_into_pieces_anywhere(load, monkeypatch):
    load(FORMS["lines"])
    for size in range(1, 180, 7):
        monkeypatch.setattr(records, "CHUNK", size)
        for form in ("escaped", "pretty array", "utf-16-le"):
            assert load(FORMS[form]).json["unchanged"] == 2


def test_messages_are_kept_as_they_were_spelt(load):
    messages = '[{"z":1.10, "a":1e400,"n":' + "9" * 5000 + r',"z":"\u0000 \ud800 é\u00e9  ","x":-0}]'
    assert added(load(f'{{"messages":{messages}}}')) == [0, 1, 1]
    row = Conversation.objects.get()
    assert (row.messages, row.size) == (messages, len(messages.encode()))


@pytest.mark.parametrize("nothing", ["", "\ufeff\n", "[ ]"])
def test_an_empty_file_is_reported(load, nothing):
    ran = load(nothing)
    assert (ran.status, ran.json["skips"][0]["reason"]) == (3, "it holds no conversations")


def test_a_pipe_is_read(expunge, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[FORMS["escaped"]], daemon=True).start()
    assert added(expunge("import", pipe, "--json")) == [1, 2, 3]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"messages":[{"a":1}', "not valid JSON"),
        ('{"messages":[{"a":"cut', "ends inside a string"),
        ('{"messages":[{"a":"\0"}]}', "control character"),
        ('{"messages":[],}', "key in double quotes"),
        ("hello", "Expected a JSON object"),
        ('{"messages":[{"a":NaN}]}', "NaN is not a JSON value"),
        ('{"messages":[{"a":-Infinity}]}', "-Infinity is not a JSON value"),
        ("{}", "needs “messages”"),
        ('{"messages":["hi"]}', "Message 1"),
        ('{"owner_key":"user:a","owner_key":"user:b","messages":[]}', "twice"),
        (r'{"conversation_id":"a\u0000","messages":[]}', "U+0000"),
        (r'{"owner_key":"user:\ud800","messages":[]}', "U+D800"),
        (r'{"agent":"\udc00","messages":[]}', "U+DC00"),
        ('{"conversation_id":1.5,"messages":[]}', "must be text"),
        ('{"conversation_id":"a","owner_key":"conv:b","messages":[]}', "only own itself"),
        ('{"created_at":"01/02/2026","messages":[]}', "ISO 8601"),
        ('{"created_at":20260102,"messages":[]}', "ISO 8601"),
        ('{"created_at":"0001-01-01T00:00:00+05:00","messages":[]}', "ISO 8601"),
        pytest.param('{"messages":[{"a":' + "[" * 99 + "]" * 99 + "}]}", "levels deep", id="deep"),
        pytest.param('{"messages":' + "[" * 100_000, "levels deep", id="bottomless"),
        ('{"messages":[{"a":"caf\udce9"}]}', "0xE9 is not valid UTF-8"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_kept(load, monkeypatch, bad, cause):
    monkeypatch.setattr(conversations, "BATCH_ROWS", 1)
    text = f"{lines(talk())}\n{bad}\n{lines(talk('c-2'))}".replace("\n", "\r\n")
    ran = load(text.encode(errors="surrogateescape"))
    assert (ran.status, ran.out) == (1, "")
    assert "talks.jsonl, line 3: " in ran.err
    assert cause in ran.err
    assert (Owner.objects.count(), Member.objects.count(), logged("store.imported")) == (0, 0, [])


@pytest.mark.parametrize("end", [-1, -2, -30])
def test_an_array_that_was_cut_short_is_refused(load, end):
    assert load(FORMS["array"][:end]).status == 1
    assert not stored()


def test_a_bad_item_of_a_one_line_array_is_named_by_number(load):
    assert "line 1, item 2: " in load(json.dumps([talk(), {}])).err


def test_nesting_up_to_the_limit_is_taken(load):
    assert added(load('{"messages":[{"a":' + "[" * 98 + "]" * 98 + "}]}")) == [0, 1, 1]


@pytest.mark.parametrize("text", ['é" }]}', "x" * 2**20])
def test_a_conversation_past_the_limit_is_refused(load, monkeypatch, text):
    monkeypatch.setattr(limits, "MAX_CONVERSATION", 1000)
    ran = load('{"messages":[{"a":"' + "é" * 600 + text)
    assert (ran.status, "MiB" in ran.err, stored()) == (1, True, {})


def test_a_failure_in_a_later_path_undoes_the_earlier_ones(load, tmp_path):
    (tmp_path / "bad.jsonl").write_text("{")
    assert "bad.jsonl, line 1" in load(FORMS["lines"], tmp_path / "bad.jsonl").err
    assert load(FORMS["lines"], tmp_path / "missing").status == 1
    assert not stored()


def test_conversations_without_ids_are_recognised_however_they_are_saved(load):
    records = [
        {"messages": [HELLO]},
        {"messages": [HELLO], "owner_key": "ana"},
        {"messages": [HELLO], "owner_key": "ana", "created_at": "2026-01-01"},
        {"messages": [{"n": 1}]},
        {"messages": [{"n": "1"}]},
    ]
    assert added(load(lines(*records))) == [1, 5, 5]
    assert added(load(json.dumps(records, indent=2, sort_keys=True).encode("utf-16"))) == [0, 0, 0]


def test_each_form_of_owner_is_understood(load):
    given = ["ana", 42, f"member:{UUID}", "slack:T1/C1", "conv:4", None]
    ran = load(lines(*(talk(number, owner) for number, owner in enumerate(given))))
    assert (added(ran), ran.json["ownerless"]) == ([4, 6, 6], 2)
    rows = Conversation.objects.order_by("pk")
    assert [row.owner_key for row in rows] == ["user:ana", "user:42", *given[2:5], "conv:5"]
    assert [row.owner.member is None for row in rows] == [False] * 4 + [True] * 2


def test_options_fill_in_only_what_a_line_leaves_out(load):
    text = lines(talk(owner=None), talk("c-2", project="shop", environment="dev", agent="bot", source="x"))
    load(text, "--owner", "user:ana", "--project", "desk", "--environment", "staging")
    assert list(
        Conversation.objects.order_by("pk").values_list("owner_key", "project", "environment", "agent")
    ) == [
        ("user:ana", "desk", "staging", ""),
        ("user:ana", "shop", "dev", "bot"),
    ]


def test_a_line_that_contradicts_the_owner_option_is_refused(load):
    ran = load(lines(talk(), talk("c-2", "user:ben")), "--owner", "user:ana")
    assert all(fact in ran.err for fact in ("line 2:", "user:ben", "user:ana"))
    assert not stored()


@pytest.mark.parametrize(
    "given", ["2026-03-01", "2026-03-01 00:00", "2026-03-01T00:00:00.000Z", "2026-03-01T02:00:00+02:00"]
)
def test_times_are_utc_unless_they_name_a_zone(load, given):
    load(lines(talk(created_at=given)))
    row = Conversation.objects.get()
    assert row.created_at == row.updated_at == datetime(2026, 3, 1, tzinfo=UTC)


def test_a_longer_copy_extends_a_conversation_and_a_shorter_one_adds_nothing(load):
    load(lines(talk(created_at="2026-03-01")))
    longer = load(json.dumps(talk(messages=[HELLO, REPLY], updated_at="2026-03-05")))
    assert (added(longer), longer.json["updated"]) == ([0, 0, 1], 1)
    assert added(load(lines(talk()))) == [0, 0, 0]
    row = Conversation.objects.get()
    assert (row.message_count, row.size, row.created_at.day, row.updated_at.day) == (
        2,
        len(row.messages + row.extras),
        1,
        5,
    )
    assert stored() == {"c-1": [HELLO, REPLY]}


def test_copies_within_one_file_become_one_conversation(load):
    assert added(load(lines(talk(), talk(messages=[HELLO, REPLY]), talk()))) == [1, 1, 2]
    assert stored() == {"c-1": [HELLO, REPLY]}


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (talk(owner="user:ben"), "already belongs to user:ana"),
        (talk(messages=[REPLY, HELLO]), "different message 1"),
    ],
)
def test_an_id_cannot_be_reused_for_another_conversation(load, other, cause):
    assert cause in load(lines(talk(), other)).err
    load(lines(talk()))
    assert cause in load(lines(other)).err
    assert stored() == {"c-1": [HELLO]}


def test_another_workspace_is_neither_seen_nor_changed(load, elsewhere):
    theirs = converse(elsewhere, "user:ana", "c-1")
    assert added(load(lines(talk()))) == [1, 1, 1]
    assert Conversation.objects.get(workspace=elsewhere).messages == theirs.messages


def test_only_an_admin_imports_and_the_log_gets_the_counts(load, officer, admin):
    assert "Your role" in load(FORMS["lines"], "--as", "olga").err
    ran = load(FORMS["lines"], "--as", "ada")
    (entry,) = logged("store.imported")
    assert entry.additional_data | {"skips": [], "read_as": {}, "warnings": []} == ran.json


def test_progress_shows_only_on_a_terminal(load, monkeypatch):
    assert load(FORMS["lines"]).err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    ran = load(FORMS["lines"])
    assert "Importing" in ran.err
    assert ran.json["unchanged"] == 2


def test_many_conversations_keep_their_order_and_take_few_queries(load):
    keys = [f"c-{number}" for number in range(1200, 0, -1)]
    with CaptureQueriesContext(connection) as queries:
        load(lines(*(talk(key, f"user:{key}") for key in keys)))
    assert list(stored()) == keys
    assert len(queries) < 100


def test_a_long_array_is_never_held_whole(expunge, tmp_path, monkeypatch):
    monkeypatch.setattr(conversations, "BATCH_BYTES", 2**18)
    path = tmp_path / "long.json"
    path.write_text(json.dumps([talk(n, messages=[{"content": "x" * 50_000}]) for n in range(400)]))
    expunge("import", os.devnull)
    tracemalloc.start()
    try:
        assert added(expunge("import", path, "--json")) == [1, 400, 400]
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
    finally:
        tracemalloc.stop()
