"""A form that is sent too long after sign-in comes back filled in, and does nothing by itself."""

import pytest

from console.accounts import workspaces
from tests.support import PASSWORD, opened_form

SETTINGS = "/settings/workspace/"


def confirm(client, response):
    return client.post(response.url, {"password": PASSWORD}).url


@pytest.fixture
def late(signed_in, admin, travel):
    """An admin who has typed into the settings, and been asked for their password."""
    client = signed_in(admin)
    typed = opened_form(client, SETTINGS) | {"time_zone": "UTC", "organisation": "Fernhill Nurseries"}
    travel(minutes=16)
    assert confirm(client, client.post(SETTINGS, typed)) == SETTINGS
    return client


def test_it_comes_back_once_and_saves_only_what_was_edited(late, admin, workspace):
    assert "Fernhill" not in str(dict(late.session))
    workspaces.configure(actor=admin, contact="Changed meanwhile")
    assert "Fernhill" not in late.get("/settings/staff/add/").text
    form = opened_form(late, SETTINGS)
    workspace.refresh_from_db()
    assert (form["organisation"], workspace.organisation) == ("Fernhill Nurseries", "")
    assert "Fernhill" not in late.get(SETTINGS).text
    late.post(SETTINGS, form | {"time_zone": "UTC"})
    workspace.refresh_from_db()
    assert (workspace.organisation, workspace.contact) == ("Fernhill Nurseries", "Changed meanwhile")


def test_it_stays_in_its_session_and_expires(late, signed_in, admin, travel):
    assert "Fernhill" not in signed_in(admin).get(SETTINGS).text
    for _ in range(2):
        assert "draft" in late.session
        travel(minutes=16)
        late.get("/")
    assert "draft" not in late.session


def test_an_approval_must_be_typed_again(signed_in, officer, submitted, travel):
    request, client = submitted("user:a"), signed_in(officer)
    address = f"/requests/{request.reference}/approve/"
    travel(minutes=16)
    back = confirm(client, client.post(address, {"reference": request.reference, "digest": "old"}))
    form = opened_form(client, back)
    assert not form.get("reference")
    assert form["digest"] != "old"
    request.refresh_from_db()
    assert request.state == "awaiting_approval"
