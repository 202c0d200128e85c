"""The fault run's own PostgreSQL, Redis and Celery processes. It signals no others."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def postgres_programs():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = debian[-1] if debian else shutil.which("initdb")
    return initdb and Path(initdb).resolve().parent


def missing():
    """What this machine lacks, as a sentence; empty if nothing."""
    needed = {"initdb": postgres_programs(), "redis-server": shutil.which("redis-server")}
    absent = [name for name, found in needed.items() if not found]
    return f"The fault run needs {' and '.join(absent)}." if absent else ""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition, what, seconds=120, pause=0.05):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"Gave up waiting for {what}"
        time.sleep(pause)


class Process:
    """A program in a process group of its own, so that a kill takes its children too."""

    def __init__(self, log, *arguments):
        self.log, self.arguments, self.running = log, [str(each) for each in arguments], None

    def start(self):
        with self.log.open("a") as log:
            self.running = subprocess.Popen(self.arguments, cwd=ROOT, stdout=log, stderr=log, process_group=0)

    def signal(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.running.pid, number)

    def kill(self):
        if self.running:
            self.signal(signal.SIGKILL)
            self.running.wait()
            self.running = None


def celery(folder, name, *arguments):
    """They give way to the staff, so that requests queue up and share passes, as in a busy hour."""
    command = "nice", sys.executable, "-m", "celery", "-A", "console.celery"
    return Process(folder / f"{name}.log", *command, *arguments)


def redis(folder, port, *options):
    folder.mkdir(exist_ok=True)
    flags = ["--bind", "127.0.0.1", "--port", port, "--dir", folder, "--save", "", *options]
    return Process(folder / "redis.log", "redis-server", *flags)


def answers(client):
    """Whether a Redis server has started."""
    from redis import ConnectionError

    with suppress(ConnectionError):
        return client.ping()


class Postgres:
    """A new cluster in `folder`, or a standby of the one at a URL. It runs for the length of a `with`."""

    def __init__(self, folder, *settings, standby_of=None, programs=None):
        self.folder, self.programs, self.user = folder, programs or postgres_programs(), {}
        port = free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{port}/postgres"
        self.options = " -c ".join([f"-p {port} -h 127.0.0.1 -k ''", "fsync=off", *settings])
        folder.mkdir()
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            folder.parent.chmod(0o711)
            shutil.chown(folder, "postgres")
            self.user = {"user": "postgres", "group": "postgres", "extra_groups": []}
        if standby_of:
            self._run("pg_basebackup", "-d", standby_of, "-R", "--checkpoint=fast", "--no-sync")
        else:
            self._run("initdb", "-A", "trust", "-E", "UTF8", "-U", "postgres", "--no-sync")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.stop("immediate")

    def start(self):
        self._run("pg_ctl", "-w", "-l", "log", "-o", self.options, "start")

    def stop(self, mode):
        """`immediate` writes nothing out, so the next start recovers as from a crash."""
        self._run("pg_ctl", "-m", mode, "stop")

    def _run(self, program, *arguments):
        command = [self.programs / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **self.user)


@contextmanager
def postgres(*arguments, **options):
    """As `Postgres`, for those who need only its URL."""
    with Postgres(*arguments, **options) as server:
        yield server.url
