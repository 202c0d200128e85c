"""Approving erasures while workers, the queue and database connections fail."""

import io
import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, redirect_stdout, suppress
from threading import Event

import redis
from django.db import InterfaceError, OperationalError, connection
from django.utils import timezone

from console.accounts import access
from console.audit.models import Entry
from console.desk.models import ErasureRequest, State
from console.desk.requests import decisions, intake
from console.erasure.models import Erasure
from console.management import main
from tests.faults import people, servers
from tests.support import sql

WORKERS = 4


def expunge(*arguments):
    with redirect_stdout(io.StringIO()) as out:
        status = main.run([str(argument) for argument in arguments])
    assert status == 0, f"{arguments}: {out.getvalue()}"
    return out.getvalue()


def run(folder, redis_port, count, seed):
    """Gives the figures, having checked the result."""
    rng, volume = random.Random(seed), folder / "volume"
    (volume / "memory" / "production").mkdir(parents=True)
    expunge("migrate")
    expunge("workspace", "add", "faults")
    here = "--workspace", "faults"
    expunge("staff", "add", "olga", "--role", "officer", *here)
    expunge("source", "add", "volume", "--kind", "folder", "--set", f"path={volume}", *here)
    operator, officer = access.in_shell("faults", None), access.in_shell("faults", "olga")
    workspace = operator.workspace

    # Each neighbour's ID begins with the whole ID of someone who is erased.
    for n in range(0, count, 2):
        people.add(workspace, volume, f"{people.GOING}-{n}-b", rng, on_disk=2 * (n % 20 == 0))
    neighbours = people.everything(volume)
    going = [
        people.add(workspace, volume, f"{people.GOING}-{n}", rng, on_disk=40 * (n % 10 == 0))
        for n in range(count)
    ]
    sql("ANALYZE")
    for person in going:
        person.reference = intake.open_request(actor=operator, ids=[person.id], verified="login").reference
    print(f"Opened {count:,} requests", flush=True)

    with ExitStack() as stack:
        storm = Storm(folder, redis_port, rng, count)
        for process in storm.processes:
            stack.callback(process.kill)
        storm.run(officer, going)
    people.check(workspace, volume, going, neighbours)
    people.check_proof(lambda *words: expunge(*words, *(here if words[0] == "audit" else ())), folder)
    return {"erasures": count, **storm.figures, "log entries": Entry.objects.count()}


class Storm:
    def __init__(self, folder, redis_port, rng, count):
        self.rng, self.count, self.figures, self.stop = rng, count, Counter(), Event()
        self.redis, self.queue = servers.redis(folder, redis_port), redis.Redis("127.0.0.1", redis_port)
        self.workers = [
            servers.celery(folder, f"worker{n}", "worker", "--concurrency", 1, "--hostname", f"worker{n}")
            for n in range(WORKERS)
        ]
        self.beat = servers.celery(folder, "beat", "beat", "--schedule", folder / "schedule")
        self.processes = [self.redis, self.beat, *self.workers]

    def run(self, officer, going):
        down, frozen, *rest = going
        self.figures["seconds to approve, Redis down"] = self.approve(officer, down)
        self.redis.start()
        servers.until(self.redis_answers, "Redis")
        self.redis.signal(signal.SIGSTOP)
        self.figures["seconds to approve, Redis frozen"] = self.approve(officer, frozen)
        self.redis.signal(signal.SIGCONT)
        for process in (self.beat, *self.workers):
            process.start()
        began = time.monotonic()
        with ThreadPoolExecutor(1) as pool:
            faults = pool.submit(self.strike_until_done)
            try:
                for person in rest:
                    self.approve(officer, person)
                faults.result()
            finally:
                self.stop.set()
        self.figures["seconds"] = round(time.monotonic() - began)
        connection.close()
        assert all(process.running.poll() is None for process in self.processes), "A process died unprompted"

    def redis_answers(self):
        with suppress(redis.ConnectionError):
            return self.queue.ping()

    def approve(self, officer, person):
        """As an officer who, shown an error, looks at the request again. Gives the seconds that it took."""
        began = time.monotonic()
        for _ in range(20):
            try:
                request = ErasureRequest.objects.get(reference=person.reference)
                if request.state == State.AWAITING_APPROVAL:
                    decisions.approve(actor=officer, request=request)
                return round(time.monotonic() - began, 1)
            except (OperationalError, InterfaceError):
                connection.close()
                self.figures["approvals cut off"] += 1
        raise AssertionError(f"{person.reference} could not be approved")

    def strike_until_done(self):
        """Faults are spaced by progress, not by the clock, so a slow machine meets as many as a fast one."""
        kinds = [self.kill_worker, self.flush_redis, self.drop_connections] * max(3, self.count // 30)
        self.rng.shuffle(kinds)
        marks = sorted(self.rng.randrange(1, self.count * 9 // 10) for _ in kinds)
        try:
            for mark, fault in zip(marks, kinds, strict=True):
                self.await_ended(mark)
                time.sleep(self.rng.uniform(0, 0.2))
                fault()
            self.await_ended(self.count)
        finally:
            connection.close()

    def await_ended(self, mark):
        def ended():
            assert not self.stop.is_set()
            self.figures["longest queue"] = max(self.figures["longest queue"], self.queue.llen("celery"))
            return ErasureRequest.objects.filter(state__in=[State.COMPLETED, State.NEEDS_ATTENTION]).count()

        while (so_far := ended()) < mark:
            servers.until(lambda: ended() > so_far, f"progress after {so_far} erasures", pause=0.2)
        busy = Erasure.objects.filter(lease_until__gt=timezone.now()).count()
        print(f"{so_far:,} ended, {busy} under way, {self.queue.llen('celery'):,} queued", flush=True)

    def kill_worker(self):
        worker = self.rng.choice(self.workers)
        assert worker.running.poll() is None, "A worker died unprompted"
        worker.kill()
        worker.start()
        self.figures["workers killed"] += 1

    def flush_redis(self):
        self.figures["messages lost"] += self.queue.llen("celery")
        self.queue.flushall()
        self.figures["Redis flushes"] += 1

    def drop_connections(self):
        dropped = sql(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
            "WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
        )
        self.figures["connections dropped"] += len(dropped)
