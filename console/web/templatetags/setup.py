"""Tags for first set-up: the inbox's reminder, and who can do what a plain admin cannot."""

from typing import Any

from django import template

from console.accounts import staff
from console.accounts.roles import May
from console.web.settings import checklist

register = template.Library()


@register.simple_tag(takes_context=True)
def setup_progress(context: template.Context) -> dict[str, Any] | None:
    """Nothing for other roles, once hidden, or from the first receipt on, which costs one query at most."""
    actor = context.get("actor")
    if (
        not actor
        or not actor.may(May.MANAGE)
        or actor.workspace.setup_hidden
        or checklist.has_receipt(actor.workspace)
    ):
        return None
    steps = checklist.steps(actor.workspace)
    left = [step for step in steps if not step.done]
    return {"finished": len(steps) - len(left), "total": len(steps), "next": left[0]} if left else None


@register.inclusion_tag("setup/_who_can.html", takes_context=True)
def who_can(context: template.Context, deed: str) -> dict[str, Any]:
    names = staff.server_admins(context["actor"].workspace)
    return {"deed": deed, "names": names, "me": context["request"].user.username}
