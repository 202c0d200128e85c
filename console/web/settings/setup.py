"""The set-up checklist's page, and its test e-mail."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from console.accounts import staff, workspaces
from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.mail import smtp, trial
from console.web.forms import done
from console.web.frame import page
from console.web.settings import checklist
from memory.errors import Problem


@page(May.MANAGE, "page.setup.overview", "See the set-up checklist")
def overview(request: HttpRequest, actor: Actor) -> HttpResponse:
    steps = checklist.steps(actor.workspace)
    left = [step for step in steps if not step.done]
    context = {
        "steps": steps,
        "finished": len(steps) - len(left),
        "next": left[0] if left else None,
        "missing": smtp.missing_settings(),
        "me": get_object_or_404(staff.listed(actor=actor), staff=actor.staff_id),
    }
    return render(request, "setup/checklist.html", context)


@page(May.MANAGE, "page.setup.hide", "Hide the set-up reminder", methods=("POST",))
def hide(request: HttpRequest, actor: Actor) -> HttpResponse:
    workspaces.configure(actor=actor, setup_hidden=True)
    return done(request, "The reminder is hidden. The checklist is still under Settings.", "queue")


@page(May.MANAGE, "page.setup.test_mail", "Send a test e-mail", methods=("POST",))
def test_mail(request: HttpRequest, actor: Actor) -> HttpResponse:
    try:
        address = trial.send(actor=actor)
    except Problem as problem:
        messages.error(request, f"The test e-mail did not go. {problem}")
        return redirect("setup")
    return done(request, f"The mail server took a test e-mail for {address}. Check that it arrives.", "setup")
