"""Retention and data handling in a real browser, on the demo data."""


def test_an_officer_turns_a_rule_on_and_reads_its_receipt(sign_in, look):
    page = sign_in("officer")
    page.get_by_role("link", name="Policies").click()
    page.get_by_role("link", name="Retention").click()
    page.get_by_role("link", name="Preview and turn on").click()
    page.get_by_role("button", name="Turn on and delete 3 conversations").click()

    page.get_by_role("link", name="Add a rule").click()
    page.get_by_label("Conversations").check()
    page.get_by_label("Environment").fill("development")
    page.get_by_label("Days since").fill("450")
    look(page, "rule-new")
    page.get_by_role("button", name="Save and preview").click()
    page.get_by_text("leaves this data to this rule").wait_for()
    look(page, "rule-preview")

    page.get_by_role("link", name="Leave it off").click()
    page.get_by_role("link", name="Run now").click()
    look(page, "retention-run")
    page.get_by_role("button", name="Delete 3 conversations").click()
    page.get_by_role("link", name="Last receipt").wait_for()
    look(page, "retention")
    page.get_by_role("link", name="E-").first.click()
    page.get_by_role("heading", name="Complete: 3 conversations erased").wait_for()
    look(page, "retention-receipt")

    page.goto("/policies/data-handling/")
    page.get_by_text("365 days after the last change").wait_for()
    look(page, "data-handling")
    page.set_viewport_size({"width": 320, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    page.emulate_media(media="print")
    assert page.locator("main > :visible").count() == page.locator("article:visible").count() == 1
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 1280, "height": 800})

    page.goto("/policies/retention/")
    page.get_by_role("button", name="Turn off").click()
    page.get_by_text("It starts no more runs").wait_for()
    page.get_by_role("link", name="Remove K-").first.click()
    look(page, "rule-remove")
    page.get_by_role("button", name="Remove the rule").click()
    page.get_by_text("is removed").wait_for()
