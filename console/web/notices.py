"""The admin's pages for e-mail and the webhook: what is set up, who is told, and what failed."""

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import path

from console.accounts import staff
from console.accounts.roles import May, Role
from console.audit.actors import Actor
from console.desk.notifications import digests, outbox, webhooks
from console.web.forms import errors_on, posted
from console.web.frame import page

SHOWN = 25


class AddressForm(forms.Form):
    email = forms.CharField(
        label="E-mail address",
        required=False,
        widget=forms.EmailInput({"autocomplete": "off"}),
        help_text="Leave it empty to send them nothing.",
    )


@page(May.MANAGE, "page.notices.overview", "List notices")
def overview(request: HttpRequest, actor: Actor) -> HttpResponse:
    rows, hook = outbox.listed(actor=actor), webhooks.of(actor.workspace)
    troubled = outbox.troubled(rows)
    workers = staff.listed(actor=actor).filter(active=True).exclude(role=Role.AUDITOR)
    context = {
        "missing": digests.missing_settings(),
        "sender": settings.DEFAULT_FROM_EMAIL,
        "site": settings.SITE_URL,
        "unreachable": workers.filter(staff__email=""),
        "hooked": hook is not None,
        "origin": webhooks.origin(hook) if hook and actor.may(May.OPERATE) else "",
        "failures": troubled.count(),
        "troubled": troubled[:SHOWN],
        "recent": rows.exclude(pk__in=troubled.values("pk"))[:SHOWN],
    }
    return render(request, "notices/overview.html", context)


@page(May.MANAGE, "page.notices.retry", "Send notices again", methods=("POST",))
def retry(request: HttpRequest, actor: Actor) -> HttpResponse:
    count = outbox.retry(actor=actor)
    messages.success(request, f"{count:,} notice{pluralize(count)} will be tried again within a minute.")
    return redirect("notices")


@page(May.MANAGE, "page.notices.address", "Change an e-mail address", methods=("GET", "POST"), sensitive=True)
def address(request: HttpRequest, actor: Actor, pk: int) -> HttpResponse:
    membership = get_object_or_404(staff.listed(actor=actor), pk=pk)
    form = AddressForm(posted(request), initial={"email": membership.staff.email})
    if form.is_valid():
        with errors_on(form):
            staff.set_email(actor=actor, name=membership.staff.username, **form.cleaned_data)
            messages.success(
                request, f"The address is {'saved' if form.cleaned_data['email'] else 'removed'}."
            )
            return redirect("staff-change", pk)
    return render(request, "notices/address.html", {"form": form, "membership": membership})


urlpatterns = [
    path("settings/notices/", overview, name="notices"),
    path("settings/notices/retry/", retry, name="notices-retry"),
    path("settings/staff/<int:pk>/email/", address, name="staff-email"),
]
