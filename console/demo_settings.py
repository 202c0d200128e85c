"""The settings of `expunge serve --demo`. With no mail server, its mail goes to a mailbox of its own."""

from console.settings import *  # noqa: F403
from console.settings import EMAIL_URL_SET, TEMPLATES, env

_sender = env.str("EXPUNGE_EMAIL_FROM", "Fernhill Cycles <privacy@fernhill.example>")  # Empty turns mail off.
if _sender and not EMAIL_URL_SET:
    DEMO_MAILBOX = EMAIL_URL_SET = True
    DEFAULT_FROM_EMAIL = _sender
    EMAIL_BACKEND = "console.management.demo.mailbox.Backend"
    TEMPLATES[0]["OPTIONS"]["context_processors"].append("console.management.demo.mailbox.context")
