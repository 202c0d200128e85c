"""Connecting a source in a real browser, and erasing through it when it fails and recovers."""

import json
import re

from tests.fakes.introspection import SECRET, Introspection
from tests.fakes.server import Reply
from tests.serving import command
from tests.support import PASSWORD


def test_the_operator_connects_a_source_and_support_retries_a_failure(demo, sign_in, look):
    add = ["staff", "add", "root", "--role", "admin", "--operator", "--password-stdin"]
    command(demo.data_dir, *add, input=PASSWORD)
    demo.banner += f"\noperator root {PASSWORD}"
    root = sign_in("operator")
    with Introspection() as fake:
        fake.file(fake.member("user:far-1"), versions=2)
        fake.conversation("c-1", "user:far-1")
        root.goto("/settings/sources/")
        root.get_by_role("link", name="Introspection").click()
        values = {
            "name": "platform",
            "url": fake.url,
            "client_id": "x",
            "client_secret": SECRET,
            "project": "shop",
        }
        for name, value in values.items():
            root.locator(f"[name={name}]").fill(value)
        look(root, "source-form")
        root.get_by_role("button", name="Save and test").click()
        root.get_by_text("platform is working").wait_for()
        assert SECRET not in root.content()
        look(root, "sources")

        root.goto("/people/")
        root.get_by_role("search").get_by_role("textbox").fill("user:far-1")
        root.get_by_role("button", name="Look up").click()
        root.get_by_role("link", name="Browse files in platform").wait_for()
        look(root, "person-in-two-sources")

        opened = command(demo.data_dir, "request", "open", "user:far-1", "--verified", "login", "--json")
        reference = json.loads(opened.stdout)["reference"]
        fake.interfere = lambda call, answer: Reply(500) if call.method == "DELETE" else answer()
        root.goto(f"/requests/{reference}/approve/")
        look(root, "approval-in-two-sources")
        root.get_by_label(f"Type {reference} to confirm").fill(reference)
        root.get_by_role("button", name="Erase 2 files").click()
        root.get_by_role("heading", name="The erasure did not finish").wait_for()
        look(root, "source-failed")
        fake.interfere = lambda call, answer: answer()
        root.get_by_role("button", name="Retry").click()
        root.get_by_role("heading", name=re.compile("Partly erased: 2 files")).wait_for()
        look(root, "source-partial")
        assert fake.files == {}

        root.goto("/settings/sources/")
        root.get_by_role("link", name="Change platform").click()
        look(root, "source-change")
        root.get_by_role("button", name="Save and test").click()
        root.get_by_text("platform is working").wait_for()
        root.get_by_role("link", name="Disconnect platform").click()
        look(root, "source-disconnect")
        root.get_by_role("button", name="Disconnect").click()
        root.get_by_text("platform is disconnected").wait_for()
