import pytest

from tests import databases
from tests.sources.sql import shop as invented


@pytest.fixture
def server():
    """A test that must hold on each kind of database is marked `on_each_server`."""
    return "sqlite"


@pytest.fixture
def app(server, tmp_path):
    """An empty database."""
    (tmp_path / "app").mkdir()
    with databases.on(server, tmp_path / "app") as app:
        yield app


@pytest.fixture
def connect(app, expunge, no_worker):
    """Connect the database as `shop`, or give it another map."""

    def connect(text, url=None):
        there = expunge("source", "list", "--json").json["sources"]
        verb = (
            ["set", "shop"]
            if any(each["name"] == "shop" for each in there)
            else ["add", "shop", "--kind", "sql"]
        )
        return expunge("source", *verb, "--set", f"url={url or app.url}", "--set", f"map={text}")

    return connect


@pytest.fixture
def shop(app, connect):
    invented.fill(app)
    ran = connect(invented.MAP)
    assert ran.status == 0, ran
    return app
