"""Load conversations and memory folders into the built-in store."""

import shlex
import sys
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

from console.audit.actors import Actor
from console.erasure import history
from console.management import shell, terminal
from console.people import imports
from memory.identity.identifiers import DEFAULT_ENVIRONMENT, DEFAULT_PROJECT
from memory.store.importing.job import SKIPS_NAMED, Job

_ADDED = ("members", "files", "conversations", "messages")
_REMARKS = {
    "updated": "Files and conversations updated",
    "unchanged": "Files and conversations already there",
    "merged": "Members given their UUID from members.jsonl",
    "ownerless": "Conversations that name no member, and so are found only by conv:<id>",
    "erased": "Erased IDs that have data again",
    "skipped": "Skipped",
}


class Command(shell.Base):
    help = __doc__

    @shell.answers
    def handle(
        self,
        actor: Actor,
        paths: Annotated[
            list[Path],
            typer.Argument(
                metavar="PATH...",
                help="A conversation file (JSON Lines or a JSON array), a memory/ folder or the folder that "
                "holds it, or with --owner one person’s folder of notes.",
            ),
        ],
        owner: Annotated[
            str | None, typer.Option(metavar="ID", help="Whose it all is, such as user:cust-123.")
        ] = None,
        project: Annotated[
            str, typer.Option(metavar="NAME", help="The project of data that names none.")
        ] = DEFAULT_PROJECT,
        environment: Annotated[
            str, typer.Option(metavar="NAME", help="The environment of data that names none.")
        ] = DEFAULT_ENVIRONMENT,
        maps: Annotated[
            list[str] | None,
            typer.Option(
                "--map",
                metavar="FIELD=KEY",
                help="Where the file keeps a field, as a dotted path: owner_key=meta.customer. "
                "With no KEY, it has none.",
            ),
        ] = None,
    ) -> terminal.Answer:
        with Progress(
            SpinnerColumn(),
            "Importing {task.description}",
            TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            disable=not sys.stderr.isatty(),
        ) as display:
            task = display.add_task("", total=None)
            job = imports.load(
                actor=actor,
                paths=paths,
                owner=owner,
                project=project,
                environment=environment,
                maps=maps or (),
                erased=history.erased(actor.workspace),
                progress=lambda counts: display.update(task, description=_added(counts)),
            )
        warnings = list(_warnings(job))
        for warning in warnings:
            print(f"expunge: {terminal.printable(warning)}", file=sys.stderr)
        data = {**job.counts, "skips": job.skips, "read_as": job.read_as, "warnings": warnings}
        return terminal.Answer(data, *_summary(job), incomplete=bool(job.skips))


def _warnings(job: Job) -> Iterator[str]:
    for identifier, reference in islice(job.returned.items(), SKIPS_NAMED):
        yield (
            f"Warning: {identifier} was erased under {reference}, and this import brings data about them back. "
            f"Unless it is new, erase it again: expunge request open {shlex.quote(identifier)}"
        )
    if len(job.returned) > SKIPS_NAMED:
        yield f"Warning: it also brings back {len(job.returned) - SKIPS_NAMED:,} more erased IDs."


def _added(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{counts[name]:,} {name[:-1] if counts[name] == 1 else name}" for name in _ADDED)


def _summary(job: Job) -> Iterator[str]:
    yield f"Added {_added(job.counts)}."
    if job.read_as:
        yield "Read as: " + " ".join(f"--map {name}={path}" for name, path in job.read_as.items())
    yield from (f"{remark}: {job.counts[name]:,}" for name, remark in _REMARKS.items() if job.counts[name])
    yield from (f"  {skip['path']}: {skip['reason']}" for skip in job.skips)
    if unnamed := job.counts["skipped"] - len(job.skips):
        yield f"  and {unnamed:,} more"
