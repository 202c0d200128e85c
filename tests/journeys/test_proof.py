"""Proof and holds in a real browser, on the demo data."""

import os
import re

from tests.serving import command

PHONE = {"viewport": {"width": 375, "height": 700}, "color_scheme": "dark"}


def save(page, control, folder):
    with page.expect_download() as download:
        control.click()
    path = folder / download.value.suggested_filename
    download.value.save_as(path)
    return path


def test_the_auditor_takes_proof_away_and_verifies_it(sign_in, look, tmp_path):
    audrey = sign_in("auditor")
    audrey.get_by_role("link", name="Audit", exact=True).click()
    audrey.get_by_role("link", name="Proof").click()
    audrey.get_by_role("button", name="Check the whole log now").click()
    audrey.get_by_text("No faults found").wait_for()
    look(audrey, "proof")
    key = tmp_path / "key.txt"
    key.write_text(audrey.locator("#key").inner_text())
    checkpoint = save(audrey, audrey.get_by_role("button", name="Download a checkpoint"), tmp_path)
    export = save(audrey, audrey.get_by_role("button", name="Download the log (JSONL)"), tmp_path)

    audrey.get_by_role("link", name="A person’s history").click()
    audrey.get_by_label("E-mail address or ID").fill("cust-310")
    audrey.get_by_role("button", name="Show their history").click()
    audrey.get_by_text("Receipt issued").wait_for()
    look(audrey, "id-history")
    assert "cust-310" not in audrey.url

    audrey.get_by_role("link", name="Erasures").click()
    look(audrey, "erasures")
    audrey.get_by_role("row", name="HELP-4808").get_by_role("link").click()
    audrey.get_by_text("Kept under a legal hold").wait_for()
    look(audrey, "receipt")
    receipt = save(audrey, audrey.get_by_role("link", name="Download the signed receipt"), tmp_path)
    audrey.emulate_media(media="print")
    assert not audrey.get_by_role("link", name="Download the signed receipt").is_visible()
    audrey.set_viewport_size({"width": 660, "height": 990})
    look(audrey, "receipt-printed")
    printed = audrey.pdf(path=f"{os.environ.get('TEST_SCREENSHOTS', tmp_path)}/receipt.pdf", format="A4")
    assert len(re.findall(rb"/Type /Page\b", printed)) <= 2

    audrey.emulate_media(media="screen")
    audrey.get_by_role("link", name="Upload it to check it").click()
    audrey.get_by_label("Receipt file").set_input_files(receipt)
    audrey.get_by_role("button", name="Check the receipt").click()
    audrey.get_by_text("This receipt is genuine").wait_for()
    look(audrey, "receipt-checked")

    for arguments in ([checkpoint], [export, "--since", checkpoint], [receipt, "--since", checkpoint]):
        ran = command(tmp_path / "no-data", "verify", *arguments, "--key", key)
        assert (ran.returncode, ran.stdout[:8]) == (0, "Verified"), ran.stderr


def test_proof_and_holds_fit_a_phone(sign_in, look):
    olivia = sign_in("officer", **PHONE)
    olivia.goto("/audit/erasures/")
    receipt = olivia.get_by_role("row", name="HELP-4808").get_by_role("link").get_attribute("href")
    for name, url in [
        ("receipt", receipt),
        ("proof", "/audit/proof/"),
        ("log", "/audit/?event=roles"),
        ("erasures", "/audit/erasures/"),
        ("holds", "/policies/holds/"),
        ("place", "/policies/holds/new/"),
    ]:
        olivia.goto(url)
        look(olivia, f"phone-{name}")
    olivia.goto("/policies/holds/")
    release = olivia.get_by_role("link", name="Release H-").bounding_box()
    assert release["x"] + release["width"] < 375


def test_the_officer_releases_a_hold_and_approves_the_rest(sign_in, look):
    olivia = sign_in("officer")
    olivia.get_by_role("row", name="Data came back").get_by_role("link").first.click()
    look(olivia, "came-back")

    olivia.get_by_role("link", name="Policies").click()
    look(olivia, "holds")
    olivia.get_by_role("link", name=re.compile("^Review H-")).click()
    look(olivia, "review")
    olivia.get_by_role("link", name="release it").click()
    look(olivia, "release")
    olivia.get_by_role("button", name="Release the hold").click()
    olivia.get_by_role("link", name=re.compile("^Request R-")).click()
    olivia.get_by_role("link", name="Review and approve").click()
    reference = re.search(r"R-\w+", olivia.url)[0]
    olivia.get_by_label(f"Type {reference} to confirm").fill(reference)
    olivia.get_by_role("button", name=re.compile("^Erase ")).click()
    olivia.get_by_role("heading", name=re.compile("^Erased: ")).wait_for()
    olivia.get_by_role("button", name="Check again now").click()
    olivia.get_by_text("nothing new to decide").wait_for()
    look(olivia, "rest-erased")
    olivia.get_by_role("link", name="View the receipt").click()
    olivia.get_by_role("heading", name=re.compile("^Complete: ")).wait_for()


def test_the_officer_places_a_hold_without_javascript(sign_in):
    olivia = sign_in("officer", java_script_enabled=False)
    olivia.get_by_role("search").get_by_role("textbox").fill("user:cust-123")
    olivia.get_by_role("button", name="Look up").click()
    olivia.get_by_role("link", name="Place a hold").click()
    olivia.get_by_label("Making or defending legal claims").check()
    olivia.get_by_label("Reason").fill("Order 58812 is in dispute.")
    olivia.get_by_role("button", name="Place the hold").click()
    olivia.get_by_text("It now covers 5 files").wait_for()
