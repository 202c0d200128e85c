"""Reading xlsx, with each cell as the text that it stands for."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time
from typing import Any

import openpyxl

from memory.errors import Invalid

_LITERAL = r'"[^"]*"|\\.|-'


class Unformatted(str):
    """A number with no format, which cannot show whether it once had leading zeros."""


def unpacked_size(data: bytes) -> int:
    with _reading():
        return sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())


def sheets(data: bytes) -> list[Any]:
    """Returns the visible sheets. Raises Invalid if the file is damaged, as the other functions here do."""
    with _reading(), warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        return [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]


def rows(sheet: Any) -> Iterator[list[str]]:
    with _reading():
        sheet.reset_dimensions()  # Some exporters state a size of one cell.
        for row in sheet.iter_rows():
            yield ["" if cell.value is None else _text(cell.value, cell.number_format) for cell in row]


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except Exception:  # openpyxl passes on whatever its ZIP and XML readers raise.
        message = "The file is damaged, or is not an xlsx workbook. Save it again as xlsx or CSV."
        raise Invalid(message, code="not_a_table") from None


def _text(value: object, shape: str) -> str:
    if isinstance(value, datetime):
        timed = value.time() != time() or "h" in shape.lower()
        return (value if timed else value.date()).isoformat()
    if isinstance(value, bool) or not isinstance(value, int | float) or value != int(value):
        return str(value)
    digits = str(int(value))
    # A spreadsheet keeps 15 digits, and far fewer of a number that has been through CSV as 1.23E+11.
    rounded = len(digits) in (12, 14, 15) and digits.endswith("0" * 6)
    if len(digits) > 15 or rounded or "E+" in shape.upper():
        return f"{value:.2E}"
    shape = shape.partition(";")[0]
    if not re.fullmatch(rf"({_LITERAL}|0)+", shape) or shape == "0":
        return Unformatted(digits)
    parts = re.findall(rf"{_LITERAL}|0", shape)
    places = parts.count("0")
    digits = digits.zfill(places)
    spare = len(digits) - places + 1
    filling = iter([digits[:spare], *digits[spare:]])
    return "".join(next(filling) if part == "0" else part.strip('"').removeprefix("\\") for part in parts)
