"""The reference page, rendered from the OpenAPI document. It needs no key, script or other host."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from ninja import NinjaAPI

from console.api import gate, paging
from memory.identity import identifiers
from memory.store import limits

Json = dict[str, Any]

_NEEDS = re.compile(r"Needs ((?:`\w+`(?:, | or )?)+)")
_MOST_CHOICES = 8

SCOPES = {
    "store": "Read and write memory and sessions; list and export the store.",
    "erase": "Delete from the built-in store with no second person; read receipts.",
    "requests": "Open and follow requests; read receipts.",
    "audit": "Read the audit log and receipts.",
}
ERRORS = {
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


@dataclass(frozen=True)
class Row:
    name: str
    kind: str
    note: str
    required: bool = False
    place: str = ""


class _Reader:
    """Turns the document's schemas into rows."""

    def __init__(self, document: Json) -> None:
        self.named = document["components"]["schemas"]

    def operation(self, method: str, path: str, spec: Json) -> Json:
        description = spec.get("description", "")
        needs = _NEEDS.search(description)
        inputs = [
            self.row(each["name"], each["schema"], each.get("required", False), each["in"])
            for each in spec.get("parameters", [])
        ]
        for media, body in spec.get("requestBody", {}).get("content", {}).items():
            inputs += list(self.fields(body["schema"], "body")) or [
                Row("(raw)", "bytes", media, True, "body")
            ]
        good = {status: answer for status, answer in spec["responses"].items() if int(status) < 300}
        answer = next(iter(good.values()))
        media, body = next(iter(answer.get("content", {"no body": {}}).items()))
        headers = [
            Row(name, "header", header["description"]) for name, header in answer.get("headers", {}).items()
        ]
        return {
            "id": spec["operationId"],
            "method": method.upper(),
            "path": path,
            "description": description,
            "scopes": re.findall(r"`(\w+)`", needs[1]) if needs else [],
            "inputs": inputs,
            "status": " or ".join(map(str, good)),
            "media": media,
            "outputs": [*self.fields(body.get("schema", {})), *headers],
        }

    def fields(self, schema: Json, place: str = "", prefix: str = "") -> Iterator[Row]:
        schema = self.plain(schema)
        for name, field in schema.get("properties", {}).items():
            yield self.row(prefix + name, field, name in schema.get("required", ()), place)
            yield from self.fields(self.plain(field).get("items", {}), place, f"{prefix}{name}[].")

    def row(self, name: str, given: Json, required: bool, place: str) -> Row:
        schema = self.plain(given)
        notes = [given.get("description", "")]
        if 0 < len(choices := schema.get("enum", ())) <= _MOST_CHOICES:
            notes.append("One of " + ", ".join(f"`{choice}`" for choice in choices) + ".")
        if "maximum" in schema:
            notes.append(f"From {schema.get('minimum', 0):,} to {schema['maximum']:,}.")
        if schema.get("default"):
            notes.append(f"Default: `{schema['default']}`.")
        nullable = not place and {"type": "null"} in given.get("anyOf", ())
        return Row(name, self.kind(schema) + " or null" * nullable, " ".join(notes).strip(), required, place)

    def kind(self, schema: Json) -> str:
        if schema.get("type") == "array":
            return f"list of {self.kind(self.plain(schema.get('items', {})))}s"
        return schema.get("format") or schema.get("type", "value")

    def plain(self, schema: Json) -> Json:
        """With its reference followed, and without its null alternative."""
        if "$ref" in schema:
            return self.named[schema["$ref"].rpartition("/")[2]] | schema
        options = schema.get("anyOf") or schema.get("allOf")
        return self.plain(options[0]) | schema if options else schema


@require_safe
def page(request: HttpRequest, api: NinjaAPI) -> HttpResponse:
    document = api.get_openapi_schema()
    reader, sections = _Reader(document), defaultdict(list)
    for path, operations in document["paths"].items():
        for method, spec in operations.items():
            sections[spec["tags"][0]].append(reader.operation(method, path, spec))
    context = {"sections": dict(sections), "scopes": SCOPES, "errors": ERRORS, "limits": _limits()}
    return render(request, "api/reference.html", context)


def _limits() -> dict[str, str]:
    return {
        "A body, and so a file": f"{gate.MAX_BODY // 2**20} MiB",
        "A conversation": f"{limits.MAX_CONVERSATION // 2**20} MiB",
        "An ID, with its prefix": f"{identifiers.MAX_ID} characters",
        "A file’s path": f"{identifiers.MAX_PATH} characters",
        "A project, environment or agent": f"{identifiers.MAX_NAME} characters",
        "Nesting in JSON": f"{limits.MAX_NESTING} levels",
        "A page of a list": f"{paging.MAX_LIMIT:,} records",
        "Calls by one key": f"{settings.API_RATE:,} a minute",
    }
