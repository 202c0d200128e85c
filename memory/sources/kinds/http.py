"""Any store, behind four signed calls that its team implements. See docs/developer/http-source.md.

The server's filters only narrow an answer. Whose each item is gets checked here.
"""

import base64
import binascii
import json
import secrets
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Annotated, Any, Literal, TypeVar
from uuid import uuid4

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from memory import http, signatures, transcripts
from memory.batching import batches
from memory.errors import NotFound
from memory.identity.names import owner_of
from memory.identity.subject import Subject
from memory.search.matcher import Matcher
from memory.sources.abilities import ListsByAge, Selection
from memory.sources.base import (
    CONTENT,
    PLACE,
    Item,
    Kind,
    Listing,
    NotYet,
    Piece,
    Settings,
    Source,
    SourceError,
)
from memory.sources.findings import Code, Finding, Ground
from memory.sources.support import remote

_KINDS = {"file": Kind.FILES, "conversation": Kind.CONVERSATIONS, "record": Kind.RECORDS}
_READ_AT_ONCE = 20
_KEY_BYTES = 24


def _strong(secret: str) -> str:
    with suppress(ValueError):
        if len(signatures.key(secret)) >= _KEY_BYTES:
            return secret
    raise ValueError(f"Give whsec_ and then at least {_KEY_BYTES} random bytes in base64.")


class HttpSettings(Settings):
    url: Annotated[str, AfterValidator(lambda url: remote.address(url) and url)] = Field(
        title="Address", description="Where your server takes Expunge’s calls"
    )
    secret: Annotated[str, AfterValidator(_strong)] = Field(
        title="Signing secret", description="whsec_ and then 32 random bytes in base64", repr=False
    )


class _Answer(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Checked(_Answer):
    contract: Literal["expunge-source/1"]


class _Listed(_Answer):
    id: str = Field(min_length=1)
    kind: Literal["file", "conversation", "record"]
    user: str | None  # It must be said, so that a misspelt key does not make everything nobody's.
    name: str | None = None
    conversation: str | None = None
    updated_at: AwareDatetime | None = None
    size: int | None = Field(None, ge=0)
    kept: Ground | None = None


class _Page(_Answer):
    items: list[_Listed]
    next: str | None


class _Contents(_Answer):
    contents: dict[str, Any]


class _Deleted(_Answer):
    deleted: int = Field(ge=0)


Answer = TypeVar("Answer", bound=_Answer)


class Http(Source, ListsByAge):
    title = "Your own server"
    settings: HttpSettings
    bare_names = True
    holds = CONTENT

    def check(self) -> None:
        self._ask(_Checked, "check")
        wrong = base64.b64encode(secrets.token_bytes(_KEY_BYTES)).decode()
        if self._send(wrong, {"action": "check"}).status not in (401, 403):
            raise SourceError("It did not refuse a wrong signature with 401, so anyone could use it.")

    def find(self, subject: Subject) -> Listing:
        names, asked = subject.names, subject.named_conversations
        listed = self._listed(everyone=False, users=sorted(names.spellings), conversations=sorted(asked))
        theirs = [
            each
            for each in listed
            if (each.user and names.has_name(each.user)) or _item(each).conversation in asked
        ]
        grounds = sorted({each.kept for each in theirs if each.kept})
        found = [Finding(Code.KEPT_FOR, name=each, detail="its store") for each in grounds]
        return Listing(list(map(_item, theirs)), findings=found)

    def inventory(self) -> list[Item]:
        return list(map(_item, self._listed(everyone=True, users=[], conversations=[])))

    def find_all(self, wanted: Selection) -> Listing:
        return Listing(self.inventory())

    def scan(self, wanted: Matcher) -> Iterator[Piece]:
        items, unread = self.inventory(), set[str]()
        for some in batches(items, _READ_AT_ONCE):
            contents = self._contents(some)
            unread.update(item.handle for item in some if item.handle not in contents)
            yield from (Piece(item, contents[item.handle]) for item in some if item.handle in contents)
        # One that is listed again had not gone: the server will not show it.
        still_there = (item for item in self.inventory() if item.handle in unread) if unread else ()
        yield from (Piece(item._replace(undecodable=True), b"") for item in still_there)

    def read(self, item: Item) -> bytes:
        if (content := self._contents([item]).get(item.handle)) is None:
            raise NotFound("That item has gone.")
        return content

    def delete(self, items: Sequence[Item]) -> int:
        response = self._send(
            self.settings.secret, {"action": "delete", "ids": [item.handle for item in items]}
        )
        if response.status == 202:
            seconds = response.headers.get("Retry-After", "")
            pause = int(seconds[:9]) if seconds.isdecimal() else 60
            raise NotYet("It has accepted the delete, and will carry it out later.", pause, accepted=items)
        return min(_parsed(_Deleted, "delete", response).deleted, len(items))

    def _listed(self, **which: object) -> list[_Listed]:
        found: dict[str, _Listed] = {}
        cursors, cursor = set[str](), None
        while True:
            page = self._ask(_Page, "find", cursor=cursor, **which)
            for each in page.items:
                if found.setdefault(each.id, each).user != each.user:
                    raise SourceError("It gave one `id` to two people’s items.")
            if not (cursor := page.next):
                return list(found.values())
            if cursor in cursors:
                raise SourceError("It gave the same `next` twice, so its pages never end.")
            cursors.add(cursor)

    def _contents(self, items: Sequence[Item]) -> dict[str, bytes]:
        given = self._ask(_Contents, "read", ids=[item.handle for item in items]).contents
        return {item.handle: _bytes(item, given[item.handle]) for item in items if item.handle in given}

    def _ask(self, shape: type[Answer], action: str, **arguments: object) -> Answer:
        return _parsed(shape, action, self._send(self.settings.secret, {"action": action, **arguments}))

    def _send(self, secret: str, call: dict[str, object]) -> http.Response:
        body = json.dumps(call).encode()
        headers = signatures.headers(secret, f"msg_{uuid4().hex}", body)
        return self._service.call("POST", "", content=body, headers=headers)

    @cached_property
    def _service(self) -> remote.Service:
        return remote.Service(self.settings.url)


def _parsed(shape: type[Answer], action: str, response: http.Response) -> Answer:
    try:
        return shape.model_validate_json(remote.expect(response, 200).body)
    except ValidationError as error:
        first = error.errors()[0]  # Its place and its message, and never the value.
        place = ".".join(map(str, first["loc"][:3])) or "the body"
        raise SourceError(f"Its answer to `{action}` is wrong at {place}: {first['msg']}.") from None


def _item(listed: _Listed) -> Item:
    kind, user = _KINDS[listed.kind], listed.user or ""
    return Item(
        kind,
        owner_of(user) if user else "",
        *PLACE,
        (kind == Kind.CONVERSATIONS and listed.conversation) or listed.name or listed.id,
        listed.id,
        listed.size or 0,
        updated_at=listed.updated_at,
        version=listed.id,
        named=(user,) if user else (),
        within=listed.conversation or "",
        kept=bool(listed.kept),
    )


def _bytes(item: Item, content: Any) -> bytes:
    match item.kind, content:
        case (Kind.CONVERSATIONS, list()) | (Kind.RECORDS, dict()):
            return transcripts.dumps(content).encode(errors="replace")
        case Kind.FILES, str():
            return content.encode(errors="replace")
        case Kind.FILES, {"base64": str(encoded)}:
            with suppress(binascii.Error, ValueError):
                return base64.b64decode(encoded)
    raise SourceError(f"Its answer to `read` has the wrong form for one of its {item.kind}.")
