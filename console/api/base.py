"""What every route shares: the key, strict input and the shape of errors."""

import json
import time
from collections.abc import Callable
from datetime import datetime
from functools import wraps
from typing import Any, NoReturn
from urllib.parse import unquote

from django.db import OperationalError
from django.http import HttpRequest, HttpResponse
from django.urls import register_converter
from django.urls.converters import PathConverter
from ninja import NinjaAPI, Router, Schema
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.parser import Parser
from ninja.security import HttpBearer
from pydantic import ConfigDict

from console.accounts import keys
from console.accounts.guard import guard, named
from console.accounts.roles import May
from console.api import rate
from console.api.gate import error
from console.api.rate import TooFast
from console.audit.actors import Actor
from memory.errors import Forbidden, Invalid, NotFound, Problem, Refused, TooLarge
from memory.store import limits, waiting


class Call(HttpRequest):
    auth: Actor
    began: datetime


class Strict(Schema):
    model_config = ConfigDict(extra="forbid")


class Cause(Schema):
    code: str
    message: str
    request_id: str


class Error(Schema):
    error: Cause


class Changed(Problem):
    code = "precondition_failed"


_STATUS = {
    TooLarge: 413,
    TooFast: 429,
    Changed: 412,
    Forbidden: 403,
    NotFound: 404,
    Refused: 409,
    Invalid: 422,
}


class Key(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Actor | None:
        actor = keys.authenticate(token)
        if actor:
            rate.count(actor)
        return actor


class _Json(Parser):
    def parse_body(self, request: HttpRequest) -> dict[str, Any]:
        try:
            body = json.loads(request.body, parse_constant=_refuse)
        except RecursionError:
            _too_deep()
        level = [body]
        for _ in range(limits.MAX_NESTING + 1):
            nested = (
                each.values() if isinstance(each, dict) else each
                for each in level
                if isinstance(each, dict | list)
            )
            level = [value for values in nested for value in values if isinstance(value, dict | list)]
        return _too_deep() if level else body


class _Router(Router):
    def add_api_operation(
        self, path: str, methods: list[str], view_func: Callable[..., Any], **options: Any
    ) -> None:
        given = options.get("response")
        responses = given if isinstance(given, dict) else {200: given}
        options["response"] = responses | dict.fromkeys([401, 411, 503, *_STATUS.values()], Error)
        known: set[str] = set()

        @wraps(view_func)
        def strict(request: Call, **arguments: Any) -> Any:
            if unknown := sorted(request.GET.keys() - known):
                raise Invalid(f"Unknown query parameter: {', '.join(unknown)}.", code="unknown_filter")
            if repeated := sorted(
                name for name, values in request.GET.lists() if len(values) > 1 and name not in lists
            ):
                raise Invalid(f"Give this query parameter once: {', '.join(repeated)}.")
            return view_func(request, **arguments)

        super().add_api_operation(path, methods, strict, **options)
        models = self.path_operations[path].operations[-1].models
        queries: list[Any] = [model for model in models if model.__ninja_param_source__ == "query"]
        known.update(name for model in queries for name in model.__ninja_flatten_map__)
        lists = {name for model in queries for name in getattr(model, "__ninja_collection_fields__", ())}


class _Encoded(PathConverter):
    """The gate leaves the address encoded, so that a slash in an ID cannot change the route."""

    def to_python(self, value: str) -> str:
        return unquote(value, errors="surrogateescape")  # The checks on IDs and paths refuse stray bytes.


class _Id(_Encoded):
    """One segment. Only a Slack ID, which always has exactly one slash, may leave it unencoded."""

    regex = r"slack%3A(?:(?!%2F)[^/])+/[^/]+|[^/]+"


_STORE = named("api.store", "Use the store through the API")

register_converter(_Id, "id")
register_converter(_Encoded, "file")


def router(tag: str) -> Router:
    return _Router(tags=[tag])


def permit(request: Call, permission: May) -> Actor:
    """For what an agent does in the store, which has no business function of its own to check the scope."""
    with guard(request.auth, permission, _STORE):
        return request.auth


def build() -> NinjaAPI:
    api = NinjaAPI(
        title="Expunge", version="1", auth=Key(), parser=_Json(), docs_url=None, urls_namespace="api"
    )

    @api.exception_handler(Problem)
    def problem(request: HttpRequest, cause: Problem) -> HttpResponse:
        status = next((status for kind, status in _STATUS.items() if isinstance(cause, kind)), 503)
        response = error(request, status, cause.code, str(cause))
        if cause.code in (TooFast.code, "erasing"):
            response["Retry-After"] = 60 - int(time.time()) % 60 if status == 429 else 1
        return response

    @api.exception_handler(OperationalError)
    def busy(request: HttpRequest, cause: OperationalError) -> HttpResponse:
        if not waiting.gave_up(cause):
            raise cause
        response = error(request, 503, "busy", "The store is busy, as during an import. Send this again.")
        response["Retry-After"] = waiting.RETRY_SECONDS
        return response

    @api.exception_handler(AuthenticationError)
    def no_key(request: HttpRequest, _: Exception) -> HttpResponse:
        response = error(
            request, 401, "unauthorized", "Send a key that is in force: Authorization: Bearer <key>."
        )
        response["WWW-Authenticate"] = "Bearer"
        return response

    @api.exception_handler(ValidationError)
    def invalid(request: HttpRequest, cause: ValidationError) -> HttpResponse:
        said = [f"{'.'.join(map(str, each['loc'][1:]))}: {each['msg']}" for each in cause.errors[:5]]
        return error(request, 422, "invalid", "; ".join(said))

    @api.exception_handler(HttpError)
    def unreadable(request: HttpRequest, cause: HttpError) -> HttpResponse:
        if isinstance(cause.__cause__, Problem):
            return problem(request, cause.__cause__)
        return error(request, 422, "invalid", f"The body is not valid JSON: {cause.__cause__}")

    return api


def _refuse(name: str) -> NoReturn:
    raise Invalid(f"{name} is not a JSON value.")


def _too_deep() -> NoReturn:
    raise Invalid(f"The body nests more than {limits.MAX_NESTING} levels deep.", code="too_deep")
