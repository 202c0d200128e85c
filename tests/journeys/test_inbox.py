"""The inbox and a request's page, on the demo with its mailbox."""

import re

DEMO_MAILBOX = True
PHONE = {"width": 375, "height": 667}


def test_a_routine_erasure_takes_six_clicks_from_the_address_to_the_sent_reply(sign_in, look):
    clicks = []

    def click(control):
        clicks.append(control)
        control.click()

    sam, olivia = sign_in("support"), sign_in("officer")
    sam.get_by_role("search").get_by_role("textbox").fill("felix@example.org")
    click(sam.get_by_role("button", name="Look up"))
    click(sam.get_by_label("They replied from the address"))
    click(sam.get_by_role("button", name="Open the request"))
    reference = re.search(r"R-\w+", sam.url)[0]
    sam.get_by_text("Next: wait for an officer").wait_for()
    olivia.reload()
    click(olivia.get_by_role("row", name=reference).get_by_role("link", name="Review and approve"))
    click(olivia.get_by_label(f"Type {reference} to confirm"))
    olivia.keyboard.type(reference)
    click(olivia.get_by_role("button", name="Erase 2 conversations"))
    olivia.get_by_text("The reply was sent on").wait_for()
    assert len(clicks) == 6
    look(olivia, "request-finished")
    olivia.get_by_role("link", name="Demo mailbox").first.click()
    assert reference in olivia.get_by_role("main").inner_text()


def test_a_phones_first_screen_shows_a_row(sign_in):
    row = sign_in("support", viewport=PHONE).locator(".inbox tbody tr").first.bounding_box()
    assert row["y"] + row["height"] < PHONE["height"]


def test_what_was_sent_back_or_came_back(sign_in, look):
    sam = sign_in("support")
    sam.get_by_role("link", name="Decide on what came back").click()
    sam.get_by_text("asked about July again").wait_for()
    look(sam, "came-back")
    sam.get_by_role("link", name="Keep it").click()
    sam.get_by_role("button", name="Keep the data").click()
    sam.goto("/?view=sent-back")
    sam.locator(".inbox .whom a").first.click()
    assert sam.locator(".blockers blockquote").inner_text()
    look(sam, "sent-back")
