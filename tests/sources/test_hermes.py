import json
import os
import shutil
import tempfile
from contextlib import closing

import pytest

from console.desk.requests import decisions, running
from console.erasure import holds
from memory import disk, scrubbing
from memory.search.matcher import Matcher
from memory.sources import registry
from memory.sources.kinds.hermes import writing
from memory.sources.kinds.hermes.source import SCRUBBED
from memory.store.subjects import resolve
from tests.fakes.hermes import G, Root, entry, index, joined
from tests.support import sample

OWNER, OTHER, NAME = "user:owner", "user:other", "Ysolde Vantreck"
FACT = f"{NAME} fires the kiln"
SNAPSHOT = f"{G}/.MEMORY.md.recovery-1772355600000-0a"
PI = {"settings.json": NAME, "skills/own/SKILL.md": NAME, "extensions/a.ts": NAME}
PROBES = [
    "Odalys Penhallow",
    "odalys.penhallow@example.org",
    "Marisol Quillfeather",
    "Tobiah Wrenfield",
    "林晓岚",
    "Zoë Müller-Åkesson",
]


@pytest.fixture
def connect(expunge, officer, support, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def connect(root):
        settings = ["--set", f"path={root.path}", "--set", f"owner={OWNER}"]
        assert expunge("source", "add", "pi", "--kind", "hermes", *settings).status == 0
        return root

    return connect


@pytest.fixture
def root(connect, tmp_path):
    return connect(Root(tmp_path / "agent"))


@pytest.fixture
def erase(expunge):
    """With names, as someone who is mentioned; with none, as the owner. Gives the source's result."""

    def erase(*names, meanwhile=lambda opened: None):
        who = [OTHER, *(f"--mention={name}" for name in names)] if names else [OWNER]
        opened = expunge("request", "open", *who, "--verified", "login", "--as", "sam", "--json").json
        meanwhile(opened)
        done = expunge("request", "approve", opened["reference"], "--as", "olga", "--wait", "--json").json
        return done["sources"][-1] | {"hits": opened["plan"]["hits"]}

    return erase


def looked_up(expunge):
    return expunge("lookup", OWNER, "--json").json["sources"][-1]


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def said(role, *blocks, **more):
    return {"message": {"role": role, "content": list(blocks)} | more}


def fill(root):
    """Puts the name in every place. Gives the copies that have one other entry."""
    root.remember("Likes tea", FACT)
    root.remember(FACT, project="kiln")
    root.write(f"{G}/USER.md", joined(FACT))
    root.write(f"{G}/STANDING.md", f"- Be brief\r\n- Ask {NAME}\r\n")
    root.write(f"{G}/.tmp-standing-x/write.tmp", f"- Ask {NAME}")
    root.skill("fire", f"1. Load\n2. Call {NAME}\n3. Wait", f"As {NAME} does")
    root.write(f"{G}/skills/fire/.SKILL.md.tmp-1", f"2. Call {NAME}")
    root.session("s-1", f"Ring {NAME}", "Thanks")
    root.session("s-2", f"Thank {NAME}").unlink()
    for name in (
        "sessions.db.corrupt-1",
        "sessions.db.rebuild-1.tmp",
        ".sessions-db-migration-1/sessions.db",
    ):
        root.write(f"{G}/{name}", root.database.read_bytes())
    root.write(f"{G}/sessions.db.corrupt-1-shm", b"\0")
    root.write("memory/.sessions-db-retirement-1/sessions.db-wal", f"\0user{NAME}2026-03-01")
    copies = [SNAPSHOT, f"{G}/.USER.md.retired-1-0a.tmp", f"{G}/.MEMORY.md.conflict-local-1-0a"]
    copies += [
        f"{G}/.tmp-x/write.tmp",
        f"{G}/.cleanup-backups/1/MEMORY.md",
        "memory/MEMORY.md",
        "kiln/MEMORY.md",
    ]
    return [root.write(name, joined("Likes tea", FACT)) for name in copies]


def test_the_owner_goes_from_every_place_and_pis_files_stay(root, erase, expunge):
    fill(root)
    for name, text in PI.items():
        root.write(name, text)
    (root.path / "sessions/--home-invented-empty--").mkdir()
    assert (looked_up(expunge)["files"], looked_up(expunge)["conversations"]) == (5, 2)
    result = erase(meanwhile=lambda opened: root.write(f"{SNAPSHOT}b", joined(FACT)))
    assert (result["result"], SCRUBBED in str(result["notes"])) == ("verified", True)
    assert {name for name in root.contents() if "locks" not in name} == {*PI, f"{G}/sessions.db"}
    assert (set(root.holding(NAME)), root.holding("kiln"), root.holding("invented")) == (set(PI), [], [])
    assert root.trigrams() == set()


def test_a_mention_goes_from_every_place_with_one_hit_for_an_entry(root, erase):
    copies = fill(root)
    os.utime(copies[0], (1000, 1000))
    clean = root.write(f"{G}/sessions.db.corrupt-2", b"\0nobody")
    assert "yso" in root.trigrams()
    result = erase(NAME)
    assert (result["result"], root.holding(NAME), clean.exists()) == ("verified", [], True)
    assert [hit["text"] for hit in result["hits"] if hit["part"] == "entry"] == [FACT]
    assert result["counts"] == {"mentions": len(result["hits"])}
    assert {path.read_text() for path in [*copies, root.path / G / "MEMORY.md"]} == {entry("Likes tea")}
    left = root.contents()
    assert (left[f"{G}/USER.md"], left[f"{G}/STANDING.md"]) == (b"", b"- Be brief\r\n")
    assert left[f"{G}/skills/fire/SKILL.md"] == (
        b'---\nname: "fire"\ndescription: "[erased]"\nversion: 1\n---\n1. Load\n3. Wait'
    )
    assert (copies[0].stat().st_mtime, f"{G}/sessions.db.corrupt-1-shm" in left) == (1000, False)
    assert root.sql("SELECT content FROM memories") == [("Likes tea",)]
    root.assert_sound()


def test_transcript_lines_are_blanked_in_place(root, erase):
    call = {"type": "toolCall", "id": "c1", "name": "note", "arguments": {NAME: "555-0100"}}
    image = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
    path = root.session(
        "s-1",
        "Kept as it is",
        said("assistant", {"type": "thinking", "thinking": NAME, "thinkingSignature": "555-0100"}),
        said("assistant", call, usage={"input": 3}),
        said("toolResult", image, toolCallId="c1", details={"id": NAME}),
        said("toolResult", {"type": "text", "text": entry("A lesson", NAME)}),
        {"message": {"role": "bashExecution", "command": "ls", "output": "Ysolde\nVantreck"}},
        {"type": "compaction", "summary": "x", "retainedTail": [{"role": "user", "content": NAME}]},
        {"type": "label", "label": NAME},
        {"type": "session_info", "name": NAME},
    )
    path.write_text(path.read_text().replace('"label": "Y', '"label": "\\u0059'))
    before, kept = lines(path), path.read_bytes().splitlines()[:2]
    path.write_text(
        path.read_text() + f'{{"type":"message","id":"0f","parentId":"0e","message":"{NAME} is cut'
    )
    assert erase(NAME)["result"] == "verified"
    after = lines(path)
    links = [[(line["id"], line.get("parentId")) for line in each] for each in (before, after)]
    assert (links[1], path.read_bytes().splitlines()[:2]) == ([*links[0], ("0f", "0e")], kept)
    assert after[3]["message"] == said("assistant", call | {"arguments": {}}, usage={"input": 3})["message"]
    assert [root.holding(each) for each in ("Vantreck", "555-0100", "image/png")] == [[], [], []]


def test_a_name_is_not_found_in_ids_models_or_hermes_own_folders(root, erase):
    root.remember("Likes tea")
    root.session(
        "0ada0000-0000-4000-8000-000000000000", said("assistant", model="wren-2") | {"id": "1ada2000"}
    )
    result = erase("Ada", "Wren", "Hermes")
    assert (result["hits"], result["result"]) == ([], "verified")


def test_a_name_goes_from_projects_paths_and_every_column(root, erase):
    slug = "ysolde-vantreck"
    root.remember("Due in May", project=slug)
    root.write(f"{slug}/MEMORY.md", joined("Due in May"))
    root.write(f"projects-memory/{slug}/.MEMORY.md.recovery-1-0a", "")
    root.write(f"{G}/failures.md", entry("[insight] Go slowly", slug) + "\n§\n" + entry("[insight] Rest"))
    root.skill(f"greet-{slug}", "Wave")
    for column in ("failure_reason", "tool_state", "corrected_to"):
        root.row("[failure] It broke", target="failure", **{column: NAME})
    root.session("s-1", "Kept", cwd=f"/home/invented/{slug}")
    result = erase(NAME)
    assert (result["result"], root.holding("vantreck")) == ("verified", [])
    assert result["counts"] == {"mentions": len(result["hits"])}
    assert lines(next(root.path.rglob("*.jsonl")))[1]["message"]["content"] == "Kept"
    assert root.sql("SELECT content FROM memories") == [("[insight] Rest",)]
    root.assert_sound()


def test_a_struck_namesake_stays_in_every_copy(root, erase, expunge):
    namesake = f"The poet {NAME}"
    paths = [root.remember(FACT, namesake), root.write(SNAPSHOT, joined(namesake, FACT))]

    def strike(opened):
        [key] = [hit["key"] for hit in opened["plan"]["hits"] if hit["text"] == namesake]
        expunge("request", "strike", opened["reference"], key, "--as", "sam")
        expunge("request", "submit", opened["reference"], "--as", "sam")

    assert erase(NAME, meanwhile=strike)["result"] == "verified"
    assert {path.read_text() for path in paths} == {entry(namesake)}
    assert root.sql("SELECT content FROM memories") == [(namesake,)]


def test_an_entry_of_the_owners_loses_only_the_name_in_every_copy(root, erase):
    paths = [root.remember(f"I ride with {NAME}"), root.write(SNAPSHOT, joined(f"I ride with {NAME}"))]
    assert (erase(NAME)["result"], root.holding(NAME)) == ("verified", [])
    assert {path.read_text() for path in paths} == {entry("I ride with [erased]")}
    assert root.sql("SELECT content FROM memories") == [("I ride with [erased]",)]
    root.assert_sound()


def test_a_skills_section_about_them_goes_whole(root, erase):
    path = root.write(
        f"{G}/skills/firing/SKILL.md", f"---\nname: firing\n---\n## Bo\n- Well\n## {NAME}\n- Ill\n"
    )
    assert (erase(NAME)["result"], path.read_text()) == (
        "verified",
        "---\nname: firing\n---\n## Bo\n- Well\n",
    )


def test_a_hold_on_the_owner_keeps_mentions(root, erase, officer):
    path = root.remember(FACT)
    holds.place(actor=officer, identifier=OWNER, reason="A dispute")
    assert (erase(NAME)["result"], path.read_text()) == ("retained", entry(FACT))


def test_an_interrupted_removal_keeps_its_hits_and_a_repeat_counts_none(root, workspace, monkeypatch):
    root.remember(FACT)
    root.write("kiln/MEMORY.md", joined(FACT))
    source, matcher = registry.named(workspace, "pi"), Matcher([NAME])
    hits = source.mentions(resolve(workspace, [OTHER]), matcher).items
    with monkeypatch.context() as patch, writing.lock(root.path / G / "MEMORY.md"):
        patch.setattr(writing, "PATIENCE", 0)
        with pytest.raises(registry.SourceError):
            source.remove_mentions(hits, matcher)
    assert disk.read(root.path / "kiln/MEMORY.md") == b""
    again = source.mentions(resolve(workspace, [OTHER]), matcher).items
    assert [hit.identity for hit in again] == [hit.identity for hit in hits]
    assert [source.remove_mentions(hits, matcher) for _ in range(2)] == [1, 0]


def test_odd_bytes_and_a_hard_linked_snapshot_lose_nothing(root, erase):
    kept = b"\xef\xbb\xbfCaf\xe9\r\nhours"
    live = root.write(f"{G}/MEMORY.md", kept + f"\r\n§\r\n{entry(FACT)}".encode())
    os.link(live, root.path / SNAPSHOT)
    assert erase(NAME)["result"] == "verified"
    assert (live.read_bytes(), (root.path / SNAPSHOT).read_bytes()) == (kept, kept)


@pytest.mark.parametrize("place", ["file", "table", "policy", "prompt"])
@pytest.mark.parametrize(
    ("names", "result"), [([], "unsupported"), ([NAME], "unsupported"), (["Bram"], "verified")]
)
def test_what_is_not_recognised_is_left_and_counted(root, erase, tmp_path, place, names, result):
    name, text = {
        "policy": ("hermes-memory-config.json", json.dumps({"memoryPolicyCustomText": FACT})),
        "prompt": ("../pi-hermes-prompt-1/prompt.md", FACT),
    }.get(place, (f"{G}/notes.txt", FACT))
    root.sql("CREATE TABLE extra AS SELECT ? AS note", FACT) if place == "table" else root.write(name, text)
    done = erase(*names)
    assert (done["result"], "left alone: 1." in str(done["notes"])) == (result, result != "verified")
    assert len(Root(tmp_path, schema=None).holding(NAME)) == 1


@pytest.mark.parametrize(
    "name", [f"{G}/MEMORY.md", "projects-memory", "projects-memory/a", "sessions", "a", "hard"]
)
@pytest.mark.parametrize("names", [[], [NAME]])
def test_links_are_reported_and_never_followed(root, erase, name, names):
    outside = root.write("../outside/MEMORY.md", joined(FACT))
    if name == "hard":
        os.link(outside, root.path / SNAPSHOT)
    else:
        (root.path / name).parent.mkdir(exist_ok=True)
        (root.path / name).symlink_to(outside if name.endswith(".md") else outside.parent)
    assert (erase(*names)["result"], outside.read_text()) == ("unsupported", entry(FACT))


def test_a_memory_folder_elsewhere_is_reached_by_the_setting_but_not_by_a_link(
    root, erase, expunge, tmp_path
):
    root.remember(FACT)
    (root.path / G).rename(tmp_path / "moved")
    (root.path / G).symlink_to(tmp_path / "moved")
    assert looked_up(expunge)["status"] == "unknown"
    root.write("hermes-memory-config.json", json.dumps({"memoryDir": str(tmp_path / "moved")}))
    assert (erase()["result"], [path.name for path in tmp_path.glob("moved/*")]) == (
        "verified",
        ["sessions.db"],
    )


@pytest.mark.usefixtures("no_worker")
def test_a_reader_blocks_the_scrub_and_a_retry_finishes_it(root, erased, support, monkeypatch):
    monkeypatch.setattr(scrubbing, "PATIENCE", 0)
    with closing(root.connect()) as agent:
        agent.execute("SELECT * FROM memories").fetchall()
        root.remember(FACT)
        agent.execute("BEGIN").execute("SELECT * FROM memories").fetchall()
        request = erased(OTHER, mentions=[NAME])
        assert request.state == "needs_attention"
        agent.execute("COMMIT")
        decisions.retry(actor=support, request=request)
        running.wait(request)
        assert (request.outcome, request.erasure.results.get(name="pi").counts) == (
            "complete",
            {"mentions": 1},
        )
        assert (root.path / G / "sessions.db-wal").stat().st_size == 0
        assert root.holding(NAME) == []


def test_a_name_that_is_only_in_freed_pages_goes(root, erase):
    root.row(FACT)
    root.sql("DELETE FROM memories")
    assert (root.holding(NAME), "yso" in root.trigrams()) == ([f"{G}/sessions.db"], True)
    assert (erase(NAME)["result"], root.holding(NAME), root.trigrams()) == ("verified", [], set())


def test_a_look_up_and_a_strangers_erasure_change_nothing(root, expunge, erased):
    fill(root)
    before = root.contents()
    assert (looked_up(expunge)["status"], erased(OTHER).outcome) == ("found", "complete")
    assert root.contents() == before


def test_a_missing_database_is_not_made_and_a_damaged_one_is_unknown(root, erase, expunge):
    root.remember(FACT)
    root.database.unlink()
    assert (erase()["result"], root.database.exists()) == ("verified", False)
    root.database.write_bytes(b"not a database" * 100)
    assert looked_up(expunge)["status"] == "unknown"


def test_an_older_schema_with_a_stale_index_is_erased(connect, erase, tmp_path):
    schema = "CREATE TABLE memories (id INTEGER PRIMARY KEY, target, content, created, last_referenced);"
    schema += f"INSERT INTO memories (target, content) VALUES ('user', '{FACT}');"
    root = connect(Root(tmp_path / "agent", schema + index("memory_fts", "unicode61")))
    assert (erase(NAME)["result"], root.holding("vantreck")) == ("verified", [])


def test_an_export_has_tool_calls_and_sessions_whose_file_is_gone(root, workspace):
    call = {"type": "toolCall", "id": "c1", "name": "note", "arguments": {"a": 1}}
    result = said("toolResult", {"type": "text", "text": "Done"}, toolCallId="c1", toolName="note")
    root.session("s-1", "Hi", said("assistant", {"type": "thinking", "thinking": "Hm"}, call), result)
    root.session("s-2", "Only indexed").unlink()
    source = registry.named(workspace, "pi")
    items = source.find(resolve(workspace, [OWNER])).items
    called = {"id": "c1", "type": "function", "function": {"name": "note", "arguments": '{"a":1}'}}
    assert [json.loads(line)["messages"] for line in source.export(items)] == [
        [
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "content": "", "reasoning_content": "Hm", "tool_calls": [called]},
            {"role": "tool", "content": "Done", "tool_call_id": "c1", "name": "note"},
        ],
        [{"role": "user", "content": "Only indexed"}],
    ]


def test_the_owner_must_be_an_external_id(expunge, root):
    settings = ["--set", f"path={root.path}", "--set", "owner=conv:1"]
    assert "external ID" in expunge("source", "add", "two", "--kind", "hermes", *settings).err


@pytest.fixture
def copied(connect, tmp_path):
    return connect(Root(shutil.copytree(sample("hermes-store"), tmp_path / "agent")))


@pytest.mark.parametrize("name", PROBES)
def test_the_sample_loses_a_name_and_nothing_else(copied, erase, name):
    before, rows = copied.contents(), copied.sql("SELECT * FROM memories")
    probe = json.loads(sample("hermes-store.expected.json").read_text())["probes"][name]
    assert set(copied.holding(name)) >= set(probe["files_with_raw_bytes"])
    result = erase(name)
    assert (result["result"], copied.holding(name)) == ("verified", []), result["notes"]
    assert result["counts"] == {"mentions": len(result["hits"])}
    after = copied.contents()
    assert after.keys() == before.keys()
    for path in (each for each in before if not each.endswith((".db", ".sqlite"))):
        by = b"\n" if path.endswith((".jsonl", "SKILL.md", "STANDING.md")) else "\n§\n".encode()
        others = [each for each in before[path].split(by) if each and name.encode() not in each]
        assert [each for each in after[path].split(by) if each and each in before[path].split(by)] == others
        if path.endswith(".jsonl"):
            assert len(lines(copied.path / path)) == len(before[path].splitlines())
    unedited = [row for row in copied.sql("SELECT * FROM memories") if row in rows]
    assert unedited == [row for row in rows if name not in str(row)]
    copied.assert_sound()


def test_the_samples_owner_is_erased(copied, erase, expunge):
    assert looked_up(expunge)["conversations"] == 5
    assert (erase()["result"], looked_up(expunge)["status"]) == ("verified", "empty")
    assert [
        path for each in (*PROBES, "example-a", "lantern", "orchard") for path in copied.holding(each)
    ] == []
    assert copied.trigrams() == set()
    copied.assert_sound()


@pytest.mark.parametrize(
    "message",
    [
        {"role": "bashExecution", "output": f"\x1b[32m{NAME}\x1b[0m wrote"},
        {
            "role": "assistant",
            "content": [{"type": "thinking", "thinkingSignature": json.dumps({"summary": NAME})}],
        },
    ],
)
def test_a_name_in_colour_or_in_a_reasoning_summary_is_found(root, erase, message):
    path = root.path / "sessions/--a--/2026_s.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    line = {"type": "message", "id": "aa", "parentId": None, "message": message}
    path.write_text(json.dumps({"type": "session", "id": "s"}) + "\n" + json.dumps(line) + "\n")
    assert (erase(NAME)["result"], "Vantreck" in path.read_text()) == ("verified", False)


def test_a_log_whose_database_is_gone_goes_with_the_owner(root, erase):
    for path in (root.path / G).glob("sessions.db*"):
        path.unlink()
    (root.path / G / "sessions.db-wal").write_text(FACT)
    assert (erase()["result"], (root.path / G / "sessions.db-wal").exists()) == ("verified", False)


@pytest.mark.parametrize(("copied", "result"), [(False, "verified"), (True, "unsupported")])
def test_a_session_that_is_asked_for_by_name_goes_alone(root, erased, copied, result):
    root.remember("Likes tea")
    root.session("s-1", FACT)
    root.session("s-10", "Kept")
    copy = f"{G}/sessions.db.corrupt-1"
    root.write(copy, root.database.read_bytes() if copied else b"\0")
    row = erased("conv:s-1").erasure.results.get(name="pi")
    assert (row.result, row.counts, root.holding(NAME)) == (result, {"conversations": 1}, [copy] * copied)
    assert [len(root.holding(each)) - copied for each in ("Kept", "Likes tea")] == [2, 2]


def test_a_line_that_the_agent_adds_during_a_rewrite_is_kept(root, workspace, monkeypatch):
    path = root.session("s-1", FACT)
    source, matcher = registry.named(workspace, "pi"), Matcher([NAME])
    hits = source.mentions(resolve(workspace, [OTHER]), matcher).items
    longer = path.read_text() + '{"type": "label", "label": "New"}\n'
    monkeypatch.setattr(os, "fsync", lambda handle: path.write_text(longer))
    with pytest.raises(registry.SourceError, check=lambda error: error.code == "written_meanwhile"):
        source.remove_mentions(hits, matcher)
    assert path.read_text() == longer


def test_an_old_project_that_cannot_be_listed_is_unknown(root, expunge, monkeypatch):
    folder = root.write("kiln/.MEMORY.md.recovery-1-0a", joined(FACT)).parent

    def refusing(listing):
        def refuse(path="."):
            if str(path).rstrip("/") == str(folder):  # Permissions would not stop root.
                raise PermissionError(13, "Permission denied")
            return listing(path)

        return refuse

    for name in ("scandir", "listdir"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    assert looked_up(expunge)["status"] == "unknown"


def test_sync_rows_go_with_the_owner_who_ends_verified(root, erase):
    root.remember(FACT, project="zq9kiln")
    root.synced(None, "zq9kiln")
    assert (erase()["result"], root.holding("zq9kiln"), root.holding("mdsync")) == ("verified", [], [])
    assert root.sql("SELECT key FROM extension_metadata") == [("fts5_tokenizer_version",)]


def test_a_sync_row_goes_with_a_project_that_is_named_for_someone(root, erase):
    root.remember("Glazes", project="ysolde-vantreck")
    root.synced(None, "ysolde-vantreck")
    assert (erase(NAME)["result"], root.holding("vantreck")) == ("verified", [])
    assert len(root.sql("SELECT key FROM extension_metadata WHERE key LIKE 'mdsync:%'")) == 1


@pytest.mark.parametrize("names", [(), (NAME,)], ids=["the owner", "someone it names"])
def test_a_transcript_outside_sessions_is_reported_and_keeps_its_row(root, erase, tmp_path, names):
    inside, outside = root.session("s-1", FACT), root.session("s-10", FACT).rename(tmp_path / "s-10.jsonl")
    root.sql("UPDATE session_files SET path = ? WHERE session_id = 's-10'", str(outside))
    result = erase(*names)
    assert (result["result"], "outside sessions/" in " ".join(result["notes"])) == ("unsupported", True)
    assert (NAME in outside.read_text(), inside.exists() and NAME in inside.read_text()) == (True, False)
    assert root.sql("SELECT path FROM session_files WHERE session_id = 's-10'") == [(str(outside),)]


def test_the_row_of_a_transcript_elsewhere_stays_even_if_its_path_names_them(root, erase, tmp_path):
    outside = root.session("s-1", FACT).rename(tmp_path / "ysolde-vantreck.jsonl")
    root.sql("UPDATE session_files SET path = ?", str(outside))
    assert (erase(NAME)["result"], root.sql("SELECT path FROM session_files")) == (
        "unsupported",
        [(str(outside),)],
    )


def test_claiming_the_owner_brings_what_is_in_doubt_about_them(root, desk):
    root.remember(FACT)
    root.write(f"{G}/diary.txt", "Dear diary")
    done = desk.approve(desk.decide("claim", desk.open("user:OWNER")))
    assert (done["outcome"], root.holding(NAME), root.holding("Dear diary")) == (
        "partial",
        [],
        [f"{G}/diary.txt"],
    )
