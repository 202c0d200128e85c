"""The main job in a real browser, on the demo data."""

import json
import re


def test_support_exports_an_officer_erases_and_the_auditor_checks(sign_in, look):
    sam = sign_in("support")
    look(sam, "queue")
    sam.get_by_role("search").get_by_role("textbox").fill("cust-123")
    sam.get_by_role("button", name="Look up").click()
    sam.get_by_text("okta-shop:00u7marta").wait_for()
    look(sam, "person")
    person = sam.url
    assert "cust-123" not in person

    sam.get_by_role("link", name="Browse files").click()
    look(sam, "purpose")
    sam.get_by_label("Answering this person’s support case").check()
    sam.get_by_role("button", name="Continue").click()
    sam.get_by_role("link", name="profile.md").click()
    sam.get_by_text("Has a sore left knee").wait_for()
    look(sam, "file")

    sam.goto(person)
    sam.get_by_role("link", name="Read or download conversations").click()
    look(sam, "conversations")
    with sam.expect_download() as download:
        sam.get_by_role("button", name="Download all").click()
    exported = [json.loads(line) for line in download.value.path().read_bytes().splitlines()]
    assert [row["conversation_id"] for row in exported] == ["chat-1003", "chat-1001", "chat-1002"]
    sam.get_by_role("link", name="chat-1001").click()
    sam.get_by_text("Where is order 58812?").wait_for()
    look(sam, "transcript")

    sam.goto(person)
    sam.get_by_label("They asked while signed in").check()
    sam.get_by_role("button", name="Open the request").click()
    sam.get_by_text("Next: wait for an officer").wait_for()
    look(sam, "submitted")
    reference = re.search(r"R-\w+", sam.url)[0]

    olivia = sign_in("officer")
    olivia.get_by_role("row", name=reference).get_by_role("link", name="Review and approve").click()
    look(olivia, "approval")
    olivia.get_by_label(f"Type {reference} to confirm").fill(reference)
    olivia.get_by_role("button", name="Erase 5 files and 3 conversations").dblclick()
    olivia.get_by_role("heading", name="Erased: 5 files, 3 conversations and 1 list of IDs").wait_for()
    look(olivia, "completed")

    for identifier, expected in [("user:cust-123", "Nothing found"), ("user:cust-1234", "Browse files")]:
        sam.goto("/people/")
        sam.get_by_role("search").get_by_role("textbox").fill(identifier)
        sam.get_by_role("button", name="Look up").click()
        sam.get_by_text(expected).nth(1 if expected == "Nothing found" else 0).wait_for()  # In both sources.

    audrey = sign_in("auditor")
    assert audrey.get_by_role("link", name="People").count() == 0
    audrey.get_by_role("link", name="Audit", exact=True).click()
    audrey.get_by_label("Reference").fill(reference)
    audrey.get_by_role("button", name="Filter").click()
    audrey.wait_for_url(re.compile(reference))
    look(audrey, "audit")
    log = audrey.get_by_role("table").inner_text()
    assert (log.count("Erasure approved"), log.count("Data erased")) == (1, 2)
    assert not re.search("marta|cust-123", log, re.IGNORECASE)


def test_the_admin_adds_staff(sign_in, look):
    adam = sign_in("admin")
    adam.get_by_role("link", name="Settings").click()
    adam.get_by_role("link", name="Staff", exact=True).click()
    look(adam, "staff")
    adam.goto("/settings/staff/add/")
    adam.get_by_label("Name").fill("newcomer")
    adam.get_by_role("radio", name=re.compile("^Auditor")).check()
    adam.get_by_role("main").get_by_role("button").click()
    assert len(adam.locator(".secret").inner_text()) > 20
    look(adam, "staff-added")
