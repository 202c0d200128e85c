"""The wording of the mails that carry a code or a link. None holds anything that a visitor typed."""

from datetime import datetime

from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from console.desk import languages
from console.desk.letters import wording, writing
from console.desk.letters.writing import Letter, LetterKind
from console.desk.mail import challenges
from console.desk.models import Challenge, ErasureRequest, RequestKind
from memory.models import Workspace

# As the person would say it, on the public page and in the mail that asks them to confirm it.
ASKS_FOR = {
    RequestKind.ACCESS.value: gettext_lazy("Send me a copy of my data"),
    RequestKind.ERASURE.value: gettext_lazy("Erase my data"),
    RequestKind.BOTH.value: gettext_lazy("Send me a copy of my data, then erase it"),
    RequestKind.CORRECTION.value: gettext_lazy("Correct my data"),
    RequestKind.RESTRICTION.value: gettext_lazy("Restrict the use of my data"),
    RequestKind.OBJECTION.value: gettext_lazy("I object to the use of my data"),
}


def with_code(challenge: Challenge, code: str) -> tuple[str, str]:
    """The subject and the text. The subject, which shows on a locked phone, never holds the code."""
    with translation.override(challenge.language):
        collecting = challenge.purpose == Challenge.Purpose.COLLECT
        subject, paragraphs = (_to_collect if collecting else _to_confirm)(
            challenge, f"{code[:4]} {code[4:]}"
        )
        return subject, "\n\n".join([_("Hello,"), *paragraphs, "\n".join(signature(challenge.workspace))])


def with_link(request: ErasureRequest, language: str, link: str, until: datetime) -> Letter:
    workspace = request.workspace
    with translation.override(language):
        moment = timezone.localtime(until, workspace.zone)
        when = {"date": languages.long_date(moment.date()), "time": f"{moment:%H:%M %Z}"}
        paragraphs = [
            _("The copy of your data that you asked for is ready. You can download it here:"),
            link,
            _(
                "The link works until %(date)s, %(time)s. To protect your data, that page sends a code to "
                "this address first."
            )
            % when,
        ]
        if request.asks_for_erasure:
            paragraphs.append(
                _(
                    "We will erase your data once you have downloaded the copy. Please keep it safe, as we cannot "
                    "send it again afterwards."
                )
            )
        body = writing.framed(workspace, paragraphs)
        return Letter(
            LetterKind.PACKAGE, writing.subject(request), body, signature(workspace), [], [], language
        )


def signature(workspace: Workspace) -> list[str]:
    """With no gap where the organisation is not named."""
    return [
        line for line in writing.signature(workspace) if not line.startswith(wording.BLANK.partition("{")[0])
    ]


def _to_confirm(challenge: Challenge, code: str) -> tuple[str, list[str]]:
    kind = challenge.kind
    hours = round(challenges.LIFE[challenge.purpose].total_seconds() / 3600)
    if kind in ASKS_FOR:
        asked = _("We have received this request for your e-mail address: “%(request)s”.") % {
            "request": ASKS_FOR[kind]
        }
    else:
        asked = _("We have received a request about the personal data that belongs to your e-mail address.")
    paragraphs = [
        asked,
        _("If it came from you, confirm it with this code:"),
        code,
        ngettext(
            "Enter the code on this page within %(count)d hour:",
            "Enter the code on this page within %(count)d hours:",
            hours,
        )
        % {"count": hours},
        challenges.public_url(challenges.path(challenge)),
        _("If it did not come from you, ignore this message and give the code to nobody."),
    ]
    return _("Confirm your data request"), paragraphs


def _to_collect(challenge: Challenge, code: str) -> tuple[str, list[str]]:
    minutes = round(challenges.LIFE[challenge.purpose].total_seconds() / 60)
    paragraphs = [
        _("This is the code for downloading the copy of your data:"),
        code,
        ngettext(
            "It works once, within %(count)d minute.", "It works once, within %(count)d minutes.", minutes
        )
        % {"count": minutes},
        _("If you did not ask for it, ignore this message and give the code to nobody."),
    ]
    return _("Your download code"), paragraphs
