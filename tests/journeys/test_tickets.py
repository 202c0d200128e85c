"""From a helpdesk's export to requests in the queue."""

import re
from datetime import UTC, datetime

EXPORT = """Case,Customer,Opened,Subject
HELP-901,invented-1,03/04/2025,Forget me
HELP-902,ines@example.org,04/04/2025,Delete my chats
HELP-903,"1,23E+11",05/04/2025,Erase
HELP-904,invented-1,06/04/2025,Asking again
HELP-905,invented-2,soon,Erase
"""


def test_support_imports_tickets(sign_in, look):
    page = sign_in("support")
    page.get_by_role("link", name="Import tickets").click()
    look(page, "import-upload")
    page.get_by_label("Your helpdesk’s export").set_input_files(
        {"name": "tickets.csv", "mimeType": "text/csv", "buffer": EXPORT.encode()}
    )
    page.get_by_role("button", name="Preview").click()
    for label, column in [
        ("Ticket reference", "Case"),
        ("external ID", "Customer"),
        ("Date received", "Opened"),
    ]:
        page.get_by_label(label).select_option(column)
    look(page, "import-columns")
    page.get_by_role("button", name="Preview").click()
    page.get_by_label("Date order").select_option("dmy")
    look(page, "import-order")
    page.get_by_role("button", name="Update the preview").click()
    page.get_by_text("Likely duplicate: same ID as row 2.").wait_for()
    look(page, "import-preview")
    assert "Asking again" in page.get_by_role("row", name="HELP-904").inner_text()
    page.get_by_label("Kind of row 5").select_option("access")
    page.get_by_label("Leave out row 6").check()
    page.get_by_role("button", name="Check my changes").click()
    assert page.get_by_label("Kind of row 5").input_value() == "access"
    page.get_by_role("button", name="Open 4 requests").click()
    page.get_by_text("Opened 4 requests. 1 still needs an ID.").wait_for()
    look(page, "import-done")
    page.get_by_role("row", name="HELP-903").get_by_role("rowheader").get_by_role("link").click()
    assert page.get_by_role("link", name="Add an ID").first.is_visible()
    look(page, "import-needs-id")


def test_from_a_csv_upload_to_the_completion_letter(sign_in, look):
    today = datetime.now(UTC).date()
    export = f"Id;Requester external id;Created at;Tags\r\n4900;cust-123;{today} 00:00;erasure\r\n".encode(
        "utf-8-sig"
    )
    sam = sign_in("support")
    sam.get_by_role("link", name="Import tickets").click()
    sam.get_by_label("Your helpdesk’s export").set_input_files(
        {"name": "a.csv", "mimeType": "text/csv", "buffer": export}
    )
    sam.get_by_role("button", name="Preview").click()
    sam.get_by_role("button", name="Open 1 request").click()
    sam.goto("/")
    sam.get_by_role("row", name="4900").get_by_role("link", name="Confirm identity").click()
    sam.get_by_label("They replied from the address on the account").check()
    sam.get_by_role("button", name="Confirm identity").click()
    sam.get_by_role("link", name="Review the plan").click()
    sam.get_by_role("button", name="Submit for approval").click()
    reference = re.search(r"R-\w+", sam.url)[0]

    olivia = sign_in("officer")
    look(olivia, "queue-with-tasks")
    olivia.goto(f"/requests/{reference}/approve/")
    olivia.get_by_label(f"Type {reference} to confirm").fill(reference)
    olivia.get_by_role("button", name="Erase 5 files").click()
    olivia.get_by_role("heading", name="Erased: 5 files").wait_for()

    sam.reload()
    look(sam, "request-completed")
    sam.locator(".notice.good").get_by_role("link", name=re.compile("letter|reply", re.IGNORECASE)).click()
    letter = sam.get_by_role("article").inner_text()
    assert all(words in letter for words in ("5 files", "3 conversations", "Fernhill Cycles"))
    assert "cust-123" not in letter
    look(sam, "completion-letter")
