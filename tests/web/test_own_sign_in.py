"""Replacing a password that someone else has seen, and moving two-factor to a new phone."""

import io

import pytest
from django.test import Client

from console.accounts import staff, workspaces
from console.audit.events import Event
from tests.fakes.authenticator import code_for
from tests.support import PASSWORD, logged, opened_form
from tests.web.test_security import enrol, provider, through_provider  # noqa: F401  (a fixture)
from tests.web.test_sign_in import sign_in
from tests.web.test_staff import ADD, shown_password, url

CHANGE, MOVE = "/accounts/password/change/", "/accounts/2fa/move/"


def entered(name, password):
    client = Client()
    sign_in(client, name, password)
    return client


def change(client, old, new):
    return client.post(CHANGE, {"old_password": old, "new_password1": new, "new_password2": new})


@pytest.mark.parametrize("way", ["page add", "page reset", "shell add", "shell reset"])
def test_a_password_that_was_shown_opens_nothing_until_changed(way, signed_in, admin, hire, expunge):
    ada = signed_in(admin)
    if way.endswith("reset"):
        hire("nina", "officer")
    given = {
        "page add": lambda: shown_password(ada.post(ADD, {"name": "nina", "role": "officer"})),
        "page reset": lambda: shown_password(
            ada.post(url("nina", "password/"), opened_form(ada, url("nina", "password/")))
        ),
        "shell add": lambda: expunge("staff", "add", "nina", "--role", "officer", "--json").json["password"],
        "shell reset": lambda: expunge("staff", "password", "nina", "--json").json["password"],
    }[way]()
    nina = entered("nina", given)
    assert "differs from the current one" in change(nina, given, given).text
    assert {nina.get(page).url for page in ("/", "/audit/", "/accounts/2fa/activate/")} == {CHANGE}
    change(nina, given, PASSWORD)
    assert nina.get("/audit/").status_code == 200


def test_the_password_comes_before_required_two_factor(operator, officer):
    workspaces.configure(actor=operator, require_mfa=True)
    staff.reset_password(actor=operator, name="olga", password=PASSWORD, seen=True)
    olga = entered("olga", PASSWORD)
    change(olga, PASSWORD, PASSWORD + "!")
    assert olga.get("/").url == "/accounts/2fa/activate/"


def test_the_first_account_and_a_piped_password_need_no_change(expunge, monkeypatch):
    first = expunge("staff", "add", "alex", "--role", "admin", "--json").json["password"]
    monkeypatch.setattr("sys.stdin", io.StringIO(PASSWORD))
    expunge("staff", "add", "bo", "--role", "officer", "--password-stdin")
    assert entered("alex", first).get("/").status_code == 200
    assert entered("bo", PASSWORD).get("/").status_code == 200


def test_single_sign_on_does_not_ask_for_a_password(provider, operator):  # noqa: F811
    staff.reset_password(actor=operator, name="olga", password=PASSWORD, seen=True)
    through_provider(olga := Client())
    assert olga.get("/").status_code == 200
    assert entered("olga", PASSWORD).get("/").url == CHANGE


@pytest.mark.parametrize("action", ["disable/", "password/", "mfa/"])
def test_the_question_changes_nothing(action, signed_in, admin, officer):
    enrol(olga := signed_in(officer))
    assert "olga?" in signed_in(admin).get(url("olga", action)).text
    assert olga.get("/").status_code == 200


def test_the_old_phone_works_until_the_new_one_is_proven(signed_in, admin, operator):
    ada = signed_in(admin)
    assert ">On<" not in ada.get("/settings/staff/").text
    old = ada.get("/accounts/2fa/activate/").context["form"].secret
    ada.post("/accounts/2fa/activate/", {"code": code_for(old)})
    assert ">On<" in ada.get("/settings/staff/").text
    workspaces.configure(actor=operator, require_mfa=True)

    def opens(secret):
        client = entered("ada", PASSWORD)
        client.post("/accounts/2fa/authenticate/", {"code": code_for(secret)})
        return client.get("/").status_code == 200

    new = ada.get(MOVE).context["form"].secret
    assert "not right" in ada.post(MOVE, {"code": code_for(old)}).text
    assert not opens(new)
    assert "new phone is set up" in ada.post(MOVE, {"code": code_for(new)}, follow=True).text
    assert (opens(old), opens(new)) == (False, True)
    assert len(logged(Event.MFA_MOVED)) == 1
