"""From a CSV, TSV or xlsx file's bytes to its table: which sheet or separator, and where the header is."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import median_low

from console.desk.tickets import column_names, workbook
from memory.errors import Invalid, TooLarge
from memory.identity.identifiers import MAX_ID

MAX_BYTES, MAX_UNPACKED = 32 * 2**20, 64 * 2**20
MAX_BYTES_IN_WORDS = f"{MAX_BYTES // 2**20} MB"
MAX_TICKETS = 20_000
MAX_CELLS = 5_000_000
MAX_LINES = 2**20  # Empty ones too. A spreadsheet has no more.
_TOP = 50  # The header is among this many rows that are not empty.
_PADDING = " \t\r\n\xa0\u2007\u2009\u202f\u3000\u200b\u200e\u200f\u2060\ufeff"
_ZIP, _OLD_EXCEL = b"PK", b"\xd0\xcf\x11\xe0"
_NOT_A_TABLE = "This is not a CSV, TSV or xlsx file. Save it as one of those."

csv.field_size_limit(MAX_BYTES)

NumberedRow = tuple[int, list[str]]  # Numbered as a spreadsheet would show it.


@dataclass
class TicketTable:
    header: list[str]
    lines: list[NumberedRow]
    unformatted: list[int]  # The columns that hold plain numbers, in a workbook.
    warnings: list[str]


def too_large(limit: str = MAX_BYTES_IN_WORDS) -> TooLarge:
    message = f"The file holds more than {limit}, which is the limit. Export fewer tickets or columns."
    return TooLarge(message, field="file")


def read(data: bytes, expected: Collection[str] = ()) -> TicketTable:
    """Raises Invalid if the file holds no table. `expected` are column names that help to find the header."""
    if len(data) > MAX_BYTES:
        raise too_large()
    if data.startswith(_OLD_EXCEL):
        message = "This is an old or password-protected Excel file. Save it as plain xlsx or CSV."
        raise Invalid(message, code="not_a_table")
    wanted = set(map(column_names.key, expected))
    if data.startswith(_ZIP) and data[2:3] < b"\t":
        if workbook.unpacked_size(data) > MAX_UNPACKED:
            raise too_large(f"{MAX_UNPACKED // 2**20} MB once unpacked")
        sheets = workbook.sheets(data)
        best, (start, header) = _best(map(workbook.rows, sheets), wanted)
        rows = workbook.rows(sheets[best])
        warnings = [f"Only the sheet “{sheets[best].title}” was read, of {len(sheets)}."] * (len(sheets) > 1)
    else:
        text, warnings = _decode(data)
        stated = re.match(r'"?sep=([^"\r\n])', text, re.IGNORECASE)
        separators = stated[1] if stated else ",;\t|"
        samples = (_csv(text[: 2**20], each, strict=False) for each in separators)
        best, (start, header) = _best(samples, wanted)
        rows = _csv(text, separators[best], strict=True)
    titles, lines = [], []
    for number, cells in _filled(rows):
        if number < start:
            titles.append(cells)
        elif number > start and cells != header and cells not in titles:
            lines.append((number, cells))
            if len(lines) > MAX_TICKETS:
                raise too_large(f"{MAX_TICKETS:,} tickets")
    plain = {at for _, row in lines for at, cell in enumerate(row) if isinstance(cell, workbook.Unformatted)}
    return TicketTable(header, lines, sorted(plain), warnings)


def _decode(data: bytes) -> tuple[str, list[str]]:
    """Returns the text and any warning. Nothing is guessed from the words: that misreads valid UTF-8 IDs."""
    encoding = json.detect_encoding(data)
    try:
        text, warnings = data.decode(encoding), []
    except UnicodeDecodeError:
        if encoding != "utf-8":
            raise Invalid(f"The file starts as {encoding.upper()} but is damaged. Export it again.") from None
        # What Excel saves as plain CSV. A word in another script becomes U+FFFD, which marks an ID as damaged.
        text = re.sub(rb"[\x80-\xff]{4,}", b"\x81", data).decode("cp1252", "replace")
        warnings = ["The file is not UTF-8, and was read as Windows-1252. Check any ID with accents."]
    text = text.rstrip("\x00\x1a")
    if text.startswith("%PDF") or text[:2000].count("\x00") > 4:  # A stray NUL in a subject does no harm.
        raise Invalid(_NOT_A_TABLE, code="not_a_table")
    return re.sub(r"\A```\w*(?=[\r\n])|(?<=[\r\n])```\s*\Z", "", text), warnings  # Pasted from Markdown.


def _csv(text: str, separator: str, *, strict: bool) -> Iterator[list[str]]:
    """Unless `strict`, a quote that is never closed swallows the rows after it."""
    text = re.sub(rf'"[ \xa0]+(?={re.escape(separator)}|[\r\n]|\Z)', '"', text)
    stream, done = io.StringIO(text, newline=""), 0
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        for row in reader:
            done = reader.line_num
            yield row
    except csv.Error:
        raise Invalid(
            f"The row that starts on line {done + 1} has a quotation mark that is not closed or not doubled."
        ) from None


def _filled(rows: Iterable[list[str]]) -> Iterator[NumberedRow]:
    """Yields the rows that hold something, without padding."""
    seen = 0
    for number, row in enumerate(rows, 1):
        seen += len(row)
        if seen > MAX_CELLS or number > MAX_LINES:
            raise too_large(f"{MAX_CELLS:,} cells or {MAX_LINES:,} lines")
        # What is longer than any ID stays too long to be one.
        cells = [cell and type(cell)(cell.strip(_PADDING)[: MAX_ID + 1]) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def _best(candidates: Iterable[Iterable[list[str]]], wanted: set[str]) -> tuple[int, NumberedRow]:
    """Returns which sheet or separator gives the likeliest header, and that header."""
    ranked = [_header(rows, wanted) for rows in candidates]
    ranks = [rank for rank, _ in ranked]
    if not any(map(any, ranks)):
        message = "The file holds no table. It needs a header row with a ticket column and a date column."
        raise Invalid(message, code="not_a_table")
    best = ranks.index(max(ranks))
    return best, ranked[best][1]


def _header(rows: Iterable[list[str]], wanted: set[str]) -> tuple[tuple[int, int], NumberedRow]:
    """Returns a rank and the likeliest header. The rank is how many fields it names, then the table's size."""
    top = [(number, cells) for number, cells in islice(_filled(rows), _TOP) if _width(cells) > 1]
    if not top:
        return (0, 0), (0, [])
    usual = median_low(_width(cells) for _, cells in top)

    def merits(row: NumberedRow) -> tuple[int, bool, bool]:
        cells = row[1]
        known = len(wanted & set(map(column_names.key, cells))) + len(column_names.recognise(cells))
        has_dates = any(re.search(r"\d[-./]\d+[-./]\d", cell) for cell in cells)
        return known if known > 1 else 0, _width(cells) >= usual, not has_dates

    best = max(top, key=merits)
    return (merits(best)[0], usual * len(top)), best


def _width(cells: list[str]) -> int:
    return sum(map(bool, cells))
