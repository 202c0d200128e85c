"""Add, try and remove the queries that say who someone is."""

from typing import Annotated, Any

import typer

from console.accounts.roles import May
from console.audit.actors import Actor
from console.management import shell, terminal
from console.upkeep import links
from console.upkeep.links import Tried
from memory.addresses import without_password
from memory.identity.links import KINDS

_KINDS = f"{', '.join(KINDS)}, or an identity provider's prefix."


class Command(shell.Base):
    help = __doc__

    @shell.subcommand()
    def add(
        self,
        actor: Actor,
        name: str,
        from_kind: Annotated[str, typer.Option("--from", metavar="KIND", help=f"The first column: {_KINDS}")],
        to_kind: Annotated[str, typer.Option("--to", metavar="KIND", help="The second column.")],
        url: Annotated[str, typer.Option(help="sqlite:///PATH, postgresql://… or mariadb://…, or @FILE.")],
        query: Annotated[
            str, typer.Option(metavar="SQL", help="Such as: SELECT email, id FROM users. Or @FILE.")
        ],
        source: Annotated[str, typer.Option(help="The only source that its conversations are in.")] = "",
    ) -> terminal.Answer:
        """Try a link, and add it if it works."""
        url, query = terminal.or_file(url), terminal.or_file(query)
        added = links.add(
            actor=actor, name=name, source=source, from_kind=from_kind, to_kind=to_kind, url=url, query=query
        )
        return _answer(actor, [added], f"Added {name}.")

    @shell.subcommand("list")
    def list_all(self, actor: Actor) -> terminal.Answer:
        """List the links, with their health when last tried."""
        return _answer(actor, [Tried(link, []) for link in links.listed(actor=actor)], tried=False)

    @shell.subcommand()
    def check(self, actor: Actor, name: Annotated[str | None, typer.Argument()] = None) -> terminal.Answer:
        """Try a link, or each one, and show its first rows."""
        return _answer(actor, links.check(actor=actor, name=name))

    @shell.subcommand()
    def remove(self, actor: Actor, name: str) -> terminal.Answer:
        """Forget a link. Its database is not touched."""
        links.remove(actor=actor, name=name)
        return terminal.Answer({"name": name}, f"Removed {name}.")


def _answer(actor: Actor, found: list[Tried], said: str = "", *, tried: bool = True) -> terminal.Answer:
    operates = actor.may(May.OPERATE)
    data = [
        {
            "name": link.name,
            "from": link.from_kind,
            "to": link.to_kind,
            "source": link.source or None,
            "ok": not link.problem,
            "problem": link.problem or None,
            "checked_at": link.checked_at,
            "url": without_password(link.values["url"]) if operates else None,
            "query": link.values["query"] if operates else None,
            "rows": rows,
        }
        for link, rows, *_ in found
    ]
    cells = [
        (link.name, link.from_kind, link.to_kind, link.source, link.problem or "Working")
        for link, *_ in found
    ]
    lines: list[Any] = [said, terminal.table(["Link", "From", "To", "Source", "Health"], cells)]
    for each in found if tried else ():
        lines += [f"{each.link.name}: {text}" for text in (each.said, *each.warnings) if text]
        if each.rows:
            lines += [
                f"\nThe first rows of {each.link.name}:",
                terminal.table([each.link.from_kind, each.link.to_kind], each.rows),
            ]
        lines += each.coverage
    return terminal.Answer(
        {"links": data}, *lines, incomplete=tried and any(link.problem for link, *_ in found)
    )
