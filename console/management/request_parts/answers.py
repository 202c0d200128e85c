"""What the shell says about a request: its plan, what awaits a decision, and its results."""

from typing import Any

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.mail import outgoing, queueing
from console.desk.models import ErasureRequest, Mail, RequestKind, State
from console.desk.packages import building, contents
from console.desk.requests import actions, matches, readiness, running
from console.erasure import rewrite_pacing
from console.erasure.models import Erasure, Outcome
from console.erasure.plans import AT_ODDS, Plan
from console.management import terminal
from console.management.request_parts import packages
from memory.sources.findings import in_words


def show_request(
    actor: Actor, request: ErasureRequest, wait: bool = False, *, afresh: bool = False
) -> terminal.Answer:
    """With `afresh`, a request that has no submitted plan is planned, to show what awaits a decision."""
    if wait:
        running.wait(request, work=actor.may(May.WORK_REQUESTS))
        if actor.may(May.WORK_REQUESTS):
            building.wait(request)
            outgoing.send_now(request)
    request.refresh_from_db()
    plan, personal = matches.last_seen(request), actor.may(May.LOOK_UP)
    if (
        afresh
        and actions.DECIDE_MATCHES.allows(actor, request)
        and not request.erasure
        and request.confirmed_ids()
    ):
        plan = matches.review(actor=actor, request=request)
    if request.asks_for_erasure:
        answer = _erasure(request, wait, personal)
    else:
        answer = packages.show(request) if request.asks_for_copy else _by_hand(request)
    mail = queueing.newest(request.mail.all())
    answer.data["mail"] = [mail_summary(each) for each in mail]
    answer.lines = (
        *answer.lines,
        *(
            f"E-mail ({each.kind}): {each.get_status_display().lower()}. {each.error}".strip()
            for each in mail
        ),
    )
    shown = plan if personal else None
    answer.data["matches"] = [match.summary() for match in shown.undecided] if shown else []
    answer.data["candidates"] = [each._asdict() for each in shown.candidates] if shown else []
    if shown and not request.asks_for_erasure and contents.awaits_approval(request):
        answer.lines = (*answer.lines, ids_line(shown.ids, shown.origins))
    if shown:
        answer.lines = (*answer.lines, *_decisions(request, shown))
    answer.incomplete |= bool(plan and (plan.unidentified or plan.at_odds or plan.unsettled))
    return answer


def mail_summary(mail: Mail) -> dict[str, Any]:
    return {name: getattr(mail, name) or None for name in ("kind", "language", "status", "error", "sent_at")}


def _by_hand(request: ErasureRequest) -> terminal.Answer:
    tasks = [
        {"reference": each.reference, "title": each.title, "state": each.state}
        for each in request.tasks.order_by("pk")
    ]
    unclear = request.kind == RequestKind.UNCLEAR and not request.closed
    return terminal.Answer(
        request.summary() | {"sources": [], "tasks": tasks},
        f"{request.reference}: {request.get_state_display().lower()}, due {request.due}.",
        f"Say what they ask for, with `expunge request edit {request.reference} --kind KIND`." * unclear,
        f"Outcome: {request.outcome}." * bool(request.outcome),
        terminal.table(["Task", "To do", "State"], [list(each.values()) for each in tasks]) if tasks else "",
        incomplete=request.outcome == Outcome.PARTIAL,
    )


def _erasure(request: ErasureRequest, wait: bool, personal: bool) -> terminal.Answer:
    erasure = request.erasure
    results = list(erasure.results.all()) if erasure else []
    data: dict[str, Any] = request.summary() | {"sources": [row.summary() for row in results]}
    data |= {
        "on_word": bool(erasure and erasure.on_word),
        "findings": erasure.stored_findings if erasure else [],
    }
    lines: list[Any] = [f"{request.reference}: {request.get_state_display().lower()}, due {request.due}."]
    blocked = False
    if erasure and request.state == State.AWAITING_APPROVAL:
        plan = Plan.load(erasure.plan)
        data["plan"] = _plan_data(plan, personal)
        lines += [
            *_plan_lines(plan, personal),
            readiness.UNCOLLECTED * readiness.waits_for_copy(request),
        ]
        if request.asks_for_copy and not request.erasure_started:
            data["package"] = packages.summary(request)
            lines += packages.status_lines(request)
    elif erasure and erasure.state == Erasure.State.CLEARED and not rewrite_pacing.current().blocked:
        lines.append("The data is deleted. The receipt follows the next rewrite of the database.")
        lines.append("A running server sees to that. With none, use `expunge request show REF --wait`.")
    elif erasure and erasure.state == Erasure.State.CLEARED:
        lines.append(
            "The data is deleted, but a program that is reading the database keeps its bytes on disk."
        )
        lines.append("Close that program, then run `expunge request show REF --wait`.")
        blocked = wait
    elif request.state == State.RUNNING:
        lines += [f"{row.name}: {note}" for row in results if row.look_again_at for note in row.notes]
        lines.append("A running server carries it out. With none, use `expunge request show REF --wait`.")
    elif erasure and results:
        cells = [(row.name, row.result, in_words(row.counts) or "nothing") for row in results]
        word = " It is done, in part on someone’s word." if erasure.on_word else ""
        lines += [
            f"Outcome: {request.outcome}.{word}",
            terminal.table(["Source", "Result", "Deleted"], cells),
        ]
        lines += [*(f"{row.name}: {note}" for row in results for note in row.notes), *erasure.notes]
    return terminal.Answer(data, *lines, incomplete=blocked or request.outcome == Outcome.PARTIAL)


def _plan_data(plan: Plan, personal: bool) -> dict[str, Any]:
    data = {
        "totals": plan.totals,
        "unknown": plan.unknown,
        "doubts": plan.doubts,
        "findings": plan.dump()["findings"],
    }
    if not personal:
        return data | {"hits": []}
    hits = [hit.summary() for hit in plan.hits]
    return data | {"hits": hits, "ids": plan.ids, "origins": plan.origins, "warnings": plan.warnings}


def _plan_lines(plan: Plan, personal: bool) -> list[Any]:
    lines: list[Any] = [f"Plan: erase {plan.summary}." if plan.summary else "Plan: nothing to erase."]
    if personal and plan.ids:
        lines.append(ids_line(plan.ids, plan.origins))
    if personal and plan.lines:
        rows = [
            (
                line.source,
                plan.name_of(line.owner),
                *line.scope[2:],
                in_words({line.kind: line.total}),
                line.why,
            )
            for line in plan.lines
        ]
        lines.append(
            terminal.table(["Source", "Owner", "Project", "Environment", "Items", "Stays because"], rows)
        )
    if personal and plan.hits:
        hits = [
            (hit.key, hit.source, hit.owner, hit.name, hit.extent or hit.part, hit.readable, hit.why)
            for hit in plan.hits
        ]
        lines.append(
            terminal.table(["Key", "Source", "Owner", "In", "Removes", "Text", "Stays because"], hits)
        )
        lines.append(plan.of_others)
    lines += (plan.warnings if personal else []) + plan.remarks + plan.missing
    lines += [f"Could not check {name}: {cause}" for name, cause in plan.unknown.items()]
    return lines + [f"{name}: {doubt}" for name, doubts in plan.doubts.items() for doubt in doubts]


def ids_line(ids: tuple[str, ...], origins: dict[str, str]) -> str:
    return "IDs: " + ", ".join(
        f"{each} (from the link {origins[each]})" if each in origins else each for each in ids
    )


def _decisions(request: ErasureRequest, plan: Plan) -> list[Any]:
    lines: list[Any] = [AT_ODDS[plan.at_odds]] if plan.at_odds and not request.erasure else []
    if plan.unidentified and request.state == State.OPEN:
        lines += [*plan.missing, "Nobody knows yet whose address this is, so the request stays open."]
        if plan.candidates:
            lines.append(terminal.table(["Candidate", "Why"], plan.candidates))
        lines.append(
            f"Give their account with `expunge request confirm {request.reference} --id ID --verified METHOD`, "
            f"or go on without one with `expunge request submit {request.reference}`."
        )
    if plan.undecided:
        rows = [
            (each.key, each.source, each.owner, each.name, each.what, each.why) for each in plan.undecided
        ]
        lines.append(
            "Possible matches. Each is left alone until you `claim` or `strike` its key; `preview` shows it."
        )
        lines.append(terminal.table(["Key", "Source", "Owner", "Name", "Holds", "Why"], rows))
    return lines
