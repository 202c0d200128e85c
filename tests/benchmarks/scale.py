"""Each speed target beside its baseline, on PostgreSQL. Run it with `make bench`.

It makes two databases on the server in TEST_DATABASE_URL, one a hundredth the size of the other.
"""

import hashlib
import os
import socket
import statistics
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest
from django.core.management import call_command
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext

from console.accounts import access, audit_access, keys, staff
from console.accounts.models import Staff
from console.audit import checkpoints
from console.people import imports
from console.proof import verify
from memory.search.matcher import Matcher
from memory.sources.kinds.builtin import Builtin
from tests.benchmarks import data, load
from tests.benchmarks.measuring import SCALE, best, copy_out, median, peak_megabytes, timed, url
from tests.faults import servers
from tests.serving import environment
from tests.support import PASSWORD, ROOT, only_on, sql

pytestmark = only_on("postgresql")


def use(name):
    connection.close()
    connection.settings_dict["NAME"] = f"expunge_bench_{name}"
    return access.in_shell("default", None)


@pytest.fixture(scope="module", autouse=True)
def databases(django_db_blocker, django_test_environment):
    server = psycopg.connect(os.environ["DATABASE_URL"], autocommit=True)
    with django_db_blocker.unblock(), server:
        for name, share in [("small", SCALE / 100), ("large", SCALE)]:
            server.execute(f"DROP DATABASE IF EXISTS expunge_bench_{name} WITH (FORCE)")
            server.execute(f"CREATE DATABASE expunge_bench_{name}")
            connection.close()
            connection.settings_dict["NAME"] = f"expunge_bench_{name}"
            call_command("migrate", verbosity=0)
            operator = use(name)
            staff.add(actor=operator, name="olga", role="officer", password=PASSWORD)
            data.members(operator.workspace, int(100_000 * share), 10)
            data.requests(operator.workspace, int(100_000 * share))
            data.log(operator.workspace, int(1_000_000 * share))
            sql("VACUUM ANALYZE")
        sql("CHECKPOINT")
        yield
        connection.close()
        for name in ("small", "large"):
            server.execute(f"DROP DATABASE expunge_bench_{name} WITH (FORCE)")


@pytest.mark.parametrize("page", ["Look-up", "Person", "Queue", "Audit log"])
def test_pages(report, page):
    times, queries = {"small": [], "large": []}, {}
    for name in ["small", "large"] * 3:  # In turns, so that a busy moment does not fall on one size.
        use(name)
        client = Client()
        client.force_login(Staff.objects.get())
        person = client.post("/people/", {"id": "user:member-7"}).url

        def visit(client=client, person=person):
            if page == "Look-up":
                assert client.post("/people/", {"id": "user:member-7"}).status_code == 302
            else:
                assert (
                    client.get({"Person": person, "Queue": "/", "Audit log": "/audit/"}[page]).status_code
                    == 200
                )

        with CaptureQueriesContext(connection) as made:
            visit()
        queries[name] = len(made)
        times[name] += [timed(visit) for _ in range(15)]
    remark = f"{queries['large']} queries against {queries['small']}"
    report(f"{page} page", statistics.median(times["large"]), statistics.median(times["small"]), 1.5, remark)
    assert queries["large"] == queries["small"]


def test_import(report, settings, tmp_path):
    operator = use("large")
    talks = {
        count: data.conversations(tmp_path / f"{count}.jsonl", f"talker{count}", int(count * SCALE))
        for count in (200_000, 2_000_000)
    }
    path, rows = talks[200_000], tmp_path / "rows"
    sql("CREATE TABLE copied (key text PRIMARY KEY, owner_key text, messages text)")
    with connection.cursor() as cursor, cursor.copy("COPY copied FROM STDIN") as copy:
        for row in data.copy_rows(path):
            copy.write_row(row)

    with rows.open("wb") as file:
        copy_out(url(), "SELECT * FROM copied", file.write)

    def copy_from():
        with transaction.atomic(), connection.cursor() as cursor, rows.open("rb") as file:
            cursor.execute("TRUNCATE copied")
            with cursor.copy("COPY copied FROM STDIN") as copy:
                while block := file.read(2**20):
                    copy.write(block)

    copied_in, imported = median(copy_from, 3), timed(lambda: imports.load(actor=operator, paths=[path]))
    peaks = [peak_megabytes(settings, "import", each) for each in talks.values()]
    report("Import 200,000 messages", imported, copied_in, 5, "{} MB; {} MB at 2,000,000".format(*peaks))


def test_mention_search(report):
    source = Builtin(use("large").workspace)
    sql("TRUNCATE memory_conversation")
    sql(
        "UPDATE memory_memoryfile SET content = 'Met ANA LIMA today' WHERE id = (SELECT min(id) FROM memory_memoryfile)"
    )

    def search():
        assert len(list(source.scan(Matcher(["Ana Lima"])))) == 1

    scan = "SELECT id FROM memory_memoryfile WHERE convert_from(content, 'UTF8') ILIKE '%Ana Lima%'"
    report("Mention search", *best(3, search, lambda: sql(scan)), 3)


def test_verify(report, settings, tmp_path):
    peaks = []
    for name in ("small", "large"):
        operator, path = use(name), tmp_path / name
        with path.open("wb") as file:
            file.writelines(audit_access.export(actor=operator))
        key = checkpoints.verifier_key(operator.workspace)
        peaks.append(peak_megabytes(settings, "verify", path, "--key", key))

    def hash_each_line():
        with path.open("rb") as file:
            for line in file:
                hashlib.sha256(line).digest()

    remark = "{1} MB; {0} MB at a hundredth".format(*peaks)
    report(
        "Verify an audit export",
        median(lambda: verify.check(Path(path), key), 3),
        median(hash_each_line, 3),
        10,
        remark,
    )


@pytest.fixture
def broker(tmp_path):
    port = servers.free_port()
    redis = servers.redis(tmp_path, port)
    redis.start()
    yield f"redis://127.0.0.1:{port}/0"
    redis.kill()


def test_prompt_route(settings, capsys, broker):
    key = keys.add(actor=use("large"), name="bench", scopes=["store"])
    members, seconds = int(100_000 * SCALE), 60 * min(SCALE * 2, 1)
    with socket.create_server(("127.0.0.1", 0)) as listening:
        command = [
            sys.executable,
            "-m",
            "gunicorn",
            "tests.benchmarks.baseline_server",
            "--bind",
            f"fd://{listening.fileno()}",
        ]
        command += ["--workers", "2", "--threads", "4", "--keep-alive", "30", "--log-level", "warning"]
        env = environment(
            settings.DATA_DIR, DATABASE_URL=url(), CELERY_BROKER_URL=broker, EXPUNGE_API_RATE="10000000"
        )
        with subprocess.Popen(command, cwd=ROOT, env=env, pass_fds=[listening.fileno()]) as server:
            try:
                port = listening.getsockname()[1]
                bare = lambda rng: f"/bare/{rng.randint(1, members * 10)}"  # noqa: E731
                prompt = lambda rng: f"/v1/users/member-{rng.randint(1, members)}/memory/prompt"  # noqa: E731
                load.throughput(port, prompt, key, 8, 5)
                (baseline, _), (ours, errors) = (
                    load.throughput(port, each, key, 32, seconds) for each in (bare, prompt)
                )
            finally:
                server.terminate()
    with capsys.disabled():
        print(
            f"\n| Prompt route | {ours:,.0f}/s | {baseline:,.0f}/s "
            f"| {ours / baseline:.2f} | at least 0.5 | {errors} errors |"
        )
    assert (ours / baseline >= 0.5, errors) == (True, 0)
