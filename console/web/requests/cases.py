"""What every page about one request shares: finding it, and a calm answer once it has moved on."""

from collections.abc import Callable, Sequence
from functools import partial, wraps

from django.contrib import messages
from django.forms import Form
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse

from console.audit.actors import Actor
from console.desk.models import ErasureRequest
from console.desk.requests import actions, planning, queries
from console.web import forms
from console.web.frame import View, page
from memory.errors import Forbidden, Refused


def case_page(
    action: actions.Action,
    name: str,
    *,
    methods: Sequence[str] = ("GET", "POST"),
    sensitive: bool = False,
) -> Callable[[View], View]:
    """Make a page of `view(request, actor, case)`. A refusal, but for a 403, is told on the request page."""

    def decorate(view: View) -> View:
        @wraps(view)
        def found(request: HttpRequest, actor: Actor, reference: str, **more: str) -> HttpResponseBase:
            case = queries.get(actor=actor, reference=reference)
            try:
                return view(request, actor, case, **more)
            except planning.StillPlanning:
                return render(
                    request, "requests/planning.html", {"case": case, "job": planning.under_way(case)}
                )
            except Forbidden:
                raise
            except Refused as refusal:
                messages.info(request, _moved_on(case) if refusal.code == "wrong_state" else str(refusal))
                return redirect("request", case.reference)

        return page(action.permission, name, action.label, methods=methods, sensitive=sensitive)(found)

    return decorate


def offered(actor: Actor, case: ErasureRequest) -> dict[str, Callable[[], bool]]:
    """For templates, by each row's name in the table: `{% if can.send_back %}`."""
    return {name: partial(action.allows, actor, case) for name, action in actions.ALL.items()}


def form_page(request: HttpRequest, case: ErasureRequest, form: Form, title: str, lede: str) -> HttpResponse:
    back = f"Request {case.reference}", reverse("request", args=[case.reference])
    words = {"title": f"{title}: {case.reference}", "heading": title, "button": title, "lede": lede}
    return forms.form_page(request, form, back=back, **words)


def _moved_on(case: ErasureRequest) -> str:
    return (
        f"This request has moved on, and its state is now “{case.get_state_display()}”. "
        "Nothing was done twice: the timeline shows who did what."
    )
