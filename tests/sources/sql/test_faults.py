"""A wrong map, a missing grant and an unreadable table each fail with their cause."""

from urllib.parse import urlsplit
from uuid import uuid4

import pytest

from memory.sources.kinds.sql.owners import Resolver
from tests.databases import on_each_server
from tests.sources.sql.shop import MAP, MARKER, PERSON


def line_of(text, words):
    return text[: text.index(words)].count("\n") + 1


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("format: expunge-map/1", "format: expunge-map/2", "the format must be"),
        ("- column: external_id", "- colum: external_id", "exactly one of"),
        ("- column: external_id", "- column: external", "customers has no column external"),
        ("- column: external_id", "- column: external_id: x", "not YAML"),
        ('pattern: "profile:{id}:*"', "pattern: {id}", "needs quotes"),
        ('pattern: "profile:{id}:*"', "pattern: profile", "pattern cannot be used"),
        ("- parent: conversations", "- parent: chats", "chats, which the map ties to nobody"),
        ("  memories:", "  memory_rows:", "there is no table memory_rows"),
        ("products: shared", "products: public", "one of: shared"),
        ("migrations: no personal data", "products: no personal data", "given twice"),
        ("ground: legal_duty", "ground: tax", "one of: expression"),
        ("memory: true", "memroy: true", "`memroy` means nothing"),
    ],
)
def test_a_wrong_map_gets_an_error_with_its_line(shop, connect, right, wrong, cause):
    ran = connect(MAP.replace(right, wrong))
    said = " ".join((ran.out + ran.err).split())
    assert (ran.status != 0, f"Line {line_of(MAP, right)}" in said, cause in said) == (True, True, True), said


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_map_as_windows_saves_it_is_the_same_map(shop, connect, desk, tmp_path, encoding):
    (tmp_path / "map.yaml").write_text(MAP.replace("true", "True"), encoding, newline="\r\n")
    assert (connect(f"@{tmp_path}/map.yaml").status, desk.erase(PERSON)["outcome"]) == (0, "complete")


def test_a_tied_column_that_has_been_renamed_is_unknown_and_not_empty(shop, desk):
    shop.run("ALTER TABLE memories RENAME COLUMN metadata TO about")
    found = desk.run("lookup", PERSON)["sources"][-1]
    assert (found["status"], "no column metadata" in found["notes"][0]) == ("unknown", True)


def test_a_table_that_needs_a_missing_extension_fails_with_its_cause(shop, desk, expunge):
    shop.script(
        "PRAGMA writable_schema = ON;\n"
        "INSERT INTO sqlite_master VALUES ('table', 'v', 'v', 0, 'CREATE VIRTUAL TABLE v USING vec0(e float[4])')"
    )
    assert "no such module: vec0" in " ".join(expunge("source", "check").out.split())
    assert desk.run("lookup", PERSON)["sources"][-1]["status"] == "unknown"


@pytest.fixture
def role(shop):
    """A role that may only read. Gives its name, and the database's address for it."""
    name = f"reader_{uuid4().hex[:12]}"
    address = urlsplit(shop.url)
    if shop.server == "postgresql":
        shop.script(f"CREATE ROLE {name} LOGIN;\nGRANT SELECT ON ALL TABLES IN SCHEMA public TO {name}")
    else:
        shop.script(
            f"CREATE USER {name}@localhost;\nGRANT SELECT ON {address.path[1:]}.* TO {name}@localhost"
        )
    yield name, address._replace(netloc=f"{name}@{address.netloc.rpartition('@')[2]}").geturl()
    if shop.server == "postgresql":
        shop.script(f"DROP OWNED BY {name};\nDROP ROLE {name}")


@pytest.mark.parametrize("server", ["postgresql", "mariadb"])
def test_each_missing_grant_is_named(shop, connect, desk, role):
    said = " ".join(connect(MAP, role[1]).out.split())
    assert ("DELETE on customers" in said, "UPDATE on reviews" in said) == (True, True), said
    assert ("statistics" in said, "invoices" in said) == (shop.server == "postgresql", False)
    stalled = desk.erase(PERSON)
    assert (stalled["state"], "cannot be" in str(stalled["sources"][-1]["notes"])) == (
        "needs_attention",
        True,
    )


@pytest.mark.parametrize("server", ["postgresql"])
def test_row_security_cannot_hide_her_rows(shop, connect, desk, role):
    shop.run("ALTER TABLE memories ENABLE ROW LEVEL SECURITY")
    assert "memories cannot be read" in " ".join(connect(MAP, role[1]).out.split())
    assert desk.run("lookup", PERSON)["sources"][-1]["status"] == "unknown"


@pytest.mark.parametrize("server", ["mariadb"])
def test_tables_that_a_role_is_not_shown_prevent_complete(shop, connect, desk, role):
    database = urlsplit(shop.url).path[1:]
    shop.run(f"REVOKE SELECT ON {database}.* FROM {role[0]}@localhost")
    for table in shop.rows():
        shop.run(f"GRANT ALL ON {database}.{table} TO {role[0]}@localhost")
    connect(MAP, role[1])
    assert (desk.erase(PERSON)["outcome"], shop.holds(MARKER)) == ("partial", False)


@pytest.mark.parametrize(
    ("server", "statement"),
    [
        ("mariadb", "ALTER TABLE memories ADD SYSTEM VERSIONING"),
        ("postgresql", "CREATE MATERIALIZED VIEW digest AS SELECT fact FROM memories"),
        (
            "postgresql",
            "CREATE SCHEMA backup CREATE TABLE facts (fact text);\nINSERT INTO backup.facts SELECT fact FROM memories",
        ),
    ],
    ids=["history", "materialized view", "another schema"],
)
def test_a_copy_that_the_database_keeps_prevents_complete(shop, desk, statement):
    shop.script(statement)
    assert desk.erase(PERSON)["outcome"] != "complete"


@pytest.mark.parametrize("server", ["postgresql"])
def test_a_partitioned_table_is_one_table(app, connect, desk):
    app.script(
        "CREATE TABLE events (user_id uuid, n integer, said text) PARTITION BY RANGE (n);\n"
        "CREATE TABLE events_1 PARTITION OF events FOR VALUES FROM (0) TO (5);\n"
        "CREATE TABLE events_2 PARTITION OF events DEFAULT"
    )
    her, other = uuid4(), uuid4()
    for n in range(10):
        app.insert("events", user_id=(her, other)[n % 2], n=n, said=(MARKER, "a neighbour")[n % 2])
    app.run("ANALYZE")
    connect("format: expunge-map/1\ntables: {events: {ties: [{column: user_id}]}}")
    assert (desk.erase(f"user:{her}")["outcome"], app.holds(MARKER)) == ("complete", False)
    assert len(app.run("SELECT * FROM events")) == 5


@on_each_server
def test_rows_that_go_with_their_parent_during_a_count_are_not_nobodys(app, connect, desk, monkeypatch):
    if app.server == "sqlite":
        app.run("PRAGMA journal_mode = WAL")  # Otherwise the delete would wait for the count.
    app.script(
        "CREATE TABLE customers (id integer PRIMARY KEY, account text);\n"
        "CREATE TABLE orders (id integer PRIMARY KEY, buyer integer);\n"
        "INSERT INTO customers VALUES (1, 'cust-111');\nINSERT INTO orders VALUES (1, 1)"
    )
    connect(
        "format: expunge-map/1\ntables:\n  customers: {ties: [{column: account}]}\n"
        "  orders: {ties: [{parent: customers, match: {buyer: id}}]}"
    )
    whose = Resolver.of

    def deleted_first(resolver, table, rows, *more):
        if table == "orders" and rows:
            app.script("DELETE FROM orders;\nDELETE FROM customers")
        return whose(resolver, table, rows, *more)

    monkeypatch.setattr(Resolver, "of", deleted_first)
    assert desk.coverage("shop") == (2, 0, 0)
