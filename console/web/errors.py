"""Errors in plain words: a whole page, or a notice for htmx to swap in."""

import sys
from collections.abc import Sequence

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.cache import patch_vary_headers
from django_htmx.middleware import HtmxDetails

from console.config.logs import request_id
from memory.errors import Forbidden, NotFound, Problem, Refused
from memory.store import waiting

# Narrowest first: Forbidden is a kind of Refused.
_KINDS = [
    (Forbidden, 403, "You cannot do this"),
    (NotFound, 404, "Not found"),
    (Refused, 409, "This cannot be done now"),
    (Problem, 400, "Check what you entered"),
]


def explain(request: HttpRequest, problem: Problem) -> HttpResponse:
    if problem.code in ("log_damaged", "wrong_key"):
        return _show(
            request, 409, "The audit log does not check out", f"{problem} Tell whoever runs this server."
        )
    status, heading = next((status, heading) for kind, status, heading in _KINDS if isinstance(problem, kind))
    return _show(request, status, heading, str(problem))


def no_workspace(request: HttpRequest) -> HttpResponse:
    text = "You are signed in, but have no active role in any workspace. Ask an admin to give you one."
    return _show(request, 403, "You have no workspace", text)


def wrong_method(request: HttpRequest, allowed: Sequence[str]) -> HttpResponse:
    text = "Nothing was changed. Go back and use the links and buttons on the page."
    response = _show(request, 405, "This address cannot be opened that way", text)
    response["Allow"] = ", ".join(allowed)
    return response


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    text = "What your browser sent was too large, damaged, or meant for another address. Nothing was changed."
    return _show(request, 400, "The console could not read that", text, framed=False)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _show(request, 403, "You cannot do this", "Your role does not allow it.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    text = "Check the address. What was here may have been erased, or may belong to another workspace."
    return _show(request, 404, "Page not found", text)


def server_error(request: HttpRequest) -> HttpResponse:
    if waiting.gave_up(sys.exception()):
        text = "Long work, such as an import, has the database. Wait a little, then try again."
        response = _show(request, 503, "The console is busy", text, framed=False)
        response["Retry-After"] = waiting.RETRY_SECONDS
        return response
    text = (
        "Check whether your last action went through, then try again. If this goes on, give whoever runs this server "
        f"this code, which is in the server’s log: {request_id.get()}"
    )
    return _show(request, 500, "Something went wrong", text, framed=False)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    text = (
        "Nothing was changed. Go back, reload the page and try again. This happens after you sign in or "
        "switch workspace in another tab, or when cookies are blocked."
    )
    return _show(request, 403, "This form has expired", text)


def _show(request: HttpRequest, status: int, heading: str, text: str, *, framed: bool = True) -> HttpResponse:
    """An unframed page reads neither the session nor the database, which may be what failed."""
    htmx = HtmxDetails(request)
    fragment = bool(htmx) and not htmx.history_restore_request
    template = "errors/notice.html" if fragment else "errors/page.html"
    body = render_to_string(template, {"heading": heading, "text": text}, request if framed else None)
    response = HttpResponse(body, status=status, headers={"Cache-Control": "no-store"})
    if fragment:
        # The caller's own hx-select would match nothing here, and the error would vanish.
        response["HX-Reselect"] = ".notice"
    patch_vary_headers(response, ["HX-Request"])
    return response
