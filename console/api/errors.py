"""Which status and body answer each kind of failure."""

import time
from typing import Any

from django.db import OperationalError
from django.http import HttpRequest, HttpResponse
from ninja import Schema
from ninja.errors import AuthenticationError, HttpError, ValidationError

from console.api.gate import error
from console.api.rate import TooFast
from memory.errors import Forbidden, Invalid, NotFound, Problem, Refused, TooLarge
from memory.store import waiting

MEANINGS = {
    401: "The key is missing, unknown or revoked.",
    403: "The key lacks the scope. The refusal is logged.",
    404: "There is no such thing in the key’s workspace.",
    409: "A rule or the present state forbids it, such as a hold or an erasure under way.",
    411: "The body has no `Content-Length`.",
    412: "`If-Match` or `If-None-Match` does not hold. Read the file again.",
    413: "The body, or what it would add up to, is too large.",
    422: "The input is wrong: an unknown or empty filter, a damaged cursor, an unsafe path.",
    429: "Too many calls. Wait for the seconds in `Retry-After`.",
    503: "The store is busy, as during an import. Wait for the seconds in `Retry-After`.",
}


class Cause(Schema):
    code: str
    message: str
    request_id: str


class Error(Schema):
    error: Cause


class Changed(Problem):
    code = "precondition_failed"


# The first that fits is used, so a subclass stands before its parent.
_STATUS = {
    TooLarge: 413,
    TooFast: 429,
    Changed: 412,
    Forbidden: 403,
    NotFound: 404,
    Refused: 409,
    Invalid: 422,
}
HANDLED = (Problem, OperationalError, AuthenticationError, ValidationError, HttpError)


def respond(request: HttpRequest, cause: Any) -> HttpResponse:
    """Returns the answer to one of HANDLED. A database fault other than a wait for a lock is raised again."""
    match cause:
        case Problem() as problem:
            status = next((status for kind, status in _STATUS.items() if isinstance(problem, kind)), 503)
            wait = {TooFast.code: 60 - int(time.time()) % 60, "erasing": 1}.get(problem.code)
            return error(status, problem.code, str(problem), {"Retry-After": wait})
        case OperationalError() if waiting.gave_up(cause):
            said = "The store is busy, as during an import. Send this again."
            return error(503, "busy", said, {"Retry-After": waiting.RETRY_SECONDS})
        case AuthenticationError():
            said = "Send a key that is in force: Authorization: Bearer <key>."
            return error(401, "unauthorized", said, {"WWW-Authenticate": "Bearer"})
        case ValidationError():
            faults = [f"{'.'.join(map(str, each['loc'][1:]))}: {each['msg']}" for each in cause.errors[:5]]
            return error(422, "invalid", "; ".join(faults))
        case HttpError(__cause__=Problem() as problem):  # Ninja wraps whatever the body's parser raises.
            return respond(request, problem)
        case HttpError():
            return error(422, "invalid", f"The body is not valid JSON: {cause.__cause__}")
    raise cause
