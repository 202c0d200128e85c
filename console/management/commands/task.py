"""Add, change and close the tasks that people must do by hand."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.models import ManualTask, TaskKind
from console.desk.requests import assignment, attachments, manual_tasks, queries
from console.management import shell, terminal

Ref = Annotated[str, typer.Argument(metavar="TASK", help="The task's reference.")]
Evidence = Annotated[
    str, typer.Option("--reference", help="Such as the vendor's case number. It is kept after erasure.")
]


class Command(shell.Base):
    help = __doc__

    @shell.subcommand("list")
    def list_all(
        self,
        actor: Actor,
        owner: Annotated[str, typer.Option(help="A name, me or nobody.")] = "",
        late: Annotated[bool, typer.Option("--late", help="Only those that are overdue.")] = False,
        closed: Annotated[bool, typer.Option("--all", help="Closed ones too.")] = False,
    ) -> terminal.Answer:
        """List open tasks, soonest due first."""
        tasks = manual_tasks.listed(actor=actor, closed=closed)
        tasks = assignment.narrow(
            actor, tasks, who=owner, due=assignment.Due.OVERDUE if late else "", field="owner"
        )
        rows = [_summary(actor, task) for task in tasks]
        keys = ["reference", "request", "kind", "source", "owner", "due"]
        cells = [[*map(row.get, keys), "overdue" if row["overdue"] else row["state"]] for row in rows]
        return terminal.Answer({"tasks": rows}, terminal.table([*map(str.title, keys), "State"], cells))

    @shell.subcommand()
    def add(
        self,
        actor: Actor,
        request: Annotated[str, typer.Argument(metavar="REF", help="The request's reference.")],
        description: Annotated[str, typer.Option(help="What must be done. Stored encrypted.")],
        kind: TaskKind = TaskKind.OTHER,
        source: Annotated[str, typer.Option(help="Where it is to delete, or get a copy.")] = "",
        owner: Annotated[str, typer.Option(help="Default: you.")] = "",
        due: Annotated[
            datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Default: with the request.")
        ] = None,
        reference: Evidence = "",
    ) -> terminal.Answer:
        """Add a task to a request."""
        task = manual_tasks.add(
            actor=actor,
            request=queries.get(actor=actor, reference=request),
            kind=kind.value,
            description=description,
            source=source,
            owner=owner,
            due=due.date() if due else None,
            vendor_reference=reference,
        )
        return terminal.Answer(_summary(actor, task), f"Added {task.reference}, due {task.due}.")

    @shell.subcommand()
    def show(self, actor: Actor, task: Ref) -> terminal.Answer:
        """Show a task and, while it is open, the IDs that it is about."""
        found = manual_tasks.get(actor=actor, reference=task)
        ids = manual_tasks.ids(actor=actor, task=found)
        return terminal.Answer(
            _summary(actor, found) | {"ids": ids},
            f"{found.reference}: {found.title}, "
            + (f"{found.state}." if found.closed_at else f"due {found.due}."),
            manual_tasks.held(found) or found.description,
            "IDs: " + ", ".join(ids) if ids else "",
        )

    @shell.subcommand()
    def change(
        self,
        actor: Actor,
        task: Ref,
        owner: Annotated[str, typer.Option(help="A name, me or nobody.")] = "",
        due: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"])] = None,
    ) -> terminal.Answer:
        """Give a task to someone else, or move its date."""
        found = manual_tasks.get(actor=actor, reference=task)
        manual_tasks.change(actor=actor, task=found, owner=owner, due=due.date() if due else None)
        said = f"{found.reference} is assigned to {found.owner or 'nobody'}, and due {found.due}."
        return terminal.Answer(_summary(actor, found), said)

    @shell.subcommand()
    def attach(self, actor: Actor, task: Ref, file: Path) -> terminal.Answer:
        """Add a file of the person's data to a task to get a copy. It goes into their package."""
        found = manual_tasks.get(actor=actor, reference=task)
        with file.open("rb") as stream:
            attachments.add(
                actor=actor, task=found, name=file.name, content=stream.read(attachments.MAX_BYTES + 1)
            )
        said = f"The file is attached. Close {found.reference} once it has them all."
        return terminal.Answer(_summary(actor, found), said)

    @shell.subcommand()
    def cancel(self, actor: Actor, task: Ref) -> terminal.Answer:
        """Close a task without saying that it was done."""
        found = manual_tasks.get(actor=actor, reference=task)
        manual_tasks.cancel(actor=actor, task=found)
        return terminal.Answer(_summary(actor, found), f"{found.reference} is cancelled.")

    @shell.subcommand()
    def close(self, actor: Actor, task: Ref, reference: Evidence = "") -> terminal.Answer:
        """Record that a task is done. What its source could not delete becomes attested."""
        found = manual_tasks.get(actor=actor, reference=task)
        attested = manual_tasks.close(actor=actor, task=found, vendor_reference=reference)
        return terminal.Answer(
            _summary(actor, found) | {"attested": attested},
            f"{found.reference} is closed.",
            "Your word is on record, and there is a new receipt." if attested else "",
        )


def _summary(actor: Actor, task: ManualTask) -> dict[str, Any]:
    return {
        "reference": task.reference,
        "request": task.request.reference,
        "kind": task.kind,
        "source": task.source or None,
        "description": task.description if actor.may(May.LOOK_UP) else None,
        "owner": task.owner.username if task.owner else None,
        "due": task.due,
        "state": task.state,
        "overdue": task.overdue,
        "vendor_reference": task.vendor_reference or None,
    }
