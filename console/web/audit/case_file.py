"""Downloading a request's case file."""

from django.http import HttpRequest, HttpResponseBase

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk import case_file
from console.desk.requests import queries
from console.web import downloads
from console.web.frame import page


@page(May.READ_REQUESTS, "page.case_file.download", "Download a case file", methods=("POST",))
def download(request: HttpRequest, actor: Actor, reference: str) -> HttpResponseBase:
    made = case_file.build(actor=actor, request=queries.get(actor=actor, reference=reference))
    return downloads.attachment(made.name, "application/zip", made.chunks())
