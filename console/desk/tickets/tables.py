"""From a file's bytes to its table: which sheet or separator, and where the header is."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import median_low

from console.desk.tickets import limits, names, text, workbook
from memory.errors import Invalid
from memory.identity.identifiers import MAX_ID

Line = tuple[int, list[str]]
_PADDING = " \t\r\n\xa0\u2007\u2009\u202f\u3000\u200b\u200e\u200f\u2060\ufeff"
_ZIP, _OLD_EXCEL = b"PK", b"\xd0\xcf\x11\xe0"


@dataclass
class Table:
    header: list[str]
    lines: list[Line]  # Numbered as a spreadsheet would show them.
    unformatted: list[int]  # The columns that hold plain numbers, in a workbook.
    warnings: list[str]


def read(data: bytes, expected: Collection[str] = ()) -> Table:
    """`expected` are column names that the user gave, which help to find the header."""
    if len(data) > limits.MAX_BYTES:
        raise limits.exceeded(limits.BYTES)
    if data.startswith(_OLD_EXCEL):
        raise Invalid("This is an old or password-protected Excel file. Save it as plain xlsx or CSV.")
    if data.startswith(b"%PDF"):
        raise Invalid(text.NOT_A_TABLE)
    wanted = set(map(names.key, expected))
    warnings = []
    if data.startswith(_ZIP) and data[2:3] < b"\t":
        sheets = workbook.sheets(data)
        headers = [_header(workbook.rows(sheet), wanted) for sheet in sheets]
        best = _best(headers)
        rows = workbook.rows(sheets[best])
        if len(sheets) > 1:
            warnings.append(f"Only the sheet “{sheets[best].title}” was read, of {len(sheets)}.")
    else:
        content, inferred = text.decode(data)
        separators = text.separators(content)
        headers = [_header(text.rows(content[: 2**20], each, strict=False), wanted) for each in separators]
        best = _best(headers)
        rows = text.rows(content, separators[best], strict=True)
        if inferred:
            warnings.append(f"The file is not UTF-8, and was read as {inferred}. Check any ID with accents.")
    start, header = headers[best][1]
    titles, lines = [], []
    for number, cells in _filled(rows):
        if number < start:
            titles.append(cells)
        elif number > start and cells != header and cells not in titles:
            lines.append((number, cells))
            if len(lines) > limits.MAX_TICKETS:
                raise limits.exceeded(f"{limits.MAX_TICKETS:,} tickets")
    plain = {
        at for _, cells in lines for at, cell in enumerate(cells) if isinstance(cell, workbook.Unformatted)
    }
    return Table(header, lines, sorted(plain), warnings)


def _filled(rows: Iterable[list[str]]) -> Iterator[Line]:
    """The rows that hold something, without padding."""
    seen = 0
    for number, row in enumerate(rows, 1):
        seen += len(row)
        if seen > limits.MAX_CELLS or number > limits.MAX_LINES:
            raise limits.exceeded(f"{limits.MAX_CELLS:,} cells or {limits.MAX_LINES:,} lines")
        # What is longer than any ID stays too long to be one.
        cells = [cell and type(cell)(cell.strip(_PADDING)[: MAX_ID + 1]) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def _header(rows: Iterable[list[str]], wanted: set[str]) -> tuple[tuple[int, int], Line]:
    """The likeliest header, after its rank: how many fields it names, then how wide the table is."""
    top = [line for line in islice(_filled(rows), limits.TOP) if _width(line) > 1]
    if not top:
        return (0, 0), (0, [])

    def known(line: Line) -> int:
        count = len(wanted & set(map(names.key, line[1]))) + len(names.recognise(line[1]))
        return count if count > 1 else 0

    usual = median_low(map(_width, top))
    best = max(top, key=lambda line: (known(line), _width(line) >= usual, not _has_dates(line)))
    return (known(best), usual * len(top)), best


def _width(line: Line) -> int:
    return sum(map(bool, line[1]))


def _has_dates(line: Line) -> bool:
    return any(re.search(r"\d[-./]\d+[-./]\d", cell) for cell in line[1])


def _best(headers: list[tuple[tuple[int, int], Line]]) -> int:
    ranks = [rank for rank, _ in headers]
    if not any(map(any, ranks)):
        raise Invalid(
            "The file holds no table. It needs a header row with a ticket column and a date column."
        )
    return ranks.index(max(ranks))
