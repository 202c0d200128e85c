from tests.fakes.server import Reply, Server
from tests.serving import command


def test_an_admin_sees_a_failed_delivery_and_retries_it(demo, sign_in, look):
    page = sign_in("admin")
    with Server(*[Reply(503)] * 20) as helpdesk:
        command(demo.data_dir, "webhook", "set", helpdesk.url)
        command(demo.data_dir, "request", "open", "user:invented", "--verified", "login")
        for _ in range(120):
            page.goto("/settings/notices/")
            if page.get_by_text("The server answered 503.").count():
                break
            page.wait_for_timeout(500)
        look(page, "notices")
        page.get_by_role("button", name="Retry now").click()
        page.get_by_text("will be tried again").wait_for()
        command(demo.data_dir, "webhook", "off")
    page.goto("/settings/staff/")
    page.get_by_role("link", name="sam").first.click()
    page.locator("a[href$='/email/']").click()
    page.get_by_label("E-mail address").fill("invented@example.com")
    look(page, "staff-email")
    page.get_by_role("button", name="Save address").click()
    page.get_by_text("Notices go to invented@example.com").wait_for()
    look(page, "staff-with-email")


def test_an_auditor_reads_and_downloads_the_report(sign_in, look):
    page = sign_in("auditor")
    page.goto("/audit/report/")
    look(page, "report")
    page.get_by_label("From").fill("2020-01-01")
    page.get_by_role("button", name="Filter").click()
    page.wait_for_url("**since=2020-01-01*")
    page.get_by_role("link", name="late").first.click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download these requests").click()
    assert download.value.suggested_filename.startswith("requests-late-2020-01-01-to-")
    look(page, "report-requests")
    page.locator("a.back").click()
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 320, "height": 800})
    look(page, "report-dark-narrow")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    page.get_by_role("link", name="Draw an audit sample").click()
    assert "rejected" in page.get_by_role("row", name="HELP-4801").inner_text().lower()
    look(page, "report-sample")
