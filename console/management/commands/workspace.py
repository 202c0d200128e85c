"""Add, list, configure and delete workspaces."""

from typing import Annotated

import typer
from django_typer.management import command

from console.accounts import workspaces
from console.audit.actors import Actor
from console.management import shell
from memory.models import Workspace


class Command(shell.Base):
    help = __doc__

    @command()
    @shell.answers
    def add(self, name: str) -> shell.Answer:
        """Create a workspace."""
        shell.prepare_database()
        workspaces.add(name=name)
        return shell.Answer({"name": name}, f"Created the workspace {name}.")

    @command("list")
    @shell.answers
    def list_all(self) -> shell.Answer:
        """List the workspaces."""
        shell.prepare_database()
        rows = list(Workspace.objects.filter(deleted_at=None).values("name", *workspaces.SETTINGS))
        columns = [name.replace("_", " ").capitalize() for name in ["name", *workspaces.SETTINGS]]
        return shell.Answer(
            {"workspaces": rows},
            shell.table(columns, [list(map(str, row.values())) for row in rows]),
        )

    @command("set")
    @shell.answers
    def configure(
        self,
        actor: Actor,
        time_zone: Annotated[str | None, typer.Option("--timezone", help="Such as Europe/Berlin.")] = None,
        self_approval: Annotated[
            bool | None, typer.Option(help="Let one person both ask and approve. Every receipt says so.")
        ] = None,
    ) -> shell.Answer:
        """Change a workspace's settings."""
        given = {"time_zone": time_zone, "self_approval": self_approval}
        workspaces.configure(
            actor=actor, **{name: value for name, value in given.items() if value is not None}
        )
        now = {name: getattr(actor.workspace, name) for name in workspaces.SETTINGS}
        return shell.Answer(now, *(f"{name}: {value}" for name, value in now.items()))
