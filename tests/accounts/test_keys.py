from pathlib import Path

import pytest

from console.accounts import keys
from console.accounts.models import ApiKey
from console.accounts.roles import May
from console.erasure import api_deletes
from tests.support import held, logged, remember


def add(expunge, name="shop", scope="store", *more):
    return expunge("key", "add", name, "--scope", scope, "--json", *more)


def test_a_key_is_shown_once_and_stored_as_a_hash(expunge, settings, tmp_path):
    secret = add(expunge).json["key"]
    assert keys.authenticate(secret).name == "key:shop"
    assert keys.authenticate(ApiKey.objects.get().digest) is None
    expunge("audit", "export", "--output", tmp_path / "log")
    listed = expunge("key", "list", "--json").json
    assert listed == {"keys": [{"name": "shop", "scopes": ["store"], "revoked": False}]}
    kept = expunge("key", "list").out + (tmp_path / "log").read_text() + str(ApiKey.objects.values().get())
    assert secret not in kept
    files = [path for path in Path(settings.DATA_DIR).rglob("*") if path.is_file()]
    assert not [path for path in files if secret.encode() in path.read_bytes()]


def test_revoking_stops_that_key_alone_and_keeps_its_name(expunge):
    first, second = add(expunge).json["key"], add(expunge, "desk").json["key"]
    assert expunge("key", "revoke", "shop").status == 0
    assert (keys.authenticate(first), keys.authenticate(second).name) == (None, "key:desk")
    assert [entry.details["key"] for entry in logged("key.revoked")] == ["shop"]
    assert "is taken" in add(expunge).err


def test_a_key_belongs_to_one_workspace(expunge, workspace, elsewhere):
    remember(workspace, "user:a"), remember(elsewhere, "user:a")
    secret = add(expunge, "shop", "erase", "--workspace", "elsewhere").json["key"]
    assert expunge("key", "list", "--json").json == {"keys": []}
    assert expunge("key", "revoke", "shop").status == 1
    api_deletes.memory(actor=keys.authenticate(secret), owner="user:a")
    assert (held(workspace, "user:a"), held(elsewhere, "user:a")) == ((1, 0), (0, 0))


def test_scopes_bound_a_key_and_none_approves_or_manages(expunge):
    assert not keys.authenticate(add(expunge).json["key"]).may(May.ERASE)
    widest = keys.authenticate(add(expunge, "all", "store, erase,requests,audit").json["key"])
    assert widest.may(May.ERASE)
    assert not any(map(widest.may, [May.APPROVE, May.HOLD, May.MANAGE, May.OPERATE]))


@pytest.mark.parametrize(
    "arguments", [("a b", "store"), ("shop", "root"), ("shop", ","), ("shop", "store", "--as", "olga")]
)
def test_a_bad_name_scope_or_role_makes_no_key(expunge, officer, arguments):
    assert add(expunge, *arguments).status == 1
    assert not ApiKey.objects.exists()
