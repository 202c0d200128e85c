"""Open, approve and follow people's requests."""

from datetime import datetime
from typing import Annotated, Any

import typer
from django_typer.management import command

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk import decisions, intake, mentions, progress, reading, teamwork
from console.desk.models import ErasureRequest, Refusal, Regime, RequestKind, State, Verification
from console.desk.packages import access
from console.desk.teamwork import Due
from console.erasure.models import Ground, Outcome
from console.erasure.plans import Plan
from console.management import packages, shell
from console.management.request_clock import ClockCommands, Note, Ref
from console.management.request_import import TicketImport
from console.people.models import Basis
from memory.errors import Invalid
from memory.sources.findings import in_words

Wait = Annotated[bool, typer.Option("--wait", help="Run the erasure now and wait. No server is needed.")]


class Command(TicketImport, ClockCommands):
    help = __doc__

    @command("open")
    @shell.answers
    def open_request(
        self,
        actor: Actor,
        ids: shell.Ids,
        kind: RequestKind = RequestKind.ERASURE,
        verified: Annotated[
            Verification | None, typer.Option(help="How identity was confirmed. Submits the plan at once.")
        ] = None,
        ticket: Annotated[str, typer.Option(help="The helpdesk's reference.")] = "",
        received: Annotated[
            datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Default: today.")
        ] = None,
        regime: Regime = Regime.GDPR,
        mention: Annotated[
            list[str] | None,
            typer.Option(metavar="TEXT", help="A confirmed name or address to remove from others’ data."),
        ] = None,
    ) -> shell.Answer:
        """Open a request for one person's IDs."""
        request = intake.open_request(
            actor=actor,
            ids=ids,
            kind=kind.value,
            verified=verified.value if verified else "",
            ticket=ticket,
            received=received.date() if received else None,
            regime=regime.value,
            mentions=mention or (),
        )
        return _show(actor, request)

    @command()
    @shell.answers
    def confirm(
        self,
        actor: Actor,
        reference: Ref,
        verified: Annotated[Verification, typer.Option(help="How identity was confirmed.")],
        note: Note = "",
        ids: Annotated[
            list[str] | None, typer.Option("--id", metavar="ID", help="Add this ID first.")
        ] = None,
    ) -> shell.Answer:
        """Record how identity was confirmed, and submit the plan."""
        request = reading.get(actor=actor, reference=reference)
        for value in ids or ():
            intake.add_id(actor=actor, request=request, value=value)
        intake.confirm_identity(actor=actor, request=request, method=verified.value, evidence=note)
        decisions.submit(actor=actor, request=request)
        return _show(actor, request)

    @command()
    @shell.answers
    def submit(self, actor: Actor, reference: Ref) -> shell.Answer:
        """Plan afresh and submit for approval."""
        request = reading.get(actor=actor, reference=reference)
        decisions.submit(actor=actor, request=request)
        return _show(actor, request)

    @command()
    @shell.answers
    def strike(
        self, actor: Actor, reference: Ref, keys: Annotated[list[str], typer.Argument(metavar="KEY...")]
    ) -> shell.Answer:
        """Leave mentions of a namesake out of the plan, by the keys that `show` prints."""
        request = reading.get(actor=actor, reference=reference)
        mentions.strike(actor=actor, request=request, keys=[*request.struck, *keys])
        if unknown := set(keys) - set(request.struck):
            raise Invalid(f"No mention has the key {', '.join(sorted(unknown))}.")
        return _show(actor, request)

    @command()
    @shell.answers
    def approve(self, actor: Actor, reference: Ref, wait: Wait = False) -> shell.Answer:
        """Approve the plan as submitted. Refuses if an ID or scope was added since."""
        request = reading.get(actor=actor, reference=reference)
        decisions.approve(actor=actor, request=request)
        return _show(actor, request, wait)

    @command()
    @shell.answers
    def show(self, actor: Actor, reference: Ref, wait: Wait = False) -> shell.Answer:
        """Show a request's state, plan and results."""
        return _show(actor, reading.view(actor=actor, reference=reference), wait)

    @command("list")
    @shell.answers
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
    ) -> shell.Answer:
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
        requests = reading.queue(actor=actor).select_related("assignee")
        requests = teamwork.narrow(actor, requests, who=assignee, due=due[0] if due else "")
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
        return shell.Answer(
            {"requests": rows},
            shell.table(["Reference", "Ticket", "Kind", "Assignee", "State", "Due", ""], cells),
        )

    @command()
    @shell.answers
    def assign(
        self,
        actor: Actor,
        reference: Ref,
        name: Annotated[str, typer.Argument(metavar="NAME", help="A staff member, me or nobody.")],
    ) -> shell.Answer:
        """Give a request to someone."""
        request = reading.get(actor=actor, reference=reference)
        teamwork.assign(actor=actor, request=request, assignee=name)
        return shell.Answer(
            _with_assignee(request),
            f"{request.reference} is assigned to {request.assignee or 'nobody'}.",
        )

    @command()
    @shell.answers
    def note(
        self, actor: Actor, reference: Ref, text: Annotated[str, typer.Argument(metavar="TEXT")]
    ) -> shell.Answer:
        """Add a note, which is deleted when the person is erased."""
        request = reading.get(actor=actor, reference=reference)
        teamwork.add_note(actor=actor, request=request, text=text)
        return shell.Answer(request.summary(), f"The note is added to {request.reference}.")

    @command()
    @shell.answers
    def reject(
        self,
        actor: Actor,
        reference: Ref,
        reason: Refusal = Refusal.OTHER,
        note: Note = "",
        exception: Annotated[Ground | None, typer.Option(help="Which one, for legal_exception.")] = None,
    ) -> shell.Answer:
        """Refuse a request."""
        request = reading.get(actor=actor, reference=reference)
        ground = exception.value if exception else ""
        decisions.reject(actor=actor, request=request, reason=reason.value, note=note, exception=ground)
        return _show(actor, request)

    @command()
    @shell.answers
    def cancel(self, actor: Actor, reference: Ref, note: Note = "") -> shell.Answer:
        """Close a request that was taken back or opened by mistake."""
        request = reading.get(actor=actor, reference=reference)
        decisions.cancel(actor=actor, request=request, note=note)
        return _show(actor, request)

    @command()
    @shell.answers
    def retry(self, actor: Actor, reference: Ref, wait: Wait = False) -> shell.Answer:
        """Resume a request that needs attention."""
        request = reading.get(actor=actor, reference=reference)
        decisions.retry(actor=actor, request=request)
        return _show(actor, request, wait)

    @command()
    @shell.answers
    def close(self, actor: Actor, reference: Ref, note: Note = "", wait: Wait = False) -> shell.Answer:
        """Stop retrying, and finish a request as partial."""
        request = reading.get(actor=actor, reference=reference)
        decisions.close_as_partial(actor=actor, request=request, note=note)
        return _show(actor, request, wait)

    @command()
    @shell.answers
    def package(
        self,
        actor: Actor,
        reference: Ref,
        output: shell.Output,
        basis: Annotated[
            Basis | None, typer.Option(help="Records why restricted conversations may be included.")
        ] = None,
        fresh: Annotated[bool, typer.Option("--fresh", help="Build it again, even if one is ready.")] = False,
    ) -> shell.Answer:
        """Download the access package, building it first if need be."""
        request = reading.get(actor=actor, reference=reference)
        return packages.collect(actor, request, output, basis.value if basis else "", fresh)


def _with_assignee(request: ErasureRequest) -> dict[str, Any]:
    return request.summary() | {"assignee": request.assignee and request.assignee.username}


def _show(actor: Actor, request: ErasureRequest, wait: bool = False) -> shell.Answer:
    if wait:
        progress.wait(request, work=actor.may(May.WORK_REQUESTS))
    request.refresh_from_db()
    if request.kind == RequestKind.ACCESS:
        return packages.show(request)
    erasure = request.erasure
    results = list(erasure.results.all()) if erasure else []
    data: dict[str, Any] = request.summary() | {"sources": [row.summary() for row in results]}
    lines: list[Any] = [f"{request.reference}: {request.get_state_display().lower()}, due {request.due}."]
    unknown = False
    if erasure and request.state == State.AWAITING_APPROVAL:
        plan = Plan.load(erasure.plan)
        unknown = bool(plan.unsettled)
        data["plan"] = {"totals": plan.totals, "unknown": plan.unknown, "doubts": plan.doubts}
        data["plan"]["hits"] = [hit._asdict() for hit in plan.hits if actor.may(May.LOOK_UP)]
        lines += [*_plan_lines(plan, actor.may(May.LOOK_UP)), access.erasure_refusal(request)]
    elif erasure and erasure.state == erasure.State.CLEARED:
        lines.append(
            "The data is deleted, but a program that is reading the database keeps its bytes on disk."
        )
        lines.append("Close that program, then run `expunge request show REF --wait`.")
        unknown = wait
    elif request.state == State.RUNNING:
        lines.append("A running server carries it out. With none, use `expunge request show REF --wait`.")
    elif results:
        cells = [(row.name, row.result, in_words(row.counts) or "nothing") for row in results]
        lines += [f"Outcome: {request.outcome}.", shell.table(["Source", "Result", "Deleted"], cells)]
        lines += [f"{row.name}: {note}" for row in results for note in row.notes]
    return shell.Answer(data, *lines, incomplete=unknown or request.outcome == Outcome.PARTIAL)


def _plan_lines(plan: Plan, with_ids: bool) -> list[Any]:
    lines: list[Any] = [f"Plan: erase {plan.summary}." if plan.summary else "Plan: nothing to erase."]
    if with_ids:
        lines.append("IDs: " + ", ".join(plan.ids))
    if with_ids and plan.lines:
        rows = [
            (
                line.source,
                plan.name_of(line.owner),
                *line.scope[2:],
                in_words({line.kind: line.total}),
                line.stays,
            )
            for line in plan.lines
        ]
        lines.append(
            shell.table(["Source", "Owner", "Project", "Environment", "Items", "Stays because"], rows)
        )
    if with_ids and plan.hits:
        hits = [
            (hit.key, hit.source, hit.owner, hit.name, hit.part, hit.text, hit.stays) for hit in plan.hits
        ]
        lines.append(shell.table(["Key", "Source", "Owner", "In", "Part", "Text", "Stays because"], hits))
    lines += plan.warnings + plan.remarks
    lines += [f"Could not check {name}: {cause}" for name, cause in plan.unknown.items()]
    return lines + [f"{name}: {doubt}" for name, doubts in plan.doubts.items() for doubt in doubts]
