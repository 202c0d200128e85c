"""Timing a piece of work, and weighing a command."""

import os
import statistics
import subprocess
import sys
import time
from urllib.parse import urlsplit

import psycopg
from django.db import connection

from tests.serving import CHECKOUT, environment

SCALE = float(os.environ.get("BENCH_SCALE", 1))  # For trying the benchmark itself.


def timed(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def median(work, times):
    return statistics.median(timed(work) for _ in range(times))


def best(rounds, *works):
    """Each one's shortest time. They take turns, so that a busy moment does not fall on one of them."""
    return list(map(min, zip(*([timed(work) for work in works] for _ in range(rounds)), strict=True)))


def copy_out(url, query, write=len):
    """Reads a query's rows with COPY. Returns the number of bytes."""
    with psycopg.connect(url) as server, server.cursor().copy(f"COPY ({query}) TO STDOUT") as rows:
        return sum(map(write, rows))


def url():
    return urlsplit(os.environ["DATABASE_URL"])._replace(path="/" + connection.settings_dict["NAME"]).geturl()


def peak_megabytes(settings, *arguments, program=CHECKOUT):
    env = environment(settings.DATA_DIR, DATABASE_URL=url(), DJANGO_SETTINGS_MODULE="console.settings")
    # A small process in between, because a child's peak starts at its parent's size.
    measure = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=s.DEVNULL); "
    )
    measure += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss // 1024)"
    return int(
        subprocess.check_output([sys.executable, "-c", measure, *program, *map(str, arguments)], env=env)
    )
