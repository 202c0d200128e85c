"""`python -m tests.faults [ERASURES] [--seed N]`"""

import argparse
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import django

from tests.faults import servers


def main():
    parser = argparse.ArgumentParser(description="Approve erasures while the servers under them fail.")
    parser.add_argument("erasures", type=int, nargs="?", default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    if given.erasures < 10:
        parser.error("It takes at least 10 erasures.")
    if lacking := servers.missing():
        sys.exit(lacking)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that its servers are stopped.
    folder, redis_port = Path(tempfile.mkdtemp(prefix="expunge-faults-")).resolve(), servers.free_port()
    print(f"Logs are in {folder}, which is kept if the run fails", flush=True)
    # The caller's settings may name a real installation.
    for name in list(os.environ):
        if name.startswith(("EXPUNGE_", "DJANGO_", "CELERY_", "EMAIL_", "PG")):
            del os.environ[name]
    with servers.Postgres(folder / "postgres") as database:
        os.environ.update(
            DJANGO_SETTINGS_MODULE="console.settings",
            DATABASE_URL=database.url,
            CELERY_BROKER_URL=f"redis://127.0.0.1:{redis_port}/0",
            EXPUNGE_DATA_DIR=str(folder / "data"),
            EXPUNGE_LEASE_SECONDS="5",
        )
        django.setup()
        from tests.faults import run

        figures = run.run(folder, database, redis_port, given.erasures, given.seed)
    shutil.rmtree(folder)
    for name, figure in figures.items():
        print(f"{name}: {figure}")
    print("Every check passed")


main()
