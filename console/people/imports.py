"""Loading conversations and memory into the built-in store."""

from collections.abc import Iterable, Mapping
from pathlib import Path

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


@action(May.MANAGE, "imports.load", "Import data")
def load(
    *,
    actor: Actor,
    paths: Iterable[Path],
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
            run.load(job, paths, progress)
            subjects = job.workspace.pseudonyms(job.returned)
            log.record(actor, Event.IMPORTED, reference="", subjects=subjects, **job.counts)
    except IntegrityError:
        raise Problem(
            "Something else changed the same people meanwhile, so nothing was imported. Run it again.",
            code="conflict",
        ) from None
    return job
