"""Checks on a `MEMORY.md` index and the files beside it."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from memory import layout, prompt
from memory.health.limits import line_count
from memory.health.snapshot import File, Snapshot
from memory.search import encodings

_LINK = re.compile(
    r"\]\(\s*(?:<([^<>\n]+)>|((?:[^()\n]|\([^()\n]*\))+))\s*\)|^ {0,3}\[[^\]^]+\]:\s+(\S+\.\w+)\s*$"
)
_TITLE = re.compile(r"""\s(?:"[^"]*"|'[^']*')\s*$""")
_ELSEWHERE = re.compile(r"[A-Za-z][\w+.-]*:|[/~]")
_WIKI_LINK = re.compile(r"\[\[([^\[\]|#]+)")
_WORD = re.compile(r"[\w./-]+")


def check(snapshot: Snapshot) -> list[dict[str, Any]]:
    """Returns a report for each index. A file is checked against the nearest index above it."""
    indexes = {posixpath.dirname(file.path): file for file in snapshot.files if file.role == "index"}
    beside: dict[str, list[str]] = {folder: [] for folder in indexes}
    for file in snapshot.files:
        folder = posixpath.dirname(file.path)
        while folder.strip("/") and folder not in indexes:
            folder = posixpath.dirname(folder)
        if folder in indexes and file.role != "index" and not layout.is_litter(posixpath.basename(file.path)):
            beside[folder].append(file.path)
    present = {file.path for file in snapshot.files} | {other.path for other in snapshot.others}
    present |= {path[:at] for path in present for at, letter in enumerate(path) if letter == "/"} | {"."}
    return [_check(index, beside[folder], present) for folder, index in indexes.items()]


def problems(indexes: list[dict[str, Any]]) -> Iterator[tuple[str, str]]:
    """What `check` found, as each index and a sentence."""
    for index in indexes:
        if past := index["lines_past_limit"]:
            yield index["path"], f"Lines past the prompt’s limit: {past:,} of {index['lines']:,}."
        for link in index["missing"]:
            yield index["path"], f"Line {link['line']} links to {link['target']}, which is missing."
        for path in index["unlisted"]:
            yield index["path"], f"No line points to {path}."


def _check(index: File, beside: list[str], present: set[str]) -> dict[str, Any]:
    def placed(target: str) -> str:
        return posixpath.normpath(posixpath.join(posixpath.dirname(index.path), target))

    text = encodings.decode(index.content)[0]
    named = {placed(word.rstrip(".")) for word in _WORD.findall(text)}
    named |= {placed(name.strip() + end) for name in _WIKI_LINK.findall(text) for end in ("", ".md")}
    missing = []
    for line, target in _links(text):
        meant = {placed(target), placed(unquote(target))}
        named |= meant
        # What lies outside this place was not read, so nothing is known of it.
        if not meant & present and not placed(target).startswith(".."):
            missing.append({"line": line, "target": target})
    lines, head = line_count(index.content), prompt.head(index.content)
    whole = lines if head == index.content else head.count(b"\n")
    return {
        "path": index.path,
        "lines": lines,
        "lines_past_limit": lines - whole,
        "missing": missing,
        "unlisted": [path for path in beside if path not in named],
    }


def _links(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.split("\n"), 1):
        for found in _LINK.findall(line):
            target = _TITLE.sub("", "".join(found)).partition("#")[0].strip()
            if target and not _ELSEWHERE.match(target):
                yield number, target
