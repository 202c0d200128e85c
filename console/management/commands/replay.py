"""After a restore, repeat the holds and erasures that the database has forgotten."""

from dataclasses import asdict
from typing import Annotated

import typer

from console.audit.actors import Actor
from console.desk import replay
from console.management import shell, terminal


class Command(shell.Base):
    help = __doc__

    @shell.answers
    def handle(
        self,
        actor: Actor,
        confirm: terminal.Confirm = False,
        accept_lost: Annotated[
            bool, typer.Option("--accept-lost", help="Go on though the ledger has gaps.")
        ] = False,
    ) -> terminal.Answer:
        done = replay.replay_ledger(actor=actor, confirm=confirm, accept_lost=accept_lost)
        lists = {"Holds": done.holds, "Releases": done.releases, "Erasures": done.erasures}
        lines = [f"{title}: {', '.join(references)}" for title, references in lists.items() if references]
        if not lines:
            lines = ["In this workspace, the database has forgotten no hold or erasure."]
        elif confirm:
            lines.append("These have been repeated.")
        if not confirm and (done.restored or any(lists.values())):
            lines.append("Nothing has changed. Run it again with --confirm.")
        return terminal.Answer(
            asdict(done) | {"confirmed": confirm},
            *lines,
            *(f"{each} left something. See `expunge request show {each}`." for each in done.unfinished),
            *(
                f"Another workspace awaits its replay: run this with --workspace {each}."
                for each in done.other_workspaces
            ),
            incomplete=bool(done.unfinished or done.other_workspaces),
        )
