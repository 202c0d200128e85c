"""Previewing and importing 10,000 tickets, beside only parsing the file.

Run: pytest -q tests/benchmarks/tickets.py
"""

import csv
import time

import openpyxl
import pytest

from console.desk.models import ErasureRequest
from tests.desk.tickets import files

TICKETS = 10_000
FORMS = {
    "csv": (files.text, lambda path: list(csv.reader(path.read_text().splitlines()))),
    "xlsx": (files.xlsx, lambda path: list(openpyxl.load_workbook(path, read_only=True).active.values)),
}


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


@pytest.mark.parametrize("form", FORMS)
def test_tickets(expunge, tmp_path, capsys, form):
    write, parse = FORMS[form]
    header = ["Ticket", "External ID", "Received", *(f"Field {number}" for number in range(17))]
    rows = ([f"T-{n}", f"cust-{n}", "2026-03-17", *[f"Invented text {n}"] * 17] for n in range(TICKETS))
    path = tmp_path / f"tickets.{form}"
    path.write_bytes(write([header, *rows]))
    baseline = seconds(parse, path)
    ours = [seconds(expunge, "request", "import", path, *flags) for flags in ([], ["--confirm"])]
    with capsys.disabled():
        print(
            f"\n| {form} | {baseline:.2f} s |",
            *(f"{each:.1f} s, {each / baseline:.1f} times |" for each in ours),
        )
    assert ErasureRequest.objects.count() == TICKETS
