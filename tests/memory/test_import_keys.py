"""A conversation's other top-level keys: kept, exported, searched and erased."""

from datetime import UTC, datetime

import pytest

from memory.models import Conversation, Owner
from tests.support import ROOT, held

HI, BYE = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Bye"}
OTHERS = {"title": "Kiln repair", "tools": [{"name": "book", "messages": 2}], "cost": 1.5, "rated": None}


def talk(**more):
    return {"conversation_id": "c-1", "owner_key": "user:ana", "messages": [HI], **more}


def test_every_key_is_exported_again_and_the_export_imports_as_it_stands(load, exported, expunge, tmp_path):
    given = talk(**OTHERS, updated_at="2026-03-05T00:00:00Z")
    load([given])
    [line] = exported("user:ana")
    assert given.items() <= line.items()
    first = (tmp_path / "out.jsonl").read_bytes()
    assert load(first).json["unchanged"] == 1
    Conversation.objects.all().delete()
    load(first)
    exported("user:ana")
    assert (tmp_path / "out.jsonl").read_bytes() == first


def test_an_export_of_the_first_release_round_trips(load, exported, tmp_path):
    old = (ROOT / "tests/released/1.0/conversations.jsonl").read_bytes()
    load(old)
    exported("user:invented-kept")
    assert (tmp_path / "out.jsonl").read_bytes() == old


def test_an_export_says_when_a_conversation_was_last_written_to(load, exported):
    load([talk(created_at="2020-01-01", updated_at="2020-01-02")])
    Conversation.objects.update(updated_at=datetime(2026, 3, 1, tzinfo=UTC))
    assert exported("user:ana")[0]["updated_at"] == "2026-03-01T00:00:00Z"


def test_a_key_whose_name_an_export_uses_is_kept_under_another(load, exported):
    load([talk(source="web", imported_source=1, agent={"v": 2}, bot="kiln")], "--map", "agent=bot")
    [line] = exported("user:ana")
    kept = {"imported_imported_source": "web", "imported_source": 1, "imported_agent": {"v": 2}}
    assert (kept | {"source": "builtin", "agent": "kiln"}).items() <= line.items()


def test_copies_that_disagree_on_a_key_lose_neither_value(load, exported):
    copies = [talk(title="Draft"), talk(title="Final", tag="a", messages=[HI, BYE])]
    load(copies)
    assert load(copies).json["unchanged"] == 2
    [line] = exported("user:ana")
    assert (line["title"], line["tag"], line["other_values"]) == ("Final", "a", [{"title": "Draft"}])


def test_conversations_that_differ_only_in_other_keys_stay_apart(load):
    trials = [{"trial": number, "messages": [HI]} for number in (1, 2)]
    assert [load(trials).json[count] for count in ("conversations", "unchanged")] == [2, 2]


@pytest.mark.parametrize("named", [{"conversation_id": "c-1"}, {}])
def test_importing_again_gives_a_stored_conversation_its_keys_and_its_owner(load, exported, named):
    load([named | {"messages": [HI]}])
    fuller = [named | {"messages": [HI], "user_id": "ana", "id": "t-9", **OTHERS}]
    assert [load(fuller).json[count] for count in ("updated", "unchanged")] == [1, 1]
    [line] = exported("user:ana")
    assert (line["title"], Conversation.objects.count(), Owner.objects.count()) == ("Kiln repair", 1, 1)


@pytest.mark.parametrize("flag", [True, "true", 1])
def test_a_restriction_is_never_lost(load, flag):
    load([talk()])
    load([talk(restricted=flag)])
    load([talk(restricted=False)])
    assert Conversation.objects.get().restricted
    assert "must be true or false" in load([talk(restricted="maybe")]).err


@pytest.mark.parametrize("messages", [[], [HI]])
def test_a_mention_in_a_key_is_blanked_and_does_not_come_back(load, exported, erased, messages):
    given = talk(title="About Zoe Invented", seen={"by": "cust-4471"}, tag="kiln", messages=messages)
    load([given])
    assert erased("user:cust-4471", mentions=["Zoe Invented"]).outcome == "complete"
    load([given])
    [line] = exported("user:ana")
    blanked = given | {"title": "[erased]", "seen": {"by": "[erased]"}}
    assert (blanked.items() <= line.items(), "Zoe" in str(line)) == (True, False)


def test_the_keys_go_with_their_conversation(load, erased, workspace):
    load([{"user_id": "ana", "system": "Ana has asthma", "messages": [HI]}])
    assert erased("user:ana").outcome == "complete"
    assert (held(workspace, "user:ana"), Conversation.objects.count()) == ((0, 0), 0)
