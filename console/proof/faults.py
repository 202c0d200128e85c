"""Saying what is wrong with an export whose lines do not give its signed root."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice

import rfc8785

from console.proof.exports import Export
from console.proof.notes import Checkpoint


def describe(export: Export, lines: Iterable[bytes] | None, since: Checkpoint | None) -> str:
    """`lines` is the file from its start, or None if it cannot be read again."""
    found, signed = export.size, export.checkpoint.size
    counts = f"the checkpoint covers {signed:,} and the export has {found:,}"
    if lines is None:
        fault = (
            "Root differs from the signed one" if found == signed else f"Wrong number of entries: {counts}"
        )
        return f"{fault}. Verify a file instead of a pipe to look for the line."
    if misplaced := _first_misplaced(enumerate(islice(lines, found), 1), signed):
        return misplaced
    if found < signed:
        return f"Entries were cut from the end: {counts}."
    if found > signed:
        return f"Entries were added from line {signed + 1:,} on: {counts}."
    edited = "Root differs from the signed one: every entry is in its place, so at least one was edited."
    if since is None or not 0 < since.size < signed:
        return edited
    if export.earlier_root == since.root:
        return f"{edited} It is after line {since.size:,}, where the --since checkpoint ends."
    return f"{edited} The lines up to {since.size:,} do not match the --since checkpoint either."


def _first_misplaced(lines: Iterator[tuple[int, bytes]], signed: int) -> str | None:
    for number, line in lines:
        index, expected = _index(line), number - 1
        if index is None:
            return f"Line {number:,} is " + ("not a log entry." if line.strip() else "blank. Remove it.")
        if index < expected:
            return f"Line {number:,} repeats index {index}, which line {index + 1:,} already has."
        if index > expected:
            return _skipped(number, index, lines, signed)
        # Canonicalising is slow, and a tool that reformats one line reformats the first.
        if number == 1 and not _canonical(line):
            return "Line 1 is not in the RFC 8785 form that was hashed: it was edited or reformatted."
    return None


def _skipped(number: int, index: int, later: Iterator[tuple[int, bytes]], signed: int) -> str:
    expected, edited = number - 1, index >= signed
    for other, line in later:
        its_index = _index(line)
        if its_index == expected:
            return (
                f"Entries are out of order: index {expected} belongs on line {number:,} but is on line "
                f"{other:,}, and line {number:,} has index {index}."
            )
        edited = edited or (other == number + 1 and its_index == number)
    if edited:
        return f"Line {number:,} was edited or put in: it has index {index} instead of {expected}."
    if index == number:
        return f"Line {number:,} is missing: there is no entry with index {expected}."
    return f"Lines {number:,} to {index:,} are missing: the index jumps to {index} where {expected} is due."


def _index(line: bytes) -> int | None:
    try:
        index = json.loads(line.decode())["index"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return index if type(index) is int and 0 <= index < 2**64 else None


def _canonical(line: bytes) -> bool:
    try:
        return rfc8785.dumps(json.loads(line)) == line
    except (ValueError, RecursionError):
        return False
