"""Redis and Valkey servers of the tests' own, on loopback."""

import shutil
import subprocess
from contextlib import contextmanager, suppress
from functools import cache

from tests.faults.servers import free_port, until
from tests.support import lasting, lasting_folder, need, server_program

# Without compression, a search of a file's bytes finds whatever it holds.
_COMMON = ["--bind", "127.0.0.1", "--rdbcompression", "no", "--repl-diskless-sync-delay", "0"]
ON_DISK = ["--appendonly", "yes", "--appendfsync", "no", "--save", "3600 1"]


class Server:
    def __init__(self, folder, port):
        import redis

        self.folder, self.port, self.host = folder, port, f"127.0.0.1:{port}"
        self.url = f"redis://{self.host}"
        self.client = redis.Redis("127.0.0.1", port, protocol=2, retry=None)

    def run(self, *command):
        return self.client.execute_command(*command)

    def bytes_with(self, text):
        return sum(
            file.read_bytes().count(text.encode()) for file in self.folder.rglob("*") if file.is_file()
        )

    def answers(self):
        import redis

        with suppress(redis.ConnectionError):
            return self.client.ping()

    def wait_for_rewrites(self):
        busy = ("aof_rewrite_in_progress", "aof_rewrite_scheduled", "rdb_bgsave_in_progress")
        until(lambda: not any(map(self.client.info().get, busy)), "a rewrite", pause=0.01)


@contextmanager
def started(folder, *options, name="redis"):
    program = server_program("valkey-server") if name == "valkey" else shutil.which("redis-server")
    need(program, "redis-server is not installed")
    folder.mkdir(exist_ok=True)
    server = Server(folder, free_port())
    command = [program, "--port", server.port, "--dir", folder, *_COMMON, *options]
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    try:
        until(server.answers, name, seconds=20, pause=0.01)
        yield server
    finally:
        server.client.close()
        process.kill()
        process.wait()


@cache
def lasting_server(name):
    """It keeps both files, and logs every command as slow. At 100 Hz it notices sooner that a rewrite has ended."""
    logging = ["--slowlog-log-slower-than", 0, "--slowlog-max-len", 100_000, "--hz", 100]
    return lasting.enter_context(started(lasting_folder(), *ON_DISK, *logging, name=name))
