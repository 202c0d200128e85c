"""Timing a piece of work, and weighing a command."""

import os
import statistics
import subprocess
import sys
import time
from urllib.parse import urlsplit

from django.db import connection

from tests.serving import CHECKOUT, environment

SCALE = float(os.environ.get("BENCH_SCALE", 1))  # For trying the benchmark itself.


def timed(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def median(work, times):
    return statistics.median(timed(work) for _ in range(times))


def url():
    return urlsplit(os.environ["DATABASE_URL"])._replace(path="/" + connection.settings_dict["NAME"]).geturl()


def peak_megabytes(settings, *arguments):
    env = environment(settings.DATA_DIR, DATABASE_URL=url())
    # A small process in between, because a child's peak starts at its parent's size.
    measure = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=s.DEVNULL); "
    )
    measure += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss // 1024)"
    return int(
        subprocess.check_output([sys.executable, "-c", measure, *CHECKOUT, *map(str, arguments)], env=env)
    )
