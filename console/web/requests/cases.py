"""What every page about one request shares: finding it, and a calm answer once it has moved on."""

from collections.abc import Callable, Sequence
from functools import wraps

from django.contrib import messages
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect, render

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.models import ErasureRequest
from console.desk.requests import planning, queries
from console.web.frame import View, page
from memory.errors import Forbidden, Refused


def case_page(
    permission: May,
    name: str,
    label: str,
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

        return page(permission, name, label, methods=methods, sensitive=sensitive)(found)

    return decorate


def _moved_on(case: ErasureRequest) -> str:
    return (
        f"This request has moved on, and its state is now “{case.get_state_display()}”. "
        "Nothing was done twice: the timeline shows who did what."
    )
