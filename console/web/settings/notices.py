"""The admin's pages for e-mail and the webhook: what is set up, who is told, and what failed."""

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from console.accounts import staff
from console.accounts.roles import May, Role
from console.audit.actors import Actor
from console.desk.mail import smtp
from console.desk.notifications import outbox, webhooks
from console.web.forms import done, errors_on, exact_text, form_page, posted
from console.web.frame import page
from memory.errors import Problem

SHOWN = 25
BACK = ("Notices", "notices")


class WebhookForm(forms.Form):
    # Named so that a draft leaves it out: a helpdesk's address often holds its token.
    secret_url = exact_text("Address", "Your helpdesk gives you this. It is stored encrypted.")


@page(May.MANAGE, "page.notices.overview", "List notices")
def overview(request: HttpRequest, actor: Actor) -> HttpResponse:
    rows, hook = outbox.listed(actor=actor), webhooks.of(actor.workspace)
    troubled = outbox.troubled(rows)
    workers = staff.listed(actor=actor).filter(active=True).exclude(role=Role.AUDITOR)
    context = {
        "missing": smtp.missing_settings(),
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
    return done(
        request, f"{count:,} notice{pluralize(count)} will be tried again within a minute.", "notices"
    )


@page(May.OPERATE, "page.webhook.turn_on", "Set the webhook", methods=("GET", "POST"), sensitive=True)
def set_webhook(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = WebhookForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            hook = webhooks.turn_on(actor=actor, url=form.cleaned_data["secret_url"])
            return render(request, "notices/webhook_set.html", {"secret": hook.secret})
    lede = "The next page shows a new signing secret, once. It replaces any earlier one."
    return form_page(request, form, back=BACK, title="Set the webhook", lede=lede, button="Save")


@page(May.OPERATE, "page.webhook.test", "Test the webhook", methods=("POST",))
def test_webhook(request: HttpRequest, actor: Actor) -> HttpResponse:
    try:
        webhooks.test(actor=actor)
    except Problem as problem:
        messages.error(request, str(problem))
        return redirect("notices")
    return done(request, "The test arrived, and the other system accepted it.", "notices")


@page(May.OPERATE, "page.webhook.turn_off", "Turn the webhook off", methods=("GET", "POST"))
def remove_webhook(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method == "GET":
        text = "Your helpdesk is no longer told of changes. Those that have not reached it yet are dropped."
        return form_page(
            request, None, back=BACK, title="Turn the webhook off?", text=text, button="Turn off"
        )
    webhooks.turn_off(actor=actor)
    return done(request, "The webhook is off.", "notices")
