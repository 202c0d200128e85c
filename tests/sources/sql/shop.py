"""An invented shop's database, which the manual's example map describes."""

import json
import re

from tests.support import ROOT

MAP = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/operator/sql.md").read_text(), re.DOTALL)[1]
PERSON, MARKER, HASH = "user:cust_7", "zq9marker", "$2b$12$" + "invented" * 6
# Each customer's number, with their ID and what their texts hold.
CUSTOMERS = {7: "cust_7", 70: "cust_70", 71: "CUST_7", 72: "custx7", 73: "cust_7 "}
OLD, NEW = "2020-01-01T09:00:00+00:00", "2099-01-01T09:00:00+00:00"

SCHEMA = """
CREATE TABLE customers (id integer PRIMARY KEY, external_id varchar(40) NOT NULL, email varchar(80) NOT NULL UNIQUE,
  name varchar(80), password_hash varchar(99), door_pass varchar(99));
CREATE TABLE products (id integer PRIMARY KEY, title varchar(80));
CREATE TABLE conversations (id varchar(40) PRIMARY KEY, customer_id integer NOT NULL, title varchar(80),
  FOREIGN KEY (customer_id) REFERENCES customers (id) ON DELETE CASCADE);
CREATE TABLE messages (id integer PRIMARY KEY, conversation_id varchar(40) NOT NULL, role varchar(9), body text,
  sent_at varchar(40), reply_to integer,
  FOREIGN KEY (conversation_id) REFERENCES conversations (id), FOREIGN KEY (reply_to) REFERENCES messages (id));
CREATE TABLE memories (id integer PRIMARY KEY, fact text, metadata json, saved_at varchar(40));
CREATE TABLE cache_entries (name varchar(80), value text);
CREATE TABLE traces (project varchar(9), id integer, title varchar(80), PRIMARY KEY (project, id));
CREATE TABLE trace_tags (project varchar(9), trace_id integer, name varchar(20), value varchar(80),
  PRIMARY KEY (project, trace_id, name));
CREATE TABLE spans (id integer PRIMARY KEY, project varchar(9), trace_id integer, output text);
CREATE TABLE reviews (id integer PRIMARY KEY, customer_id integer, product_id integer, stars integer,
  body text NOT NULL,
  FOREIGN KEY (customer_id) REFERENCES customers (id), FOREIGN KEY (product_id) REFERENCES products (id));
CREATE TABLE invoices (id integer PRIMARY KEY, customer_ref varchar(40), total integer);
CREATE TABLE migrations (version integer PRIMARY KEY);
INSERT INTO products VALUES (1, 'Green tea');
INSERT INTO migrations VALUES (1);
"""


def fill(app, customers=CUSTOMERS):
    """Every customer has the same rows. Hers hold the marker, and she has no invoice."""
    app.script(SCHEMA)
    for n in customers:
        name = CUSTOMERS[n]
        text = f"{MARKER} é" if n == 7 else "a neighbour"
        secrets = {"password_hash": HASH, "door_pass": "invented horse battery"}
        app.insert(
            "customers",
            id=n,
            external_id=name,
            email=f"c{n}@example.org",
            name="Ana Lima" if n == 7 else f"Ben Ode {n}",
            **secrets,
        )
        for talk, at in (f"{n}-old", OLD), (f"{n}-new", NEW):
            app.insert("conversations", id=talk, customer_id=n, title=f"About {text}")
            first = n * 10 + 2 * (at == NEW)
            said = {"conversation_id": talk, "sent_at": at}
            app.insert("messages", id=first, role="user", body=f"Hello {text}", **said)
            app.insert("messages", id=first + 1, role="assistant", body="Good day", reply_to=first, **said)
            about = json.dumps({"user": {"id": name}, "api_key": "invented-key"})
            app.insert("memories", id=first, fact=f"Likes {text}", metadata=about, saved_at=at)
        app.insert("cache_entries", name=f"profile:{name}:en", value=text)
        # Trace 7 of the other project is a neighbour's.
        trace = {"project": "chat", "trace_id": n} if n != 70 else {"project": "mail", "trace_id": 7}
        app.insert("traces", project=trace["project"], id=trace["trace_id"], title=text)
        app.insert("trace_tags", **trace, name="user", value=name)
        app.insert("trace_tags", **trace, name="topic", value=text)
        app.insert("spans", id=n, **trace, output=text)
        app.insert("reviews", id=n, customer_id=n, product_id=1, stars=4, body=text)
        if n != 7:
            app.insert("invoices", id=n, customer_ref=name, total=12)


HERS = {
    "customers": 1,
    "conversations": 2,
    "messages": 4,
    "memories": 2,
    "cache_entries": 1,
    "traces": 1,
    "trace_tags": 2,
    "spans": 1,
    "reviews": 1,
}


def gone(before, after):
    """How many of each table's rows are no longer there as they were."""
    counts = {name: sum(row not in after[name] for row in rows) for name, rows in before.items()}
    return {name: count for name, count in counts.items() if count}
