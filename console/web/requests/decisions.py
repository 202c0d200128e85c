"""The two pages that show a fresh plan: submitting it, and approving it."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.models import ErasureRequest, RequestKind, State
from console.desk.packages import access
from console.desk.requests import decisions, planning, workflow
from console.web.forms import errors_on, posted
from console.web.requests import actions, packages, wording
from console.web.requests.cases import case_page
from console.web.requests.forms import ApproveForm


@case_page(May.WORK_REQUESTS, "page.decisions.plan", "Work on a request")
def plan(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    if request.method == "POST" and not packages.must_ask(request, actor, case):
        decisions.submit(actor=actor, request=case)
        if not planning.under_way(case):
            what = "plan" if case.kind == RequestKind.ERASURE else "request"
            messages.success(request, f"The {what} is submitted for approval.")
        return redirect("request", case.reference)
    workflow.expect(actor, case, State.OPEN)
    if case.kind == RequestKind.ACCESS:
        return packages.decision(request, actor, case)
    return render(request, "requests/plan.html", _review(actor, case) | packages.cover_sheet(actor, case))


@case_page(May.APPROVE, "page.decisions.approve", "Work on a request", sensitive=True)
def approve(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    form = ApproveForm(case, posted(request))
    if form.is_valid():
        what = "package" if access.awaits_approval(case) else "plan"
        with errors_on(form):
            decisions.approve(actor=actor, request=case, digest=form.cleaned_data["digest"])
            messages.success(request, f"You approved the {what}.")
            return redirect("request", case.reference)
    workflow.expect(actor, case, State.AWAITING_APPROVAL)
    if access.awaits_approval(case):
        return packages.decision(request, actor, case, form)
    context = _review(actor, case)
    # The page carries the digest of the plan it shows, so a mistyped reference must not hide a change.
    if form.has_error("reference") and form.cleaned_data.get("digest") not in (None, context["digest"]):
        form.add_error(None, "The plan has changed since you opened this page. Review it again.")
    return render(request, "requests/approve.html", context | {"form": form})


def _review(actor: Actor, case: ErasureRequest) -> dict[str, Any]:
    review = decisions.review(actor=actor, request=case)
    return wording.review(case, review) | packages.status(case) | {"can": actions.offered(actor, case)}
