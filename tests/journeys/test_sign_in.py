import pytest

from tests.fakes import openid
from tests.fakes.authenticator import code_for
from tests.serving import command, serve
from tests.support import PASSWORD


@pytest.fixture(scope="module")
def console(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sign-in")
    with (
        openid.running(sub="s-1", email="ada@example.com", email_verified=True) as provider,
        serve(
            folder,
            EXPUNGE_OIDC_URL=provider.url,
            EXPUNGE_OIDC_CLIENT_ID=openid.CLIENT_ID,
            EXPUNGE_OIDC_CLIENT_SECRET=openid.CLIENT_SECRET,
            EXPUNGE_OIDC_NAME="Example ID",
        ) as server,
    ):
        add = ["staff", "add", "ada", "--role", "admin", "--email", "ada@example.com", "--password-stdin"]
        assert command(folder / "data", *add, input=PASSWORD).returncode == 0
        yield server
    assert server.log.read_text() == ""


def test_single_sign_on_then_enrolling_then_both_kinds_of_code(console, new_page, look):
    page = new_page(base_url=console.url)

    def press(name):
        page.get_by_role("button", name=name).click()

    def give_code(code):
        page.get_by_label("Code", exact=True).fill(code)
        look(page, "mfa-code")
        press("Sign in")
        page.get_by_role("heading", name="Requests", exact=True).wait_for()

    page.goto("/")
    look(page, "sign-in")
    press("Continue with Example ID")
    page.get_by_role("heading", name="Requests", exact=True).wait_for()

    page.goto("/settings/workspace/")
    page.get_by_label("Require two-factor authentication").check()
    press("Save settings")
    secret = page.get_by_label("Authenticator secret").input_value()
    look(page, "mfa-enrol")
    page.get_by_label("Authenticator code").fill(code_for(secret))
    press("Turn on")
    recovery_codes = page.get_by_label("Unused codes").input_value().split()
    look(page, "mfa-recovery-codes")
    for name, url in [("mfa", "2fa"), ("mfa-new-codes", "2fa/codes/new"), ("confirm", "reauthenticate")]:
        page.goto(f"/accounts/{url}/")
        look(page, name)

    page.locator("summary", has_text="Your account").click()
    press("Sign out")
    page.get_by_label("Name").fill("ada")
    page.get_by_label("Password").fill(PASSWORD)
    press("Sign in")
    give_code(code_for(secret))

    page.locator("summary", has_text="Your account").click()
    press("Sign out")
    press("Continue with Example ID")
    give_code(recovery_codes[0])

    page.goto("/accounts/2fa/deactivate/")
    page.get_by_text("Your workspace requires").wait_for()
    assert not page.get_by_role("button", name="Turn off").count()
    look(page, "mfa-required")
    page.goto("/settings/workspace/")
    page.get_by_label("Require two-factor authentication").uncheck()
    press("Save settings")
    page.locator("summary", has_text="Your account").click()
    page.get_by_role("link", name="Two-factor").click()
    page.get_by_role("link", name="Move to a new phone").click()
    look(page, "mfa-move")
    page.get_by_label("Authenticator code").fill(
        code_for(page.get_by_label("Authenticator secret").input_value())
    )
    press("Use the new phone")
    page.get_by_role("link", name="Turn off").click()
    look(page, "mfa-off")
    press("Turn off")
    page.get_by_text("Two-factor authentication is off.").wait_for()
