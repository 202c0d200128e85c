from zipfile import ZipFile


def test_from_an_access_request_to_a_readable_copy(sign_in, new_page, look, tmp_path):
    support = sign_in("support")
    support.goto("/requests/new/")
    support.get_by_label("The person’s IDs").fill("user:cust-123")
    support.get_by_label("Access", exact=True).check()
    support.get_by_label("They asked while signed in").check()
    support.get_by_role("button", name="Open the request").click()
    address = support.url
    support.get_by_role("link", name="Review the package").click()
    support.get_by_role("link", name="Change what is included").click()
    support.get_by_role("checkbox").first.uncheck()
    support.get_by_role("button", name="Redact chat-1001").click()
    support.get_by_role("checkbox", name="Where is order 58812?").check()
    look(support, "package-redact")
    support.get_by_role("button", name="Save the redactions").click()
    assert not support.get_by_role("checkbox").first.is_checked()
    look(support, "package-contents")
    support.get_by_role("button", name="Save and continue").click()
    support.get_by_role("button", name="Submit for approval").click()

    officer = sign_in("officer")
    officer.goto(address)
    officer.get_by_role("link", name="Review and approve").click()
    look(officer, "package-approve")
    officer.get_by_role("link", name="Read the package").click()
    assert "[Redacted]" in officer.inner_text("main")
    officer.go_back()
    officer.get_by_label("to confirm").fill(address.split("/")[-2])
    officer.get_by_role("button", name="Approve the package").click()
    with officer.expect_download() as download:
        officer.get_by_role("button", name="Download the package").click()
    look(officer, "package-ready")

    with ZipFile(download.value.path()) as archive:
        archive.extractall(tmp_path)
    reader = new_page()
    reader.goto((tmp_path / "cover-sheet.html").as_uri())
    assert "Left out by staff after review: 1 item." in reader.inner_text("main")
    assert reader.evaluate("getComputedStyle(document.body).maxWidth") != "none"
    look(reader, "package-cover")
    reader.get_by_role("link", name="the readable copy").click()
    assert "[Redacted]" in reader.inner_text("main")
    assert "Where is order 58812?" not in reader.inner_text("main")
    look(reader, "package-copy")
