"""What keeps a large store quick must change nothing that is found. Here a few items count as many."""

import json
import os
import sqlite3
import time
from contextlib import closing
from uuid import UUID

import pytest

from console.people import content, lookups
from memory.identity.subject import Subject
from memory.search.terms import Terms
from memory.sources import glances
from memory.sources.base import filed_under
from memory.sources.kinds.files.directory import Directory
from memory.sources.support import kept_connections, sql_keys
from memory.sources.support.sql import Database, table
from tests.faults.servers import until

INDEXED = ["folder", "files", "files+s3", "openai-agents", "langgraph", "langgraph+postgresql", "redis"]
KEY = UUID("abcdef11-1111-4111-8111-abcdef111111")
# No two of these are one person.
ALIKE = [
    "ana-1",
    "ana-10",
    "xana-1",
    "ANA-1",
    "ana_1",
    "ana%",
    "ana%31",
    "ana*",
    "an?-1",
    "[a]na-1",
    "ana\\-1",
]
ALIKE += ["ana'1", "jos\xe9", "jose\u0301", "JOS\xc9", "ana-1\U00020000", "7", "77"]


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(glances, "LARGE", 1)
    monkeypatch.setattr("memory.sources.kinds.folder_names._SETTLED", -1)
    for module in ("support.sql_keys", "support.chroma_tables", "kinds.mem0.qdrant_folder", "packed_items"):
        monkeypatch.setattr(f"memory.sources.{module}.PAGE", 2)
    monkeypatch.setattr("memory.sources.kinds.langgraph.source._CHECKPOINTS_AT_ONCE", 2)


@pytest.fixture
def both(operator):
    """Gives what a person's page lists and what a whole look-up does, once it has seen that they list the same."""

    def both(identifier):
        person = lookups.look_up(actor=operator, ids=[identifier])
        [page] = content.holdings(actor=operator, person=person, source="outside")
        [whole] = (
            each for each in content.identified(actor=operator, person=person)[0] if not each.source.local
        )
        assert (page.error, whole.error) == ("", "")
        assert sorted(page.listing.items, key=str) == sorted(whole.listing.items, key=str), identifier
        assert glances.ONLY_THEIRS not in whole.findings
        return page, whole

    return both


def is_glance(holding):
    return glances.ONLY_THEIRS.detail in holding.remarks


def count(holding):
    return holding.files + holding.conversations + holding.records


@pytest.mark.parametrize("kind", INDEXED)
def test_each_of_many_alike_ids_finds_its_own_items_and_no_others(open_world, both, kind):
    world = open_world(kind)
    for name in ALIKE:
        world.put(f"user:{name}", "a note", 2)
    glanced = 0
    for name in ALIKE:
        page, _ = both(f"user:{name}")
        assert ({item.owner for item in page.listing.items}, count(page)) == ({f"user:{name}"}, 2)
        glanced += is_glance(page)
    assert glanced >= len(ALIKE) - 4  # The rest raise a doubt.


@pytest.mark.parametrize("kind", INDEXED)
def test_an_address_in_any_case_and_a_uuid_in_any_spelling_are_found(open_world, both, link, kind):
    world = open_world(kind)
    for name in ("Ana@Example.org", "ana@example.org", "hana@example.org", KEY.hex.upper(), KEY, "bo"):
        world.put(f"user:{name}", "a note", 1)
    link("users", "email", "user", [("ana@example.org", "bo")])
    pages = [both(each)[0] for each in ("ana@example.org", f"user:{KEY}")]
    assert [(count(page), is_glance(page)) for page in pages] == [(3, True), (2, True)]


@pytest.mark.parametrize("kind", ["folder", "openai-agents", "langgraph", "redis"])
def test_a_linked_conversation_is_found_however_the_source_spells_its_uuid(open_world, both, link, kind):
    world = open_world(kind)
    world.put("user:bo", "a note", 2)
    for name in (str(KEY), "chat-7", "chat-70"):
        world.talk(name, "a note")
    link("chats", "user", "conv", [("ana", KEY.hex), ("ana", "chat-7")])
    page, _ = both("user:ana")
    assert (count(page), is_glance(page)) == (2, True)


@pytest.mark.parametrize("kind", ["langgraph", "langgraph+postgresql", "redis"])
def test_picking_from_the_inventory_lists_what_a_whole_reading_does(open_world, kind):
    world, names = open_world(kind), [*ALIKE, "Ana@Example.org", "web:ana-1", "ana-1:7", "a.na", "a_na"]
    for name in names:
        if "." not in name or kind == "redis":  # A namespace cannot hold a dot.
            world.put(f"user:{name}", "a note", 2)
    world.talk("chat-7", "a note")
    world.put_unowned("web-ana-1", "a note")
    [source] = world.sources()
    find = source.finder(list(source.inventory()))
    listings = []
    for each in [*(f"user:{name}" for name in names), "email:ana@example.org", "conv:chat-7"]:
        picked, whole = find(Subject((each,))), source.find(Subject((each,)))
        assert (set(picked.items), set(picked.doubts)) == (set(whole.items), set(whole.doubts)), each
        listings.append(picked)
    assert sum(bool(each.items) for each in listings) > len(ALIKE)
    assert any(each.doubts for each in listings)


@pytest.mark.parametrize("kind", ["langgraph", "redis"])
def test_what_is_written_after_the_last_inventory_is_erased_too(open_world, desk, monkeypatch, kind):
    world = open_world(kind)
    world.put("user:cust-111", "a note", 2)
    request, late = desk.open("user:cust-111"), [1]
    [source] = world.sources()
    scan = type(source).scan

    def write_and_scan(self, wanted):
        if not world.count("user:cust-111") and late:
            world.put("user:cust-111", "zq7late", late.pop())
        return scan(self, wanted)

    monkeypatch.setattr(type(source), "scan", write_and_scan)
    assert (desk.approve(request)["outcome"], late, world.count("user:cust-111")) == ("complete", [], 0)


def test_a_thread_that_gains_another_user_after_the_inventory_is_no_longer_theirs(open_world):
    world = open_world("langgraph")
    world.talk("chat-7", "a note", user_id="ana")
    [source] = world.sources()
    find = source.finder(list(source.inventory()))
    assert [item.name for item in find(Subject(("user:ana",))).items] == ["chat-7"]
    world.talk("chat-7", "a note", user_id="bo")
    assert find(Subject(("user:ana",))).items == []


def test_a_job_reuses_its_connection_outlasts_losing_it_and_leaves_none_open(open_world):
    world = open_world("langgraph+postgresql")
    database = Database(world.connected["outside"]["url"])

    def backend(**how):
        with database.open(**how) as connection:
            asked = "SELECT pg_backend_pid(), current_setting('transaction_read_only')"
            return tuple(connection.exec_driver_sql(asked).one())

    def is_open(pid):
        return world.server.execute("SELECT FROM pg_stat_activity WHERE pid = %s", [pid]).rowcount

    with kept_connections.for_a_job():
        first, _ = backend()
        assert [backend(write=True, guarded=True), backend()] == [(first, "off"), (first, "on")]
        world.server.execute("SELECT pg_terminate_backend(%s, 5000)", [first])
        second, _ = backend()
    third, _ = backend()
    assert len({first, second, third}) == 3
    until(lambda: not (is_open(second) or is_open(third)), "the connections to close", seconds=10)


def test_only_a_survey_says_that_nothing_is_held_or_that_a_look_up_is_complete(open_world, both, expunge):
    world = open_world("openai-agents")
    world.put("user:ana", "a note", 2)
    world.put_unowned("web-ana", "a note")
    page, whole = both("user:ana")
    assert (is_glance(page), [doubt.name for doubt in whole.undecided]) == (True, ["web-ana"])
    assert expunge("lookup", "user:ana").status == 3
    page, _ = both("user:ANA")
    assert (is_glance(page), page.status, len(page.undecided)) == (False, "unknown", 1)


def test_a_folder_is_found_under_every_spelling_of_its_name_from_the_moment_it_is_made(open_world, both):
    world = open_world("folder")
    (world.folder / "members.jsonl").write_text(json.dumps({"id": str(KEY), "external_id": "user:ana"}))
    names = ["user:ana", "user%3Aana", f"member:{str(KEY).upper()}", "user%3aana", "%75ser:an%61"]
    for number, name in enumerate(names, 1):
        world.write(f"production/{name}/a.md", "a note")
        os.utime(world.folder / "memory/production", (number, number))  # However coarse the disk's clock is.
        page, _ = both("user:ana")
        assert (page.files, is_glance(page)) == (number, True)


@pytest.mark.parametrize(
    "lines",
    [
        '{"id": "%s", "external_id": "user:\\u0061na"}\n',
        '{"external_id": " ana ", "id": "%s"}\r\n',
        '[\n {\n  "id": "%s",\n  "external_id": "user:ana"\n }\n]',
        '{"id": "%s", "external_id": "user:ana"} {"id": "11111111-1111-4111-8111-111111111111", "external_id": null}',
    ],
)
def test_a_member_is_found_however_their_line_is_written(open_world, both, lines):
    world = open_world("folder")
    (world.folder / "members.jsonl").write_text(lines % str(KEY).title())
    world.write(f"production/member:{KEY}/a.md", "a note")
    world.write("production/user:ana/a.md", "a note")
    assert [both(each)[0].files for each in ("user:ana", f"member:{KEY}")] == [2, 2]


@pytest.mark.parametrize(
    ("kind", "home"), [("folder", "memory/staging/user:ana"), ("files", "store/users/ana")]
)
def test_a_link_in_place_of_their_folder_is_never_followed(open_world, both, kind, home):
    world = open_world(kind)
    world.put("user:bo", "a note", 3)
    (world.folder / home).symlink_to((world.folder / home).with_name(home.rpartition("/")[2][:-3] + "bo"))
    page, whole = both("user:ana")
    assert (page.files, page.status, page.undecided) == (0, "unknown", whole.undecided)


@pytest.mark.parametrize(
    ("pattern", "paths", "asked"),
    [
        ("users/{id}/notes/{conv}.md", ["users/ana/notes/7.md", "users/ana1/notes/8.md"], "user:ana"),
        ("users/{id}/notes/{conv}.md", ["users/ana/notes/7.md", "users/bo/notes/77.md"], "conv:7"),
        ("*/{id}.json", ["a/ana.json", "a/hana.json"], "user:ana"),
        ("{conv}_{id}.json", ["7_ana.json", "7_bo.json"], "conv:7_ana"),
        ("{id}.json, {id}/", ["ana.json", "ana.json.old/a"], "user:ana"),
    ],
)
def test_files_are_found_wherever_the_pattern_has_the_id(open_world, both, pattern, paths, asked):
    world = open_world("files")
    world.reconnect(pattern=pattern)
    for path in paths:
        world.write(path, "a note")
    page, _ = both(asked)
    assert ([item.name for item in page.listing.items], is_glance(page)) == (paths[:1], True)


@pytest.mark.parametrize("pattern", ["*.{id}", "notes.*/{id}", "notes.{id}/*", "notes.{conv}", "*.*/{id}"])
def test_a_stored_item_is_found_wherever_the_pattern_has_the_id(open_world, both, expunge, pattern):
    world = open_world("langgraph")
    assert expunge("source", "set", "outside", "--set", f"namespace={pattern}").status == 0
    for name in ("ana", "ana1"):
        world.store.put(("notes", name), name, {"text": "a note"})
        world.talk(name, "a note", user_id=name)
    page, _ = both("user:ana")
    assert (page.files, page.conversations, is_glance(page)) == (1, 1, True)


@pytest.mark.parametrize("kind", [*INDEXED[3:], "mem0", "mem0+chroma", "mem0+pgvector", "chroma"])
def test_pages_leave_nothing_out_and_give_nothing_twice(open_world, monkeypatch, kind):
    world = open_world(kind)
    for name in ("ana", "Bo", "_cy"):
        world.put(f"user:{name}", "a note", 3)
    world.library_delete("user:Bo") if hasattr(world, "library_delete") else None
    [source], ana = world.sources(), Subject(("user:ana",))
    wanted = Terms.of(ana, ["Ana Lima"], set()).any_hint
    answers = []
    for _ in ("small pages", "one page"):
        answers.append([sorted(map(str, each)) for each in (source.inventory(), source.scan(wanted))])
        found = {(item.kind, item.handle, item.version) for item in source.find(ana).items}
        assert found == {
            (item.kind, item.handle, item.version) for item in filed_under(ana, source.inventory())
        }
        assert len(found) >= 3
        monkeypatch.undo()
    assert answers[0] == answers[1]


@pytest.mark.parametrize("kind", ["langgraph", "langgraph+postgresql"])
def test_the_search_finds_a_name_wherever_a_thread_keeps_it(open_world, desk, kind):
    from langchain_core.messages import AIMessage

    world, name = open_world(kind), "Zoë Lima"

    def say(thread, message):
        world.graph.invoke({"messages": [message]}, {"configurable": {"thread_id": thread, "user_id": "bo"}})

    say("plain", ("user", f"Ask {name}"))
    say("lines", ("user", "Ask\nZoe\u0308\nLima"))
    say("escaped", ("user", json.dumps({"who": name})))
    say(
        "call",
        AIMessage(
            "", tool_calls=[{"id": "t", "name": "find", "args": {"first_name": "Zoë", "last_name": "Lima"}}]
        ),
    )
    say("bytes", AIMessage("", additional_kwargs={"raw": name.encode()}))
    say("uuid", AIMessage("", response_metadata={"customer": KEY}))
    world.talk("metadata", "a note", user_id="bo", agent=name)
    say("picture", AIMessage("", additional_kwargs={"raw": b"\x89PNG\xff " + name.encode()}))
    say("keys", AIMessage("", additional_kwargs={"by": {UUID(int=1): name, UUID(int=2): "a note"}}))
    say(f"about {name}", ("user", "a note"))
    say("nobody", ("user", "Ask Chloë Limassol"))
    request = desk.open(f"user:{KEY}", "--mention", name)
    [source], subject = world.sources(), Subject((f"user:{KEY}",))
    wanted = Terms.of(subject, [name], set()).any_hint
    found = {piece.item.name for piece in source.scan(wanted) if wanted.finds(piece.content.decode())}
    assert found == {"plain", "lines", "escaped", "call", "bytes", "picture", "keys", "uuid", "metadata"}
    assert f"about {name}" in {each["name"] for each in desk.act("show", request)["matches"]}
    assert desk.approve(request)["outcome"] == "partial"


def test_a_database_that_is_not_utf8_still_gives_names_outside_ascii(open_world):
    world = open_world("langgraph+postgresql")
    world.server.execute(f"CREATE DATABASE {world.name}_1 ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    world.stack.callback(world.server.execute, f"DROP DATABASE {world.name}_1 WITH (FORCE)")
    names = table("names", "name")
    with Database(world.connected["outside"]["url"] + "_1").open(write=True) as connection:
        connection.exec_driver_sql(
            "CREATE TABLE names AS VALUES ('josé'), ('bo'); ALTER TABLE names RENAME column1 TO name"
        )
        found = connection.scalars(names.select().where(sql_keys.holds(connection, names.c.name, {"josé"})))
        assert list(found) == ["josé"]


def test_mem0s_agent_can_write_its_history_in_the_middle_of_an_inventory(open_world):
    world = open_world("mem0")
    for name in ("ana", "bo", "cy"):
        world.infer(f"user:{name}", f"a note of {name}")
    [source], written = world.sources(), 0
    with closing(sqlite3.connect(world.folder / "history.db", timeout=0, isolation_level=None)) as agent:
        for _ in source.inventory():
            written += bool(agent.execute("UPDATE history SET is_deleted = 0").rowcount)
    assert written == 12


def test_a_source_that_keeps_answering_is_not_given_up_on(open_world, expunge, settings, monkeypatch):
    world = open_world("files")
    world.put("user:ana", "a note", 12)
    children = Directory._children
    monkeypatch.setattr(
        Directory, "_children", lambda *args: (time.sleep(0.05) or each for each in children(*args))
    )
    settings.SOURCE_TIMEOUT = 0.7  # Its two listings take twice that.
    [_, outside] = expunge("lookup", "user:ana", "--json").json["sources"]
    assert (outside["status"], outside["files"]) == ("found", 12)
