"""Fifty deletes on a 1 GB embedded database, while two agents write to it through the API.

Run: make bench-embedded
"""

import hashlib
import random
import statistics
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from django.db import connection, transaction

from console.accounts import keys
from console.erasure import rewrite_pacing
from console.erasure.models import Receipt
from memory.models import ExternalId, Member, MemoryFile, MemoryScope, Owner
from tests.benchmarks.data import prose
from tests.serving import serve
from tests.support import only_on, remember, sql, sqlite_rewrites

SIZE, DELETES, AGENTS, MOST_REWRITES = 2**30, 50, 2, 3
MARKER = "zq9marker"
GIVE_UP = 1800
USED = (
    "SELECT (page_count - freelist_count) * page_size "
    "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
)


@transaction.atomic
def add_members(workspace, rng, texts):
    """A thousand, each with ten files."""
    members = Member.objects.bulk_create(Member(workspace=workspace) for _ in range(1000))
    ExternalId.objects.bulk_create(
        ExternalId(workspace=workspace, member=each, value=f"user:member-{each.pk}") for each in members
    )
    owners = Owner.objects.bulk_create(
        Owner(workspace=workspace, member=each, key=each.key) for each in members
    )
    MemoryFile.objects.bulk_create(
        MemoryFile(
            scope=scope, path=f"{n}.md", content=text, size=len(text), sha256=hashlib.sha256(text).hexdigest()
        )
        for scope in MemoryScope.objects.bulk_create(MemoryScope(owner=each) for each in owners)
        for n, text in enumerate(rng.choices(texts, k=10))
    )


@pytest.fixture
def people(workspace):
    """Those to delete, in a database that has been filled around them."""
    rng, path = random.Random(1), Path(connection.settings_dict["NAME"])
    texts = [prose(rng, rng.randint(200, 16_000)).encode() for _ in range(500)]
    names = [f"{MARKER}-{number}" for number in range(DELETES)]
    for name in names:
        remember(workspace, f"user:{name}", content=f"- {name} likes tea\n")
    while sql(USED)[0][0] < SIZE:
        add_members(workspace, rng, texts)
    sql("PRAGMA wal_checkpoint(TRUNCATE)")
    subprocess.run(["sync", path], check=True)
    return names


def write(client, name, stop):
    """One agent, with no retries. Gives each write's seconds, and whether it succeeded."""
    writes = []
    while not stop.wait(0.05):
        began, path = time.monotonic(), f"/v1/users/{name}/memory/files/{len(writes) % 100}.md"
        try:
            succeeded = client.put(path, content=f"- Note {len(writes)}\n" * 50).is_success
        except httpx.HTTPError:
            succeeded = False
        writes.append((time.monotonic() - began, succeeded))
    return writes


def delete(client, people, apart):
    for name in people:
        assert client.delete(f"/v1/users/{name}").json()["deleted"] == 1
        time.sleep(apart)


@only_on("sqlite")
@pytest.mark.parametrize("apart", [0, 2])
def test_rewrites(people, operator, settings, tmp_path, capsys, apart):
    headers = {"Authorization": f"Bearer {keys.add(actor=operator, name='bench', scopes=['store', 'erase'])}"}
    size, stop = Path(connection.settings_dict["NAME"]).stat().st_size, threading.Event()
    with (
        serve(tmp_path, EXPUNGE_DATA_DIR=str(settings.DATA_DIR)) as server,
        httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=120) as client,
        ThreadPoolExecutor() as pool,
    ):
        before = sqlite_rewrites()
        agents = [pool.submit(write, client, f"agent-{number}", stop) for number in range(AGENTS)]
        try:
            time.sleep(2)
            began, first = time.time(), None
            deleting = pool.submit(delete, client, people, apart)
            while (receipts := Receipt.objects.count()) < DELETES and time.time() < began + GIVE_UP:
                first = first or (receipts and time.time())
                if deleting.done():
                    deleting.result()
                time.sleep(0.5)
            took = time.time() - began
        finally:
            stop.set()
        writes = [each for agent in agents for each in agent.result()]
    rewrites, pace, waits = sqlite_rewrites() - before, rewrite_pacing.current(), [each[0] for each in writes]
    failed = sum(not succeeded for _, succeeded in writes)
    with capsys.disabled():
        print(
            f"\n{size / 2**30:.2f} GiB, deletes {apart} s apart: {receipts} receipts in {rewrites} rewrites; "
            f"the first after {(first or began + took) - began:.0f} s, the last after {took:.0f} s\n"
            f"Rewriting: {pace.seconds:.1f} s, {pace.seconds / took:.1%} of the time to the last receipt, "
            f"{pace.seconds / (pace.rewrite_at - began):.1%} of that to the end of the last rest\n"
            f"Writes: {len(writes):,}, {failed} failed; median {statistics.median(waits) * 1000:.0f} ms, "
            f"longest {max(waits):.1f} s; {sum(each for each in waits if each > 1) / AGENTS:.1f} s "
            "of each agent's time in writes of over a second"
        )
    assert (receipts, failed) == (DELETES, 0)
    assert rewrites <= MOST_REWRITES
    assert subprocess.run(["grep", "-rlaF", MARKER, settings.DATA_DIR], capture_output=True).stdout == b""
