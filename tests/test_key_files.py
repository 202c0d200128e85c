"""A database that is in use never gets a new key, and nothing starts without its own."""

import shutil
from importlib.util import find_spec

import pytest
from django.test import Client

from console.desk import monitoring
from tests.serving import CHECKOUT
from tests.support import need
from tests.test_production import CELERY, GUNICORN, refusal


@pytest.fixture
def keys(database, settings, tmp_path):
    """A copy of the test database's keys."""
    settings.KEYS_DIR = shutil.copytree(settings.KEYS_DIR, tmp_path / "keys")
    return settings.KEYS_DIR


@pytest.mark.parametrize("server", ["serve", "gunicorn", "worker", "beat"])
def test_no_server_starts_without_the_data_key(keys, settings, database_url, tmp_path, server):
    need(server != "gunicorn" or find_spec("gunicorn"), "Needs the production extra")
    program = {
        "serve": [*CHECKOUT, "serve", "--port", "0"],
        "gunicorn": GUNICORN,
        "worker": [*CELERY, "worker"],
        "beat": [*CELERY, "beat", "--schedule", str(tmp_path / "beat")],
    }[server]
    (keys / "data.key").unlink()
    said = refusal(settings.DATA_DIR, program, EXPUNGE_KEYS_DIR=str(keys), DATABASE_URL=database_url)
    assert f"{keys}/data.key is missing" in said
    assert not (keys / "data.key").exists()


@pytest.mark.parametrize("name", ["data.key", "signing.key", "session.key"])
@pytest.mark.parametrize("arguments", [["migrate"], ["audit", "check"], ["workspace", "add", "second"]])
def test_no_command_replaces_a_missing_key(keys, expunge, name, arguments):
    (keys / name).unlink()
    ran = expunge(*arguments)
    assert (ran.status, f"{keys / name} is missing" in ran.err, (keys / name).exists()) == (1, True, False)


def test_no_server_starts_with_another_databases_key(keys, settings, database_url):
    (keys / "data.key").write_text("ab" * 32)
    for program in [*CHECKOUT, "serve", "--port", "0"], [*CELERY, "worker"]:
        said = refusal(settings.DATA_DIR, program, EXPUNGE_KEYS_DIR=str(keys), DATABASE_URL=database_url)
        assert "is not the key that this database was written with" in said


def test_a_key_that_goes_missing_later_is_unhealthy(keys):
    for part in monitoring.PARTS:
        monitoring.beat(part)
    assert Client().get("/healthz").status_code == 200
    (keys / "signing.key").unlink()
    answer = Client().get("/healthz")
    assert (answer.status_code, answer.json()["keys"]) == (503, False)
