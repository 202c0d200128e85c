"""A test e-mail, which an admin sends to themselves."""

from django.conf import settings
from django.core.mail import EmailMessage

from console.accounts.guard import action
from console.accounts.models import Membership
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.mail import smtp
from memory.errors import Problem, Refused


@action(May.MANAGE, "mail.test", "Send a test e-mail")
def send(*, actor: Actor) -> str:
    """Returns the address. It is not queued, so that a failure can be told at once."""
    smtp.require()
    own = Membership.objects.filter(workspace=actor.workspace, staff=actor.staff_id)
    if not (address := own.values_list("staff__email", flat=True).first()):
        raise Refused("Add your own e-mail address first.", code="no_address")
    log.record(actor, Event.MAIL_TESTED)
    body = f"E-mail from Expunge works. Links in its messages lead to {settings.SITE_URL}/"
    try:
        EmailMessage("A test from Expunge", body, to=[address]).send()
    except (OSError, ValueError) as error:
        code, sentence = smtp.cause(error)
        raise Problem(sentence, code=code) from None
    return address
