"""A new installation, set up in the browser by its first account."""

import json

from tests.serving import command, serve
from tests.support import PASSWORD

CHAT = {"user_id": "cust-1", "messages": [{"role": "user", "content": "Where is my parcel?"}]}


def test_the_first_account_follows_the_checklist(new_page, look, tmp_path):
    with serve(tmp_path) as server:
        added = command(tmp_path / "data", "staff", "add", "alex", "--role", "admin", "--json")

        def signed_in(name, password):
            page = new_page(base_url=server.url)
            page.goto("/")
            page.get_by_label("Name").fill(name)
            page.get_by_label("Password").fill(password)
            page.get_by_role("button", name="Sign in").click()
            return page

        alex = signed_in("alex", json.loads(added.stdout)["password"])
        look(alex, "setup-prompt")
        alex.get_by_role("link", name="Continue set-up").click()
        look(alex, "setup-empty")
        alex.get_by_role("link", name="Upload conversations").click()
        file = {"name": "chats.jsonl", "mimeType": "text/plain", "buffer": json.dumps(CHAT).encode()}
        alex.get_by_label("File of conversations").set_input_files(file)
        alex.get_by_role("button", name="Upload").click()
        alex.get_by_role("heading", name="1 conversation added").wait_for()
        look(alex, "uploaded")
        alex.get_by_role("link", name="Set-up checklist").click()
        alex.get_by_role("link", name="Add a colleague").click()
        alex.get_by_label("Name").fill("olga")
        alex.get_by_role("radio", name="Officer Does what support").check()
        alex.get_by_role("button", name="Add staff member").click()
        given = alex.locator(".secret").inner_text()

        olga = signed_in("olga", given)
        look(olga, "password-forced")
        olga.get_by_label("Current password").fill(given)
        olga.get_by_label("New password", exact=True).fill(PASSWORD)
        olga.get_by_label("New password again").fill(PASSWORD)
        olga.get_by_role("button", name="Change password").click()
        olga.get_by_text("Your password is changed").wait_for()

        alex.goto("/settings/setup/")
        alex.get_by_text("2 of 6 steps done").wait_for()
    assert server.log.read_text() == ""
