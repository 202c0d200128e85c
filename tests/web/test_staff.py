import re

import pytest
from django.test import Client

from console.accounts import access, staff
from console.accounts.models import Membership, Staff
from console.audit.events import Event
from tests.support import PASSWORD, logged, opened_form
from tests.web.answers import errors

ADD = "/settings/staff/add/"
SETTINGS = "/settings/workspace/"


@pytest.fixture
def client(signed_in, admin):
    return signed_in(admin)


def url(name, action=""):
    return f"/settings/staff/{Membership.objects.filter(staff__username=name).earliest('pk').pk}/{action}"


def shown_password(response):
    return re.search(r'class="secret">([^<]+)', response.text)[1]


def test_the_list_holds_this_workspace_only(client, support, hire, elsewhere):
    hire("zed", "admin", elsewhere)
    text = client.get("/settings/staff/").text
    assert ">sam<" in text
    assert ">zed<" not in text


def test_a_new_password_is_shown_once_and_kept_nowhere(client):
    response = client.post(ADD, {"name": "nina", "role": "auditor"})
    password = shown_password(response)
    assert Client().login(username="nina", password=password)
    assert response["Cache-Control"] == "no-store"
    assert "messages" not in response.cookies
    assert password not in f"{client.cookies}{dict(client.session)}{client.get(url('nina')).text}"


@pytest.mark.parametrize(
    ("name", "error"),
    [("<b>", "letters, digits"), ("ADA", "already has a role"), ("", "Enter a name"), ("a\0", "Null")],
)
def test_a_bad_name_is_explained_and_the_role_kept(client, name, error):
    text = client.post(ADD, {"name": name, "role": "auditor"}).text
    assert re.search(f'href="#id_name">[^<]*{error}', text)
    assert re.search(r'value="auditor"[^>]* checked', text)
    assert Staff.objects.count() == 1


def test_only_the_operator_adds_someone_from_another_workspace(client, hire, elsewhere):
    hire("zed", "admin", elsewhere)
    assert list(errors(client.post(ADD, {"name": "zed", "role": "support"}))) == ["name"]
    Staff.objects.filter(username="ada").update(is_superuser=True)
    assert (
        "keeps their present password"
        in client.post(ADD, {"name": "zed", "role": "support"}, follow=True).text
    )
    assert Client().login(username="zed", password=PASSWORD)


def test_a_role_change_is_logged(client, support):
    client.post(url("sam"), {"role": "officer"})
    assert [entry.changes for entry in logged(Event.STAFF_CHANGED)] == [{"role": ["support", "officer"]}]


def test_access_can_be_disabled_and_enabled(client, signed_in, officer):
    olga = signed_in(officer)
    client.post(url("olga", "disable/"))
    assert olga.get("/audit/").status_code == 302
    client.post(url("olga", "enable/"))
    assert signed_in(officer).get("/audit/").status_code == 200


def test_the_last_admin_stays(client):
    assert "last admin" in client.post(url("ada"), {"role": "support"}).text
    assert client.post(url("ada", "disable/")).status_code == 409
    assert Membership.objects.filter(role="admin", active=True).exists()


def test_an_admin_who_steps_down_lands_on_a_page_they_may_open(client, hire):
    hire("abe", "admin")
    assert client.post(url("ada"), {"role": "support"}).url == "/"


def test_a_reset_replaces_the_password_and_signs_them_out(client, signed_in, officer):
    olga = signed_in(officer)
    password = shown_password(
        client.post(url("olga", "password/"), opened_form(client, url("olga", "password/")))
    )
    assert olga.get("/audit/").status_code == 302
    assert Client().login(username="olga", password=password)
    assert len(logged(Event.PASSWORD_RESET)) == 1


def test_an_admin_changes_their_own_password_instead_of_resetting_it(client):
    assert client.post(url("ada", "password/")).url == "/accounts/password/change/"


def test_a_reset_cannot_reach_into_another_workspace(client, support, elsewhere):
    staff.add(actor=access.as_operator(elsewhere), name="sam", role="admin", password=None)
    assert (
        client.post(url("sam", "password/"), opened_form(client, url("sam", "password/"))).status_code == 403
    )
    assert Client().login(username="sam", password=PASSWORD)


@pytest.mark.parametrize("action", ["", "disable/", "enable/", "password/"])
def test_staff_of_another_workspace_are_not_found(client, hire, elsewhere, action):
    hire("zed", "support", elsewhere)
    assert client.post(url("zed", action), {"role": "admin"}).status_code == 404


def test_workspace_settings_are_saved_and_logged(client, workspace):
    client.post(SETTINGS, {"time_zone": "Asia/Tokyo", "self_approval": "on"})
    workspace.refresh_from_db()
    assert (workspace.time_zone, workspace.self_approval) == ("Asia/Tokyo", True)
    assert len(logged(Event.SETTINGS_CHANGED)) == 1


def test_an_unknown_time_zone_changes_nothing(client):
    assert errors(client.post(SETTINGS, {"time_zone": "Mars", "self_approval": "on"})) == {
        "time_zone": "invalid_choice"
    }
    assert not logged(Event.SETTINGS_CHANGED)
