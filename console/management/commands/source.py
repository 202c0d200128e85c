"""Connect, test and remove the places where agents keep data."""

from pathlib import Path
from typing import Annotated, Any

import typer
from django_typer.management import command

from console.audit.actors import Actor
from console.management import shell
from console.upkeep import sources
from memory.models import SourceConfig
from memory.search import encodings
from memory.sources import registry

Values = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A value written @FILE is read from that file."),
]


class Command(shell.Base):
    help = __doc__

    @command(context_settings={"allow_extra_args": True})
    @shell.answers
    def add(
        self,
        actor: Actor,
        context: typer.Context,
        name: str,
        kind: Annotated[str, typer.Option(help=f"One of: {', '.join(registry.KINDS)}.")],
        values: Values = None,
    ) -> shell.Answer:
        """Connect a source, and test it."""
        row = sources.add(actor=actor, name=name, kind=kind, values=_values([*(values or ()), *context.args]))
        return _answer(actor, [row], f"Added {name}.")

    @command("set")
    @shell.answers
    def change(self, actor: Actor, name: str, values: Values = None) -> shell.Answer:
        """Change some of a source's settings, and test it."""
        return _answer(actor, [sources.change(actor=actor, name=name, values=_values(values or []))])

    @command("list")
    @shell.answers
    def list_all(self, actor: Actor) -> shell.Answer:
        """List the sources, with their health when last tested."""
        answer = _answer(actor, list(sources.listed(actor=actor)))
        answer.incomplete = False
        return answer

    @command()
    @shell.answers
    def check(self, actor: Actor, name: Annotated[str | None, typer.Argument()] = None) -> shell.Answer:
        """Test that a source, or each one, is reachable and sees everyone's data."""
        return _answer(actor, sources.check(actor=actor, name=name))

    @command()
    @shell.answers
    def remove(self, actor: Actor, name: str) -> shell.Answer:
        """Disconnect a source. Its data is not touched."""
        sources.remove(actor=actor, name=name)
        return shell.Answer({"name": name}, f"Removed {name}. Its data is as it was.")


def _values(pairs: list[str]) -> dict[str, str]:
    values = {}
    for key, equals, value in (pair.partition("=") for pair in pairs):
        if not equals:
            raise typer.BadParameter("write each setting as --set KEY=VALUE.")
        if value.startswith("@"):
            value = encodings.decode(Path(value[1:]).expanduser().read_bytes())[0].removeprefix("\ufeff")
        values[key.strip()] = value
    return values


def _answer(actor: Actor, rows: list[SourceConfig], said: str = "") -> shell.Answer:
    data: list[dict[str, Any]] = [
        {
            "name": row.name,
            "kind": row.kind,
            "ok": not row.problem,
            "problem": row.problem or None,
            "checked_at": row.checked_at,
            "settings": sources.shown(actor, row),
        }
        for row in rows
    ]
    table = shell.table(
        ["Source", "Kind", "Health"], [(row.name, row.kind, row.problem or "Working") for row in rows]
    )
    return shell.Answer({"sources": data}, said, table, incomplete=any(row.problem for row in rows))
