"""A user's or a session's memory: its report, its prompt, its files and their erasure."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any

from django.http import HttpResponse
from django.utils.http import parse_etags
from ninja import Field, Path, Query, Schema, Status

from console.accounts.roles import May
from console.api import base, errors, places
from console.api.base import Call
from console.api.places import Using, Where
from console.erasure import api_deletes
from console.erasure.api_deletes import Deleted
from memory.errors import NotFound
from memory.sources.abilities import Selection
from memory.sources.base import Kind
from memory.sources.kinds.builtin import Builtin
from memory.store import files
from memory.store.files import Scope
from memory.store.subjects import resolve

router = base.router("Memory")

_BYTES = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
_TEXT = {"content": {"text/plain": {"schema": {"type": "string"}}}}
_CONDITIONS = [
    {"in": "header", "name": name, "schema": {"type": "string"}} for name in ("If-Match", "If-None-Match")
]


class File(Schema):
    path: str = Field(validation_alias="name")
    owner: str
    project: str
    environment: str
    size: int
    is_template: bool = Field(description="It is the seeded template, and nothing has been learned in it.")
    updated_at: datetime


class Report(Schema):
    files: list[File]
    learned: int = Field(description="How many of the files are not untouched templates.")


class Written(Schema):
    path: str
    size: int
    sha256: str


class Erased(Schema):
    deleted: int = Field(description="Files and conversations.")
    files: int
    conversations: int
    reference: str | None = Field(description="Of the receipt. Null if nothing was held.")

    @classmethod
    def of(cls, done: Deleted, **more: Any) -> Any:
        counts = {"files": done.files, "conversations": done.conversations}
        return cls(deleted=sum(counts.values()), reference=done.reference, **counts, **more)


class Prompting(Using):
    include: list[str] = Field([], description="Paths of files to add, whole, after the index.")
    seed: bool = Field(True, description="If false, a new user is given the template, and nothing is stored.")


def _routes(noun: str, scope_of: Callable[[Call, str, Where], Scope], owner_of: Callable[[str], str]) -> None:
    """Users and sessions have the same routes, and differ in whose memory they reach."""
    root = f"/{noun}s/{{id:{noun}_id}}/memory"
    Who = Annotated[str, Path(alias=f"{noun}_id")]

    def named(name: str) -> dict[str, Any]:
        return {
            "operation_id": f"{name}_{noun}_memory",
            "summary": f"{name.replace('_', ' ').capitalize()}: {noun}",
        }

    @router.get(root, response=Report, **named("report"))
    def report(request: Call, who: Who, where: Query[Where]) -> dict[str, Any]:
        """What is held. Needs `store`. It never creates anything."""
        workspace = base.permit(request, May.USE_STORE).workspace
        owner, own = scope_of(request, who, where).owner, owner_of(who)
        wanted = Selection((Kind.FILES,), **where.named())  # type: ignore[arg-type]
        subject = resolve(workspace, {owner, own})
        # A session sees its user's memory, but not what belongs to the user's other sessions.
        visible = subject.owners if noun == "user" else {owner, own}
        items = Builtin(workspace).find(subject).items
        found = [item for item in items if wanted.allows(item) and item.owner in visible]
        found.sort(key=lambda file: (file.project, file.environment, file.owner, file.name))
        return {"files": found, "learned": sum(not file.is_template for file in found)}

    @router.delete(root, response=Erased, **named("erase"))
    def erase(request: Call, who: Who, where: Query[Where]) -> Erased:
        """Erase the memory that is scoped to it. A session's user keeps theirs. Needs `erase`; a hold gives 409."""
        return Erased.of(api_deletes.memory(actor=request.auth, owner=owner_of(who), **where.named()))

    @router.get(f"{root}/prompt", response=None, openapi_extra={"responses": {200: _TEXT}}, **named("prompt"))
    def prompt(request: Call, who: Who, where: Query[Prompting]) -> HttpResponse:
        """The first 200 lines of MEMORY.md, at most 25 KB, then any included files. Needs `store`."""
        base.permit(request, May.USE_STORE)
        text = files.prompt_text(scope_of(request, who, where), where.include, request.began, where.seed)
        return HttpResponse(text, content_type="text/plain; charset=utf-8")

    one = f"{root}/files/{{file:path}}"

    @router.get(one, response=None, openapi_extra={"responses": {200: _BYTES}}, **named("read_file"))
    def read(request: Call, who: Who, path: str, where: Query[Where]) -> HttpResponse:
        """One file's bytes, with its `ETag`. Needs `store`."""
        base.permit(request, May.USE_STORE)
        file = files.read(scope_of(request, who, where), path)
        headers = {"ETag": f'"{file.sha256}"', "Content-Disposition": "attachment"}
        if request.headers.get("If-None-Match") == headers["ETag"]:
            return HttpResponse(status=304, headers=headers)
        _check_etag(request, file.sha256, "If-Match")
        return HttpResponse(bytes(file.content), content_type="application/octet-stream", headers=headers)

    extra = {"requestBody": _BYTES, "parameters": _CONDITIONS}

    @router.put(one, response={200: Written, 201: Written}, openapi_extra=extra, **named("write_file"))
    def write(request: Call, response: HttpResponse, who: Who, path: str, where: Query[Using]) -> Status[Any]:
        """Store the body. Needs `store`. A stale `If-Match` gives 412, as does `If-None-Match: *` if it exists."""
        base.permit(request, May.USE_STORE)
        file, created = files.write(
            scope_of(request, who, where),
            path,
            request.body,
            request.began,
            lambda now: _check_etag(request, now),
        )
        response["ETag"] = f'"{file.sha256}"'
        return Status(201 if created else 200, file)

    @router.delete(one, response=Erased, openapi_extra={"parameters": _CONDITIONS[:1]}, **named("erase_file"))
    def erase_file(request: Call, who: Who, path: str, where: Query[Where]) -> Erased:
        """Erase one file. Needs `erase`; a hold gives 409."""
        actor, place = base.permit(request, May.ERASE), scope_of(request, who, where)
        try:
            file = files.read(place, path)
        except NotFound:
            _check_etag(request, None)
            raise
        _check_etag(request, file.sha256)
        done = api_deletes.file(
            actor=actor,
            owner=place.owner,
            project=place.project,
            environment=place.environment,
            path=path,
            as_of=file.written_at,
        )
        if not done.files:
            _check_etag(request, None)
        return Erased.of(done)


def _check_etag(request: Call, sha256: str | None, *only: str) -> None:
    """Raises Changed unless If-Match and If-None-Match, or `only` one, hold. None stands for no file."""

    def matches(header: str) -> bool:
        tags = parse_etags(request.headers[header]) or [f'"{request.headers[header].strip()}"']
        return sha256 is not None and bool({"*", f'"{sha256}"'} & set(tags))

    for header, wanted in (("If-Match", True), ("If-None-Match", False)):
        if header in request.headers and header in (only or [header]) and matches(header) != wanted:
            raise errors.Changed("The file is not as you last saw it. Read it again.")


_routes("user", places.of_user, places.user_id)
_routes("session", places.of_session, places.session_owner)
