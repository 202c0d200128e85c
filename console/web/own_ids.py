"""The admin's page for a staff member's own IDs."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from console.accounts import own_ids, staff
from console.accounts.roles import May
from console.audit.actors import Actor
from console.web.forms import EXACT, errors_on, posted
from console.web.frame import page


class OwnIdsForm(forms.Form):
    ids = forms.CharField(
        label="IDs to add",
        help_text="One on each line, such as user:cust-123. They cannot be shown again, so check the spelling.",
        required=False,
        widget=forms.Textarea({"rows": 3, **EXACT}),
    )
    forget = forms.BooleanField(label="Forget the IDs recorded before", required=False)

    def clean_ids(self) -> list[str]:
        return [line for line in self.cleaned_data["ids"].split("\n") if line.strip()]


@page(
    May.MANAGE,
    "page.own_ids.change",
    "Record a staff member’s own IDs",
    methods=("GET", "POST"),
    sensitive=True,
)
def change(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    membership = get_object_or_404(staff.listed(actor=actor), pk=pk)
    form = OwnIdsForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            own_ids.record(actor=actor, name=membership.staff.username, **form.cleaned_data)
            messages.success(request, "Their own IDs are saved.")
            return redirect("staff-change", pk)
    return render(request, "staff/own_ids.html", {"form": form, "membership": membership})
