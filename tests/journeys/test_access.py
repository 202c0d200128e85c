import re
from zipfile import ZipFile

from tests.serving import command
from tests.support import sample


def test_from_an_access_request_to_a_readable_copy(sign_in, new_page, look, tmp_path):
    support = sign_in("support")
    support.goto("/requests/new/")
    support.get_by_label("The person’s IDs").fill("user:cust-123")
    support.get_by_label("Access: send them a copy").check()
    support.get_by_label("They asked while signed in").check()
    support.get_by_role("button", name="Open the request").click()
    address = support.url
    support.get_by_role("link", name="Review the package").click()
    support.get_by_role("link", name="Change what is included").click()
    support.get_by_role("checkbox").first.uncheck()
    support.get_by_role("button", name="Redact chat-1001").click()
    support.get_by_role("checkbox", name="Where is order 58812?").check()
    support.get_by_text("user: Where is order 58812?").select_text()
    support.wait_for_function("() => document.querySelector('textarea').value === 'Where is order 58812?'")
    look(support, "package-redact")
    support.get_by_role("button", name="Save the redactions").click()
    assert not support.get_by_role("checkbox").first.is_checked()
    look(support, "package-contents")
    support.get_by_role("button", name="Save and continue").click()
    support.get_by_label("Submit anyway").check()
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


def test_a_saved_passenger_is_masked_in_under_ten_clicks(demo, sign_in, new_page, look, tmp_path):
    assert command(demo.data_dir, "import", sample("airline/conversations.jsonl")).returncode == 0
    support, officer, clicks = sign_in("support"), sign_in("officer"), []

    def click(page, role, name):
        clicks.append(name)
        page.get_by_role(role, name=name).click()

    support.goto("/requests/new/")
    support.get_by_label("The person’s IDs").fill("user:mia_li_3668")
    support.get_by_label("Access: send them a copy").check()
    support.get_by_label("They asked while signed in").check()
    support.get_by_role("button", name="Open the request").click()
    officer.goto(address := support.url)
    support.get_by_role("link", name="Review the package").click()

    click(support, "link", "Mask other people’s data")
    assert "Mia Li" not in support.inner_text("main")
    look(support, "package-masks")
    click(support, "button", "Preview Amelia Ahmed")
    assert "requester’s own" not in support.inner_text("main")
    look(support, "package-mask-preview")
    click(support, "button", "Mask everywhere")
    look(support, "package-review")
    click(support, "checkbox", "Submit anyway")
    click(support, "button", "Submit for approval")
    support.get_by_text("submitted for approval").first.wait_for()
    officer.reload()
    click(officer, "link", "Review and approve")
    officer.get_by_label("to confirm").fill(address.split("/")[-2])
    look(officer, "package-approve-masked")
    click(officer, "button", "Approve the package")
    with officer.expect_download() as download:
        click(officer, "button", "Download the package")
    assert len(clicks) < 10

    with ZipFile(download.value.path()) as archive:
        archive.extractall(tmp_path)
        files = {name: archive.read(name).decode() for name in archive.namelist()}
    assert not re.search("amelia|ahmed|1957-03", " ".join([*files, *files.values()]).lower())
    for name in ("conversations.jsonl", "your-data.html"):
        assert all(own in files[name] for own in ("975 Sunset Drive", "mia.li3818@example.com", "1990-04-05"))
    reader = new_page()
    reader.goto((tmp_path / "your-data.html").as_uri())
    assert reader.get_by_role("heading", name="You", exact=True).first.bounding_box()["y"] < 800
    assert "Airline Agent Policy" not in reader.inner_text("main")
    look(reader, "package-copy-airline")
    reader.get_by_text("Instructions to the assistant", exact=True).first.click()
    assert "Airline Agent Policy" in reader.inner_text("main")
