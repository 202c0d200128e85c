"""Opening a request."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk import intake
from console.people import lookups
from console.web.forms import errors_on
from console.web.frame import page
from console.web.requests.forms import NewRequestForm
from memory.errors import NotFound


@page(May.WORK_REQUESTS, methods=("GET", "POST"))
def new(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method == "POST":
        form = NewRequestForm(request.POST)
    else:
        form = NewRequestForm(
            initial={"ids": _looked_up(request, actor), "received": actor.workspace.today()}
        )
    if form.is_valid():
        with errors_on(form):
            case = intake.open_request(actor=actor, **form.cleaned_data)
            messages.success(request, f"Request {case.reference} is opened.")
            return redirect("request", case.reference)
    return render(request, "requests/new.html", {"form": form})


def _looked_up(request: HttpRequest, actor: Actor) -> str:
    if not (token := request.GET.get("person")):
        return ""
    try:
        return "\n".join(lookups.resume(actor=actor, token=UUID(token)).typed)
    except (ValueError, NotFound):
        messages.info(request, "That look-up has ended. Enter the person’s IDs below.")
        return ""
