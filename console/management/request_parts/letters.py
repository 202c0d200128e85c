"""The `request` sub-commands that write to the person."""

import sys
from typing import Annotated

import typer

from console.audit.actors import Actor
from console.desk.languages import Language
from console.desk.letters import sending
from console.desk.letters.writing import LetterKind
from console.desk.mail import identity_codes, outgoing
from console.desk.models import ErasureRequest, Mail
from console.desk.requests import decisions, planning
from console.management import shell, terminal
from console.management.request_parts import on_request
from console.management.request_parts.answers import mail_summary, show_request

Which = Annotated[LetterKind | None, typer.Option(help="Default: the one to send next.")]
In = Annotated[Language | None, typer.Option(help="Default: the request's.")]
To = Annotated[str, typer.Option(metavar="ADDRESS", help="Which of their addresses, if they have several.")]


class LetterCommands(shell.Base):
    @on_request()
    def letter(
        self,
        actor: Actor,
        request: ErasureRequest,
        kind: Which = None,
        language: In = None,
        current: Annotated[
            bool, typer.Option("--current", help="As it reads now, even if it was sent.")
        ] = False,
    ) -> terminal.Answer:
        """Print a letter to the person, as plain text."""
        letter = sending.preview(
            actor=actor, request=request, kind=kind or "", current=current, language=language or ""
        )
        for caution in letter.cautions:
            print(f"expunge: {caution}", file=sys.stderr)
        facts = {
            name: getattr(letter, name)
            for name in ("kind", "language", "text", "cautions", "systems", "sent_on")
        }
        return terminal.Answer(facts, letter.text)

    @on_request()
    def send(
        self,
        actor: Actor,
        request: ErasureRequest,
        kind: Which = None,
        language: In = None,
        to: To = "",
        fill: Annotated[
            list[str] | None,
            typer.Option(metavar="TEXT", help="What goes in each gap in square brackets, in order."),
        ] = None,
        again: Annotated[
            bool, typer.Option("--again", help="Although it may have gone. For a package, send a new link.")
        ] = False,
    ) -> terminal.Answer:
        """E-mail a letter, or a link to the approved package, to the person's confirmed address."""
        how = {
            "kind": kind.value if kind else "",
            "language": language.value if language else "",
            "address": to,
        }
        return _tried(
            request, sending.send(actor=actor, request=request, fill=fill or (), again=again, **how)
        )

    @on_request("send-code")
    def send_code(self, actor: Actor, request: ErasureRequest, to: To = "") -> terminal.Answer:
        """E-mail a code, by which the person confirms their address and the accounts that a link ties to it."""
        return _tried(request, identity_codes.send(actor=actor, request=request, address=to))

    @on_request("enter-code")
    def enter_code(
        self, actor: Actor, request: ErasureRequest, code: Annotated[str, typer.Argument(metavar="CODE")]
    ) -> terminal.Answer:
        """Enter the code that the person has given you, and submit the plan."""
        identity_codes.enter(actor=actor, request=request, code=code)
        if planning.under_way(request):
            decisions.submit(actor=actor, request=request, if_identified=True)
        return show_request(actor, request)


def _tried(request: ErasureRequest, mail: Mail) -> terminal.Answer:
    outgoing.send_now(request)
    mail.refresh_from_db()
    data = request.summary() | {"mail": mail_summary(mail)}
    if mail.status == Mail.Status.SENT:
        return terminal.Answer(
            data, f"Sent to {mail.address}: {mail.kind}, in {Language(mail.language).label}."
        )
    earlier = request.mail.filter(status=Mail.Status.WAITING).exclude(error="").last()
    cause = mail.error or (earlier.error if earlier else "")
    later = " A running server will try again." if mail.on_its_way else ""
    return terminal.Answer(
        data, failure=f"{'Not sent yet' if later else mail.get_status_display()}. {cause}{later}"
    )
