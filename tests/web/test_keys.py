import re

import pytest
from django.contrib.sessions.models import Session

from console.accounts import keys
from console.accounts.models import ApiKey
from console.erasure import api_deletes
from tests.support import logged
from tests.web.answers import errors


@pytest.fixture
def ada(signed_in, admin):
    return signed_in(admin)


def add(client, name="shop", scopes=("store",)):
    return client.post("/settings/keys/add/", {"name": name, "scopes": scopes})


def secret_in(response):
    return re.search(r"exp_[\w-]+", response.text)[0]


def test_the_key_is_only_in_the_answer_to_the_form(ada):
    made = add(ada, scopes=["erase", "store"])
    secret = secret_in(made)
    assert made["Cache-Control"] == "no-store"
    assert "http://testserver/v1/users/" in made.text
    assert 'href="/v1/docs"' in made.text
    assert "DELETE" not in made.text
    assert keys.authenticate(secret).name == "key:shop"
    listed, reloaded = ada.get("/settings/keys/").text, add(ada).text
    assert "erase, store" in listed
    assert "is taken" in reloaded
    sessions = [session.get_decoded() for session in Session.objects.all()]
    assert secret not in f"{listed}{reloaded}{ada.cookies}{sessions}{ada.get('/audit/').text}"


def test_an_example_that_deletes_says_so(ada):
    assert "This call erases" in add(ada, scopes=["erase"]).text


@pytest.mark.parametrize(
    ("name", "scopes", "wrong"),
    [
        ("my key", ["store"], "name"),
        ("shop", [], "scopes"),
        ("shop", ["root"], "scopes"),
    ],
)
def test_a_mistake_is_explained_and_the_input_kept(ada, name, scopes, wrong):
    page = add(ada, name, scopes)
    assert list(errors(page)) == [wrong]
    assert f'value="{name}"' in page.text
    assert not ApiKey.objects.exists()


def test_revoking_asks_first_and_is_logged_once(ada):
    secret, url = secret_in(add(ada)), "/settings/keys/shop/revoke/"
    assert ada.get(url).status_code == 200
    assert keys.authenticate(secret)
    for _ in range(2):
        page = ada.post(url, follow=True).text
    assert "Revoked" in page
    assert url not in page
    assert keys.authenticate(secret) is None
    assert [entry.actor_name for entry in logged("key.revoked")] == ["staff:ada"]


def test_the_log_can_be_filtered_by_a_key_of_this_workspace(ada, expunge, elsewhere):
    api_deletes.memory(actor=keys.authenticate(secret_in(add(ada, scopes=["erase"]))), owner="user:nobody")
    ada.post("/settings/keys/shop/revoke/")
    expunge("key", "add", "theirs", "--scope", "store", "--workspace", "elsewhere")
    found = ada.get("/audit/", {"actor": "key:shop"})
    assert [entry.event for entry in found.context["page"].rows] == ["erasure.nothing_held"]
    assert "API key shop" in found.text
    assert "theirs" not in found.text
