"""Sharing the work in a real browser, on the demo data."""


def test_support_takes_requests_and_a_task_and_an_officer_approves_them_together(sign_in, look):
    sam, references = sign_in("support"), []
    for identifier in ("user:cust-123", "user:cust-804"):
        sam.goto("/requests/new/")
        sam.get_by_label("The person’s IDs").fill(identifier)
        sam.get_by_label("They asked while signed in").check()
        sam.get_by_role("button", name="Open the request").click()
        sam.get_by_role("button", name="Assign to me").click()
        references.append(sam.url.split("/")[-2])
    sam.get_by_role("link", name="Add a task").click()
    sam.get_by_label("Tell a recipient").check()
    sam.get_by_label("What must be done?").fill("Tell Example Tracing Ltd about the erasure.")
    look(sam, "task-add")
    sam.get_by_role("button", name="Add a task").click()
    look(sam, "request-with-task")

    officer = sign_in("officer")
    for reference in references:
        officer.get_by_label(f"Choose {reference}").check()
    look(officer, "queue-team")
    officer.get_by_role("button", name="Review and approve together").click()
    officer.get_by_label("Type “approve 2” to confirm").fill("approve 2")
    look(officer, "together")
    officer.get_by_role("button", name="Erase the data in 2 plans").click()
    officer.get_by_role("heading", name="2 of 2 approved").wait_for()
    look(officer, "together-done")

    sam.get_by_role("region", name="Manual tasks").get_by_role("link").click()
    sam.get_by_label("Reference").fill("CASE-77")
    look(sam, "task")
    sam.get_by_role("button", name="Close the task").click()
    assert "Reference: CASE-77" in sam.get_by_role("region", name="Manual tasks").inner_text()
