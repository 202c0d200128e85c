"""What every route shares: the key, and strict reading of the address and the body."""

import json
from collections.abc import Callable
from datetime import datetime
from functools import wraps
from typing import Any, NoReturn, get_origin, get_type_hints
from urllib.parse import unquote

from django.http import HttpRequest
from django.urls import register_converter
from django.urls.converters import PathConverter
from ninja import NinjaAPI, Router, Schema, Swagger
from ninja.parser import Parser
from ninja.security import HttpBearer
from pydantic import ConfigDict

from console.accounts import keys
from console.accounts.guard import guard, named
from console.accounts.roles import May
from console.api import errors, rate
from console.audit.actors import Actor
from memory.errors import Invalid
from memory.store import limits


class Call(HttpRequest):
    auth: Actor
    began: datetime


class Parameters(Schema):
    """A route’s query parameters. A route takes none that such a class does not name."""


class Strict(Schema):
    model_config = ConfigDict(extra="forbid")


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
        level = [body] if isinstance(body, dict | list) else []
        for _ in range(limits.MAX_NESTING + 1):
            inside = (each.values() if isinstance(each, dict) else each for each in level)
            level = [value for values in inside for value in values if isinstance(value, dict | list)]
        return _too_deep() if level else body


class _Router(Router):
    def add_api_operation(
        self, path: str, methods: list[str], view_func: Callable[..., Any], **options: Any
    ) -> None:
        """Document the errors, and refuse an unknown or repeated query parameter, which could widen a delete."""
        given = options.get("response")
        responses = given if isinstance(given, dict) else {200: given}
        options["response"] = responses | dict.fromkeys(errors.MEANINGS, errors.Error)
        hints = get_type_hints(view_func).values()
        queries = [hint for hint in hints if isinstance(hint, type) and issubclass(hint, Parameters)]
        known = {name: field for query in queries for name, field in query.model_fields.items()}
        lists = {name for name, field in known.items() if get_origin(field.annotation) is list}

        @wraps(view_func)
        def strict(request: Call, **arguments: Any) -> Any:
            if unknown := sorted(request.GET.keys() - known):
                raise Invalid(f"Unknown query parameter: {', '.join(unknown)}.", code="unknown_filter")
            if repeated := sorted(
                name for name in request.GET.keys() - lists if request.GET.getlist(name)[1:]
            ):
                raise Invalid(f"Give this query parameter once: {', '.join(repeated)}.")
            return view_func(request, **arguments)

        super().add_api_operation(path, methods, strict, **options)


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
    """Returns the key's actor, or logs and raises Forbidden. For routes that call no guarded action."""
    with guard(request.auth, permission, _STORE):
        return request.auth


def build(description: str) -> NinjaAPI:
    api = NinjaAPI(
        title="Expunge",
        version="1",
        description=description,
        docs=Swagger(settings={"supportedSubmitMethods": []}),  # A reference page must not be able to erase.
        auth=Key(),
        parser=_Json(),
        urls_namespace="api",
    )
    for kind in errors.HANDLED:
        api.add_exception_handler(kind, errors.respond)
    return api


def _refuse(name: str) -> NoReturn:
    raise Invalid(f"{name} is not a JSON value.")


def _too_deep() -> NoReturn:
    raise Invalid(f"The body nests more than {limits.MAX_NESTING} levels deep.", code="too_deep")
