"""An officer tidies the demo's Hermes store."""


def test_an_officer_examines_and_tidies_a_store(sign_in, look):
    page = sign_in("officer")

    def open_view(name):
        page.get_by_role("navigation", name="This place").get_by_role("link", name=name).click()
        look(page, f"health-{name.lower().replace(' ', '-')}")

    def press(name, said):
        page.get_by_role("button", name=name).first.click()
        page.get_by_text(said).first.wait_for()

    page.get_by_role("link", name="Memory health").click()
    look(page, "health-places")
    page.get_by_role("link", name="user:staff-robin").first.click()
    page.get_by_label("Correcting what an agent has recorded").check()
    look(page, "health-purpose")
    page.get_by_role("button", name="Continue").click()
    open_view("Limits")
    assert page.get_by_text("Near its cap", exact=True).is_visible()
    open_view("Worth doing")
    page.get_by_role("link", name="Remove 2 repeated entries").click()
    look(page, "health-repeats")
    press("Remove 2 entries", "Removed 2 entries")

    press("should offer Saturday", "Changes what the agent is sent")
    look(page, "health-trim-preview")
    press("Remove 1 entry", "Removed 1 entry")
    page.get_by_role("link", name="Delete 4 old snapshots").click()
    press("Remove 4 snapshots", "Removed 4 snapshots")
    page.get_by_text("Nothing is worth doing here").wait_for()
    look(page, "health-tidy")

    open_view("All entries")
    open_view("Backups")
    press("Preview a restore", "This would restore 1 entry")
    press("Restore 1 entry", "Restored 1 entry")
    page.set_viewport_size({"width": 320, "height": 700})
    assert page.get_by_role("heading", name="Settle 1 possible contradiction").is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 320
