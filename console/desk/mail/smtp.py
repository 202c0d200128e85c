"""The mail server, for mail to staff and to the person alike: whether it is set, and why it failed."""

import smtplib
import ssl
from enum import Enum, auto

from django.conf import settings

from memory.errors import Refused


class Failure(Enum):
    PASSING = auto()  # It did not go, and may later.
    LASTING = auto()
    UNSURE = auto()  # The server went silent, perhaps after taking it.


def missing_settings() -> list[str]:
    """What the operator must still set before any e-mail is queued."""
    needed = {"EMAIL_URL": settings.EMAIL_URL_SET, "EXPUNGE_EMAIL_FROM": settings.DEFAULT_FROM_EMAIL}
    return [name for name, value in needed.items() if not value]


def cause(error: Exception) -> tuple[str, str]:
    """A code and a sentence. Both are stored, so neither holds what the server said."""
    if isinstance(error, smtplib.SMTPAuthenticationError):
        return "sign_in_refused", "The mail server refused the user name or password in EMAIL_URL."
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return "recipient_refused", "The mail server refused this recipient’s address."
    if isinstance(error, smtplib.SMTPResponseException):
        return f"smtp_{error.smtp_code}", f"The mail server answered {error.smtp_code}."
    if isinstance(error, ssl.SSLError | smtplib.SMTPNotSupportedError):
        return (
            "not_secure",
            "The mail server does not offer the encryption or sign-in that EMAIL_URL asks for.",
        )
    if isinstance(error, ValueError):
        return "bad_address", "EXPUNGE_EMAIL_FROM or the recipient’s address is not valid."
    return "unreachable", "The mail server could not be reached, or hung up."


def require() -> None:
    if missing := missing_settings():
        raise Refused(
            f"E-mail is off. Whoever runs Expunge must set {' and '.join(missing)}.", code="mail_off"
        )


def failure(error: Exception) -> Failure:
    """Of an error while a message was being handed over, on a connection that had opened."""
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        codes = [code for code, _ in error.recipients.values()]
    elif isinstance(error, smtplib.SMTPResponseException):
        codes = [error.smtp_code]
    else:
        return Failure.LASTING if isinstance(error, ValueError) else Failure.UNSURE
    return Failure.PASSING if all(400 <= code < 500 for code in codes) else Failure.LASTING
