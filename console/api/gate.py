"""What happens to every API call before routing and after it."""

import re
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from django.http import HttpRequest, HttpResponseBase, JsonResponse
from django.utils import timezone

from console.config.logs import Handler, request_id
from memory.store import waiting

PREFIX = "/v1/"
MAX_BODY = 8 * 2**20


def error(status: int, code: str, message: str, headers: dict[str, Any] | None = None) -> JsonResponse:
    """A header whose value is None is left out."""
    body = {"code": code, "message": message, "request_id": request_id.get()}
    sent = {name: value for name, value in (headers or {}).items() if value is not None}
    return JsonResponse({"error": body}, status=status, headers=sent)


def middleware(get_response: Handler) -> Handler:
    def handle(request: HttpRequest) -> HttpResponseBase:
        vars(request).update(began=_began(request))
        with waiting.for_a_request():
            if not request.path_info.startswith(PREFIX):
                return get_response(request)
            request.path_info = _still_encoded(request)
            response = _refuse_length(request) or get_response(request)
        is_json = response.get("Content-Type", "").startswith("application/json")
        if response.status_code >= 400 and not is_json:
            status = HTTPStatus(response.status_code)
            said = f"{status.phrase}. See {PREFIX}docs."
            response = error(status, status.name.lower(), said, {"Allow": response.get("Allow")})
        response["Cache-Control"] = "no-store"
        return response

    return handle


def _began(request: HttpRequest) -> datetime:
    """Returns when its headers arrived. A server or proxy that buffers the body says so in X-Request-Start."""
    said = re.fullmatch(r"t=(\d{10}(\.\d+)?)", request.META.get("HTTP_X_REQUEST_START", ""))
    return min(timezone.now(), datetime.fromtimestamp(float(said[1]), UTC)) if said else timezone.now()


def _still_encoded(request: HttpRequest) -> str:
    """WSGI decodes %2F, after which deleting the user `a/memory` would read as erasing the memory of `a`."""
    raw = request.META.get("RAW_URI") or request.META.get("REQUEST_URI")
    path = (raw.partition("?")[0] if raw.startswith("/") else urlsplit(raw).path) if raw else ""
    if not path.startswith(PREFIX):
        return quote(request.path_info, errors="surrogateescape")
    # Unencoded bytes arrive as Latin-1.
    return "/".join(quote(unquote(part, "latin-1"), safe="", encoding="latin-1") for part in path.split("/"))


def _refuse_length(request: HttpRequest) -> JsonResponse | None:
    length = str(request.META.get("CONTENT_LENGTH") or "")
    if length.isdecimal() and (len(length) > 12 or int(length) > MAX_BODY):
        return error(413, "too_large", f"A body can be at most {MAX_BODY // 2**20} MiB.")
    if not length and "Transfer-Encoding" in request.headers:  # Django would read it as empty.
        return error(411, "length_required", "Send a Content-Length.")
    return None
