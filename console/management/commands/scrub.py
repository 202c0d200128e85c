"""Rewrite the database's files without what was deleted."""

from console.audit.actors import Actor
from console.erasure import scrub
from console.management import shell, terminal


class Command(shell.Base):
    help = __doc__

    @shell.answers
    def handle(self, actor: Actor) -> terminal.Answer:
        report = scrub.rewrite(actor=actor)
        return terminal.Answer(
            report, *report["done"], *(f"Not scrubbed: {each}" for each in report["not_done"])
        )
