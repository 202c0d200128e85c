"""The two pages that show a fresh plan: submitting it, and approving it."""

from typing import Any

from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console.audit.actors import Actor
from console.desk.models import ErasureRequest, State
from console.desk.packages import contents
from console.desk.requests import actions, assignment, by_hand_flow, decisions, planning, queries, readiness
from console.web.forms import done, errors_on, posted
from console.web.requests import packages, wording
from console.web.requests.cases import case_page, form_page, offered
from console.web.requests.forms import ApproveForm


@case_page(actions.SUBMIT, "page.decisions.plan")
def plan(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    if request.method == "POST" and not packages.must_ask(request, actor, case):
        if case.state == State.OPEN and (answer := request.POST.get("answer", "").strip()):
            assignment.add_note(actor=actor, request=case, text=answer)
        decisions.submit(actor=actor, request=case)
        if not planning.under_way(case):
            what = "request" if case.asks_for_copy else "plan"
            said = "Its tasks are ready." if case.by_hand else f"The {what} is submitted for approval."
            return done(request, said, "request", case.reference)
    actions.expect(actor, case, State.OPEN)
    actions.SUBMIT.check(actor, case)
    if case.by_hand:
        lede = "Expunge looks in every source, and raises a task for each that holds this person’s data."
        return form_page(request, case, Form(), "Raise the tasks", lede)
    if not case.asks_for_erasure:
        return packages.decision(request, actor, case)
    return render(request, "requests/plan.html", _review(actor, case) | packages.cover_sheet(actor, case))


@case_page(actions.APPROVE, "page.decisions.approve", sensitive=True)
def approve(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    form = ApproveForm(case, posted(request))
    if form.is_valid():
        what = "package" if contents.awaits_approval(case) else "work" if case.by_hand else "plan"
        with errors_on(form):
            digest, mail = form.cleaned_data["digest"], form.cleaned_data.get("mail", False)
            decisions.approve(actor=actor, request=case, digest=digest, mail=mail)
            return done(request, f"You approved the {what}.", "request", case.reference)
    actions.expect(actor, case, *actions.APPROVE.states)
    if contents.awaits_approval(case):
        return packages.decision(request, actor, case, form)
    if case.by_hand:
        return render(request, "requests/approve_work.html", _work(actor, case) | {"form": form})
    context = _review(actor, case)
    # The page carries the digest of the plan it shows, so a mistyped reference must not hide a change.
    if form.has_error("reference") and form.cleaned_data.get("digest") not in (None, context["digest"]):
        form.add_error(None, "The plan has changed since you opened this page. Review it again.")
    return render(request, "requests/approve.html", context | {"form": form})


def _review(actor: Actor, case: ErasureRequest) -> dict[str, Any]:
    review = decisions.review(actor=actor, request=case)
    return wording.review(case, review) | packages.status(case) | {"can": offered(actor, case)}


def _work(actor: Actor, case: ErasureRequest) -> dict[str, Any]:
    person = contents.subject(queries.view(actor=actor, reference=case.reference))
    return {
        "case": case,
        "can": offered(actor, case),
        "who": wording.who(case, person.ids, person.linked.ids),
        "notes": list(case.notes.all()),
        "tasks": list(case.tasks.order_by("pk")),
        "digest": by_hand_flow.digest(case),
        "refusal": actions.APPROVE.refusal(actor, case) or readiness.not_ready(case),
    }
