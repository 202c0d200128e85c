"""Tell the helpdesk when a request changes state."""

from typing import Annotated

import typer

from console.audit.actors import Actor
from console.desk.notifications import webhooks
from console.management import shell, terminal


class Command(shell.Base):
    help = __doc__

    @shell.subcommand("set")
    def turn_on(
        self, actor: Actor, url: Annotated[str, typer.Argument(metavar="URL", help="Where to post events.")]
    ) -> terminal.Answer:
        """Set the address, and print a new signing secret. Any earlier secret stops working."""
        hook = webhooks.turn_on(actor=actor, url=url)
        return terminal.Answer(
            {"origin": webhooks.origin(hook), "secret": hook.secret},
            f"Events go to {webhooks.origin(hook)}. Try it with `expunge webhook test`.",
            "" if hook.url.startswith("https:") else "Over http://, they are signed but not encrypted.",
            f"Signing secret, shown only now: {hook.secret}",
        )

    @shell.subcommand()
    def off(self, actor: Actor) -> terminal.Answer:
        """Stop posting, forget the secret and drop undelivered events."""
        dropped = webhooks.turn_off(actor=actor)
        return terminal.Answer(
            {"dropped": dropped},
            "The webhook is off.",
            f"Undelivered events dropped: {dropped:,}." if dropped else "",
        )

    @shell.subcommand()
    def test(self, actor: Actor) -> terminal.Answer:
        """Post a signed test event now."""
        status = webhooks.test(actor=actor)
        return terminal.Answer({"status": status}, f"Delivered. The server answered {status}.")
