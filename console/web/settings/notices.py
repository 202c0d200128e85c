"""The admin's pages for e-mail and the webhook: what is set up, who is told, and what failed."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import pluralize

from console.accounts import staff
from console.accounts.roles import May, Role
from console.audit.actors import Actor
from console.desk.mail import smtp
from console.desk.notifications import outbox, webhooks
from console.web.forms import done
from console.web.frame import page

SHOWN = 25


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
