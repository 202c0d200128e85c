import hashlib
import json
import os

import pytest

from memory.models import Conversation, ExternalId, Member, MemoryFile, Owner
from memory.store import limits

ANA = "7b0e6c1e-52f4-4b0a-9d57-0d6f1f6a2c11"
BEN = "c3a1f0d2-9e47-8c55-a1b3-5e2f8d7c6b22"
NOTE = "memory/production/user:ana/MEMORY.md"


def members(*ties):
    return "".join(json.dumps({"id": uuid, "external_id": value}) + "\n" for uuid, value in ties)


def talk(key, owner):
    return json.dumps({"conversation_id": key, "owner_key": owner, "messages": [{"role": "user"}]}) + "\n"


def held(workspace):
    """Everything in a workspace, by owner."""
    return {
        "owners": set(Owner.objects.filter(workspace=workspace).values_list("key", "member__uuid")),
        "members": Member.objects.filter(workspace=workspace).count(),
        "ids": set(ExternalId.objects.filter(workspace=workspace).values_list("value", "member__uuid")),
        "talks": set(Conversation.objects.filter(workspace=workspace).values_list("key", "owner__key")),
        "files": set(
            MemoryFile.objects.filter(scope__owner__workspace=workspace).values_list(
                "scope__owner__key", "scope__environment", "path", "sha256"
            )
        ),
    }


def contents():
    return {file.path: bytes(file.content) for file in MemoryFile.objects.all()}


@pytest.fixture
def folder(tmp_path):
    def folder(files, name="data", modified=1_700_000_000):
        for path, content in files.items():
            target = tmp_path / name / path
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content.encode() if isinstance(content, str) else content)
            os.utime(target, (modified, modified))
        return tmp_path / name

    return folder


def test_a_folder_imports_byte_for_byte_and_only_once(expunge, folder):
    binary = bytes(range(256))
    root = folder(
        {
            "members.jsonl": members((ANA, "user:ana"), (ANA, "anon:7"), (BEN, None)),
            "talks.jsonl": talk("c-1", "anon:7"),
            f"memory/production/member:{ANA.upper()}/MEMORY.md": b"\xef\xbb\xbftea\r\n",
            "memory/staging/user%3Aana/photos/a.bin": binary,
            "memory/production/slack%3AT1%2FC1/empty.md": "",
            "memory/production/conv:c-1/.DS_Store": "kept",
            "memory/.DS_Store": "",
            "Thumbs.db": "",
        }
    )
    ran = expunge("import", root)
    assert (ran.status, ran.out) == (0, "Added 3 members, 4 files, 1 conversation, 1 message.\n")
    assert contents() == {
        "MEMORY.md": b"\xef\xbb\xbftea\r\n",
        "photos/a.bin": binary,
        "empty.md": b"",
        ".DS_Store": b"kept",
    }
    file = MemoryFile.objects.get(scope__owner__key=f"member:{ANA}", scope__environment="staging")
    assert (file.size, file.sha256) == (256, hashlib.sha256(binary).hexdigest())
    assert file.updated_at.timestamp() == 1_700_000_000
    assert Conversation.objects.get().owner == file.scope.owner
    again = expunge("import", root, "--json").json
    assert {name: count for name, count in again.items() if count} == {"unchanged": 5}


def test_the_memory_folder_itself_finds_the_members_beside_it(expunge, folder):
    root = folder({NOTE: "tea", "members.jsonl": members((ANA, "user:ana"))})
    assert expunge("import", root / "memory").status == 0
    assert MemoryFile.objects.get().scope.owner.key == f"member:{ANA}"


def test_a_plain_folder_of_notes_needs_an_owner(expunge, folder):
    root = folder({"MEMORY.md": "tea"})
    assert "--owner" in expunge("import", root).err
    folder({"memory/2026/03/01.md": "rain", "log.jsonl": "{", "trips/lisbon/day 1: tram/a.md": "28"})
    folder({"trips/day 2: sea/b.md": "cold"})
    assert expunge("import", root, "--owner", "user:ana", "--environment", "dev").status == 0
    assert len(contents()) == 5
    assert set(MemoryFile.objects.values_list("scope__environment", flat=True)) == {"dev"}


@pytest.mark.parametrize("old", [".cleanup-backups/20260301/MEMORY.md", "notes/.git/objects/ab"])
def test_text_that_was_removed_does_not_come_back_from_old_copies(expunge, folder, old):
    root = folder({"MEMORY.md": "tea", ".hidden/a.md": "cats", old: "removed"})
    assert expunge("import", root, "--owner", "user:ana").status == 3
    assert sorted(MemoryFile.objects.values_list("path", flat=True)) == [".hidden/a.md", "MEMORY.md"]


@pytest.mark.parametrize("inner", ["", "memory"])
def test_the_owner_option_never_takes_over_other_peoples_folders(expunge, folder, inner):
    assert (
        "--owner says user:ben" in expunge("import", folder({NOTE: "tea"}) / inner, "--owner", "user:ben").err
    )
    assert not Member.objects.exists()


def test_what_is_passed_over_is_reported(expunge, folder):
    outside = folder({"secret.md": "no"}, "outside")
    root = folder({NOTE: "tea", "README.md": "", "memory/production/loose.md": "", "memory/.git/a/b": ""})
    (root / NOTE).with_name("link.md").symlink_to(outside / "secret.md")
    (root / "memory/production/user:ben").symlink_to(outside)
    os.mkfifo((root / NOTE).with_name("pipe"))
    ran = expunge("import", root, "--json")
    assert (ran.status, ran.json["skipped"], contents()) == (3, 6, {"MEMORY.md": b"tea"})
    assert "link.md: a symbolic link" in expunge("import", root).out


def test_a_changed_file_is_updated_unless_the_store_has_a_newer_copy(expunge, folder):
    expunge("import", folder({NOTE: "tea"}))
    assert expunge("import", folder({NOTE: "coffee"}, modified=1_700_000_100), "--json").json["updated"] == 1
    ran = expunge("import", folder({NOTE: "water"}))
    assert (ran.status, contents(), MemoryFile.objects.get().size) == (3, {"MEMORY.md": b"coffee"}, 6)
    assert "newer copy" in ran.out


@pytest.mark.parametrize("modified", [1_600_000_000, 1_800_000_000])
def test_two_copies_of_a_file_for_one_member_are_reported(expunge, folder, modified):
    folder({NOTE: "tea", "members.jsonl": members((ANA, "user:ana"), (ANA, "anon:7"))})
    assert (
        expunge("import", folder({"memory/production/anon:7/MEMORY.md": "milk"}, modified=modified)).status
        == 3
    )
    assert contents() == {"MEMORY.md": b"milk" if modified > 1_700_000_000 else b"tea"}


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("production/cust-1/a.md", "Rename it to user:cust-1 (on Windows, user%3Acust-1)"),
        (f"production/{ANA}/a.md", f"Rename it to member:{ANA}"),
        ("production/user:ben /a.md", "Rename it to user:ben "),
        ("production/slack:T1/C1/a.md", "slash encoded"),
        ("production/user:%FF/a.md", "not percent-encoded UTF-8"),
        ("production/user:a%00/a.md", "U+0000"),
        ("production/user:ben/caf\udce9.md", "U+DCE9"),
        ("production/user:ben/a\\b.md", "not a safe path"),
        ("user:ben/a.md", "inside an environment"),
    ],
)
def test_a_bad_name_stops_the_import_with_its_cause(expunge, folder, path, cause):
    ran = expunge("import", folder({NOTE: "tea", f"memory/{path}": "x"}))
    assert (ran.status, contents()) == (1, {})
    assert cause in ran.err


def test_a_file_past_the_limit_is_refused(expunge, folder):
    root = folder({NOTE: ""})
    os.truncate(root / NOTE, limits.MAX_FILE + 1)
    assert "MEMORY.md: It is larger than 50 MiB" in expunge("import", root).err


def test_members_imported_after_the_data_give_the_same_result_as_before_it(
    expunge, folder, workspace, elsewhere
):
    data = folder(
        {
            "talks.jsonl": talk(1, "user:ana")
            + talk(2, "anon:7")
            + talk(3, f"member:{ANA}")
            + talk(4, "ben"),
            NOTE: "tea",
            "memory/production/anon:7/cart.md": "kettle",
            "memory/staging/anon:7/MEMORY.md": "test",
        }
    )
    folder({f"memory/production/member:{ANA}/MEMORY.md": "tea"}, modified=1_600_000_000)
    names = folder({"members.jsonl": members((ANA, "user:ana"), (ANA, "anon:7"), (BEN, "user:ben"))}, "names")
    expunge("import", data)
    late = expunge("import", names, "--json").json
    assert (late["members"], late["merged"], late["skipped"]) == (0, 3, 0)
    for path in (names, data):
        expunge("import", path, "--workspace", "elsewhere")
    assert held(workspace) == held(elsewhere)
    assert held(workspace)["members"] == 2


def test_a_late_members_file_destroys_no_text(expunge, folder):
    folder({f"memory/production/member:{ANA}/MEMORY.md": "older"}, modified=1_600_000_000)
    expunge("import", folder({NOTE: "tea"}))
    assert expunge("import", folder({"members.jsonl": members((ANA, "user:ana"))}, "names")).status == 3
    assert (contents()["MEMORY.md"], sorted(contents().values())) == (b"tea", [b"older", b"tea"])


def test_a_made_up_uuid_that_was_given_more_ids_is_not_merged_away(expunge, folder):
    expunge("import", folder({NOTE: "tea"}))
    uuid = str(Member.objects.get().uuid)
    assert expunge("import", folder({"members.jsonl": members((uuid, "anon:7"))})).status == 0
    assert "already belongs" in expunge("import", folder({"members.jsonl": members((BEN, "anon:7"))})).err


def test_the_owner_option_may_be_another_id_of_the_same_member(expunge, folder):
    root = folder(
        {"members.JSONL": members((ANA, "user:ana"), (ANA, "anon:7")), "a.jsonl": talk(1, "anon:7")}
    )
    assert expunge("import", root / "a.jsonl", root / "members.JSONL", "--owner", "user:ana").status == 0


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ((BEN, "user:ana"), (ANA, "user:ana"), f"already belongs to the member {BEN}"),
        ((ANA, "user:ana"), (ANA, "slack:T1/C1"), "a member of its own"),
        ((ANA, "slack:T1/C1"), (ANA, "user:ana"), "a member of its own"),
        ((ANA, "user:ana"), ("7", "user:ben"), "must be the member’s UUID"),
        ((ANA, "user:ana"), (BEN, "conv:1"), "not an external ID"),
    ],
)
def test_a_members_file_that_would_confuse_people_is_refused(expunge, folder, together, first, second, cause):
    if not together:
        expunge("import", folder({"members.jsonl": members(first)}))
    ran = expunge("import", folder({"members.jsonl": members(first, second)}))
    assert "members.jsonl, line 2: " in ran.err
    assert cause in ran.err
    assert Member.objects.count() == (0 if together else 1)
