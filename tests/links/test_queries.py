"""A link's query, on each kind of database."""

import pytest

from memory.models import LinkConfig
from memory.sources.support import link_queries
from tests import databases
from tests.support import converse, sql

USERS = "SELECT email, id FROM users"
THREAD = "0a0a0a0a-1111-4111-8111-111111111111"


@pytest.fixture(params=databases.SERVERS)
def app(request, tmp_path):
    with databases.on(request.param, tmp_path) as app:
        app.run("CREATE TABLE users (id INTEGER PRIMARY KEY, email VARCHAR(100), login VARCHAR(100))")
        app.run(
            "INSERT INTO users VALUES (7, ' Ana@Example.org', 'cust-1'), (70, 'mariana@example.org', 'CUST-1'), "
            "(0, 'a_a@example.org', 'cust-1 '), (8, 'ZOË@example.org', 'cust_1'), (9, NULL, 'cust-10')"
        )
        yield app


@pytest.fixture
def add(expunge, app):
    def add(query=USERS, kinds=("email", "user"), name="users"):
        ends = ["--from", kinds[0], "--to", kinds[1]]
        return expunge("link", "add", name, *ends, "--url", app.url, "--query", query, "--json")

    return add


def ids(expunge, typed):
    return set(expunge("lookup", typed, "--json").json["ids"])


def test_one_query_serves_both_directions_and_an_address_has_no_case(add, expunge):
    assert ["ana@example.org", "7"] in add(f"{USERS} -- every customer\n;").json["links"][0]["rows"]
    assert ids(expunge, "ANA@example.org") == ids(expunge, "user:7") == {"email:ana@example.org", "user:7"}
    assert ids(expunge, "zoë@example.org") == {"email:zoë@example.org", "user:8"}
    assert ids(expunge, "a_a@example.org") == {"email:a_a@example.org", "user:0"}


@pytest.mark.parametrize("typed", ["user:07", "user:7abc", "user:abc", "user:7 OR 1=1", "%@example.org"])
def test_a_value_is_bound_and_matches_exactly(add, expunge, typed):
    add()
    found = expunge("lookup", typed, "--json")
    assert (found.status, len(found.json["ids"])) == (0, 1)


def test_a_database_that_ignores_case_or_spaces_joins_no_neighbour(add, expunge):
    add("SELECT email, login FROM users WHERE login NOT LIKE '%:%'")
    assert ids(expunge, "user:cust-1") == {"email:ana@example.org", "user:cust-1"}


def test_a_uuid_column_gives_conversations(add, app, expunge, workspace):
    app.run(f"CREATE TABLE chats (user_id INTEGER, id {'TEXT' if 'sqlite' in app.url else 'UUID'})")
    app.run(f"INSERT INTO chats VALUES (7, '{THREAD}')")
    add("SELECT user_id, id FROM chats", ("user", "conv"))
    for key in (THREAD, "not-a-uuid"):
        converse(workspace, None, key)
    assert expunge("lookup", "user:7", "--json").json["sources"][0]["conversations"] == 1


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM users RETURNING email, id",
        f"{USERS}; DELETE FROM users",
        "WITH gone AS (DELETE FROM users RETURNING email, id) SELECT * FROM gone",
        f"{USERS}) SELECT 1; COMMIT; DELETE FROM users; WITH expunge_link (a, b) AS ({USERS}",
        "SELECT email, id, login FROM users",
        "SELECT email FROM users",
        "SELECT id, email FROM users",
        "SELECT email, id FROM missing",
    ],
)
def test_a_wrong_query_changes_nothing_and_is_not_saved(add, app, query):
    ran = add(query)
    assert (ran.status, LinkConfig.objects.exists()) == (1, False)
    assert app.run("SELECT count(*) FROM users") == [(5,)]


@pytest.mark.parametrize("app", ["postgresql", "mariadb"], indirect=True)
def test_the_database_itself_refuses_a_query_that_writes(add, app):
    app.run("CREATE SEQUENCE tickets")
    nextval = "nextval('tickets')" if "postgresql" in app.url else "nextval(tickets)"
    assert "read" in add(f"SELECT email, {nextval} FROM users").err.lower()


def test_a_slow_query_is_stopped(add, monkeypatch):
    monkeypatch.setattr(link_queries, "SECONDS", 0.2)
    many = ", ".join(f"users u{number}" for number in range(15))
    total = " + ".join(f"u{number}.id" for number in range(15))
    assert add(f"SELECT max(u1.email), sum({total}) FROM {many}").status == 1


def test_a_link_that_fails_is_unknown_and_never_no_such_customer(add, app, expunge):
    add()
    assert expunge("lookup", "nobody@example.org").status == 0
    app.run("DROP TABLE users")
    found = expunge("lookup", "nobody@example.org", "--json")
    assert (found.status, found.json["sources"][0]["status"]) == (3, "unknown")
    assert expunge("link", "check").status == 3


@pytest.mark.parametrize("app", ["sqlite"], indirect=True)
def test_only_the_operator_handles_links_and_they_are_stored_encrypted(add, app, expunge, admin):
    add()
    stored = str(sql("SELECT * FROM memory_linkconfig") + sql("SELECT * FROM audit_entry"))
    assert not any(text in stored for text in (app.url, USERS, "ana@"))
    assert expunge("link", "list", "--as", "ada", "--json").json["links"][0]["query"] is None
    assert [expunge("link", verb, "users", "--as", "ada").status for verb in ("check", "remove")] == [1, 1]
    assert (expunge("link", "remove", "users").status, ids(expunge, "user:7")) == (0, {"user:7"})
