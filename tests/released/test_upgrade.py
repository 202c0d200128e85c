"""Each release's installation is upgraded as the manual says, on the database that the tests use."""

import json
import os
import shutil
from contextlib import ExitStack, closing
from zipfile import ZipFile

import httpx
import pytest

from tests import databases
from tests.released import installation
from tests.released.installation import (
    BOTH,
    COPYING,
    HELD,
    KEPT,
    RUNNING,
    WAITING,
    Installation,
    said_by,
)
from tests.serving import serve
from tests.support import PASSWORD


@pytest.fixture
def upgraded(release, tmp_path):
    """The upgraded installation, and the worlds of its sources."""
    with ExitStack() as stack:
        worlds = stack.enter_context(installation.stores(release, tmp_path / "stores"))
        postgresql = (
            stack.enter_context(databases.postgresql()) if os.environ.get("TEST_DATABASE_URL") else None
        )
        archive = installation.FOLDER / release / ("postgresql.tar.xz" if postgresql else "sqlite.tar.xz")
        installation.unpack(archive, tmp_path / "data")
        if postgresql:
            postgresql.run((tmp_path / "data" / installation.DUMP).read_text())
            postgresql.run("RESET ALL")
        shutil.copy(
            next(tmp_path.glob("data/checkpoints/*/latest.checkpoint")), tmp_path / "before.checkpoint"
        )
        expunge = stack.enter_context(closing(Installation(tmp_path, postgresql)))
        places = {name: place for world in worlds.values() for name, place in world.connected.items()}
        expunge.move_sources(places | {"accounts": installation.accounts_link(tmp_path)})
        expunge.run("migrate", statuses=[0])
        if release == "1.0":
            follow_the_changelog_of_2_0(expunge)
        expunge.run("source", "check", statuses=[0])
        expunge.run("audit", "check", statuses=[0])
        yield expunge, worlds


def follow_the_changelog_of_2_0(expunge):
    assert "tied to nobody" in expunge.run("source", "check", "langgraph", statuses=[3]).out
    expunge.run("source", "set", "langgraph", "--set", "namespace=memories.{id}.**", statuses=[0])
    approve(expunge, "COPYING")


@pytest.mark.parametrize("release", installation.KINDS)
def test_its_work_goes_on(upgraded):
    """One test, because the stores and the upgrade take longer than all of these."""
    expunge, worlds = upgraded
    assert_each_source_answers(expunge, worlds)
    assert_an_interrupted_erasure_finishes(expunge)
    assert_packages_download_whole(expunge)
    assert_the_waiting_approval_ends_in_a_true_receipt(expunge, worlds)
    assert_the_hold_protects(expunge, worlds)
    assert_staff_and_programs_get_in(expunge)
    assert_the_log_verifies_and_has_only_grown(expunge)


def stored(expunge, person):
    """Whether what they said is in any row of Expunge's own database."""
    with expunge.database() as database:
        return said_by(person) in str(database.rows())


def approve(expunge, ticket):
    return expunge.json("request", "approve", expunge.references()[ticket], "--as", "olivia", "--wait")


def verified(expunge, path, *more):
    """With the key that an auditor took before the upgrade."""
    return expunge.json("verify", path, "--key", expunge.data / "key.txt", *more)


def receipt(expunge, ticket):
    expunge.run("receipt", expunge.references()[ticket], "--output", expunge.folder / ticket)
    return verified(expunge, expunge.folder / ticket)["statement"]


def package(expunge, ticket):
    expunge.run("request", "package", expunge.references()[ticket], "--output", expunge.folder / ticket)
    return expunge.folder / ticket


def assert_each_source_answers(expunge, worlds):
    found = dict.fromkeys(worlds, 0)
    kinds = {name: kind for kind, world in worlds.items() for name in world.connected}
    for source in expunge.json("lookup", KEPT)["sources"]:
        if kind := kinds.get(source["name"]):
            found[kind] += sum(source.get(each, 0) for each in ("files", "conversations", "records"))
    assert found == dict.fromkeys(worlds, 2) | {"folder": 3}


def assert_an_interrupted_erasure_finishes(expunge):
    assert stored(expunge, RUNNING)
    done = expunge.json("request", "show", expunge.references()["RUNNING"], "--wait")
    assert (done["state"], stored(expunge, RUNNING)) == ("completed", False)


def assert_packages_download_whole(expunge):
    assert package(expunge, "COPIED").read_bytes() == (expunge.data / "downloaded.zip").read_bytes()
    with ZipFile(package(expunge, "COPYING")) as archive:
        assert json.loads(archive.read("conversations.jsonl"))["messages"][0]["content"] == said_by(COPYING)
    assert stored(expunge, BOTH)
    assert (approve(expunge, "BOTH")["state"], stored(expunge, BOTH)) == ("completed", False)


def assert_the_waiting_approval_ends_in_a_true_receipt(expunge, worlds):
    assert stored(expunge, WAITING)
    before = {kind: world.count(WAITING) for kind, world in worlds.items()}
    assert before == dict.fromkeys(worlds, 2) | {"langgraph": 3}
    assert approve(expunge, "WAITING")["state"] == "completed"
    assert (stored(expunge, WAITING), stored(expunge, KEPT)) == (False, True)
    said = {source["name"]: source for source in receipt(expunge, "WAITING")["sources"]}
    for kind, world in worlds.items():
        assert (world.count(WAITING), world.holds(said_by(WAITING)), world.count(KEPT)) == (0, False, 2), kind
        assert (said[kind]["result"], said[kind]["deleted"]) == (world.result, before[kind]), said[kind]
    assert (worlds["folder"].folder / f"memory/production/{KEPT}/friends.md").read_text() == "- Likes tea\n"


def assert_the_hold_protects(expunge, worlds):
    assert approve(expunge, "HELD")["outcome"] == "partial"
    assert receipt(expunge, "HELD")["sources"][0]["result"] == "retained"
    assert stored(expunge, HELD)
    assert {kind: world.count(HELD) for kind, world in worlds.items()} == dict.fromkeys(worlds, 2)


def assert_staff_and_programs_get_in(expunge):
    requests = [f"/requests/{reference}/" for reference in expunge.references().values()]
    with serve(expunge.folder, **expunge.settings) as server:
        for name in ("olivia", "aude"):
            with server.signed_in(name, PASSWORD) as web:
                assert {web.get(page).status_code for page in requests} == {200}
        key = {"Authorization": f"Bearer {(expunge.data / 'api-key.txt').read_text()}"}
        exported = httpx.get(
            f"{server.url}/v1/conversations/export?owner_key={KEPT}", headers=key, trust_env=False
        )
        assert said_by(KEPT) in exported.text
    assert server.log.read_text() == ""


def assert_the_log_verifies_and_has_only_grown(expunge):
    assert receipt(expunge, "GONE")["reference"] == expunge.references()["GONE"]
    expunge.run("audit", "check", statuses=[0])
    expunge.run("audit", "export", "--output", expunge.folder / "audit.jsonl")
    assert verified(expunge, expunge.folder / "audit.jsonl", "--since", expunge.folder / "before.checkpoint")[
        "ok"
    ]
