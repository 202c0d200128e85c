"""The page on which staff mask other people's data in a package. Masks travel by POST, never in an address."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from console.audit.actors import Actor
from console.desk.models import ErasureRequest, State
from console.desk.packages import mask_handling, masks
from console.desk.requests import actions
from console.web.forms import done, posted
from console.web.requests.cases import case_page
from memory.errors import Invalid


class MaskForm(forms.Form):
    passage = forms.CharField(
        label="Name or passage",
        help_text="Type or paste a name, an address, a date of birth or any other piece of text.",
        required=False,
        widget=forms.Textarea({"rows": 2, "autocomplete": "off", "data-takes-selection": True}),
    )


@case_page(actions.EDIT_PACKAGE, "page.masks.manage")
def manage(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    form = MaskForm(posted(request))
    if form.is_valid():
        try:
            return _act(request, actor, case, form.cleaned_data["passage"])
        except Invalid as problem:
            form.add_error("passage", str(problem))
    found = mask_handling.suggest(actor=actor, request=case)
    context = {"case": case, "form": form, "found": found, "masks": masks.stored(case)}
    return render(request, "packages/masks.html", context | {"back": _way_back(case)})


def _act(request: HttpRequest, actor: Actor, case: ErasureRequest, passage: str) -> HttpResponse:
    wanted = [*request.POST.getlist("text"), *request.POST.getlist("also"), passage]
    if "undo" in request.POST:
        mask_handling.unmask(actor=actor, request=case, texts=request.POST.getlist("undo"))
        return done(request, "The mask is taken off.", "request-package-masks", case.reference)
    if "save" not in request.POST:
        found = mask_handling.preview(actor=actor, request=case, wanted=wanted)
        return render(request, "packages/mask_preview.html", {"case": case, "found": found})
    mask_handling.mask(actor=actor, request=case, wanted=wanted)
    messages.success(request, "Masked everywhere in the package.")
    onward = "request-package-masks" if request.POST["save"] == "more" else _way_back(case)
    return redirect(onward, case.reference)


def _way_back(case: ErasureRequest) -> str:
    reviewing = case.state == State.OPEN and not case.asks_for_erasure
    return "request-plan" if reviewing else "request-package"


urlpatterns = [path("requests/<str:reference>/package/masks/", manage, name="request-package-masks")]
