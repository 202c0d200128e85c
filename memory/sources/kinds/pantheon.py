"""Pantheon: a user's or a session's memory, reported and erased as a whole.

Its routes are documented and their bodies are not, so an answer counts only if it plainly lists files.
"""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Annotated, Any
from uuid import uuid4

from pydantic import AfterValidator, Field

from memory import http
from memory.errors import NotFound
from memory.identity import identifiers
from memory.identity.names import owner_of
from memory.identity.subject import Subject
from memory.sources.base import PLACE, Item, Kind, Limit, Listing, Settings, Source
from memory.sources.support import remote
from memory.transcripts import moment

_SANDBOX = "Notes in a live session’s sandbox are out of reach, as are Pantheon’s transcripts and backups."
_LISTS = ("files", "records", "items", "entries", "notes", "memories")


class PantheonSettings(Settings):
    url: Annotated[str, AfterValidator(lambda url: remote.address(url).removesuffix("/v1"))] = Field(
        title="Address", description="Its address, without /v1"
    )
    api_key: str = Field(title="API key", description="A key, pk_…", pattern=r"^[ -~]+$", repr=False)


class Pantheon(Source):
    title = "Pantheon"
    holds = (Kind.FILES,)
    settings: PantheonSettings
    bare_names = all_owned = True
    searchable = False  # It documents no way to list its users.
    limits = dict.fromkeys([Kind.FILES, Kind.CONVERSATIONS], Limit(_SANDBOX, can_delete=True, always=True))
    batch_size = 1_000_000  # One call erases a whole scope, so a scope must not span two batches.

    @cached_property
    def _client(self) -> remote.Service:
        headers = {"Authorization": f"Bearer {self.settings.api_key}", "Accept": "application/json"}
        return remote.Service(self.settings.url, headers)

    def check(self) -> None:
        self._report(_user_route(f"expunge-check-{uuid4()}"))

    def find(self, subject: Subject) -> Listing:
        routes = {_user_route(name): owner_of(name) for name in subject.names.spellings}
        # Only sessions that were named or linked: an ID from another store could be someone else's here.
        for key in subject.named_conversations:
            routes[f"/v1/sessions/{remote.segment(key)}/memory"] = identifiers.conversation_key(key)
        items = [item for route, owner in sorted(routes.items()) for item in self._items(route, owner)]
        return Listing(items)

    def inventory(self) -> list[Item]:
        return []

    def read(self, item: Item) -> bytes:
        for position, entry in enumerate(self._report(item.handle) or ()):
            if _name(entry, position) == item.name:
                text = entry.get("content") if isinstance(entry, dict) else None
                return (text if isinstance(text, str) else json.dumps(entry, indent=2)).encode(
                    errors="replace"
                )
        raise NotFound("Pantheon does not show that file.")

    def delete(self, items: Sequence[Item]) -> int:
        deleted = 0
        for route in dict.fromkeys(item.handle for item in items):
            before = len(self._report(route) or ())
            response = self._client.call("DELETE", route)
            if not _no_such_owner(response):
                remote.expect(response, 200, 202, 204)
                deleted += before - len(self._report(route) or ())
        return max(deleted, 0)

    def _items(self, route: str, owner: str) -> Iterator[Item]:
        place = (Kind.FILES, owner, *PLACE)
        report = self._report(route)
        if report is None:
            yield Item(*place, "(not reported)", route, unconfirmed=True)
        for position, entry in enumerate(report or ()):
            facts = entry if isinstance(entry, dict) else {}
            size = next(
                (facts[key] for key in ("size", "bytes", "size_bytes") if isinstance(facts.get(key), int)), 0
            )
            yield Item(
                *place,
                _name(entry, position),
                route,
                size=size,
                updated_at=moment(facts.get("updated_at")),
                is_template=facts.get("is_template") is True,
            )

    def _report(self, route: str) -> list[Any] | None:
        """Returns its files, or None if its answer cannot be understood."""
        response = self._client.call("GET", route)
        if _no_such_owner(response):
            return []
        body = remote.decoded(remote.expect(response, 200, 204).body)
        if not isinstance(body, dict):
            return body if isinstance(body, list) else None
        lists = [body[key] for key in _LISTS if isinstance(body.get(key), list)]
        unread = any(value for key, value in body.items() if key not in _LISTS and isinstance(value, list))
        more = unread or any(body.get(key) for key in ("next", "has_more", "next_cursor"))
        counts = [body[key] for key in ("count", "total", "total_count") if isinstance(body.get(key), int)]
        return lists[0] if len(lists) == 1 and not more and set(counts) <= {len(lists[0])} else None


def _user_route(name: str) -> str:
    return f"/v1/users/{remote.segment(name)}/memory"


def _no_such_owner(response: http.Response) -> bool:
    """Whether it is a 404 that names a user, session or memory. A bare one may only mean a wrong address."""
    body = remote.decoded(response.body) if response.status == 404 else None
    if not isinstance(body, dict):
        return False
    cause = next((body[key] for key in ("error", "detail") if isinstance(body.get(key), dict)), body)
    said = f"{cause.get('code')} {cause.get('message')}".lower()
    about_the_route = "/v1/" in said or "route" in said
    return (
        "code" in cause
        and not about_the_route
        and any(word in said for word in ("user", "session", "memory"))
    )


def _name(entry: Any, position: int) -> str:
    named = (entry.get("path") or entry.get("name")) if isinstance(entry, dict) else entry
    return named if isinstance(named, str) and named.isprintable() else f"note {position + 1}"
