import random
import subprocess
import sys

from django.db import connection

from console.desk import tasks
from console.desk.models import ErasureRequest, State
from console.desk.requests import decisions
from console.erasure import leases
from console.erasure.models import Erasure
from tests.faults import people, servers
from tests.serving import serve
from tests.support import ROOT, need, only_on, remember


@only_on("postgresql")
def test_every_erasure_ends_once_while_workers_the_queue_and_the_databases_fail():
    need(not servers.missing(), servers.missing())
    ran = subprocess.run(
        [sys.executable, "-m", "tests.faults", "12"], cwd=ROOT, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "workers paused: 1" in ran.stdout


@only_on("sqlite")
def test_the_embedded_server_finishes_the_erasure_that_it_was_killed_in(
    workspace, submitted, officer, expunge, no_worker, settings, tmp_path
):
    def succeed(*arguments):
        ran = expunge(*arguments)
        assert ran.status == 0, ran.err
        return ran.out

    def files_with(text):
        # In another process: closing a database's file in this one would drop SQLite's locks on it.
        return subprocess.run(["grep", "-rlaF", text, settings.DATA_DIR], capture_output=True).stdout

    rng, volume = random.Random(1), tmp_path / "volume"
    people.add(workspace, volume, "staying", rng, on_disk=3)
    neighbours = people.everything(volume)
    person = people.add(workspace, volume, people.GOING, rng, on_disk=3000)
    succeed("source", "add", "volume", "--kind", "folder", "--set", f"path={volume}")
    request = submitted(person.id)
    person.reference = request.reference
    decisions.approve(actor=officer, request=request)
    assert files_with(people.GOING)
    connection.close()

    theirs = volume / "memory" / "production" / person.id
    options = {"EXPUNGE_DATA_DIR": str(settings.DATA_DIR), "EXPUNGE_LEASE_SECONDS": "2"}
    with serve(tmp_path, **options) as server:
        servers.until(lambda: not (theirs / "00000.md").exists(), "the first delete", pause=0.001)
        server.process.kill()
    assert Erasure.objects.get().state == Erasure.State.RUNNING
    assert any(theirs.iterdir()), "It was killed part of the way through"

    with serve(tmp_path, **options) as server:
        servers.until(lambda: not ErasureRequest.objects.filter(state=State.RUNNING).exists(), "the end")
        assert not files_with(people.GOING)
    assert server.log.read_text() == ""
    people.compare(people.everything(volume), neighbours)
    people.check_console(workspace, [person])
    people.check_proof(succeed, tmp_path)


def test_a_sweep_wakes_a_request_once_a_term_and_reaches_those_behind_a_backlog(
    workspace, submitted, officer, no_worker, monkeypatch, travel
):
    requests = []
    for n in range(3):
        remember(workspace, f"user:waiting-{n}")
        requests.append(submitted(f"user:waiting-{n}"))
        decisions.approve(actor=officer, request=requests[-1])
    first, second, third = (request.pk for request in requests)
    woken, to_wake = [], leases.to_wake
    monkeypatch.setattr(leases, "to_wake", lambda rows, limit: to_wake(rows, 2))
    monkeypatch.setattr("celery.app.task.Task.apply_async", lambda task, args, **_: woken.extend(args))
    for _ in range(3):
        tasks.sweep()
    assert woken == [first, second, third]
    travel(seconds=leases.TERM.total_seconds() + 1)
    tasks.sweep()
    assert woken[3:] == [first, second], "Their messages may have been lost"
