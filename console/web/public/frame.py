"""What every public page does before and after its view: the workspace, the language, and errors."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

from django.contrib.staticfiles import finders
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseNotAllowed
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.translation.trans_real import parse_accept_lang_header
from django.views.decorators.cache import cache_control
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe

from console.desk.languages import Language
from console.desk.mail import challenges
from memory.models import Workspace

MAX_BODY = 64 * 1024
METHODS = ("GET", "HEAD", "POST")
# A page's address is a secret, and what it shows is for one visitor.
_HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Robots-Tag": "noindex"}


def public_page(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Make a page of `view(request, workspace, **url_kwargs)`. It uses no cookie, so it needs no CSRF token."""

    @csrf_exempt
    @wraps(view)
    def framed(request: HttpRequest, name: str, **url_kwargs: str) -> HttpResponseBase:
        if request.method not in METHODS:
            return HttpResponseNotAllowed(METHODS)
        if (length := str(request.META.get("CONTENT_LENGTH"))).isdecimal() and int(length[:12]) > MAX_BODY:
            return HttpResponse(status=413)
        workspace = Workspace.objects.filter(name=name, deleted_at=None).first()
        try:
            if workspace is None:
                raise challenges.Gone
            response = view(request, workspace, **url_kwargs)
        except challenges.Gone:
            response = not_found(request)
        for header, value in _HEADERS.items():
            response[header] = value
        return response

    return framed


def language_of(request: HttpRequest, otherwise: str = Language.ENGLISH) -> str:
    """The one that the visitor chose, or else the first of their browser's that there is."""
    accepted = parse_accept_lang_header(request.headers.get("Accept-Language", ""))
    wanted = [request.GET.get("lang", ""), *(code.partition("-")[0] for code, _ in accepted)]
    return next((code for code in wanted if code in Language.values), otherwise)


def show(template: str, language: str, status: int = 200, /, **context: Any) -> HttpResponse:
    """Rendered without the request, so that nothing of a signed-in session can show."""
    with translation.override(language):
        body = render_to_string(f"public/{template}.html", context | {"language": language})
    return HttpResponse(body, status=status, headers={"Content-Language": language})


def not_found(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    return show("gone", language_of(request), 404)


def fault(request: HttpRequest) -> HttpResponse:
    return show("later", language_of(request), 500)


@require_safe
@cache_control(max_age=3600)
def stylesheet(request: HttpRequest) -> HttpResponse:
    """The console's own, under /ask/, so that a proxy has only that one path to let through."""
    return HttpResponse(Path(str(finders.find("expunge.css"))).read_bytes(), "text/css; charset=utf-8")
