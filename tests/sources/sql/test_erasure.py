"""Erasing by a map. Each result is judged by the database's own rows."""

import pytest

from memory.sources.base import SourceError
from memory.sources.kinds.sql.source import Sql
from memory.sources.testing import codes
from tests.databases import on_each_server
from tests.sources.sql.shop import HERS, MAP, MARKER, NEW, PERSON, gone

LIKES = """CREATE TABLE likes (id integer PRIMARY KEY, conversation_id varchar(40), customer_id integer, note text,
  FOREIGN KEY (conversation_id) REFERENCES conversations (id) ON DELETE CASCADE,
  FOREIGN KEY (customer_id) REFERENCES customers (id) ON DELETE CASCADE)"""


def result(done):
    return done["sources"][-1]["result"]


@on_each_server
def test_exactly_her_rows_go_by_every_kind_of_tie(shop, desk):
    before, done = shop.rows(), desk.erase(PERSON)
    assert (done["outcome"], gone(before, shop.rows())) == ("complete", HERS)
    assert (shop.holds(MARKER), shop.holds("c7@example.org")) == (False, False)
    assert shop.run("SELECT customer_id, stars, body FROM reviews WHERE id = 7") == [(None, 4, "")]
    assert desk.erase("user:cust_70")["sources"][-1]["remaining"] == {"records": 1}  # An invoice.


@on_each_server
def test_kept_rows_are_retained_and_the_letter_cites_the_ground(shop, desk, expunge):
    shop.insert("invoices", id=7, customer_ref="cust_7", total=30)
    before, done = shop.rows(), desk.erase(PERSON)
    assert (done["outcome"], result(done), gone(before, shop.rows())) == ("partial", "retained", HERS)
    letter = expunge("request", "letter", done["reference"]).out
    assert ("We are keeping 1 record" in letter, "17(3)(b)" in letter) == (True, True), letter
    assert desk.run("recheck", "--all")["raised"] == []


@on_each_server
@pytest.mark.parametrize("rule", ["CASCADE", "RESTRICT"])
def test_an_account_stays_while_a_kept_row_needs_it_unless_it_is_blanked(shop, connect, desk, rule):
    shop.run(
        "CREATE TABLE receipts (id integer PRIMARY KEY, customer_id integer NOT NULL, "
        f"FOREIGN KEY (customer_id) REFERENCES customers (id) ON DELETE {rule})"
    )
    shop.insert("receipts", id=1, customer_id=7)
    ties = "ties: [{parent: customers, match: {customer_id: id}}]"
    kept = MAP + f"  receipts: {{{ties}, erase: keep, ground: legal_duty, reason: Tax}}\n"
    connect(kept)
    done = desk.erase(PERSON)
    assert (result(done), shop.holds("c7@example.org"), shop.holds(MARKER)) == ("unsupported", True, False)
    assert "until the map blanks" in str(done["sources"][-1]["notes"])

    refused = connect(kept.replace("hide: [door_pass]", "erase: blank\n    columns: [email, name]"))
    assert "external_id would still name the person" in " ".join(refused.out.split())
    connect(kept.replace("hide: [door_pass]", "erase: blank\n    columns: [external_id, email, name]"))
    assert (result(desk.erase(PERSON)), shop.holds("c7@example.org")) == ("retained", False)
    assert shop.run("SELECT * FROM receipts") == [(1, 7)]


@on_each_server
def test_a_cascade_that_reaches_another_person_is_refused(shop, connect, desk):
    shop.run(LIKES)
    shop.insert("likes", id=1, conversation_id="7-old", customer_id=70, note="a neighbour")
    explained = MAP + "  likes: {ties: [{parent: customers, match: {customer_id: id}}]}\n"
    for text in (MAP, explained):
        connect(text)
        done = desk.erase(PERSON)
        assert (result(done), len(shop.run("SELECT * FROM likes"))) == ("unsupported", 1)
        assert "would take rows of likes" in str(done["sources"][-1]["notes"])
        assert shop.run("SELECT id FROM conversations WHERE customer_id = 7") == [("7-old",)]


@on_each_server
def test_unexplained_rows_that_a_cascade_would_take_go_only_if_claimed(shop, desk):
    shop.run(LIKES)
    shop.insert("likes", id=1, conversation_id="7-old", note="Helpful")
    request = desk.open(PERSON)
    assert ["likes" in each["name"] for each in request["matches"]] == [True]
    assert (desk.approve(request)["outcome"], len(shop.run("SELECT * FROM likes"))) == ("partial", 1)
    done = desk.approve(desk.decide("claim", desk.open(PERSON)))
    assert (done["outcome"], shop.run("SELECT * FROM likes"), shop.holds(MARKER)) == ("complete", [], False)


@on_each_server
def test_a_neighbours_row_that_is_written_after_approval_is_not_taken_by_a_cascade(
    shop, connect, desk, monkeypatch
):
    shop.run(LIKES)
    connect(MAP + "  likes: {ties: [{parent: customers, match: {customer_id: id}}]}\n")
    delete = Sql.delete

    def just_before(source, items):
        if not shop.run("SELECT * FROM likes"):
            shop.insert("likes", id=1, conversation_id="7-old", customer_id=70)
        return delete(source, items)

    monkeypatch.setattr(Sql, "delete", just_before)
    assert (desk.erase(PERSON)["outcome"], len(shop.run("SELECT * FROM likes"))) == ("partial", 1)


@on_each_server
def test_a_table_that_appears_later_is_unattributed_once_it_has_rows(shop, desk):
    shop.run("CREATE TABLE summaries (about integer, text text)")
    assert desk.coverage("shop")[2] == 0
    shop.insert("summaries", about=7, text="Prefers the morning")
    done = desk.erase(PERSON)
    assert (done["outcome"], "unattributed" in codes(done), desk.coverage("shop")[2]) == ("partial", True, 1)


def test_a_row_that_its_ties_give_to_nobody_is_unattributed(shop, desk):
    shop.insert("spans", id=1, project="chat", trace_id=999, output="Whose is this?")
    assert (desk.erase(PERSON)["outcome"], desk.coverage("shop")[2]) == ("partial", 1)


@pytest.mark.parametrize("table", ["products", "migrations"])
def test_her_id_in_a_table_that_is_called_nobodys_prevents_complete(shop, desk, table):
    shop.run(f"ALTER TABLE {table} ADD COLUMN note text")
    shop.run(f"UPDATE {table} SET note = ?", '{"by": "{\\"id\\": \\"cust_7\\"}"}')
    assert (desk.erase(PERSON)["outcome"], len(shop.run(f"SELECT * FROM {table}"))) == ("partial", 1)


@on_each_server
@pytest.mark.parametrize("batches", [1, 3, 5])
def test_a_retry_finds_what_the_first_deletes_cut_off(shop, desk, monkeypatch, batches):
    """Once the tag has gone, nothing in the database says whose the trace is."""
    before, delete, allowed = shop.rows(), Sql.delete, iter(range(batches))

    def breaking(source, items):
        if next(allowed, None) is None:
            raise SourceError("It went away.")
        return delete(source, items)

    with monkeypatch.context() as patch:
        patch.setattr(Sql, "delete", breaking)
        patch.setattr(Sql, "batch_size", 2)
        stalled = desk.erase(PERSON)
    assert stalled["state"] == "needs_attention"
    done = desk.act("retry", stalled, "--wait")
    assert (done["outcome"], gone(before, shop.rows()), shop.holds(MARKER)) == ("complete", HERS, False)


@on_each_server
def test_a_late_write_under_a_parent_that_has_gone_is_found_by_a_recheck(shop, desk):
    desk.erase(PERSON)
    shop.insert("spans", id=1, project="chat", trace_id=7, output=MARKER)
    [raised] = desk.run("recheck", "--all")["raised"]
    done = desk.approve(desk.act("submit", {"reference": raised}))
    assert (done["outcome"], shop.holds(MARKER), len(shop.run("SELECT * FROM spans"))) == (
        "complete",
        False,
        4,
    )


def test_a_key_that_someone_else_has_taken_since_is_not_hers(shop, desk):
    desk.erase(PERSON)
    shop.insert("customers", id=7, external_id="newcomer", email="new@example.org")
    shop.insert("conversations", id="7-old", customer_id=7)
    shop.insert("traces", project="chat", id=7, title="Theirs")
    shop.insert("trace_tags", project="chat", trace_id=7, name="user", value="newcomer")
    shop.insert("spans", id=7, project="chat", trace_id=7, output="Theirs")
    assert desk.run("recheck", "--all")["raised"] == []


@on_each_server
def test_a_parent_with_two_peoples_children_stays_until_staff_decide(shop, connect, desk):
    connect(
        MAP.replace(
            "      - parent: traces",
            "      - {column: value, where: {name: guest}}\n      - parent: traces",
            1,
        )
    )
    shop.insert("trace_tags", project="chat", trace_id=7, name="guest", value="cust_70")
    done = desk.erase(PERSON)
    assert (done["outcome"], "possible_match" in codes(done)) == ("partial", True)
    assert [len(shop.run(f"SELECT * FROM {each}")) for each in ("traces", "spans")] == [5, 5]
    assert shop.run("SELECT value FROM trace_tags WHERE name = 'guest'") == [("cust_70",)]


def test_a_held_conversation_keeps_the_rows_through_which_it_is_found(shop, desk):
    hold = desk.hold("conv:7-old")
    assert result(desk.erase(PERSON)) == "retained"
    assert shop.run("SELECT id FROM conversations WHERE customer_id = 7") == [("7-old",)]
    assert len(shop.run("SELECT * FROM messages WHERE conversation_id LIKE '7-%'")) == 2
    [raised] = desk.run("hold", "release", hold["reference"], "--as", "oscar")["requests"]
    assert (desk.approve({"reference": raised})["outcome"], shop.holds(MARKER)) == ("complete", False)


@on_each_server
def test_retention_takes_old_conversations_with_their_parts_and_old_memory(shop, desk, expunge):
    before = shop.rows()
    desk.hold("user:cust_70")
    shop.insert("messages", id=1, conversation_id="71-old", role="user", body="Again", sent_at=NEW)
    desk.keep_for_a_month("shop", "conversations", "memory")
    said = expunge("retention", "run", "--confirm", "--as", "oscar").out
    assert "Deleted 3 conversations and 3 records" in said
    assert gone(before, shop.rows()) == {"conversations": 3, "messages": 6, "memories": 4}


@on_each_server
def test_an_address_leads_to_her_by_a_link_whose_table_goes_last(shop, desk, expunge):
    query = "SELECT email, external_id FROM customers"
    expunge("link", "add", "accounts", "--from", "email", "--to", "user", "--url", shop.url, "--query", query)
    before, done = shop.rows(), desk.erase("c7@example.org")
    assert (done["outcome"], gone(before, shop.rows())) == ("complete", HERS)
    assert "link_outside" not in str(done)


def test_her_accounts_address_is_searched_for_even_if_the_request_lacks_it(shop, connect, desk):
    shop.script("CREATE TABLE newsletter (email text);\nINSERT INTO newsletter VALUES ('C7@example.org')")
    connect(MAP + "  newsletter: {ties: [{column: email}]}\n")
    assert (desk.erase(PERSON)["outcome"], shop.holds("c7@example.org")) == ("partial", True)


@pytest.mark.parametrize("key", ["", "REFERENCES threads"], ids=["undeclared", "declared"])
def test_a_strangers_reply_in_her_thread_goes_only_if_it_is_claimed(app, connect, desk, key):
    app.script(
        "CREATE TABLE threads (id integer PRIMARY KEY, user_id text);\n"
        f"CREATE TABLE posts (id integer PRIMARY KEY, thread_id integer {key}, sender text);\n"
        "INSERT INTO threads VALUES (1, 'cust_7'), (2, 'cust_70');\n"
        "INSERT INTO posts VALUES (1, 1, 'cust_7'), (2, 1, 'sarah'), (3, 2, 'sarah'), (4, 2, 'cust_7')"
    )
    posts = "{ties: [{column: sender}, {parent: threads, match: {thread_id: id}}]}"
    connect(f"format: expunge-map/1\ntables: {{threads: {{ties: [{{column: user_id}}]}}, posts: {posts}}}")
    request = desk.open(PERSON)
    assert [each["owner"] for each in request["matches"]] == ["user:sarah"]
    assert desk.approve(desk.decide("claim", request))["outcome"] == "complete"
    assert app.rows() == {"threads": [(2, "cust_70")], "posts": [(3, 2, "sarah")]}


def test_a_name_that_two_patterns_read_differently_is_not_erased_unasked(app, connect, desk):
    app.script("CREATE TABLE chat (name text);\nINSERT INTO chat VALUES ('ana_1'), ('ana_lima_1')")
    connect("format: expunge-map/1\ntables: {chat: {ties: [{column: name, pattern: '{id}_*_*, {id}_*'}]}}")
    assert (desk.erase("user:ana")["outcome"], app.rows()) == ("partial", {"chat": [("ana_lima_1",)]})


def test_a_conversation_can_be_erased_by_itself(shop, desk):
    before = shop.rows()
    desk.erase("conv:7-old")
    assert gone(before, shop.rows()) == {"messages": 2, "conversations": 1}


@on_each_server
def test_rows_that_are_alike_in_a_table_with_no_key_all_go(shop, desk):
    for name in ("cust_7", "CUST_7") * 2:
        shop.insert("cache_entries", name=f"profile:{name}:de", value="Same")
    assert desk.erase(PERSON)["outcome"] == "complete"
    assert shop.run("SELECT name FROM cache_entries WHERE value = 'Same'") == [("profile:CUST_7:de",)] * 2


@pytest.mark.parametrize(
    "content", ["", ", content='notes', content_rowid='id'"], ids=["own text", "external"]
)
def test_a_full_text_index_keeps_none_of_her_words(app, connect, desk, content):
    app.script(
        "CREATE TABLE notes (id integer PRIMARY KEY, user_id text, body text);\n"
        f"CREATE VIRTUAL TABLE notes_fts USING fts5(body{content});\n"
        f"INSERT INTO notes VALUES (1, 'cust_7', 'Likes {MARKER}'), (2, 'cust_70', 'Likes tea');\n"
        "INSERT INTO notes_fts (rowid, body) SELECT id, body FROM notes"
    )
    own = "" if content else ", notes_fts: {ties: [{parent: notes, match: {rowid: id}}]}"
    connect(f"format: expunge-map/1\ntables: {{notes: {{ties: [{{column: user_id}}]}}{own}}}")
    assert (desk.erase(PERSON)["outcome"], app.holds(MARKER)) == ("complete", False)
    assert app.run("SELECT rowid FROM notes_fts('likes')") == [(2,)]


@on_each_server
def test_any_name_of_a_table_or_a_column_is_only_a_name(app, connect, desk):
    table, column = (
        "`" + each + "`" if app.server == "mariadb" else f'"{each}"' for each in ("Order; x", "user %s:id")
    )
    app.run(f"CREATE TABLE {table} ({column} varchar(20), said text)")
    app.run(f"INSERT INTO {table} VALUES ('o''neil', '{MARKER}'), ('oneil', 'a neighbour')")
    connect("format: expunge-map/1\ntables: {'Order; x': {ties: [{column: 'user %s:id'}]}}")
    assert (desk.erase("user:o'neil")["outcome"], app.run(f"SELECT said FROM {table}")) == (
        "complete",
        [("a neighbour",)],
    )


@on_each_server
def test_a_number_is_matched_only_as_it_is_written(app, connect, desk):
    app.script(
        "CREATE TABLE notes (id integer PRIMARY KEY, owner integer);\nINSERT INTO notes VALUES (1, 0), (2, 7), (7, 70)"
    )
    connect("format: expunge-map/1\ntables: {notes: {ties: [{column: owner}]}}")
    desk.erase("user:abc", "user:7abc", "user:07", "user:7.0")
    assert len(app.run("SELECT * FROM notes")) == 3
    assert (desk.erase("user:7")["outcome"], sorted(app.run("SELECT id FROM notes"))) == (
        "complete",
        [(1,), (7,)],
    )


@on_each_server
def test_tables_that_refer_to_each_other_are_erased(shop, desk):
    constraint = " REFERENCES conversations (id)"
    shop.run(f"ALTER TABLE customers ADD COLUMN latest varchar(40){constraint}")
    shop.run(
        "UPDATE customers SET latest = (SELECT min(id) FROM conversations WHERE customer_id = customers.id)"
    )
    before = shop.rows()
    assert (desk.erase(PERSON)["outcome"], gone(before, shop.rows())) == ("complete", HERS)


def test_a_trigger_that_ignores_the_delete_is_not_complete(shop, desk):
    shop.run("CREATE TRIGGER soft BEFORE DELETE ON memories BEGIN SELECT RAISE(IGNORE); END")
    assert result(desk.erase(PERSON)) == "failed"


def test_a_trigger_that_copies_her_rows_elsewhere_is_not_complete(shop, desk):
    shop.run("CREATE TABLE bin (fact text)")
    shop.run("CREATE TRIGGER keep AFTER DELETE ON memories BEGIN INSERT INTO bin VALUES (old.fact); END")
    assert desk.erase(PERSON)["outcome"] == "partial"
