"""The page on which an officer reviews several plans and approves them at once."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.mail import smtp
from console.desk.models import ErasureRequest
from console.desk.requests import bulk_approval
from console.desk.requests.planning import StillPlanning
from console.web.forms import EXACT, posted
from console.web.frame import page
from console.web.requests import wording
from memory.errors import Refused


class ConfirmForm(forms.Form):
    mail = forms.BooleanField(
        label="E-mail each reply to the person’s confirmed address",
        help_text="A reply goes by itself only if all is done. Otherwise someone reads it first.",
        required=False,
        initial=True,
    )
    confirmation = forms.CharField(
        error_messages={"required": "Type the confirmation to approve these plans."},
        widget=forms.TextInput(EXACT),
    )


@page(
    May.APPROVE, "page.together.approve", "Approve several requests", methods=("GET", "POST"), sensitive=True
)
def approve(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = ConfirmForm(posted(request))
    if smtp.missing_settings():
        del form.fields["mail"]
    seen = dict(each.partition(":")[::2] for each in request.POST.getlist("plan"))
    if form.is_valid():
        if seen and form.cleaned_data["confirmation"].lower().split() == _phrase(len(seen)).split():
            outcomes = bulk_approval.approve_each(
                actor=actor, digests=seen, mail=form.cleaned_data.get("mail", False)
            )
            approved = sum(not refusal for _, refusal in outcomes)
            return render(
                request, "requests/bulk_approval_done.html", {"outcomes": outcomes, "approved": approved}
            )
        form.add_error("confirmation", "That is not the confirmation. Type it as it is shown.")

    ready, left_out = [], []
    for case in bulk_approval.chosen(actor=actor, typed=request.GET.getlist("reference") or seen):
        try:
            ready.append(_reviewed(actor, case))
        except (Refused, StillPlanning) as refusal:
            left_out.append((case, str(refusal)))
    # The page carries the digests of the plans it shows, so a mistyped confirmation must not hide a change.
    for each in ready:
        if seen and seen.get(each["case"].reference) != each["digest"]:
            form.add_error(
                None, f"{each['case'].reference} has changed since you opened this page. Review it again."
            )
    form["confirmation"].label = f"Type “{_phrase(len(ready))}” to confirm"
    context = {"form": form, "ready": ready, "left_out": left_out, "most": bulk_approval.MOST}
    return render(request, "requests/bulk_approval.html", context)


def _phrase(count: int) -> str:
    return f"approve {count}"


def _reviewed(actor: Actor, case: ErasureRequest) -> dict[str, Any]:
    review = bulk_approval.review(actor=actor, request=case)
    if review.refusal:
        raise Refused(review.refusal)
    return wording.review(case, review)


urlpatterns = [path("requests/approve/together/", approve, name="approve-together")]
