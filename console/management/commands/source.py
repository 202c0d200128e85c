"""Connect, test and remove the places where agents keep data."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.requests import rechecks
from console.management import shell, terminal
from console.management.request_parts.answers import show_request
from console.upkeep import coverage, discovery, remedies, sources
from console.upkeep.coverage import Account
from console.upkeep.sources import Checked
from memory.sources import registry

if TYPE_CHECKING:
    from memory.sources.kinds.sql.discovery.proposal import Proposal

Values = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A value written @FILE is read from that file."),
]


class Command(shell.Base):
    help = __doc__

    @shell.subcommand(context_settings={"allow_extra_args": True})
    def add(
        self,
        actor: Actor,
        context: typer.Context,
        name: str,
        kind: Annotated[str, typer.Option(help=f"One of: {', '.join(registry.kinds())}.")],
        values: Values = None,
    ) -> terminal.Answer:
        """Connect a source, and test it."""
        row = sources.add(actor=actor, name=name, kind=kind, values=_values([*(values or ()), *context.args]))
        return _answer(actor, [row], f"Added {name}.", incomplete=bool(row.row.problem))

    @shell.subcommand()
    def discover(
        self,
        actor: Actor,
        url: Annotated[
            str, typer.Argument(metavar="URL", help="sqlite:///PATH, postgresql://… or mariadb://…")
        ],
        output: terminal.Output,
        example: Annotated[
            list[str] | None,
            typer.Option(metavar="ID", help="Any one customer’s ID. One with much data is best."),
        ] = None,
        schema: Annotated[str, typer.Option(help="On PostgreSQL, the only one to map.")] = "",
    ) -> terminal.Answer:
        """Work out how a SQL database ties its rows to people, and write that as a map. It only reads."""
        with terminal.writing(output) as stream:
            found = discovery.propose(
                actor=actor, url=terminal.or_file(url), examples=example or (), schema=schema
            )
            stream.write(found.text.encode())
        return _proposed(found, output, schema, asked=bool(example))

    @shell.subcommand("set")
    def change(self, actor: Actor, name: str, values: Values = None) -> terminal.Answer:
        """Change some of a source's settings, and test it."""
        checked = sources.change(actor=actor, name=name, values=_values(values or []))
        return _answer(actor, [checked], incomplete=bool(checked.row.problem))

    @shell.subcommand("list")
    def list_all(self, actor: Actor) -> terminal.Answer:
        """List the sources, with their health when last tested."""
        return _answer(actor, [Checked(row) for row in sources.listed(actor=actor)], incomplete=False)

    @shell.subcommand()
    def check(self, actor: Actor, name: Annotated[str | None, typer.Argument()] = None) -> terminal.Answer:
        """Test that a source, or each one, is reachable, and count how much of its data is someone's."""
        checked = sources.check(actor=actor, name=name)
        return _answer(actor, checked, incomplete=not all(each.ok for each in checked))

    @shell.subcommand()
    def share(
        self,
        actor: Actor,
        name: str,
        reason: Annotated[str, typer.Option(help="Why it belongs to no one person.")],
        pattern: Annotated[
            str, typer.Option(help="Such as faq.**. Default: what is unattributed today.")
        ] = "",
    ) -> terminal.Answer:
        """Declare data shared. It is still searched, and no longer prevents a complete result."""
        account = coverage.share(actor=actor, name=name, reason=reason, pattern=pattern)
        return _counted(account, "The declaration is recorded.")

    @shell.subcommand()
    def unshare(self, actor: Actor, name: str) -> terminal.Answer:
        """Withdraw every declaration that a source's data is shared."""
        return _counted(coverage.unshare(actor=actor, name=name), "The declarations are withdrawn.")

    @shell.subcommand()
    def purge(self, actor: Actor, name: str) -> terminal.Answer:
        """Open a request to erase what the library's own deletes left behind. A second person approves it."""
        return show_request(actor, rechecks.purge(actor=actor, source=name))

    @shell.subcommand()
    def remove(self, actor: Actor, name: str) -> terminal.Answer:
        """Disconnect a source. Its data is not touched."""
        sources.remove(actor=actor, name=name)
        return terminal.Answer({"name": name}, f"Removed {name}. Its data is as it was.")


def _proposed(found: "Proposal", output: Path, schema: str, *, asked: bool) -> terminal.Answer:
    explained = {
        name: entry for name, entry in found.map.entries.items() if entry.is_tied or entry.is_nobodys
    }
    tables = [
        {
            "name": name,
            "erase": entry.erase,
            "ties": list(map(str, entry.ties)),
            "conversation": bool(entry.conversation),
        }
        for name, entry in found.map.entries.items()
    ]
    rows = [(name, "; ".join(map(str, entry.ties)), entry.erase) for name, entry in explained.items()]
    lines: list[Any] = [
        f"Wrote the map to {output}.",
        terminal.table(["Table", "Tied by", "Erasure"], rows) if rows else "",
    ]
    lines += found.cautions
    if not found.found:
        lines.append(
            "No table is sure to be the example’s. Check the ID or, if it is a number, add their e-mail address as a "
            "second --example."
            if asked
            else "With no --example, no tie can be confirmed."
        )
    if found.to_explain:
        lines.append(
            f"Not explained, so every erasure is partial until the map does: {', '.join(found.to_explain)}."
        )
    settings = shlex.join(["--set", f"map=@{output}", *["--set", f"schema={schema}"] * bool(schema)])
    lines.append(f"Read it, and then: expunge source add NAME --kind sql --set url=URL {settings}")
    lines += [
        f"It offers a link: expunge link add {link.name} --from {link.from_kind} --to {link.to_kind} --url URL "
        f"--query {shlex.quote(link.query)}"
        for link in found.links
    ]
    data = {"output": str(output), "found": found.found, "tables": tables, "unexplained": found.to_explain}
    return terminal.Answer(
        data | {"links": [each._asdict() for each in found.links]}, *lines, incomplete=not found.found
    )


def _values(pairs: list[str]) -> dict[str, str]:
    values = {}
    for key, equals, value in (pair.partition("=") for pair in pairs):
        if not equals:
            raise typer.BadParameter("write each setting as --set KEY=VALUE.")
        values[key.strip()] = terminal.or_file(value)
    return values


def _answer(actor: Actor, checked: list[Checked], said: str = "", *, incomplete: bool) -> terminal.Answer:
    data: list[dict[str, Any]] = [
        {
            "name": each.row.name,
            "kind": each.row.kind,
            "ok": each.ok,
            "problem": None if each.ok else each.health,
            "coverage": each.row.coverage,
            "shapes": dict(each.account.shapes) if each.account and actor.may(May.LOOK_UP) else {},
            "checked_at": each.row.checked_at,
            "settings": sources.shown(actor, each.row),
        }
        for each in checked
    ]
    table = terminal.table(
        ["Source", "Kind", "Health"], [(each.row.name, each.row.kind, each.health) for each in checked]
    )
    lines = [line for each in checked if each.account for line in _coverage_lines(each.account)]
    return terminal.Answer({"sources": data}, said, table, *lines, incomplete=incomplete)


def _counted(account: Account, said: str) -> terminal.Answer:
    data = {"name": account.source.name, "coverage": account.totals}
    return terminal.Answer(
        data, said, account.error, *_coverage_lines(account), incomplete=bool(account.error)
    )


def _coverage_lines(account: Account) -> list[str]:
    name = account.source.name
    lines = [f"{name}: {sentence}" for sentence in account.sentences]
    if account.untied:
        lines += [
            "Names that are tied to nobody look like: "
            + ", ".join(f"{shape} ({count:,})" for shape, count in account.shapes),
            "Until that is mended, every erasure is partial. You can:",
            *(f"  {each.advice}\n    {each.command}" for each in remedies.for_source(account.source)),
        ]
    if account.leftovers:
        lines.append(f"Leftovers make every erasure partial. Erase them with: expunge source purge {name}")
    return lines
