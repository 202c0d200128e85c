"""Connecting a SQL database in a real browser: from its address and an example to an erasure."""

import json
import re

from tests import databases
from tests.serving import command
from tests.sources.sql import shop
from tests.support import PASSWORD


def test_the_operator_discovers_tries_and_saves_a_map(demo, sign_in, look, tmp_path):
    add = ["staff", "add", "root", "--role", "admin", "--operator", "--password-stdin"]
    command(demo.data_dir, *add, input=PASSWORD)
    demo.banner += f"\noperator root {PASSWORD}"
    root = sign_in("operator")
    with databases.sqlite(tmp_path) as app:
        shop.fill(app, [7, 70, 71, 72])
        app.run("UPDATE messages SET sent_at = ?", shop.OLD)
        app.run("UPDATE memories SET saved_at = ?", shop.OLD)
        root.goto("/settings/sources/")
        root.get_by_role("link", name="SQL database").click()
        root.get_by_label("Database address").fill(app.url)
        root.get_by_label("An example customer").fill("nobody")
        root.get_by_role("button", name="Work out its map").click()
        root.get_by_role("link", name=re.compile("No table is sure")).wait_for()
        look(root, "sql-address")
        root.get_by_label("An example customer").fill("custx7")
        root.get_by_role("button", name="Work out its map").click()
        root.get_by_role("heading", name="16 rows are this customer’s").wait_for()
        assert str(tmp_path) not in root.content()
        look(root, "sql-map")

        root.get_by_label("migrations").select_option("no personal data")
        root.get_by_label("Customer to try it on").fill("cust_7")
        root.get_by_role("button", name="Try the look-up").click()
        root.get_by_role("heading", name="15 rows are this customer’s").wait_for()
        root.get_by_text("Edit the map").click()
        good = root.get_by_label("Map", exact=True).input_value()
        root.get_by_label("Map", exact=True).fill(good.replace("column: external_id", "column: external"))
        root.get_by_role("button", name="Try the changes").click()
        root.get_by_role("link", name=re.compile(r"Line \d+.*no column external")).wait_for()
        look(root, "sql-wrong-map")
        root.get_by_label("Map", exact=True).fill(good)
        root.get_by_label("Name", exact=True).fill("store")
        root.get_by_role("button", name="Save and test").click()
        root.get_by_text("store is working").wait_for()
        look(root, "sql-connected")

        root.goto("/people/")
        root.get_by_role("search").get_by_role("textbox").fill("c7@example.org")
        root.get_by_role("button", name="Look up").click()
        root.get_by_role("link", name=re.compile("records in store")).wait_for()
        look(root, "sql-person")

        opened = command(demo.data_dir, "request", "open", "c7@example.org", "--verified", "login", "--json")
        reference = json.loads(opened.stdout)["reference"]
        root.goto(f"/requests/{reference}/approve/")
        look(root, "sql-approval")
        root.get_by_label(f"Type {reference} to confirm").fill(reference)
        root.get_by_role("button", name=re.compile("^Erase")).click()
        root.get_by_role("heading", name=re.compile("^Erased")).wait_for()
        look(root, "sql-erased")
        assert not app.holds(shop.MARKER)
