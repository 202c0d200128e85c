"""The demo's mail, which goes nowhere: it is kept in the demo's folder and shown on a page."""

import re
import time
from collections.abc import Sequence
from email import message_from_bytes, policy
from pathlib import Path
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.core.mail import EmailMessage
from django.core.mail.backends.base import BaseEmailBackend
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from console.accounts import workspaces
from console.desk import preferences
from memory.disk import whole_file
from memory.models import Workspace

SHOWN = 50


class Backend(BaseEmailBackend):
    def send_messages(self, email_messages: Sequence[EmailMessage]) -> int:
        _folder().mkdir(mode=0o700, exist_ok=True)
        for message in email_messages:
            with whole_file(_folder() / f"{time.time_ns()}-{uuid4()}.eml") as file:
                file.write(message.message().as_bytes())
        return len(email_messages)


def request_page() -> str:
    """The address of the public request page, if it is on."""
    workspace = Workspace.objects.filter(name=workspaces.DEFAULT, request_page=True).first()
    return preferences.page_url(workspace) if workspace else ""


def context(request: HttpRequest) -> dict[str, Any]:
    return {"demo": {"request_page": request_page}}


@never_cache
@login_required
@require_safe
def page(request: HttpRequest) -> HttpResponse:
    files = sorted(_folder().glob("[0-9]*.eml"), reverse=True)
    shown = {"mails": [_read(file) for file in files[:SHOWN]], "older": len(files[SHOWN:])}
    return render(request, "demo/mailbox.html", shown)


def _read(file: Path) -> dict[str, Any]:
    message = message_from_bytes(file.read_bytes(), policy=policy.default)
    ours = "|".join(re.escape(url) for url in (settings.SITE_URL, settings.PUBLIC_URL) if url)
    pieces = re.split(rf"(?<!\S)((?:{ours})/\S*)", message.get_content().strip())
    return {
        "to": message["To"],
        "subject": message["Subject"],
        "at": message["Date"].datetime,
        "language": message["Content-Language"] or "en",
        "pieces": [(piece, number % 2 == 1) for number, piece in enumerate(pieces)],
    }


def _folder() -> Path:
    return Path(settings.DATA_DIR, "mailbox")


urlpatterns = [path("demo/mailbox/", page, name="demo-mailbox")]
