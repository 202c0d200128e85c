"""CSV that a spreadsheet shows as it was written."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from memory.batching import batches

_FORMULA = tuple("=+-@＝＋－＠")


def csv_lines(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    yield "\ufeff".encode()  # Without it, Excel reads UTF-8 as the system's code page.
    for some in batches(chain([header], rows), 500):
        buffer = io.StringIO()
        csv.writer(buffer).writerows(map(_inert, row) for row in some)
        yield buffer.getvalue().encode()


def _inert(cell: object) -> object:
    risky = isinstance(cell, str) and (cell.lstrip().startswith(_FORMULA) or cell.startswith(("\t", "\r")))
    return f"'{cell}" if risky else cell
