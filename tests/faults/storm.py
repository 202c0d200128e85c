"""The workers and their queue, and the faults that strike them and the databases."""

import signal
import time
from contextlib import contextmanager
from threading import Event, Lock

import psycopg
import redis
from django.conf import settings

from tests.faults import servers

WORKERS = 4  # A run with too little for them all to do has half as many.
SPACING, MOST_ROUNDS = 80, 12  # A round has every kind of fault. There is one for each 80 erasures, up to 12.
TAKEN_OVER = "was taken over"


class Storm:
    def __init__(self, folder, databases, redis_port, rng, figures):
        """`databases` are the console's and the shop's."""
        self.databases, self.rng, self.figures = databases, rng, figures
        self.redis, self.queue = servers.redis(folder, redis_port), redis.Redis("127.0.0.1", redis_port)
        self.workers = [
            servers.celery(folder, f"worker{n}", "worker", "--concurrency", 1, "--hostname", f"worker{n}")
            for n in range(WORKERS if figures["erasures"] >= SPACING else WORKERS // 2)
        ]
        self.beat = servers.celery(folder, "beat", "beat", "--schedule", folder / "schedule")
        self.processes = [self.redis, self.beat, *self.workers]
        self.ended, self.over = 0, Event()
        self.calm = Lock()  # Whoever holds it meets no fault of a database.

    def start_queue(self):
        self.redis.start()
        servers.until(lambda: servers.answers(self.queue), "Redis")

    @contextmanager
    def frozen(self, process):
        process.signal(signal.SIGSTOP)
        try:
            yield
        finally:
            process.signal(signal.SIGCONT)

    def strike(self, count):
        """Faults are spaced by progress, not by the clock, so a slow machine meets as many as a fast one."""
        console, shop = self.databases
        kinds = [
            self.kill_worker,
            self.pause_worker,
            self.flush_redis,
            self.drop_connections,
            lambda: self.restart(console, "fast", "the console's database"),
            lambda: self.restart(console, "immediate", "the console's database"),
            lambda: self.restart(shop, "immediate", "the shop's database"),
        ]
        rounds = min(max(1, count // SPACING), MOST_ROUNDS)
        faults = (kinds + [self.kill_worker, self.pause_worker] * (count >= SPACING)) * rounds
        self.rng.shuffle(faults)
        marks = sorted(self.rng.randrange(1, count * 9 // 10) for _ in faults)
        for mark, fault in zip(marks, faults, strict=True):
            servers.until(
                lambda mark=mark: self.ended >= mark or self.over.is_set(), "progress", seconds=3600
            )
            if self.over.wait(self.rng.uniform(0, 0.5)) and self.ended < count:
                return
            fault()

    def note(self):
        """Add the figures that only the end can give."""
        assert all(process.running.poll() is None for process in self.processes), "A process died unprompted"
        logs = (worker.log.read_text() for worker in self.workers)
        self.figures["jobs taken from a live worker"] = sum(log.count(TAKEN_OVER) for log in logs)

    def kill_worker(self):
        worker = self.rng.choice(self.workers)
        assert worker.running.poll() is None, "A worker died unprompted"
        worker.kill()
        worker.start()
        self.figures["workers killed"] += 1

    def pause_worker(self):
        with self.frozen(self.rng.choice(self.workers)):
            self.over.wait(settings.LEASE_SECONDS * self.rng.uniform(1.5, 3))
        self.figures["workers paused"] += 1

    def flush_redis(self):
        self.figures["messages lost"] += self.queue.llen("celery")
        self.queue.flushall()
        self.figures["Redis flushes"] += 1

    def drop_connections(self):
        for database in self.databases:
            with self.calm, psycopg.connect(database.url) as ours:
                dropped = ours.execute(
                    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                    "WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
                )
                self.figures["connections dropped"] += len(dropped.fetchall())

    def restart(self, database, mode, name):
        with self.calm:
            database.stop(mode)
            time.sleep(self.rng.uniform(0, 1))
            database.start()
        self.figures[f"{mode} stops of {name}"] += 1
