"""Opening a request."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.requests import intake
from console.web.forms import done, errors_on
from console.web.frame import page
from console.web.people.prefill import looked_up
from console.web.requests.forms import NewRequestForm


@page(May.OPEN_REQUESTS, "page.intake.new", "Open a request", methods=("GET", "POST"))
def new(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method == "POST":
        form = NewRequestForm(request.POST)
    else:
        form = NewRequestForm.blank(actor.workspace, looked_up(request, actor))
    if form.is_valid():
        with errors_on(form):
            case = intake.open_request(actor=actor, review_copy=True, **form.cleaned_data)
            return done(request, f"Request {case.reference} is opened.", "request", case.reference)
    return render(request, "requests/new.html", {"form": form})
