"""Open, approve and follow people's requests."""

from datetime import datetime
from typing import Annotated, Any

import typer

from console.audit.actors import Actor
from console.desk.languages import Language
from console.desk.models import ErasureRequest, Refusal, Regime, RequestKind, State, Verification
from console.desk.packages import handling
from console.desk.requests import assignment, decisions, intake, matches, queries
from console.desk.requests.assignment import Due
from console.erasure.models import Ground
from console.management import shell, terminal
from console.management.request_parts import Note, Ref, on_request, packages
from console.management.request_parts.answers import show_request
from console.management.request_parts.case_file import CaseFileCommands
from console.management.request_parts.clock import ClockCommands
from console.management.request_parts.letters import LetterCommands
from console.management.request_parts.masks import MaskCommands
from console.management.request_parts.tickets import TicketImport
from console.people.models import Basis
from memory.search.cuts import Extent

Keys = Annotated[list[str], typer.Argument(metavar="KEY...", help="As `show` prints them.")]
WithBasis = Annotated[
    Basis | None, typer.Option(help="Records why restricted conversations may go in the package.")
]
Wait = Annotated[bool, typer.Option("--wait", help="Run the erasure now and wait. No server is needed.")]


class Command(TicketImport, CaseFileCommands, ClockCommands, LetterCommands, MaskCommands):
    help = __doc__

    @shell.subcommand("open")
    def open_request(
        self,
        actor: Actor,
        ids: Annotated[
            list[str] | None, typer.Argument(metavar="[ID]...", help="One person's e-mail address or IDs.")
        ] = None,
        kind: RequestKind = RequestKind.ERASURE,
        verified: Annotated[
            Verification | None, typer.Option(help="How identity was confirmed. Submits the plan at once.")
        ] = None,
        ticket: Annotated[str, typer.Option(help="The helpdesk's reference.")] = "",
        received: Annotated[
            datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Default: today.")
        ] = None,
        regime: Annotated[Regime | None, typer.Option(help="Default: the workspace's usual law.")] = None,
        language: Annotated[Language | None, typer.Option(help="Default: the workspace's usual one.")] = None,
        mention: Annotated[
            list[str] | None,
            typer.Option(metavar="TEXT", help="A confirmed name or address to remove from others’ data."),
        ] = None,
    ) -> terminal.Answer:
        """Open a request for one person. With no address or ID yet, its clock still runs."""
        request = intake.open_request(
            actor=actor,
            ids=ids or (),
            kind=kind.value,
            verified=verified.value if verified else "",
            ticket=ticket,
            received=received.date() if received else None,
            regime=regime.value if regime else "",
            language=language.value if language else "",
            mentions=mention or (),
        )
        return show_request(actor, request)

    @on_request()
    def confirm(
        self,
        actor: Actor,
        request: ErasureRequest,
        verified: Annotated[Verification, typer.Option(help="How identity was confirmed.")],
        note: Note = "",
        ids: Annotated[
            list[str] | None, typer.Option("--id", metavar="ID", help="Add this ID first.")
        ] = None,
    ) -> terminal.Answer:
        """Record how identity was confirmed, and submit the plan."""
        intake.confirm_and_submit(
            actor=actor, request=request, method=verified.value, evidence=note, ids=ids or ()
        )
        return show_request(actor, request)

    @on_request()
    def submit(self, actor: Actor, request: ErasureRequest, basis: WithBasis = None) -> terminal.Answer:
        """Plan afresh, build the package if a copy is asked for, and submit for approval."""
        if basis:
            handling.record_basis(actor=actor, request=request, basis=basis.value)
        decisions.submit(actor=actor, request=request)
        return show_request(actor, request)

    @on_request()
    def strike(self, actor: Actor, request: ErasureRequest, keys: Keys) -> terminal.Answer:
        """Leave out mentions and possible matches that are someone else's."""
        matches.decide(actor=actor, request=request, strike=keys)
        return show_request(actor, request)

    @on_request()
    def claim(self, actor: Actor, request: ErasureRequest, keys: Keys) -> terminal.Answer:
        """Take possible matches as the person's. They join the plan, which someone else must approve."""
        matches.decide(actor=actor, request=request, claim=keys)
        return show_request(actor, request)

    @on_request()
    def remove(self, actor: Actor, request: ErasureRequest, extent: Extent, keys: Keys) -> terminal.Answer:
        """Say how much goes with these mentions. More than was proposed needs someone else's approval."""
        matches.decide(actor=actor, request=request, extents=dict.fromkeys(keys, extent.value))
        return show_request(actor, request)

    @on_request()
    def preview(
        self, actor: Actor, request: ErasureRequest, key: Annotated[str, typer.Argument(metavar="KEY")]
    ) -> terminal.Answer:
        """Read a possible match before you decide on it."""
        found = matches.preview(actor=actor, request=request, key=key)
        items = [
            {"name": each.item.name, "kind": each.item.kind, "text": each.text} for each in found.previews
        ]
        return terminal.Answer(
            found.match.summary() | {"excerpt": found.match.excerpt, "items": items, "not_shown": found.more},
            f"{found.match.name}, in {found.match.source}. {found.match.why}",
            *(f"\n{each['name']}:\n{each['text']}" for each in items),
            "" if items else found.match.excerpt,
            f"Not shown: {found.more:,}." if found.more else "",
        )

    @on_request()
    def approve(
        self,
        actor: Actor,
        request: ErasureRequest,
        wait: Wait = False,
        send: Annotated[
            bool | None,
            typer.Option(
                help="E-mail the answer once it is ready. Default: if they asked on the public page."
            ),
        ] = None,
    ) -> terminal.Answer:
        """Approve the plan, or the package, as submitted. Refuses if an ID or scope was added since."""
        cautions = decisions.approve(actor=actor, request=request, mail=send)
        answer = show_request(actor, request, wait)
        answer.data["cautions"], answer.lines = cautions, (*cautions, *answer.lines)
        return answer

    @shell.subcommand()
    def show(self, actor: Actor, reference: Ref, wait: Wait = False) -> terminal.Answer:
        """Show a request's state, plan and results."""
        return show_request(actor, queries.view(actor=actor, reference=reference), wait, afresh=True)

    @shell.subcommand("list")
    def list_all(
        self,
        actor: Actor,
        state: State | None = None,
        assignee: Annotated[str, typer.Option(help="A name, me or nobody.")] = "",
        late: Annotated[bool, typer.Option("--late", help="Only those that are overdue.")] = False,
        soon: Annotated[bool, typer.Option("--due-soon", help="Only those due within 7 days.")] = False,
        unacknowledged: Annotated[
            bool, typer.Option("--unacknowledged", help="Only California’s that need an acknowledgement.")
        ] = False,
        extendable: Annotated[
            bool, typer.Option("--extendable", help="Only those with 7 days or fewer left to extend.")
        ] = False,
    ) -> terminal.Answer:
        """List requests, soonest due first."""
        flags = {
            Due.OVERDUE: late,
            Due.SOON: soon,
            Due.ACKNOWLEDGEMENT: unacknowledged,
            Due.EXTENSION: extendable,
        }
        due = [each for each, given in flags.items() if given]
        if len(due) > 1:
            raise typer.BadParameter(
                "give only one of --late, --due-soon, --unacknowledged and --extendable."
            )
        requests = queries.queue(actor=actor).select_related("assignee")
        requests = assignment.narrow(actor, requests, who=assignee, due=due[0] if due else "")
        rows = [_with_assignee(request) for request in (requests.filter(state=state) if state else requests)]
        cells = [
            (
                row["reference"],
                row["ticket"],
                row["kind"],
                row["assignee"],
                row["state"],
                row["due"],
                row["outcome"] or ("overdue" if row["overdue"] else ""),
            )
            for row in rows
        ]
        return terminal.Answer(
            {"requests": rows},
            terminal.table(["Reference", "Ticket", "Kind", "Assignee", "State", "Due", ""], cells),
        )

    @on_request()
    def assign(
        self,
        actor: Actor,
        request: ErasureRequest,
        name: Annotated[str, typer.Argument(metavar="NAME", help="A staff member, me or nobody.")],
    ) -> terminal.Answer:
        """Give a request to someone."""
        assignment.assign(actor=actor, request=request, assignee=name)
        return terminal.Answer(
            _with_assignee(request),
            f"{request.reference} is assigned to {request.assignee or 'nobody'}.",
        )

    @on_request()
    def note(
        self, actor: Actor, request: ErasureRequest, text: Annotated[str, typer.Argument(metavar="TEXT")]
    ) -> terminal.Answer:
        """Add a note, which is deleted when the person is erased."""
        assignment.add_note(actor=actor, request=request, text=text)
        return terminal.Answer(request.summary(), f"The note is added to {request.reference}.")

    @on_request()
    def reject(
        self,
        actor: Actor,
        request: ErasureRequest,
        reason: Refusal = Refusal.OTHER,
        note: Note = "",
        exception: Annotated[Ground | None, typer.Option(help="Which one, for legal_exception.")] = None,
    ) -> terminal.Answer:
        """Refuse a request."""
        ground = exception.value if exception else ""
        decisions.reject(actor=actor, request=request, reason=reason.value, note=note, exception=ground)
        return show_request(actor, request)

    @on_request()
    def cancel(self, actor: Actor, request: ErasureRequest, note: Note = "") -> terminal.Answer:
        """Close a request that was taken back or opened by mistake."""
        decisions.cancel(actor=actor, request=request, note=note)
        return show_request(actor, request)

    @on_request()
    def retry(self, actor: Actor, request: ErasureRequest, wait: Wait = False) -> terminal.Answer:
        """Resume a request that needs attention, or build its package again."""
        decisions.retry(actor=actor, request=request)
        return show_request(actor, request, wait)

    @on_request()
    def close(
        self, actor: Actor, request: ErasureRequest, note: Note = "", wait: Wait = False
    ) -> terminal.Answer:
        """Stop retrying, and finish a request as partial."""
        decisions.close_as_partial(actor=actor, request=request, note=note)
        return show_request(actor, request, wait)

    @on_request()
    def read(self, actor: Actor, request: ErasureRequest, output: terminal.Output) -> terminal.Answer:
        """For an officer: write the readable copy of the package that awaits approval, as HTML."""
        return packages.read(actor, request, output)

    @on_request()
    def package(
        self,
        actor: Actor,
        request: ErasureRequest,
        output: terminal.Output,
        basis: WithBasis = None,
        fresh: Annotated[bool, typer.Option("--fresh", help="Build it again, for a new approval.")] = False,
    ) -> terminal.Answer:
        """Download the approved access package."""
        return packages.collect(actor, request, output, basis.value if basis else "", fresh)


def _with_assignee(request: ErasureRequest) -> dict[str, Any]:
    return request.summary() | {"assignee": request.assignee and request.assignee.username}
