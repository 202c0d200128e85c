import html
import re
from urllib.parse import urlencode

import pytest

from memory.models import Agent, MemoryFile
from memory.store import templates
from tests.support import converse, logged, remember
from tests.web.answers import errors

LIST = "/settings/agents/"


@pytest.fixture
def ada(signed_in, admin):
    return signed_in(admin)


def save(client, name, text):
    return client.post(f"{LIST}template/?{urlencode({'name': name})}", {"template": text})


def use_default(client, name):
    return client.post(f"{LIST}template/default/?{urlencode({'name': name})}")


def links(client):
    found = re.findall(r'href="([^"]+\?name=[^"]+)">(.*?)</a>', client.get(LIST).text)
    return [(html.unescape(name), url) for url, name in found]


def test_every_agent_of_this_workspace_is_listed_once(ada, workspace, elsewhere):
    for number, agent in enumerate(["shop", "shop", "", "default", "both"]):
        converse(workspace, "user:a", f"c-{number}", agent=agent)
    converse(elsewhere, "user:a", "c-1", agent="theirs")
    save(ada, "both", "x"), save(ada, "Quiet", "x")
    assert [name for name, _ in links(ada)] == ["default", "both", "Quiet", "shop"]


def test_a_template_is_saved_with_plain_line_ends_and_logged_without_text(ada, workspace, elsewhere):
    remember(workspace, "user:a", content=templates.STOCK, agent="shop", is_template=True)
    save(ada, "shop", "\r\n# Bikes\r\n  - sizes\r\n")
    assert templates.text(workspace, "shop") == "\n# Bikes\n  - sizes\n"
    assert templates.text(workspace, "other") == templates.text(elsewhere, "shop") == templates.STOCK
    assert bytes(MemoryFile.objects.get().content).decode() == templates.STOCK
    assert [entry.details for entry in logged("agent.template_changed")] == [{"template": "own", "bytes": 19}]


def test_blank_turns_seeding_off_until_the_default_is_used_again(ada, workspace):
    save(ada, "default", "Shared"), save(ada, "shop", " \r\n")
    assert (templates.text(workspace, "shop"), templates.text(workspace, "other")) == ("", "Shared")
    use_default(ada, "shop"), use_default(ada, "shop")
    assert templates.text(workspace, "shop") == "Shared"
    use_default(ada, "default")
    assert templates.text(workspace, "shop") == templates.STOCK
    changes = [entry.details["template"] for entry in logged("agent.template_changed")]
    assert changes == ["own", "off", "default", "default"]


@pytest.mark.parametrize("fits", ["a\r\n" * 200, "é" * 12_800, ("a" * 127 + "\r\n") * 200], ids=len)
def test_a_template_must_fit_the_prompt(ada, workspace, fits):
    assert save(ada, "shop", fits).status_code == 302
    refused = save(ada, "shop", fits + "b")
    assert list(errors(refused)) == ["template"]
    assert "b</textarea>" in refused.text
    assert templates.text(workspace, "shop") == fits.replace("\r", "")


@pytest.mark.parametrize("name", ["../a/b?c=d&e#f", "100% + 助手", '<b>"x"</b>'])
def test_an_agent_with_any_name_can_be_added_and_edited(ada, workspace, name):
    ada.post(ada.post(LIST, {"name": name}).url, {"template": "First"})
    page = ada.get(dict(links(ada))[name]).text
    assert "First</textarea>" in page
    assert '<b>"x"' not in page
    ada.post(re.search(r'action="([^"]+/default/[^"]+)"', page)[1])
    assert not Agent.objects.exists()


@pytest.mark.parametrize("name", ["", "a" * 300, "a\x00b"], ids=len)
def test_a_name_that_no_agent_can_have_is_refused(ada, name):
    assert list(errors(ada.post(LIST, {"name": name}))) == ["name"]
    assert save(ada, name, "x").status_code == use_default(ada, name).status_code == 400
