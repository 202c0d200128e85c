import html
import re

import pytest

from console.accounts.models import Staff
from console.upkeep import sources
from memory.models import SourceConfig
from tests.fakes.pantheon import KEY, Pantheon
from tests.support import opened_form
from tests.web.answers import notices

CHANGE = "/settings/sources/named/agent/"


@pytest.fixture
def root(signed_in, admin):
    Staff.objects.update(is_superuser=True)
    return signed_in(admin)


def filled_in(response):
    fields = re.findall(r'<input type="(?:text|password)" name="(\w+)"(?: value="([^"]*)")?', response.text)
    return {name: html.unescape(value) for name, value in fields}


def stored():
    return SourceConfig.objects.get().values


def test_a_missing_setting_is_asked_for_by_its_label(root):
    page = root.post("/settings/sources/add/introspection/", {"name": "agent"}).text
    assert '<a href="#id_client_id">Fill in “Client ID”.</a>' in page


def test_a_change_starts_from_the_present_settings_and_can_clear_one(root, operator, tmp_path):
    values = {"url": f"sqlite:///{tmp_path}/agent.db", "namespace": "memories.{id}", "user_key": "customer"}
    sources.add(actor=operator, name="agent", kind="langgraph", values=values)
    assert "User key: <code>customer</code>" in root.get("/settings/sources/").text
    assert filled_in(root.get(CHANGE)) == values | {"schema": "", "label": ""}
    root.post(CHANGE, opened_form(root, CHANGE) | {"user_key": ""})
    assert stored() == values | {"user_key": "user_id"}


def test_a_secret_is_never_sent_back_and_is_kept_when_left_blank(root, operator):
    with Pantheon() as fake:
        sources.add(actor=operator, name="agent", kind="pantheon", values={"url": fake.url, "api_key": KEY})
        shown = filled_in(root.get(CHANGE))
        assert shown == {"url": fake.url, "api_key": "", "label": ""}
        assert [level for level, _ in notices(root.post(CHANGE, shown, follow=True))] == ["success"]
    assert stored()["api_key"] == KEY


def test_an_address_with_a_password_is_treated_as_a_secret(root, workspace, monkeypatch):
    monkeypatch.setattr(
        sources, "examine", lambda actor, rows: [*map(sources.Checked, rows)]
    )  # There is no such server.
    url = "postgresql://agent:invented-word@db.invalid/agent"
    values = {"url": url, "namespace": "memories.{id}", "user_key": "user_id"}
    SourceConfig.objects.create(workspace=workspace, name="agent", kind="langgraph", values=values)
    page = root.get(CHANGE)
    assert "invented-word" not in page.text
    root.post(CHANGE, filled_in(page) | {"user_key": "customer"})
    assert stored() == values | {"user_key": "customer"}
