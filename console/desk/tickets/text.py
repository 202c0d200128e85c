"""Reading CSV and TSV, in whichever encoding and with whichever separator."""

import codecs
import csv
import io
import re
from collections.abc import Iterator

import charset_normalizer

from console.desk.tickets import limits
from memory.errors import Invalid

SEPARATORS = ",;\t|"
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # Before UTF-16, whose mark it starts with.
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
NOT_A_TABLE = "This is not a CSV, TSV or xlsx file. Save it as one of those."

csv.field_size_limit(limits.MAX_BYTES)


def decode(data: bytes) -> tuple[str, str]:
    """The text, and the name of its encoding if that had to be inferred."""
    encoding = next((name for mark, name in _MARKS.items() if data.startswith(mark)), "")
    even, odd = data[:2000:2].count(0), data[1:2000:2].count(0)
    if not encoding and even + odd > len(data[:2000]) / 4:
        encoding = "utf-16-be" if even > odd else "utf-16-le"
    try:
        text, inferred = data.decode(encoding or "utf-8"), ""
    except UnicodeDecodeError:
        if encoding:
            raise Invalid(f"The file starts as {encoding.upper()} but is damaged. Export it again.") from None
        inferred = _legacy_encoding(data)
        text = data.decode(inferred, errors="replace")
    text = text.rstrip("\x00\x1a")
    if text[:2000].count("\x00") > 4:  # A stray one in a subject does no harm.
        raise Invalid(NOT_A_TABLE)
    text = re.sub(r"\A```\w*(?=[\r\n])|(?<=[\r\n])```\s*\Z", "", text)  # Pasted from Markdown.
    return text, inferred


def _legacy_encoding(data: bytes) -> str:
    # Detection is unreliable on a few accents, so it is only asked about whole words in another script.
    if re.search(rb"[\x80-\xff]{4}", data) and (best := charset_normalizer.from_bytes(data[: 2**20]).best()):
        return best.encoding
    return "cp1252"


def separators(text: str) -> str:
    """The one that a `sep=` line states, or all that might be meant."""
    stated = re.match(r'"?sep=([^"\r\n])', text, re.IGNORECASE)
    return stated[1] if stated else SEPARATORS


def rows(text: str, separator: str, *, strict: bool) -> Iterator[list[str]]:
    """Unless `strict`, a quote that is never closed swallows the rows after it."""
    text = re.sub(rf'"[ \xa0]+(?={re.escape(separator)}|[\r\n]|\Z)', '"', text)
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict
    )
    done = 0
    try:
        for row in reader:
            done = reader.line_num
            yield row
    except csv.Error:
        raise Invalid(
            f"The row that starts on line {done + 1} has a quotation mark that is not closed or not doubled."
        ) from None
