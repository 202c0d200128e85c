"""An officer tidies the demo's Hermes store."""


def test_an_officer_examines_and_tidies_a_store(sign_in, look):
    page = sign_in("officer")

    def open_view(name):
        page.get_by_role("navigation", name="This place").get_by_role("link", name=name).click()
        look(page, f"health-{name.lower()}")

    def press(name, said):
        page.get_by_role("button", name=name).first.click()
        page.get_by_text(said).first.wait_for()

    page.get_by_role("link", name="Memory health").click()
    look(page, "health-places")
    page.get_by_role("link", name="user:staff-robin").click()
    page.get_by_label("Correcting what an agent has recorded").check()
    look(page, "health-purpose")
    page.get_by_role("button", name="Continue").click()
    open_view("Report")
    assert "should not offer" in page.get_by_role("region", name="Conflicts").inner_text()
    open_view("Limits")
    assert page.get_by_text("Near its cap", exact=True).is_visible()
    open_view("Dedupe")
    press("Remove 2 entries", "Removed 2 entries")

    open_view("Trim")
    page.get_by_label("should offer Saturday").check()
    press("Preview", "Changes the prompt")
    look(page, "health-trim-preview")
    press("Remove 1 entry", "Removed 1 entry")
    assert not page.get_by_role("region", name="Conflicts").count()

    open_view("Prune")
    assert page.get_by_text("Disk only").is_visible()
    press("Remove 4 snapshots", "Removed 4 snapshots")

    open_view("Backups")
    press("Preview a restore", "This would restore 1 entry")
    press("Restore 1 entry", "Restored 1 entry")
    page.set_viewport_size({"width": 320, "height": 700})
    assert page.get_by_role("region", name="Conflicts").is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 320
