"""Make and revoke API keys."""

from typing import Annotated

import typer

from console.accounts import keys
from console.audit.actors import Actor
from console.management import shell, terminal


class Command(shell.Base):
    help = __doc__

    @shell.subcommand()
    def add(
        self,
        actor: Actor,
        name: str,
        scope: Annotated[
            list[str], typer.Option(help="Any of store,erase,requests,audit, or assistant alone.")
        ],
    ) -> terminal.Answer:
        """Make a key, and show it once."""
        key = keys.add(actor=actor, name=name, scopes=",".join(scope).split(","))
        return terminal.Answer({"name": name, "key": key}, f"The key, shown only now: {key}")

    @shell.subcommand("list")
    def list_all(self, actor: Actor) -> terminal.Answer:
        """List the workspace's keys."""
        found = keys.listed(actor=actor)
        rows = [{"name": key.name, "scopes": key.scopes.split(), "revoked": key.revoked} for key in found]
        cells = [(key.name, key.scopes, "revoked" if key.revoked else "active") for key in found]
        return terminal.Answer({"keys": rows}, terminal.table(["Name", "Scopes", "State"], cells))

    @shell.subcommand()
    def revoke(self, actor: Actor, name: str) -> terminal.Answer:
        """Stop a key from working, at once."""
        keys.revoke(actor=actor, name=name)
        return terminal.Answer({"name": name, "revoked": True}, f"Revoked {name}.")
