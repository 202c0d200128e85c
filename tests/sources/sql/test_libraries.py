"""A real library writes its store, a discovered map erases one person, and the library goes on working."""

import json
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest
import sqlalchemy as sa

from tests.databases import on_each_server
from tests.support import need, writers_python

USERS = ["cust_7", "cust_70", "CUST_7", "custx7"]


@pytest.fixture
def discovered(app, desk, connect, tmp_path):
    """Connect the database by the map that a neighbour gives, with what is left marked as nobody's."""

    def discovered():
        desk.run("source", "discover", app.url, "--example", "cust_70", "--output", tmp_path / "map.yaml")
        assert connect((tmp_path / "map.yaml").read_text().replace(": unexplained", ": shared")).status == 0

    return discovered


def test_google_adk(app, desk, discovered):
    python = writers_python()

    def adk(*steps):
        command = [python, Path(__file__).with_name("adk_agent.py"), app.url.replace(":", "+aiosqlite:", 1)]
        return json.loads(subprocess.check_output([*command, *steps]))

    adk(*(f"write={each}" for each in USERS))
    discovered()
    assert (desk.erase("user:cust_7")["outcome"], app.holds("<cust_70>")) == ("complete", True)
    assert "<cust_7>" not in str(app.rows())
    texts = adk(*(f"read={each}" for each in USERS), "write=cust_7", "read=cust_7")
    assert texts == [[], *([f"Words of <{each}>"] * 4 for each in (*USERS[1:], "cust_7"))]


@on_each_server
def test_langchains_history(app, desk, discovered):
    need(find_spec("langchain_community"), "LangChain is not installed: make .venv/with-frameworks")
    from langchain_community.chat_message_histories import SQLChatMessageHistory

    url = app.url.replace("postgresql:", "postgresql+psycopg:").replace("mariadb:", "mariadb+pymysql:")
    engine = sa.create_engine(url, poolclass=sa.NullPool)

    def talk(user, text):
        for session in (f"{user}:1", f"{user}:2"):
            history = SQLChatMessageHistory(session, connection=engine)
            history.add_user_message(text)
            history.add_ai_message("Noted, thank you")

    def texts():
        rows = app.run("SELECT session_id FROM message_store")
        return [sum(name.startswith(f"{each}:") for (name,) in rows) for each in USERS]

    for each in USERS:
        talk(each, "Her own words" if each == "cust_7" else "A neighbour")
    discovered()
    assert (desk.erase("user:cust_7")["outcome"], app.holds("Her own")) == ("complete", False)
    assert texts() == [0, 4, 4, 4]
    talk("cust_7", "Back again")
    assert SQLChatMessageHistory("cust_7:1", connection=engine).messages[-2].content == "Back again"


def test_langchains_pgvector(open_world, desk, expunge, tmp_path):
    world = open_world("sql+pgvector")
    for each in USERS:
        world.put(f"user:{each}", "Her own words" if each == "cust_7" else "A neighbour", 3)
    desk.run("source", "discover", world.app.url, "--example", "cust_70", "--output", tmp_path / "map.yaml")
    assert expunge("source", "set", "outside", "--set", f"map=@{tmp_path}/map.yaml").status == 0
    assert (desk.erase("user:cust_7")["outcome"], world.holds("Her own")) == ("complete", False)
    world.put("user:cust_7", "Back again", 1)
    assert [world.count(f"user:{each}") for each in USERS] == [1, 3, 3, 3]
