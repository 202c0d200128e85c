"""Clearing what a delete leaves on a server: its snapshot, append-only file, logs of commands and replicas.

A rewrite counts only if it began after the scrub did, and so after the erasure's last delete.
"""

import re
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from memory.sources.abilities import Scrub
from memory.sources.base import SourceError
from memory.sources.kinds.redis.servers import Refused, Server

REWRITE_SECONDS, REPLICA_SECONDS = 600.0, 15.0
_PAUSE = 0.05
# If none of these has moved, no key has been written, deleted, expired or evicted.
_PROGRESS = (
    "rdb_saves",
    "rdb_last_save_time",
    "rdb_changes_since_last_save",
    "expired_keys",
    "evicted_keys",
    "expired_subkeys",
    "expired_fields",
)
# By each server's run ID, where it stood when this process last had its files rewritten.
_rewritten_at: dict[str, list[str | None]] = {}


class File(NamedTuple):
    """One of a server's files, with its fields in INFO."""

    name: str
    command: str
    begun: str
    running: tuple[str, ...]
    status: str


SNAPSHOT = File("snapshot", "BGSAVE", "rdb_saves", ("rdb_bgsave_in_progress",), "rdb_last_bgsave_status")
APPEND_ONLY = File(
    "append-only file",
    "BGREWRITEAOF",
    "aof_rewrites",
    ("aof_rewrite_in_progress", "aof_rewrite_scheduled"),
    "aof_last_bgrewrite_status",
)


def scrub(primaries: Sequence[Server], replicas: Sequence[Server], *, rewrite: bool) -> Scrub:
    """Raises SourceError if a rewrite fails or does not end, so that the erasure can be retried."""
    parts = _await_replicas(primaries, replicas)
    for server in (*primaries, *replicas):
        parts += _files(server, rewrite)
        parts += _logs(server)
    return Scrub(
        all(part.clean for part in parts),
        " ".join(dict.fromkeys(part.note for part in parts)),
        any(part.readable for part in parts),
    )


def check_replicas(primaries: Sequence[Server], replicas: Sequence[Server]) -> None:
    """Raises SourceError unless each replica follows one of the primaries."""
    histories = {server.info().get("master_replid") for server in primaries}
    for info in (server.info() for server in replicas):
        if info.get("role") != "slave" or info.get("master_replid") not in histories:
            raise SourceError("A server in `replicas` is not a replica of this one.")


def _await_replicas(primaries: Sequence[Server], replicas: Sequence[Server]) -> list[Scrub]:
    check_replicas(primaries, replicas)
    infos = [server.info() for server in primaries]
    reached = {info.get("master_replid"): int(info.get("master_repl_offset", 0)) for info in infos}

    def named_have_caught_up() -> bool:
        return all(
            info["master_link_status"] == "up"
            and int(info["slave_repl_offset"]) >= reached[info["master_replid"]]
            for info in (server.info() for server in replicas)
        )

    def all_have_confirmed() -> bool:
        for server, before in zip(primaries, infos, strict=True):
            offsets = [
                int(each)
                for each in re.findall(
                    rb"^slave\d+:.*\boffset=(\d+)", server.call("INFO", "replication"), re.M
                )
            ]
            confirmed = sum(each >= reached[before.get("master_replid")] for each in offsets)
            if confirmed < int(before.get("connected_slaves", 0)):
                return False
        return True

    if not _wait(lambda: named_have_caught_up() and all_have_confirmed(), REPLICA_SECONDS):
        raise SourceError("A replica has not confirmed the deletes. Retry when it has caught up.")
    connected = sum(int(info.get("connected_slaves", 0)) for info in infos)
    if connected > len({server.info()["run_id"] for server in replicas}):
        note = "A replica that its settings do not name has applied the deletes, but its files may keep the data."
        return [Scrub(False, note, readable=True)]
    return []


def _files(server: Server, rewrite: bool) -> list[Scrub]:
    start = server.info()
    files = [SNAPSHOT] * _has_snapshot(server, start) + [APPEND_ONLY] * _has_append_only(start)
    if not files:
        return [Scrub(True, "The server keeps no snapshot and no append-only file.")]
    if _rewritten_at.get(start.get("run_id", "")) == _mark(start):
        return [Scrub(True, "Nothing has changed since the server’s files were last rewritten.")]
    parts, settled = [], start
    for file in files:
        if rewrite and _rewrite(server, file, start):
            parts.append(Scrub(True, f"The server’s {file.name} was rewritten."))
            if file == SNAPSHOT:
                settled = _as_saved(start, server.info())
            continue
        why = f"the server does not allow {file.command}" if rewrite else "the source’s settings forbid it"
        # A restart replays the deletes only from an append-only file.
        returns = file == SNAPSHOT and start.get("aof_enabled") != "1"
        risk = "a restart could bring deleted data back" if returns else "it may still hold deleted data"
        parts.append(
            Scrub(False, f"Its {file.name} was not rewritten, because {why}, so {risk}.", readable=True)
        )
    end = server.info()
    if "rdb_saves" in end and all(part.clean for part in parts) and _progress(end) == _progress(settled):
        _rewritten_at[end["run_id"]] = _mark(end)
    return parts


def _progress(info: dict[str, str]) -> list[str | None]:
    return [info.get(name) for name in _PROGRESS]


def _mark(info: dict[str, str]) -> list[str | None]:
    return [*_progress(info), info.get("aof_current_size")]


def _as_saved(start: dict[str, str], now: dict[str, str]) -> dict[str, str]:
    """Where the server would stand if the snapshot were all that had happened since the start."""
    if "rdb_saves" not in start:
        return {}
    saves = str(int(start["rdb_saves"]) + 1)
    return start | {
        "rdb_saves": saves,
        "rdb_last_save_time": now["rdb_last_save_time"],
        "rdb_changes_since_last_save": "0",
    }


def _has_append_only(info: dict[str, str]) -> bool:
    """One that has been turned off is still on the disk."""
    return info.get("aof_enabled") != "0" or info.get("aof_last_rewrite_time_sec", "-1") != "-1"


def _has_snapshot(server: Server, info: dict[str, str]) -> bool:
    """A server that keeps none is not asked for one, which would put everyone's data on its disk."""
    if "rdb_saves" not in info:  # It is too old to say.
        return True
    started = int(info["server_time_usec"]) // 1_000_000 - int(info["uptime_in_seconds"])
    saved = info["rdb_saves"] != "0" or int(info["rdb_last_save_time"]) > started + 1
    if saved or info.get("rdb_last_load_keys_loaded") != "0" or info["role"] == "slave":
        return True
    if info["aof_enabled"] == "0":  # It would have loaded any that it had.
        return False
    try:
        return server.call("CONFIG", "GET", "save")[1:] != [b""]
    except Refused:
        return True


def _rewrite(server: Server, file: File, start: dict[str, str]) -> bool:
    """Returns False if it is not allowed. Erasures that wait at the same time share one rewrite."""
    asked = False

    def done() -> bool:
        nonlocal asked
        info = server.info()
        if any(info.get(name) == "1" for name in file.running):
            return False
        if asked or int(info.get(file.begun, 0)) > int(start.get(file.begun, 0)):
            if info.get(file.status) != "ok":
                raise SourceError(f"The server failed to rewrite its {file.name}. See its log, and retry.")
            return True
        try:
            server.call(file.command)
            asked = True
        except Refused as refused:
            if "in progress" not in refused.said and "child process" not in refused.said:
                raise
        return False

    try:
        if not _wait(done, REWRITE_SECONDS):
            raise SourceError(f"The server has not finished rewriting its {file.name}. Retry when it has.")
    except Refused as refused:
        if refused.forbidden:
            return False
        raise
    return True


def _logs(server: Server) -> list[Scrub]:
    """They quote keys and values, and can only be emptied whole. Valkey also logs large requests and replies."""
    logs = [("SLOWLOG",), ("COMMANDLOG", "large-request"), ("COMMANDLOG", "large-reply")]
    parts = []
    for command, *which in logs if "valkey_version" in server.info() else logs[:1]:
        try:
            if server.call(command, "LEN", *which):
                server.call(command, "RESET", *which)
                parts.append(Scrub(True, "Its log of slow or large commands was emptied."))
        except Refused as refused:
            if not refused.forbidden:
                raise
            if not (which and refused.unknown):
                note = f"The server does not allow {command}, so that log may still quote deleted data."
                parts.append(Scrub(False, note, readable=True))
    return parts


def _wait(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(_PAUSE)
    return True
