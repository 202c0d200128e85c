"""Keys, templates and restricted conversations in a real browser, on the demo data."""

PHONE = {"viewport": {"width": 320, "height": 700}, "color_scheme": "dark"}


def test_the_admin_adds_and_revokes_a_key(sign_in, look):
    page = sign_in("admin")
    page.get_by_role("link", name="Settings").click()
    page.get_by_role("link", name="API keys").click()
    page.get_by_role("link", name="Add a key").click()
    page.get_by_label("Name").fill("till")
    page.get_by_role("button", name="Add key").click()
    look(page, "key-add")
    page.get_by_label("Reads and writes").check()
    page.get_by_role("button", name="Add key").click()
    secret = page.locator("#key").inner_text()
    look(page, "key-made")
    page.get_by_role("link", name="Back to keys").click()
    look(page, "keys")
    assert secret not in page.content()
    page.get_by_role("link", name="Revoke till").click()
    look(page, "key-revoke")
    page.get_by_role("button", name="Revoke the key").click()
    page.get_by_role("row", name="till").get_by_text("Revoked").wait_for()


def test_the_admin_edits_a_template_and_goes_back_to_the_default(sign_in, look):
    page = sign_in("admin")
    page.goto("/settings/agents/")
    page.get_by_role("link", name="shop-assistant").click()
    page.get_by_label("Template").fill("\n# Fernhill\n\n- Ask before noting anything about health\n")
    page.get_by_role("button", name="Save template").click()
    look(page, "agents")
    page.get_by_role("link", name="shop-assistant").click()
    look(page, "agent-template")
    assert page.get_by_label("Template").input_value().startswith("\n# Fernhill\n\n-")
    page.get_by_role("button", name="Use the default again").click()
    page.get_by_role("row", name="shop-assistant").get_by_text("The default template").wait_for()


def test_the_settings_fit_a_phone(sign_in, look):
    page = sign_in("admin", **PHONE)
    for number, url in enumerate(["keys/", "keys/add/", "agents/", f"agents/template/?name={'x' * 60}"]):
        page.goto(f"/settings/{url}")
        look(page, f"phone-settings-{number}")
    logo, links = (page.locator(each).bounding_box() for each in (".brand", ".identity"))
    assert links["x"] >= logo["x"] + logo["width"] or links["y"] >= logo["y"] + logo["height"]


def test_support_records_consent_to_read_a_restricted_conversation(sign_in, look):
    page = sign_in("support")
    page.get_by_role("search").get_by_role("textbox").fill("user:cust-1234")
    page.get_by_role("button", name="Look up").click()
    page.goto(page.url + "conversations/")
    page.get_by_label("Answering this person’s support case").check()
    page.get_by_role("button", name="Continue").click()
    look(page, "restricted-list")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download all").click()
    assert download.value.suggested_filename.endswith("-incomplete.jsonl")
    page.get_by_role("link", name="chat-1011").click()
    look(page, "restricted-basis")
    page.get_by_label("The person has consented").check()
    page.get_by_role("button", name="Record and continue").click()
    page.get_by_text("I broke my wrist").wait_for()
    look(page, "restricted-open")
    page.get_by_role("button", name="Lift the restriction").click()
    page.get_by_text("no longer restricted").wait_for()
