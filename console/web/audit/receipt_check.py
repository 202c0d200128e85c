"""Checking a receipt by uploading it."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console.accounts import receipt_check
from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.requests import loose_ends
from console.proof import saved
from console.web.forms import posted
from console.web.frame import page


class ReceiptForm(forms.Form):
    receipt = forms.FileField(
        label="Receipt file",
        help_text="Its name is like receipt-R-7K2M9XQ4.json. The file is not kept.",
        error_messages={"required": "Choose a receipt’s file.", "empty": "That file is empty."},
    )


@page(May.READ_LOG, "page.receipt_check.check", "Check a receipt", methods=("GET", "POST"))
def check(request: HttpRequest, actor: Actor) -> HttpResponse:
    form, checked = ReceiptForm(posted(request), request.FILES or None), None
    if form.is_valid():
        # Enough to tell that it is over the limit, at four bytes to a character.
        content = form.cleaned_data["receipt"].read(4 * (saved.LIMIT + 2))
        checked = receipt_check.check(actor=actor, content=content)
    context = {"form": form, "checked": checked, "loose_ends": loose_ends.by_request(actor.workspace)}
    return render(request, "audit/check.html", context)
