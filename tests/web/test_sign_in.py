import re

from django.test import Client

from console.accounts import staff
from console.audit.events import Event
from tests.fakes.authenticator import code_for
from tests.support import PASSWORD, logged

SIGN_IN = "/accounts/login/"
CHANGE = "/accounts/password/change/"
ACTIVATE = "/accounts/2fa/activate/"
NEW = "another-invented-phrase"


def sign_in(client, name, password=PASSWORD, **more):
    return client.post(SIGN_IN, {"login": name, "password": password, **more})


def test_only_an_install_with_no_staff_explains_the_first_admin(hire):
    command = "expunge staff add NAME --role admin"
    assert command in Client().get(SIGN_IN).text
    hire("ada", "admin")
    assert command not in Client().get(SIGN_IN).text


def test_signing_in_returns_to_the_page_asked_for_and_is_logged(officer):
    assert sign_in(Client(), "olga", next="/audit/").url == "/audit/"
    assert [entry.actor_name for entry in logged(Event.SIGNED_IN)] == ["staff:olga"]


def test_signing_in_never_leads_to_another_site(officer):
    assert sign_in(Client(), "olga", next="https://other.invalid/").url == "/"


def test_a_wrong_password_keeps_the_name_and_is_logged(officer):
    response = sign_in(Client(), "olga", "not-the-password")
    page = response.text
    assert response.context["form"].has_error("__all__", "username_password_mismatch")
    assert 'value="olga"' in page
    assert "not-the-password" not in page
    assert len(logged(Event.SIGN_IN_FAILED)) == 1


def test_a_code_or_a_password_that_is_left_empty_is_asked_for(officer):
    client = Client()
    sign_in(client, "olga")
    assert client.post("/accounts/reauthenticate/").context["form"].has_error("password", "required")
    secret = re.search(r'id="authenticator_secret"[^>]* value="(\w+)"', client.get(ACTIVATE).text)[1]
    assert client.post(ACTIVATE).context["form"].has_error("code", "required")
    client.post(ACTIVATE, {"code": code_for(secret)})
    client.post("/accounts/logout/")
    assert (
        client.post(sign_in(client, "olga").url, {"code": ""}).context["form"].has_error("code", "required")
    )


def test_signing_out_takes_a_post(signed_in, officer):
    client = signed_in(officer)
    assert client.get("/accounts/logout/").status_code == 405
    assert client.post("/accounts/logout/").url == SIGN_IN
    assert client.get(CHANGE).status_code == 302
    assert len(logged(Event.SIGNED_OUT)) == 1


def test_someone_with_no_workspace_can_still_sign_out(signed_in, officer, operator):
    staff.change(actor=operator, name="olga", active=False)
    client = signed_in(officer)
    assert 'action="/accounts/logout/"' in client.get(CHANGE).text
    assert client.post("/accounts/logout/").url == SIGN_IN


def test_changing_a_password_is_logged_and_ends_other_sessions(signed_in, auditor):
    here, there = signed_in(auditor), signed_in(auditor)
    here.post(CHANGE, {"old_password": PASSWORD, "new_password1": NEW, "new_password2": NEW})
    assert here.get(CHANGE).status_code == 200
    assert there.get(CHANGE).status_code == 302
    assert sign_in(Client(), "aude", NEW).status_code == 302
    assert len(logged(Event.PASSWORD_CHANGED)) == 1


def test_changing_a_password_needs_the_current_one(signed_in, auditor):
    data = {"old_password": "wrong", "new_password1": NEW, "new_password2": NEW}
    page = signed_in(auditor).post(CHANGE, data).text
    assert '<a href="#id_old_password">' in page
    assert not logged(Event.PASSWORD_CHANGED)


def test_guesses_at_the_current_password_are_limited_and_logged(signed_in, auditor):
    client = signed_in(auditor)
    for guess in [*"abcde", PASSWORD]:
        page = client.post(CHANGE, {"old_password": guess, "new_password1": NEW, "new_password2": NEW})
    assert page.context["form"].has_error("old_password", "too_many_login_attempts")
    assert (len(logged(Event.SIGN_IN_FAILED)), len(logged(Event.PASSWORD_CHANGED))) == (5, 0)


def test_someone_with_no_active_role_cannot_sign_in(officer, operator):
    staff.change(actor=operator, name="olga", active=False)
    client = Client()
    assert [each.level_tag for each in client.get(sign_in(client, "olga").url).context["messages"]] == [
        "error"
    ]
    assert client.get("/accounts/2fa/").url.startswith(SIGN_IN)
    assert len(logged(Event.SIGN_IN_FAILED)) == 1
