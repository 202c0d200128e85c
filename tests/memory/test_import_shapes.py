"""Files in other people's formats, and --map."""

import json
import re
import tracemalloc

import pytest

from memory.models import Conversation
from memory.store.importing import shapes
from tests.support import sample

HI, BYE = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Bye"}
UUID = "7b0e6c1e-52f4-4b0a-9d57-0d6f1f6a2c11"


def stored():
    rows = Conversation.objects.order_by("pk")
    return [(row.key, row.owner_key, json.loads(row.messages)) for row in rows]


@pytest.mark.parametrize(
    ("keys", "owner"),
    [
        *(
            ({key: "ana"}, "user:ana")
            for key in ("user_id", "userId", "User-ID", "user", "customer_id", "uid")
        ),
        ({"user": {"id": 7, "name": "Ana"}}, "user:7"),
        ({"metadata": {"user_id": "ana"}, "user_id": None}, "user:ana"),
        ({"user_id": UUID}, f"user:{UUID}"),
        ({"user_id": "Ana@example.org"}, "user:Ana@example.org"),
        ({"user_id": "ana", "owner_key": "okta:1"}, "okta:1"),
    ],
)
def test_the_usual_spellings_name_the_owner(load, keys, owner):
    load([{"messages": [HI], **keys}])
    assert Conversation.objects.get().owner_key == owner


@pytest.mark.parametrize("line", [{"messages": [HI]}, HI])
@pytest.mark.parametrize(
    ("keys", "path"),
    [
        ({"patient_id": "ana"}, "patient_id"),
        ({"meta": {"userName": "ana"}}, "meta.userName"),
        ({"user_id": "ana", "customer_id": "bo"}, "user_id"),
    ],
)
def test_an_unclear_owner_stops_the_import_until_map_settles_it(load, line, keys, path):
    ran = load([line | keys])
    assert (ran.status, f"--map owner_key={path}" in ran.err, stored()) == (1, True, [])
    assert load([line | keys], "--map", "owner_key=").json["ownerless"] == 1
    load([line | keys], "--map", f"owner_key={path}")
    assert Conversation.objects.get().owner_key == "user:ana"


def test_a_list_of_messages_under_another_key_is_read(load, exported):
    said = [{"from": "human", "value": "Hi"}]
    chats = [
        {"uuid": "k-1", "account": {"uuid": "ana"}, "create_time": 1767225600.5, "chat_messages": said},
        {"uuid": "k-2", "account": {"uuid": "ana"}, "chat_messages": []},
    ]
    assert load(json.dumps(chats)).json["read_as"]["messages"] == "chat_messages"
    assert stored() == [("k-1", "user:ana", said), ("k-2", "user:ana", [])]
    assert exported("user:ana")[0]["created_at"] == "2026-01-01T00:00:00.500000Z"


def test_map_follows_dotted_paths_and_keeps_what_lies_beside_them(load, exported):
    record = {"run": {"no": 4, "log": [HI], "cast": [{"ref": "ana"}]}, "messages": 1}
    maps = ["messages=run.log", "conversation_id=run.no", "owner_key=run.cast.0.ref"]
    load([record], *(f"--map={each}" for each in maps))
    [line] = exported("user:ana")
    assert (line["conversation_id"], line["messages"], line["imported_messages"]) == ("4", [HI], 1)
    assert line["run"] == {"no": 4, "cast": [{"ref": "ana"}]}


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("owner=who", "FIELD is one of"),
        ("owner_key", "FIELD is one of"),
        (
            "owner_key=whom",
            'No conversation has “whom”, which --map gives for owner_key. The first has "who"',
        ),
        ("messages=log", 'no messages at “log”. Its keys are "who", "messages"'),
    ],
)
def test_a_mistake_in_map_is_named_and_imports_nothing(load, option, cause):
    assert cause in load([{"who": "ana", "messages": [HI]}], "--map", option).err
    assert not stored()


def test_one_message_a_line_is_grouped_by_its_conversation(load, monkeypatch):
    monkeypatch.setattr(shapes, "IN_MEMORY", 10)
    log = [HI | {"thread_id": 1, "user_id": "ana"}, HI | {"thread_id": 2}, BYE | {"thread_id": 1}]
    load(log[:2])
    assert load(log).json["messages"] == 1
    assert stored() == [("1", "user:ana", [log[0], log[2]]), ("2", "conv:2", [log[1]])]


def test_a_wrapped_message_keeps_its_wrapper_and_other_lines_keep_their_place(load):
    summary, wrapper = {"type": "summary", "summary": "Greetings"}, {"type": "user", "sessionId": "s-1"}
    load([summary, wrapper | {"message": HI}])
    assert stored() == [("s-1", "conv:s-1", [summary, HI | {"envelope": wrapper}])]


def test_a_header_line_begins_a_conversation_and_gives_its_keys(load, exported):
    said = {"type": "message", "message": HI}
    load(
        [each for key in "ab" for each in ({"type": "session", "id": key, "cwd": "/kiln"}, said)],
        "--owner=user:ana",
    )
    assert [
        (line["conversation_id"], line["cwd"], len(line["messages"])) for line in exported("user:ana")
    ] == [
        ("a", "/kiln", 1),
        ("b", "/kiln", 1),
    ]


def test_each_array_of_messages_is_a_conversation(load):
    load([[HI, BYE], [BYE]])
    assert [messages for _, _, messages in stored()] == [[HI, BYE], [BYE]]


def test_two_peoples_lines_are_not_merged(load):
    ran = load([HI | {"user_id": "ana", "case": 1}, HI | {"user_id": "bo", "case": 2}])
    assert ("line 2" in ran.err, "--map conversation_id=KEY" in ran.err, stored()) == (True, True, [])


@pytest.mark.parametrize(
    "record",
    [
        {"current_node": "a", "mapping": {"a": {"id": "a", "message": {"parts": ["Hi"]}}, "b": {}}},
        {"data": {"steps": [{"q": "Hi"}]}},
        {"type": "chat", "steps": [{"q": "Hi"}]},
        {"chosen": [HI], "rejected": [BYE]},
        {"prompt": "Hi", "completion": "Bye"},
    ],
)
def test_another_shape_is_told_its_keys_and_a_map_that_works(load, record):
    ran = load([record])
    assert (ran.status, [key for key in record if f'"{key}"' not in ran.err]) == (1, [])
    path = re.search(r"--map messages=(\w+(?:\.\w+)*|\.)", ran.err)[1]
    assert load([record], "--map", f"messages={path}").status == 0
    assert "Hi" in Conversation.objects.get().messages


def test_a_shape_that_no_map_can_read_is_explained(load):
    assert "inside a string" in load([{"messages": json.dumps([HI])}]).err
    assert "seems to hold whole conversations" in load([{"conversations": [{"messages": [HI]}]}]).err


@pytest.mark.parametrize(
    "name", ["claude.json", "claude-code.jsonl", "pi.jsonl", "sharegpt.json", "tau.json"]
)
def test_the_sample_shapes_import(expunge, name):
    ran = expunge("import", sample(f"cases/imports/{name}"), "--json")
    assert (ran.status, ran.json["conversations"], ran.json["messages"]) == (0, 1, 1)


@pytest.mark.parametrize("value", ["11", "[]", '{"a":1}'])
def test_memory_does_not_grow_with_the_number_of_values(load, value):
    text = '{"messages":[{"content":[' + f"{value}," * (2**21 // (len(value) + 1)) + "0]}]}"
    load("")
    tracemalloc.start()
    try:
        assert load('{"conversation_id":"a",' + text[1:]).status == 0
        assert tracemalloc.get_traced_memory()[1] < 9 * len(text)
    finally:
        tracemalloc.stop()


def test_a_derived_id_stays_as_it_was_released(load):
    load([{"messages": [HI]}, {"owner_key": "ana", "messages": [{"b": list(range(30_000)), "a": "é"}]}])
    assert [key for key, _, _ in stored()] == [
        "d3714fb6051825058ee9460451c3fe57",
        "ccd528bfaba3e20c3d36c1ca82ff27b1",
    ]
