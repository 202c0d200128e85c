"""The main job by keyboard alone, and with JavaScript off, on the demo data."""

import re

MOST_TABS = 150


def tab_to(page, control):
    control.wait_for()
    for _ in range(MOST_TABS):
        page.keyboard.press("Tab")
        if control.evaluate("element => element === document.activeElement"):
            assert control.evaluate("element => getComputedStyle(element).outlineStyle") != "none"
            return
    raise AssertionError(f"Tab does not reach {control}")


def press(page, role, name):
    tab_to(page, page.get_by_role(role, name=name))
    with page.expect_navigation():
        page.keyboard.press("Enter")


def enter(page, label, text):
    tab_to(page, page.get_by_label(label))
    page.keyboard.type(text)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_the_main_job_by_keyboard(sign_in):
    sam = sign_in("support")
    enter(sam, "Address, customer ID, ticket or reference", "cust-123")
    tab_to(sam, sam.get_by_label("Not confirmed yet"))
    with sam.expect_navigation():
        sam.keyboard.press("Enter")
    press(sam, "link", "Confirm identity")
    tab_to(sam, sam.get_by_label("They asked while signed in"))
    sam.keyboard.press("Space")
    press(sam, "button", "Confirm identity")
    press(sam, "link", "Review the plan")
    press(sam, "button", "Submit for approval")
    reference = re.search(r"R-\w+", sam.url)[0]

    olivia = sign_in("officer")
    press(olivia, "link", re.compile(f"Review and approve.*{reference}"))
    enter(olivia, f"Type {reference} to confirm", reference)
    press(olivia, "link", "View the receipt")
    assert "5 files, 3 conversations" in olivia.get_by_role("heading", name="Complete: ").inner_text()


def test_the_main_job_without_javascript(sign_in):
    sam = sign_in("support", java_script_enabled=False)
    sam.get_by_role("search").get_by_role("textbox").fill("felix@example.org")
    sam.get_by_role("button", name="Look up").click()
    sam.get_by_label("They asked while signed in").check()
    sam.get_by_role("button", name="Open the request").click()
    sam.get_by_text("Next: wait for an officer").wait_for()
    reference = re.search(r"R-\w+", sam.url)[0]

    olivia = sign_in("officer", java_script_enabled=False)
    olivia.get_by_role("link", name="Waiting for me").click()
    olivia.get_by_role("row", name=reference).get_by_role("link", name="Review and approve").click()
    olivia.get_by_label(f"Type {reference} to confirm").fill(reference)
    olivia.get_by_role("button", name="Erase 2 conversations").click()
    receipt, refresh = (olivia.get_by_role("link", name=name) for name in ("View the receipt", "Refresh"))
    for _ in range(120):
        receipt.or_(refresh).wait_for()
        if receipt.count():
            break
        olivia.wait_for_timeout(500)
        refresh.click()
    receipt.click()
    assert "2 conversations" in olivia.get_by_role("heading", name="Complete: ").inner_text()
