import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event

import pytest
from django.db import connection, connections

from console.people import imports
from memory.errors import Invalid
from memory.models import Conversation
from tests.support import only_on

FILE = "/v1/users/{}/memory/files/MEMORY.md"


@pytest.fixture
def importing(operator, tmp_path):
    """An import of a new user's conversation, which stays open while the block runs."""
    path = tmp_path / "talks.jsonl"
    path.write_text(json.dumps({"owner_key": "ana", "messages": []}))
    begun, may_end = Event(), Event()

    def pause(counts):
        begun.set()
        may_end.wait(30)

    def load(paths):
        try:
            return imports.load(actor=operator, paths=paths, progress=pause)
        finally:
            connections.close_all()

    @contextmanager
    def importing(*more):
        with ThreadPoolExecutor(1) as pool:
            ended = pool.submit(load, [path, *more])
            assert begun.wait(30)
            try:
                yield ended
            finally:
                may_end.set()

    return importing


def test_a_write_that_an_import_holds_up_is_told_to_retry_and_reads_go_on(api, importing):
    agent = api()
    agent.put(FILE.format("bo"), content="- Likes tea")
    with importing() as ended:
        busy = agent.put(FILE.format("ana"), content="- Has a cat")
        assert (busy.status_code, busy.headers["Retry-After"], busy.json()["error"]["code"]) == (
            503,
            "5",
            "busy",
        )
        assert agent.get(FILE.format("bo")).text == "- Likes tea"
    assert ended.result().counts["conversations"] == 1
    assert agent.put(FILE.format("ana"), content="- Has a cat").status_code == 201


@only_on("postgresql")
def test_writes_for_other_people_go_on(api, importing):
    agent = api()
    with importing():
        assert agent.put(FILE.format("bo"), content="- Likes tea").status_code == 201


@only_on("sqlite")
def test_the_console_says_that_it_is_busy(signed_in, support, importing):
    sam = signed_in(support)
    sam.raise_request_exception = False
    with importing():
        page = sam.post("/people/", {"id": "user:bo"})
    assert (page.status_code, page["Content-Type"].partition(";")[0]) == (503, "text/html")


def test_a_failed_import_leaves_nothing_and_holds_nobody_up(api, importing, tmp_path):
    agent = api()
    (tmp_path / "bad.jsonl").write_text("{")
    with importing(tmp_path / "bad.jsonl") as ended:
        pass
    assert (type(ended.exception()), Conversation.objects.count()) == (Invalid, 0)
    assert agent.put(FILE.format("ana"), content="- Has a cat").status_code == 201


@only_on("sqlite")
def test_the_flag_of_a_killed_import_is_cleared(api):
    flag = Path(connection.settings_dict["NAME"]).with_name("importing")
    flag.touch()
    assert (api().put(FILE.format("ana"), content="x").status_code, flag.exists()) == (201, False)
