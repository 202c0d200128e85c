"""Deciding on mentions in a real browser, on the demo data."""

import re


def test_the_officer_strikes_out_a_namesake_and_approves_the_rest(sign_in, look):
    olivia = sign_in("officer")
    olivia.get_by_role("row", name="HELP-4811").get_by_role("link", name="Review and approve").click()
    olivia.get_by_role("link", name="Change what is removed").click()
    look(olivia, "mentions")
    olivia.get_by_role("group").filter(has_text="Her dentist").last.get_by_label("Keep it").check()
    olivia.get_by_role("button", name="Save and continue").click()
    olivia.get_by_text("Stays: struck out").wait_for()
    look(olivia, "approval-with-mentions")
    reference = re.search(r"R-\w+", olivia.url)[0]
    olivia.get_by_label(f"Type {reference} to confirm").fill(reference)
    olivia.get_by_role("button", name="Erase 2 files, 1 conversation and 2 mentions").click()
    olivia.get_by_text("How it was checked").first.click()
    olivia.get_by_text("That misses paraphrase").first.wait_for()
