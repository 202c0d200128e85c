"""Open, approve and follow people's requests."""

from datetime import datetime
from typing import Annotated, Any

import typer
from django_typer.management import command

from console.accounts.roles import May
from console.accounts.workspaces import DEFAULT
from console.audit.actors import Actor
from console.desk import decisions, intake, progress, reading
from console.desk.models import ErasureRequest, Refusal, Regime, State, Verification
from console.erasure.models import Outcome
from console.erasure.plans import Plan, in_words
from console.management import shell

Ref = Annotated[str, typer.Argument(metavar="REF", help="The request's reference.")]
Wait = Annotated[bool, typer.Option("--wait", help="Run the erasure now and wait. No server is needed.")]
Note = Annotated[str, typer.Option(help="Kept with the request until the person is erased.")]


class Command(shell.Base):
    help = __doc__

    @command("open")
    def open_request(
        self,
        ids: shell.Ids,
        verified: Annotated[
            Verification | None, typer.Option(help="How identity was confirmed. Submits the plan at once.")
        ] = None,
        ticket: Annotated[str, typer.Option(help="The helpdesk's reference.")] = "",
        received: Annotated[
            datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Default: today.")
        ] = None,
        regime: Regime = Regime.GDPR,
        workspace: shell.InWorkspace = DEFAULT,
        acting_as: shell.As = None,
        as_json: shell.Json = False,
    ) -> None:
        """Open a request for one person's IDs."""
        actor = shell.actor(workspace, acting_as)
        request = intake.open_request(
            actor=actor,
            ids=ids,
            verified=verified.value if verified else "",
            ticket=ticket,
            received=received.date() if received else None,
            regime=regime.value,
        )
        _show(actor, request, as_json)

    @command()
    def confirm(
        self,
        reference: Ref,
        verified: Annotated[Verification, typer.Option(help="How identity was confirmed.")],
        note: Note = "",
        workspace: shell.InWorkspace = DEFAULT,
        acting_as: shell.As = None,
        as_json: shell.Json = False,
    ) -> None:
        """Record how identity was confirmed, and submit the plan."""
        actor, request = _find(workspace, acting_as, reference)
        intake.confirm_identity(actor=actor, request=request, method=verified.value, evidence=note)
        decisions.submit(actor=actor, request=request)
        _show(actor, request, as_json)

    @command()
    def submit(
        self,
        reference: Ref,
        workspace: shell.InWorkspace = DEFAULT,
        acting_as: shell.As = None,
        as_json: shell.Json = False,
    ) -> None:
        """Plan afresh and submit for approval."""
        actor, request = _find(workspace, acting_as, reference)
        decisions.submit(actor=actor, request=request)
        _show(actor, request, as_json)

    @command()
    def approve(
        self,
        reference: Ref,
        wait: Wait = False,
        workspace: shell.InWorkspace = DEFAULT,
        acting_as: shell.As = None,
        as_json: shell.Json = False,
    ) -> None:
        """Approve the plan as submitted. Refuses if an ID or scope was added since."""
        actor, request = _find(workspace, acting_as, reference)
        decisions.approve(actor=actor, request=request)
        _show(actor, request, as_json, wait)

    @command()
    def show(
        self,
        reference: Ref,
        wait: Wait = False,
        workspace: shell.InWorkspace = DEFAULT,
        acting_as: shell.As = None,
        as_json: shell.Json = False,
    ) -> None:
        """Show a request's state, plan and results."""
        actor = shell.actor(workspace, acting_as)
        _show(actor, reading.view(actor=actor, reference=reference), as_json, wait)

    @command("list")
    def list_all(
        self,
        state: State | None = None,
        workspace: shell.InWorkspace = DEFAULT,
        acting_as: shell.As = None,
        as_json: shell.Json = False,
    ) -> None:
        """List requests, soonest due first."""
        requests = reading.queue(actor=shell.actor(workspace, acting_as))
        rows = [request.summary() for request in (requests.filter(state=state) if state else requests)]
        cells = [
            (
                row["reference"],
                row["ticket"],
                row["state"],
                row["due"],
                row["outcome"] or row["overdue"] * "overdue",
            )
            for row in rows
        ]
        shell.report(
            as_json, {"requests": rows}, shell.table(["Reference", "Ticket", "State", "Due", ""], cells)
        )

    @command()
    def reject(
        self,
        reference: Ref,
        reason: Refusal = Refusal.OTHER,
        note: Note = "",
        workspace: shell.InWorkspace = DEFAULT,
        acting_as: shell.As = None,
        as_json: shell.Json = False,
    ) -> None:
        """Refuse a request."""
        actor, request = _find(workspace, acting_as, reference)
        decisions.reject(actor=actor, request=request, reason=reason.value, note=note)
        _show(actor, request, as_json)

    @command()
    def cancel(
        self,
        reference: Ref,
        note: Note = "",
        workspace: shell.InWorkspace = DEFAULT,
        acting_as: shell.As = None,
        as_json: shell.Json = False,
    ) -> None:
        """Close a request that was taken back or opened by mistake."""
        actor, request = _find(workspace, acting_as, reference)
        decisions.cancel(actor=actor, request=request, note=note)
        _show(actor, request, as_json)

    @command()
    def retry(
        self,
        reference: Ref,
        wait: Wait = False,
        workspace: shell.InWorkspace = DEFAULT,
        acting_as: shell.As = None,
        as_json: shell.Json = False,
    ) -> None:
        """Resume a request that needs attention."""
        actor, request = _find(workspace, acting_as, reference)
        decisions.retry(actor=actor, request=request)
        _show(actor, request, as_json, wait)

    @command()
    def close(
        self,
        reference: Ref,
        note: Note = "",
        wait: Wait = False,
        workspace: shell.InWorkspace = DEFAULT,
        acting_as: shell.As = None,
        as_json: shell.Json = False,
    ) -> None:
        """Stop retrying, and finish a request as partial."""
        actor, request = _find(workspace, acting_as, reference)
        decisions.close_as_partial(actor=actor, request=request, note=note)
        _show(actor, request, as_json, wait)


def _find(workspace: str, acting_as: str | None, reference: str) -> tuple[Actor, ErasureRequest]:
    actor = shell.actor(workspace, acting_as)
    return actor, reading.get(actor=actor, reference=reference)


def _show(actor: Actor, request: ErasureRequest, as_json: bool, wait: bool = False) -> None:
    if wait:
        progress.wait(request, work=actor.may(May.WORK_REQUESTS))
    request.refresh_from_db()
    erasure = request.erasure
    results = list(erasure.results.all()) if erasure else []
    data: dict[str, Any] = request.summary() | {"sources": [row.summary() for row in results]}
    lines: list[Any] = [f"{request.reference}: {request.get_state_display().lower()}, due {request.due}."]
    unknown = False
    if erasure and request.state == State.AWAITING_APPROVAL:
        plan = Plan.load(erasure.plan)
        unknown = bool(plan.unknown or plan.doubts)
        data["plan"] = {"totals": plan.totals, "unknown": plan.unknown, "doubts": plan.doubts}
        lines += _plan_lines(plan, actor.may(May.LOOK_UP))
    elif request.state == State.RUNNING:
        lines.append("A running server carries it out. With none, use `expunge request show REF --wait`.")
    elif results:
        cells = [(row.name, row.result, in_words(row.counts) or "nothing") for row in results]
        lines += [f"Outcome: {request.outcome}.", shell.table(["Source", "Result", "Deleted"], cells)]
        lines += [f"{row.name}: {note}" for row in results for note in row.notes]
    shell.report(as_json, data, *lines, incomplete=unknown or request.outcome == Outcome.PARTIAL)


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
    lines += plan.warnings
    lines += [f"Could not check {name}: {cause}" for name, cause in plan.unknown.items()]
    return lines + [f"{name}: {doubt}" for name, doubts in plan.doubts.items() for doubt in doubts]
