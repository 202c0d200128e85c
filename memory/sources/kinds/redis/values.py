"""Reading a key of any type a page at a time, and turning what it holds into JSON. Nothing is unpickled."""

import base64
import json
import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from memory.sources.kinds.redis.servers import Command, Key, Store

NOT_READ = "(of a type that Expunge cannot read)"
_PAGE, _BYTES = 5000, 1 << 20
_JSON = "ReJSON-RL"
_SCANS = {"hash": "HSCAN", "set": "SSCAN", "zset": "ZSCAN"}
_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f\ufffd]+")


def read(store: Store, keys: Sequence[Key]) -> dict[Key, Any]:
    """Returns the values: bytes, a list, or for a hash or any set a dict by member. An unknown type has none."""
    known = [key for key in keys if key.type in (*_SCANS, "string", "list", "stream", _JSON)]
    firsts = store.calls([_page(key, None) for key in known])
    return {key: _whole(store, key, first) for key, first in zip(known, firsts, strict=True)}


def _page(key: Key, start: Any) -> Command:
    at = start or 0
    if key.type in _SCANS:
        return _SCANS[key.type], key.name, at, "COUNT", _PAGE
    if key.type == "string":
        return "GETRANGE", key.name, at, at + _BYTES - 1
    if key.type == "list":
        return "LRANGE", key.name, at, at + _PAGE - 1
    if key.type == "stream":
        return "XRANGE", key.name, start or "-", "+", "COUNT", _PAGE
    return "JSON.GET", key.name


def _pages(store: Store, key: Key, reply: Any) -> Iterator[Any]:
    count = 0
    while True:
        if key.type in _SCANS:
            start, page = reply
            more = start != b"0"
        else:
            page, count = reply, count + len(reply)
            more = len(page) == (_BYTES if key.type == "string" else _PAGE)
            start = b"(" + page[-1][0] if more and key.type == "stream" else count
        yield page
        if not more:
            return
        [reply] = store.calls([_page(key, start)])


def _whole(store: Store, key: Key, first: Any) -> Any:
    if key.type == _JSON:
        return first or b""
    if key.type == "string":
        return b"".join(_pages(store, key, first))
    flat = list(chain.from_iterable(_pages(store, key, first)))
    if key.type == "stream":
        return [{b"id": entry, b"fields": fields} for entry, fields in flat] + _groups(store, key)
    if key.type == "list":
        return flat
    return (
        dict.fromkeys(sorted(flat))
        if key.type == "set"
        else dict(sorted(zip(flat[::2], flat[1::2], strict=True)))
    )


def _groups(store: Store, stream: Key) -> list[dict[bytes, Any]]:
    """An app can name a stream's groups and consumers for its users."""
    server = store.server_of(stream.name)
    return [
        {
            b"group": name,
            b"consumers": [each[1] for each in server.call("XINFO", "CONSUMERS", stream.name, name)],
        }
        for _, name, *_ in server.call("XINFO", "GROUPS", stream.name)
    ]


def is_text(value: Any) -> bool:
    """Whether every part of it is UTF-8 text, which a search can be trusted on."""
    if isinstance(value, dict):
        return all(map(is_text, chain(value, value.values())))
    if isinstance(value, list):
        return all(map(is_text, value))
    try:
        return value is None or "\0" not in value.decode()
    except UnicodeDecodeError:
        return False


def plain(value: Any) -> Any:
    """Returns it as JSON data. Binary data is given whole in base64, beside whatever text shows in it."""
    if isinstance(value, dict):
        if None in value.values():  # A set.
            return plain(list(value))
        if all(map(is_text, value)):
            return {name.decode(): plain(each) for name, each in value.items()}
        return [plain(list(pair)) for pair in value.items()]
    if isinstance(value, list):
        return list(map(plain, value))
    if is_text(value):
        return _parsed(value.decode())
    text = _NOT_TEXT.sub(" ", value.decode(errors="replace"))
    return {"text": text, "base64": base64.b64encode(value).decode()}


def _parsed(text: str) -> Any:
    """Returns the object or the array that it spells, unless reading it would lose something."""
    if not text.startswith(("{", "[")):
        return text
    try:
        return json.loads(text, object_pairs_hook=_unique, parse_float=_exact, parse_constant=_exact)
    except (ValueError, RecursionError):
        return text


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("A repeated key")
    return found


def _exact(spelt: str) -> float | str:
    return number if math.isfinite(number := float(spelt)) and repr(number) == spelt else spelt
