"""With no mail server, a newcomer plays the customer through the demo's own mailbox."""

import re

DEMO_MAILBOX = True


def test_a_newcomer_asks_as_a_customer_and_finds_the_code(demo, sign_in, new_page, look):
    assert f"{demo.url}/demo/mailbox/" in demo.banner
    assert f"{demo.url}/ask/default/" in demo.banner
    stranger = new_page(base_url=demo.url)
    stranger.goto("/demo/mailbox/")
    assert "/accounts/login/" in stranger.url

    sam = sign_in("support")
    sam.get_by_role("link", name="Demo mailbox").click()
    stranger.goto(sam.get_by_role("link", name="the request page").get_attribute("href"))
    stranger.locator("[value=erasure]").check()
    stranger.get_by_label("E-mail address").fill("mona@example.org")
    stranger.get_by_role("button").click()

    def mail_with(text):
        mail = sam.get_by_role("article").filter(has_text="mona@example.org").filter(has_text=text)
        for _ in range(100):
            if mail.count():
                break
            sam.wait_for_timeout(300)
            sam.get_by_role("link", name="Check for new mail").click()
            sam.wait_for_load_state()
        return mail.first

    mail = mail_with("code")
    code = re.search(r"\d{4} \d{4}", mail.inner_text())[0]
    look(sam, "demo-mailbox")
    mail.get_by_role("link").click()
    sam.get_by_role("textbox").fill(code)
    sam.get_by_role("button").click()
    reference = re.search(r"R-[\w-]+", sam.get_by_text(re.compile(r"R-\w+")).first.inner_text())[0]
    sam.goto("/demo/mailbox/")
    assert "Fernhill Cycles" in mail_with(reference).inner_text()
