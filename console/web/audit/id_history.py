"""Everything that the log holds about one ID, which is sent by POST."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console.accounts import audit_access
from console.accounts.roles import May
from console.audit.actors import Actor
from console.web.forms import IdField, posted
from console.web.frame import page

MOST = 500


class HistoryForm(forms.Form):
    identifier = IdField(help_text="Such as user:cust-123. It works after the person has been erased.")


@page(May.READ_LOG, "page.id_history.search", "Read an ID’s history", methods=("GET", "POST"))
def search(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = HistoryForm(posted(request))
    if not form.is_valid():
        return render(request, "audit/history.html", {"form": form})
    found = list(audit_access.history_of(actor=actor, **form.cleaned_data)[: MOST + 1])
    context = {"form": form, "entries": found[:MOST], "more": len(found) > MOST}
    return render(request, "audit/history.html", context)
