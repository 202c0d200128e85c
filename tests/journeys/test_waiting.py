"""A source that deletes in its own time, connected and waited for in a real browser."""

import json
import re

from tests.fakes.server import Reply
from tests.serving import command
from tests.sources.test_http import Store
from tests.sources.worlds.http import SECRET
from tests.support import PASSWORD


def test_the_request_says_what_it_waits_for(demo, sign_in, look):
    add = ["staff", "add", "root", "--role", "admin", "--operator", "--password-stdin"]
    command(demo.data_dir, *add, input=PASSWORD)
    demo.banner += f"\noperator root {PASSWORD}"
    root = sign_in("operator")
    for title in ("Redis", "Langfuse", "S3", "Chroma", "Your own server"):
        root.goto("/settings/sources/")
        root.get_by_role("link", name=re.compile(title)).click()
        look(root, f"source-form-{title.split()[0].lower()}")
    with Store() as store:
        store.put("1", "A note", user="far-2")
        store.wrong["delete"] = Reply(202, headers={"Retry-After": "600"})
        for name, value in {"name": "own", "url": store.url, "secret": SECRET}.items():
            root.locator(f"[name={name}]").fill(value)
        root.get_by_role("button", name="Save and test").click()
        root.get_by_text("own is working").wait_for()
        look(root, "sources-of-every-kind")
        opened = command(demo.data_dir, "request", "open", "user:far-2", "--verified", "login", "--json")
        reference = json.loads(opened.stdout)["reference"]
        root.goto(f"/requests/{reference}/approve/")
        root.get_by_label(f"Type {reference} to confirm").fill(reference)
        root.get_by_role("button", name="Erase 1 file").click()
        root.get_by_text("Expunge looks again at").wait_for()
        look(root, "request-waiting")
