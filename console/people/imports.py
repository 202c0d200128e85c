"""Loading conversations and memory into the built-in store."""

import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from django.db import IntegrityError

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from memory.errors import Problem
from memory.identity import identifiers
from memory.store import waiting
from memory.store.importing import mapping, run
from memory.store.importing.job import Job


@dataclass(frozen=True)
class Upload:
    """A file that is only in memory, with as much of a Path as importing one file asks for."""

    name: str
    content: bytes = field(repr=False)

    def __str__(self) -> str:
        return self.name

    def exists(self) -> bool:
        return True

    def is_dir(self) -> bool:
        return False

    def open(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(io.BytesIO(self.content))


@action(May.MANAGE, "imports.load", "Import data")
def load(
    *,
    actor: Actor,
    paths: Iterable[Path | Upload],
    owner: str | None = None,
    project: str = identifiers.DEFAULT_PROJECT,
    environment: str = identifiers.DEFAULT_ENVIRONMENT,
    maps: Iterable[str] = (),
    erased: Mapping[str, str] | None = None,
    progress: run.Progress | None = None,
) -> Job:
    """Import all of `paths` or nothing. `project` and `environment` apply to data that names none.

    Each of `maps` is FIELD=KEY. `erased` has the pseudonyms to warn of, each with its erasure's reference.
    """
    job = Job(
        workspace=actor.workspace,
        owner=None if owner is None else identifiers.parse_id(owner),
        project=identifiers.check_name(project, "project"),
        environment=identifiers.check_name(environment, "environment"),
        paths=mapping.parse(maps),
        erased=erased or {},
    )
    try:
        with waiting.importing(job.workspace):
            run.load(job, cast("Iterable[Path]", paths), progress)
            subjects = job.workspace.pseudonyms(job.returned)
            log.record(actor, Event.IMPORTED, reference="", subjects=subjects, **job.counts)
    except IntegrityError:
        raise Problem(
            "Something else changed the same people meanwhile, so nothing was imported. Run it again.",
            code="conflict",
        ) from None
    return job
