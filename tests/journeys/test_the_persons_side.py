"""A German customer asks for a copy and erasure, in a browser with no script, over a real mail server."""

import re
import sqlite3
from contextlib import closing
from zipfile import ZipFile

import pytest

from tests.mail_server import mail_server
from tests.serving import serve

FELIX = "felix@example.org"


@pytest.fixture(scope="module")
def post(tmp_path_factory):
    with mail_server(tmp_path_factory.mktemp("mail")) as server:
        yield server


@pytest.fixture(scope="module")
def demo(browser, post, tmp_path_factory):
    with serve(tmp_path_factory.mktemp("demo"), "--demo", **post.environment) as server:
        yield server
    assert server.log.read_text() == ""


def code_in(text):
    return re.search(r"\d{4} \d{4}", text)[0]


def link_in(text):
    return re.search(r"http://\S+", text)[0]


def chats(demo, text):
    with closing(sqlite3.connect(demo.data_dir / "website.db")) as app:
        return app.execute(
            "SELECT count(*) FROM agent_messages WHERE instr(message_data, ?)", [text]
        ).fetchone()[0]


def approve(officer, reference, button):
    officer.goto(f"/requests/{reference}/")
    while not officer.get_by_role("link", name="Review and approve").count():
        officer.wait_for_timeout(300)
        officer.reload()
    officer.get_by_role("link", name="Review and approve").click()
    officer.get_by_label(f"Type {reference} to confirm").fill(reference)
    return officer.get_by_role("button", name=button)


def test_a_german_customer_gets_a_copy_and_is_erased(demo, post, sign_in, new_page, look):
    admin = sign_in("admin")
    admin.goto("/settings/replies/")
    admin.get_by_label("Let people ask on a public page").check()
    admin.get_by_role("button", name="Save").click()
    address = admin.get_by_role("link", name="/ask/default/").get_attribute("href")
    look(admin, "replies")

    felix = new_page(base_url=demo.url, locale="de-DE", java_script_enabled=False)
    viewer = new_page(base_url=demo.url, locale="de-DE")  # axe needs a script.

    def seen(name):
        viewer.goto(felix.url)
        look(viewer, name)
        assert viewer.locator("html").get_attribute("lang") == "de"

    felix.goto(address)
    seen("public-ask")
    felix.locator("[value=both]").check()
    felix.get_by_label("E-Mail-Adresse").fill("Felix@example.org")
    felix.get_by_role("button").click()
    felix.get_by_label("Code").fill(code_in(post.wait_for(FELIX, "Code")))
    seen("public-code")
    felix.get_by_role("button").click()
    reference = re.search(r"R-\w+", felix.locator(".notice.good").inner_text())[0]
    seen("public-confirmed")

    officer = sign_in("officer")
    button = approve(officer, reference, "Approve the package")
    look(officer, "approve-and-mail")
    button.click()

    felix.goto(link_in(post.wait_for(FELIX, "herunterladen")))
    seen("public-collect")
    before = len(post.to(FELIX))
    felix.get_by_role("button").click()
    while len(post.to(FELIX)) == before:
        felix.wait_for_timeout(100)
    felix.get_by_label("Code").fill(code_in(post.to(FELIX)[-1].get_content()))
    seen("public-download")
    with felix.expect_download() as download:
        felix.locator("button.primary").click()
    with ZipFile(download.value.path()) as package:
        assert "My gears slip on hills" in package.read("your-data.html").decode()
        assert "tandem" not in package.read("your-data.html").decode()
        assert '<html lang="de">' in package.read("cover-sheet.html").decode()

    approve(officer, reference, "Erase").click()
    letter = post.wait_for(FELIX, "gelöscht")
    assert "We " not in letter
    assert {each["Content-Language"] for each in post.to(FELIX)} == {"de"}
    assert len(post.to(FELIX)) == 5  # A code, the acknowledgement, the link, its code and the reply.
    assert (chats(demo, "My gears slip"), chats(demo, "tandem")) == (0, 1)
    officer.goto(f"/requests/{reference}/")
    look(officer, "request-answered-by-mail")


def test_support_sends_a_code_and_a_letter_and_sees_a_failure(demo, post, sign_in, look):
    page = sign_in("support")
    page.goto("/requests/new/")
    page.locator("[name=ids]").fill("nadia@example.org")
    page.locator("[value=correction]").check()
    page.locator("[name=language]").select_option("fr")
    page.locator("main button.primary").click()
    page.get_by_role("link", name="Send a code").first.click()
    look(page, "send-code")
    page.get_by_role("button", name="Send a code").click()
    code = code_in(post.wait_for("nadia@example.org", "code"))
    page.get_by_role("link", name="Enter the code for them").click()
    page.get_by_label("Code").fill(code)
    page.locator("main button.primary").click()
    request = page.url

    post.answer = "550 No"
    page.goto(f"{request}letters/acknowledgement/")
    look(page, "letter-to-send")
    page.get_by_role("button", name="Send the e-mail").click()
    page.get_by_role("link", name="Try again").wait_for()
    look(page, "mail-failed")
    post.answer = "250 OK"
    page.get_by_role("link", name="Try again").click()
    page.get_by_role("button", name="Send the e-mail").click()
    post.wait_for("nadia@example.org", "répondrons")
    page.goto(f"{request}edit/")
    look(page, "correct-the-details")
