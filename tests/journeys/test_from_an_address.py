"""The quick-start agent on PostgreSQL, in a real browser: from a ticket's address to a receipt."""

import re

import pytest

from tests import databases, quick_start
from tests.serving import command, environment, serve
from tests.support import PASSWORD

STAFF = {"root": ["admin", "--operator"], "sam": ["support"], "olga": ["officer"]}


@pytest.fixture
def shop():
    with quick_start.shop() as shop:
        yield shop


@pytest.fixture
def staff(new_page, shop, tmp_path):
    """A page for each of them, on a new console that keeps its own data in PostgreSQL too."""
    with databases.postgresql() as own:
        options = {"env": environment(tmp_path / "data", DATABASE_URL=own.url)}
        command(tmp_path / "data", "migrate", **options)
        with serve(tmp_path, DATABASE_URL=own.url) as server:
            pages = []
            for name, role in STAFF.items():
                add = ["staff", "add", name, "--password-stdin", "--role", *role]
                command(tmp_path / "data", *add, input=PASSWORD, **options)
                pages.append(page := new_page(base_url=server.url))
                page.goto("/")
                page.get_by_label("Name").fill(name)
                page.get_by_label("Password").fill(PASSWORD)
                press(page, "Sign in")
            yield pages
        assert server.log.read_text() == ""


def press(page, name):
    page.get_by_role("button", name=name).first.click()
    page.wait_for_load_state()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()
    page.wait_for_load_state()


def fill(page, **values):
    for name, value in values.items():
        page.locator(f"[name={name}]").fill(value)


def connect(root, shop):
    root.goto("/settings/sources/add/langgraph/")
    fill(root, name="agent", url=shop.app.url, namespace="memories.{id}", label="our shop assistant")
    press(root, "Save and test")
    root.get_by_text(re.compile(r"0 of \d+ conversations can be tied to a person")).wait_for()


def open_request(sam, address):
    sam.goto("/requests/new/")
    fill(sam, ids=address)
    sam.get_by_label("They replied from the address").check()
    press(sam, "Open the request")
    return re.search(r"R-\w+", sam.url)[0]


def approve(olga, reference, look, name):
    olga.goto(f"/requests/{reference}/approve/")
    confirmation = olga.get_by_label(f"Type {reference} to confirm")
    confirmation.wait_for()
    look(olga, name)
    confirmation.fill(reference)
    olga.locator("button.danger").click()
    olga.get_by_role("heading", name="Staying erased").wait_for()


def test_with_two_links_an_address_ends_complete(staff, shop, look):
    root, sam, olga = staff
    connect(root, shop)
    look(root, "coverage")
    for name, (start, end, query) in quick_start.LINKS.items():
        root.goto("/settings/links/add/")
        fill(root, name=name, url=shop.app.url, query=query, from_kind=start, to_kind=end)
        press(root, "Try it")
        root.get_by_role("cell", name="cust-10").first.wait_for()
        look(root, "link-add")
        press(root, "Save the link")
    look(root, "links")
    root.goto("/policies/coverage/agent/")
    root.get_by_text("9 of 9 conversations can be tied to a person").wait_for()
    follow(root, "Coverage")
    look(root, "coverage-list")

    reference = open_request(sam, "Ana@example.org")
    sam.get_by_text("From your own records (users)").wait_for()
    approve(olga, reference, look, "approval-from-an-address")
    olga.get_by_role("heading", name="Erased: 3 files and 3 conversations").wait_for()
    assert (shop.rows_with("zq9ana"), shop.messages("cust-10"), shop.messages("CUST-1")) == (
        0,
        [4] * 3,
        [4] * 3,
    )
    olga.goto(f"/receipts/{reference}/")
    look(olga, "receipt-from-an-address")


def test_without_links_staff_find_the_account_and_it_ends_partial(staff, shop, look):
    root, sam, olga = staff
    shop.agent.store.put(("memories", "cust-1"), "contact", {"email": "ana@example.org"})
    said = {"messages": [{"role": "user", "content": "It is ana@example.org again. Where is my bike?"}]}
    shop.agent.update_state({"configurable": {"thread_id": "guest-visit"}}, said)
    connect(root, shop)
    sam.goto("/people/")
    fill(sam, id="ana@example.org")
    press(sam, "Look up")
    sam.get_by_role("button", name="user:cust-1").wait_for()
    look(sam, "person-candidates")

    reference = open_request(sam, "ana@example.org")
    follow(sam, "Find their account")
    sam.get_by_label("user:cust-1").check()
    sam.get_by_label("They asked while signed in").check()
    look(sam, "find-their-account")
    press(sam, "Confirm and submit")
    follow(sam, "Decide on 1 possible match")
    sam.get_by_role("link", name="guest-visit").wait_for()
    look(sam, "possible-matches")
    follow(sam, "guest-visit")
    look(sam, "possible-match")
    press(sam, "It is theirs")
    sam.get_by_role("heading", name="Next: wait for an officer").wait_for()

    approve(olga, reference, look, "approval-with-gaps")
    olga.get_by_role("heading", name="Partly erased: 4 files and 1 conversation").wait_for()
    look(olga, "request-with-gaps")
    olga.goto(f"/requests/{reference}/letters/")
    assert "It holds data that we cannot tie to any person" in olga.locator("article").inner_text()
    look(olga, "letter-with-gaps")
    assert (shop.rows_with("Where is my bike"), shop.messages("cust-1")) == (0, [4] * 3)
