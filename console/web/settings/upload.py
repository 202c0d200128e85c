"""Uploading a file of conversations into Expunge's own store, as `expunge import` does."""

import re
from itertools import islice

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console.accounts.roles import May
from console.audit.actors import Actor
from console.erasure import history
from console.people import imports
from console.web.forms import EXACT, exact_text, posted
from console.web.frame import page
from memory.errors import Forbidden, Problem
from memory.identity.identifiers import DEFAULT_ENVIRONMENT, DEFAULT_PROJECT

# Even from UTF-16, this stays within `shapes.IN_MEMORY`, past which the importer uses a temporary file.
MAX_BYTES = 10 * 2**20
SHOWN = 50
_TOO_LARGE = "The file is larger than 10 MB. Split it, or ask whoever runs the server to import it there."
_NOT_JSON = (
    "This is not a conversation like those in the example. If the file is a spreadsheet or CSV, "
    "ask whoever exported it for JSON instead."
)
_OWNER_NAMED = "The file already says whose they are, so empty that box and upload it again."


class UploadForm(forms.Form):
    file = forms.FileField(
        label="File of conversations",
        help_text="JSON or JSON Lines, as your agent or tracing tool exports it, up to 10 MB.",
        error_messages={"required": "Choose a file.", "empty": "The file is empty."},
        widget=forms.FileInput({"accept": ".jsonl,.json,.ndjson,.txt"}),
    )
    owner = exact_text(
        "Whose they are (optional)",
        "Only if the whole file is one person’s and does not say so. Give their ID, such as user:cust-123.",
        required=False,
    )
    project = exact_text(
        "Project", "For conversations that name none.", required=False, initial=DEFAULT_PROJECT
    )
    environment = exact_text(
        "Environment", "For conversations that name none.", required=False, initial=DEFAULT_ENVIRONMENT
    )
    maps = exact_text(
        "Mappings",
        "Where the file keeps a field, one on each line, such as owner_key=meta.customer. Seldom needed.",
        required=False,
        widget=forms.Textarea({"rows": 2, **EXACT}),
    )

    def clean_file(self) -> imports.Upload:
        file = self.cleaned_data["file"]
        if file.size > MAX_BYTES:
            raise forms.ValidationError(_TOO_LARGE)
        return imports.Upload(file.name, file.read())


@page(May.MANAGE, "page.imports.upload", "Upload conversations", methods=("GET", "POST"))
def upload(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = UploadForm(posted(request), request.FILES or None)
    if int(request.headers.get("Content-Length") or 0) > MAX_BYTES:
        form.fields["file"].error_messages["required"] = _TOO_LARGE
    if form.is_valid():
        typed = form.cleaned_data
        try:
            job = imports.load(
                actor=actor,
                paths=[typed["file"]],
                owner=typed["owner"] or None,
                project=typed["project"] or DEFAULT_PROJECT,
                environment=typed["environment"] or DEFAULT_ENVIRONMENT,
                maps=[line.strip() for line in typed["maps"].splitlines() if line.strip()],
                erased=history.erased(actor.workspace),
            )
        except Forbidden:
            raise
        except Problem as problem:
            form.add_error(None, f"Nothing was added. {_without_flags(str(problem))}")
        else:
            context = {
                "job": job,
                "counts": dict(job.counts),
                "returned": list(islice(job.returned.items(), SHOWN)),
            }
            return render(request, "sources/uploaded.html", context)
    return render(request, "sources/upload.html", {"form": form})


def _without_flags(advice: str) -> str:
    """The importer names the command's options, and speaks to engineers. Here the options are fields."""
    advice = re.sub(r"Expected a JSON object, .*", _NOT_JSON, advice)
    advice = advice.replace("Import it without --owner.", _OWNER_NAMED)
    advice = re.sub(r"(--map \S+) --map", r"\1 together with", advice)
    return advice.replace("--map", "the mapping").replace("--owner", "“Whose they are”")
