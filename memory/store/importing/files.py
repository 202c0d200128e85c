"""Storing memory files, byte for byte."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from memory.batching import batches
from memory.errors import TooLarge
from memory.identity import identifiers
from memory.models import MemoryFile, MemoryScope
from memory.store import limits, versions
from memory.store.importing import bulk, owners
from memory.store.importing.folders import Found
from memory.store.importing.job import BATCH_BYTES, BATCH_ROWS, Job, at

# A file may be swapped for a link or a pipe after it was listed. Windows has neither flag.
_PLAIN = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)

Read = tuple[Found, MemoryFile]


def load(job: Job, files: Iterable[Found]) -> Iterator[None]:
    """Yields after each batch."""
    read = ((found, _read(job, found)) for found in files)
    for batch in batches(read, BATCH_ROWS, weigh=lambda pair: pair[1].size, weight=BATCH_BYTES):
        _place(job, batch)
        _store(job, batch)
        yield


def _read(job: Job, found: Found) -> MemoryFile:
    with at(found.source):
        identifiers.check_path(found.path)
        with open(found.source, "rb", opener=lambda path, flags: os.open(path, flags | _PLAIN)) as stream:
            status = os.fstat(stream.fileno())
            if status.st_size > limits.MAX_FILE:
                raise TooLarge(f"It is larger than {limits.MAX_FILE / 2**20:g} MiB, the limit for a file.")
            content = stream.read(status.st_size)
    return MemoryFile(
        path=found.path,
        content=content,
        size=len(content),
        sha256=hashlib.sha256(content).hexdigest(),
        created_at=job.now,
        updated_at=datetime.fromtimestamp(status.st_mtime, UTC),
    )


def _place(job: Job, batch: list[Read]) -> None:
    """Give each file its scope."""
    owner_of = owners.resolve(job, {found.owner: str(found.source) for found, _ in reversed(batch)})
    places = [(owner_of[found.owner], found.environment) for found, _ in batch]
    known = MemoryScope.objects.filter(owner__in=owner_of.values(), project=job.project)
    scopes = {(scope.owner_id, scope.environment): scope for scope in known}
    new = {
        place: MemoryScope(owner_id=place[0], environment=place[1], project=job.project)
        for place in dict.fromkeys(places)
        if place not in scopes
    }
    MemoryScope.objects.bulk_create(new.values())
    scopes |= new
    for place, (_, file) in zip(places, batch, strict=True):
        file.scope_id = scopes[place].pk


def _store(job: Job, batch: list[Read]) -> None:
    candidates = MemoryFile.objects.select_for_update().filter(
        scope__in={file.scope_id for _, file in batch}, path__in={file.path for _, file in batch}
    )
    kept = {(file.scope_id, file.path): file for file in candidates.defer("content")}
    new, replaced = {}, {}
    for found, file in batch:
        place = (file.scope_id, file.path)
        stored = kept.get(place)
        if stored is None:
            job.counts["files"] += 1
            job.wrote(found.owner)
            kept[place] = new[place] = file
        elif stored.sha256 == file.sha256:
            job.counts["unchanged"] += 1
        elif stored.updated_at > file.updated_at:
            job.skip(found.source, "the store has a newer copy")
        else:
            if stored.created_at == job.now:
                job.skip(found.source, "this import has two copies of it for one member, and kept this one")
            else:
                job.counts["updated"] += 1
            job.wrote(found.owner)
            stored.content, stored.size, stored.sha256 = file.content, file.size, file.sha256
            stored.updated_at, stored.written_at, stored.is_template = file.updated_at, job.now, False
            if place not in new:
                replaced[stored.pk] = stored
    versions.before_replacing(job.workspace, replaced)
    for stored in replaced.values():
        stored.save(update_fields=["content", "size", "sha256", "updated_at", "written_at", "is_template"])
    bulk.insert(MemoryFile, new.values())
