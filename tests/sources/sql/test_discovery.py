"""What discovery ties, and what it must leave unexplained."""

import json

import pytest

from tests.databases import on_each_server
from tests.sources.sql import shop
from tests.sources.sql.shop import HERS, MARKER, PERSON, gone
from tests.support import logged

PEOPLE = [f"cust_{n}" for n in range(1, 7)]


@pytest.fixture
def discover(app, expunge, tmp_path):
    """Gives the command's answer, with each table's entry by its name, and the map as `text`."""

    def discover(*examples):
        flags = [f"--example={each}" for each in examples]
        ran = expunge("source", "discover", app.url, *flags, "--output", tmp_path / "map.yaml", "--json")
        tables = {each["name"]: each for each in ran.json["tables"]}
        tied = {name for name, each in tables.items() if each["ties"]}
        return ran.json | {"tables": tables, "tied": tied, "text": (tmp_path / "map.yaml").read_text()}

    return discover


@on_each_server
def test_the_shops_map_is_found_from_a_neighbour(app, discover, connect, desk):
    shop.fill(app)
    before, found = app.rows(), discover("custx7")
    assert (found["unexplained"], found["tables"]["products"]["erase"]) == (["migrations"], "shared")
    assert (app.rows(), found["tables"]["messages"]["conversation"]) == (before, True)
    assert [each for each in ("custx7", "example.org", "neighbour") if each in found["text"]] == []
    assert "custx7" not in str([each.__dict__ for each in logged("source.map_proposed")])

    connect(found["text"].replace(": unexplained", ": no personal data"))
    assert (desk.erase(PERSON)["outcome"], gone(before, app.rows())) == ("complete", HERS)
    assert not app.holds(MARKER)


@on_each_server
def test_an_offered_link_works(app, discover, expunge):
    shop.fill(app)
    link = discover("custx7")["links"][0]
    kinds = ["--from", link["from_kind"], "--to", link["to_kind"]]
    assert (
        expunge("link", "add", link["name"], *kinds, "--url", app.url, "--query", link["query"]).status == 0
    )
    assert PERSON in expunge("lookup", "c7@example.org", "--json").json["ids"]


def test_a_user_id_that_means_staff_is_not_tied(app, discover):
    app.script(
        "CREATE TABLE users (id integer PRIMARY KEY, email text);\n"
        "CREATE TABLE api_keys (id integer PRIMARY KEY, user_id integer REFERENCES users);\n"
        "CREATE TABLE chats (id integer PRIMARY KEY, customer text, user_id integer REFERENCES users)"
    )
    for n, name in enumerate(PEOPLE):  # Each member of staff happens to have just one customer.
        app.insert("users", id=n, email=f"staff{n}@example.org")
        app.insert("api_keys", id=n, user_id=n)
        app.insert("chats", id=n, customer=name, user_id=n)
    assert discover("cust_2")["tied"] == {"chats"}


def test_an_account_is_reached_upwards_from_its_sign_in(app, discover):
    app.script(
        "CREATE TABLE users (id integer PRIMARY KEY, email text);\n"
        "CREATE TABLE identities (id integer PRIMARY KEY, subject text, user_id integer REFERENCES users)"
    )
    for n, name in enumerate(PEOPLE):
        app.insert("users", id=n, email=f"c{n}@example.org")
        app.insert("identities", subject=name, user_id=n)
    assert discover("cust_2")["tied"] == {"identities", "users"}


@pytest.fixture
def accounts(app):
    app.run("CREATE TABLE users (id integer PRIMARY KEY, external_id text UNIQUE, email text)")
    for n, name in enumerate(PEOPLE, 1):
        app.insert("users", id=n, external_id=name, email=f"c{n}@example.org")
    return range(1, len(PEOPLE) + 1)


@pytest.fixture
def erase(app, discover, connect, desk):
    """Erase cust_3 by the map that cust_2 gives. Gives the outcome, and how many rows went from each table."""

    def erase():
        before = app.rows()
        connect(discover("cust_2")["text"])
        return desk.erase("user:cust_3")["outcome"], gone(before, app.rows())

    return erase


@pytest.mark.parametrize(
    "kinds", [("App\\Models\\User", "Staff"), (1, 2)], ids=["by name", "by a table of kinds"]
)
def test_a_reference_to_several_tables_is_followed_by_its_label(app, accounts, erase, kinds):
    label, key = ("author_type", "author_id") if kinds != (1, 2) else ("content_type_id", "object_id")
    refers = " REFERENCES kinds" * (kinds == (1, 2))
    app.script(
        "CREATE TABLE kinds (id integer PRIMARY KEY, app text, model text);\n"
        "INSERT INTO kinds VALUES (1, 'auth', 'user'), (2, 'desk', 'staff');\n"
        "CREATE TABLE tickets (id integer PRIMARY KEY, user_id integer REFERENCES users);\n"
        f"CREATE TABLE comments (id integer PRIMARY KEY, ticket_id REFERENCES tickets, {label}{refers}, {key})"
    )
    for n in accounts:
        app.insert("tickets", id=n, user_id=n)
        # Each also comments on the first ticket, and member of staff 3 answers them all.
        for ticket, kind, author in (n, kinds[0], n), (1, kinds[0], n), (n, kinds[1], 3):
            app.insert("comments", ticket_id=ticket, **{label: kind, key: author})
    assert erase()[1] == {"users": 1, "tickets": 1, "comments": 3}


def test_rows_whose_author_cannot_be_told_are_not_given_to_their_parent(app, accounts, discover):
    app.script(
        "CREATE TABLE staff (id integer PRIMARY KEY, email text);\nINSERT INTO staff VALUES (1, 's@example.org');\n"
        "CREATE TABLE tickets (id integer PRIMARY KEY, user_id integer REFERENCES users);\n"
        "CREATE TABLE comments (id integer PRIMARY KEY, ticket_id REFERENCES tickets, author_id integer)"
    )
    for n in accounts:
        app.insert("tickets", id=n, user_id=n)
        app.insert("comments", ticket_id=1, author_id=n)
    assert discover("cust_2")["tied"] == {"users", "tickets"}


@pytest.mark.parametrize(("sender", "role"), [("helperbot", "assistant"), ("agent_{}", None)])
def test_replies_by_the_business_go_with_her_thread(app, erase, sender, role):
    app.script(
        "CREATE TABLE threads (id integer PRIMARY KEY, user_id text);\n"
        "CREATE TABLE messages (id integer PRIMARY KEY, thread_id integer, sender text, role text)"
    )
    for n, name in enumerate(PEOPLE):
        app.insert("threads", id=n, user_id=name)
        app.insert("messages", thread_id=n, sender=name, role=role and "user")
        app.insert("messages", thread_id=n, sender=sender.format(n), role=role)
    assert erase() == ("complete", {"threads": 1, "messages": 2})


def test_rows_that_are_filed_under_her_address_go_with_her_account(app, accounts, erase):
    app.run("CREATE TABLE newsletter (id integer PRIMARY KEY, email text)")
    app.run("CREATE UNIQUE INDEX one_each ON users (email)")
    for n in (*accounts, 99):
        app.insert("newsletter", email=f"c{n}@example.org")
    assert erase() == ("complete", {"users": 1, "newsletter": 1})


def test_a_key_of_another_shape_is_not_taken_for_a_person(app, erase):
    app.run("CREATE TABLE chat (id integer PRIMARY KEY, name text)")
    for n, name in enumerate(PEOPLE):
        for each in (name, f"{name}:billing", f"ticket-{4600 + n}"):
            app.insert("chat", name=each)
    assert erase() == ("partial", {"chat": 2})


def test_what_she_made_for_others_is_not_hers(app, accounts, discover):
    app.script(
        "CREATE TABLE teams (id integer PRIMARY KEY, owner_id integer REFERENCES users);\n"
        "CREATE TABLE seats (team_id integer REFERENCES teams, user_id integer REFERENCES users);\n"
        "CREATE TABLE plans (id integer PRIMARY KEY, team_id integer REFERENCES teams);\n"
        "CREATE TABLE pages (id integer PRIMARY KEY, created_by integer REFERENCES users ON DELETE SET NULL);\n"
        "CREATE TABLE rooms (id integer PRIMARY KEY, locked_by_id integer REFERENCES users)"
    )
    for n in accounts:
        for table, column in (
            ("teams", "owner_id"),
            ("plans", "team_id"),
            ("pages", "created_by"),
            ("rooms", "locked_by_id"),
        ):
            app.insert(table, id=n, **{column: n})
        app.insert("seats", team_id=1, user_id=n)
    assert discover("cust_2")["tied"] == {"users", "seats"}


def test_an_id_may_have_spaces(app, discover):
    app.script("CREATE TABLE notes (user_id text);\nINSERT INTO notes VALUES ('Ana Lima'), ('Ben Ode')")
    assert discover("Ben Ode")["tied"] == {"notes"}


def test_it_stops_at_a_parent_that_has_other_people_under_it(app, discover):
    app.script(
        "CREATE TABLE rooms (id integer PRIMARY KEY, topic text);\n"
        "CREATE TABLE pins (id integer PRIMARY KEY, room_id integer REFERENCES rooms, text text);\n"
        "CREATE TABLE posts (id integer PRIMARY KEY, room_id integer REFERENCES rooms, user_id text)"
    )
    for n, name in enumerate(PEOPLE):
        app.insert("rooms", id=n, topic="Tea")
        app.insert("pins", id=n, room_id=n, text="House rules")
        app.insert("posts", room_id=n, user_id=name)
    app.insert("posts", room_id=5, user_id="cust_1")
    found = discover("cust_2")
    assert (found["tied"], found["unexplained"]) == ({"posts"}, ["pins", "rooms"])


def test_a_column_that_names_someone_else_is_no_tie(app, discover):
    app.run("CREATE TABLE signups (id integer PRIMARY KEY, user_id text, referred_by text)")
    for n, name in enumerate(PEOPLE):
        app.insert("signups", user_id=name, referred_by=PEOPLE[n - 1])
    assert discover("cust_2")["tables"]["signups"]["ties"] == ["user_id names the person"]


def test_a_number_is_tied_only_to_the_table_that_the_address_confirms(app, discover):
    app.script(
        "CREATE TABLE customers (id integer PRIMARY KEY, email text);\n"
        "CREATE TABLE users (id integer PRIMARY KEY, email text);\n"
        "CREATE TABLE products (id integer PRIMARY KEY, stock integer);\n"
        "CREATE TABLE orders (id integer PRIMARY KEY, customer_id integer, product_id integer)"
    )
    for n in range(1, 7):
        app.insert("customers", id=n, email=f"c{n}@example.org")
        app.insert("users", id=n, email=f"staff{n}@example.org")
        app.insert("products", id=n, stock=2)
        app.insert("orders", customer_id=n, product_id=7 - n)
    assert (discover("2")["found"], discover("2", "c2@example.org")["tied"]) == (
        False,
        {"customers", "orders"},
    )


@on_each_server
def test_an_example_is_found_in_the_middle_of_a_large_table(app, discover):
    app.run("CREATE TABLE events (id integer PRIMARY KEY, payload text)")
    rows = (f"({n}, '{json.dumps({'actor': {'id': f'cust_{n}'}})}')" for n in range(1000))
    app.run(f"INSERT INTO events VALUES {', '.join(rows)}")
    assert discover("cust_500")["tables"]["events"]["ties"] == ["payload->actor->id names the person"]


def test_an_example_that_is_nowhere_ties_nothing(app, discover):
    shop.fill(app)
    found = discover("nobody")
    assert (found["found"], found["tied"]) == (False, set())


def test_a_name_in_the_database_cannot_add_a_line_to_the_map(app, discover, connect):
    app.script(
        "CREATE TABLE notes (user_id text);\nINSERT INTO notes VALUES ('cust_1'), ('cust_2');\n"
        'CREATE TABLE "odd: [x" ("user\n  notes: shared" text)'
    )
    found = discover("cust_1")
    assert (found["tied"], connect(found["text"]).status) == ({"notes"}, 0)


@pytest.mark.parametrize(
    ("url", "cause"),
    [("sqlite:///missing.db", "file is missing"), ("oracle://db/shop", "Give sqlite:///PATH")],
)
def test_a_wrong_address_names_its_cause_and_writes_nothing(expunge, tmp_path, monkeypatch, url, cause):
    monkeypatch.chdir(tmp_path)
    ran = expunge("source", "discover", url, "--example", "cust_1", "--output", "map.yaml")
    assert (ran.status, cause in ran.err, list(tmp_path.iterdir())) == (1, True, [])
