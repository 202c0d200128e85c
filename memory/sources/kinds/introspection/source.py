"""Finding, reading and deleting one person's data in Introspection."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any
from uuid import UUID

from pydantic import AfterValidator, Field

from memory import transcripts
from memory.errors import NotFound
from memory.identity import identifiers
from memory.identity.subject import Subject
from memory.sources.abilities import ListsByAge, Selection
from memory.sources.base import Doubt, Item, Kind, Limit, Listing, Settings, Source, SourceError, Why
from memory.sources.findings import Code, Finding
from memory.sources.kinds.introspection import spans
from memory.sources.kinds.introspection.planes import Denied, Planes, Row
from memory.sources.support import remote
from memory.transcripts import moment

_NAME = re.compile(r"memory/([^/]+)/(.+)", re.DOTALL)
_SOFT = Limit(
    "Introspection’s delete is soft: the files are hidden, and it does not say when their bytes go.",
    True,
    code=Code.SOFT_DELETE,
)
_KEPT = Limit(
    "Introspection cannot delete conversations. Ask the vendor to.", can_delete=False, code=Code.REMARK
)
_UNCHECKED = Limit(
    f"{_SOFT.reason} The member’s UUID could not be checked.", True, always=True, code=Code.SOFT_DELETE
)
_MEMBER = Limit("Introspection keeps the member’s own record and their tasks’ outputs.", True, always=True)
_NO_EXTERNAL_ID = Finding(
    Code.OUT_OF_REACH,
    detail="Their conversations are filed under an external ID. Give that as well as the UUID.",
)


class IntrospectionSettings(Settings):
    url: Annotated[str, AfterValidator(remote.address)] = Field(
        title="Address", description="The control plane, such as https://api.introspection.dev"
    )
    client_id: str = Field(title="Client ID", description="The service account’s ID")
    client_secret: str = Field(title="Client secret", description="Its secret", repr=False)
    project: str = Field(title="Project", description="The project’s slug or ID")


class Introspection(Source, ListsByAge):
    title = "Introspection"
    settings: IntrospectionSettings
    all_owned = True
    limits = {Kind.FILES: _SOFT, Kind.CONVERSATIONS: _KEPT}
    _named: Mapping[str, str] = {}  # The keys and owners of the last listing.

    @cached_property
    def _planes(self) -> Planes:
        return Planes(self.settings.model_dump())

    def check(self) -> None:
        self._planes.prove_privilege()
        next(self._planes.rows("/v1/conversations", owner_key="user:expunge-check"), None)

    def owners(self, subject: Subject) -> set[str]:
        self._planes.prove_privilege()
        owner_of = self._identify(subject)[0]
        conversations = self._conversations(owner_of, subject)
        return {*subject.owners, *owner_of, *map(identifiers.conversation_key, conversations)}

    def find(self, subject: Subject) -> Listing:
        self._planes.prove_privilege()
        owner_of, doubts = self._identify(subject)
        conversations = self._conversations(owner_of, subject)
        named = [value for value in subject.ids if value.startswith(identifiers.CONVERSATION)]
        members = [key for key in owner_of if key.startswith(identifiers.MEMBER)]
        self._named = owner_of
        if members:
            self.limits = {**self.limits, Kind.IDENTITY: _MEMBER}
        files = [
            file
            for owner in dict.fromkeys([*members, *named, *map(identifiers.conversation_key, conversations)])
            for file in self._files(owner, name_contains=f"/{owner}/")
        ]
        sure = [file for file in files if not self._may_be_anothers(file)]
        doubts += (Doubt(Why.SEVERAL, file.name, (file,), file.owner) for file in files if file not in sure)
        if not self._planes.reads_members and not any(
            item.owner in members for item in [*files, *conversations.values()]
        ):
            self.limits = {**self.limits, Kind.FILES: _UNCHECKED}
        by_uuid_alone = members and not any(map(identifiers.is_external, owner_of))
        items = [*{file.handle: file for file in sure}.values(), *conversations.values()]
        return Listing(items, doubts, [_NO_EXTERNAL_ID] if by_uuid_alone else [])

    def inventory(self) -> list[Item]:
        self._planes.prove_privilege()
        return [*self._files(None), *map(self._conversation, self._planes.rows("/v1/conversations"))]

    def ids_like(self, fragments: set[str]) -> list[str]:
        """Listing every member is slow, so only an address, which people type in any case, is worth it."""
        if not any(map(identifiers.is_address, fragments)):
            return []
        try:
            rows = self._planes.rows("/v1/members", control=True, member_type="customer")
            return [row["external_user_id"] for row in rows if row.get("external_user_id")]
        except Denied:
            return []

    def find_all(self, wanted: Selection) -> Listing:
        self._planes.prove_privilege()
        cutoff = wanted.updated_before
        before = {"updated_before": transcripts.timestamp(cutoff)} if cutoff else {}
        files = list(self._files(None, **before)) if wanted.wants(Kind.FILES) else []
        files = [file for file in files if not self._may_be_anothers(file)]  # Its holds could not be told.
        rows = self._planes.rows("/v1/conversations") if wanted.wants(Kind.CONVERSATIONS) else ()
        return Listing([*files, *map(self._conversation, rows)])

    def read(self, item: Item) -> bytes:
        if item.kind == Kind.CONVERSATIONS:
            return self._messages(item)
        response = self._planes.call("GET", f"/v1/files/{remote.segment(item.handle)}/content", accept="*/*")
        if response.status == 404:
            raise NotFound("That file has just been deleted.")
        return remote.expect(response, 200).body

    def export(self, items: Sequence[Item]) -> Iterator[bytes]:
        return (self.line(item, self.read(item), owner_key=item.version) for item in items)

    def _messages(self, item: Item) -> bytes:
        try:
            return transcripts.dumps(spans.messages(self._spans(item))).encode()
        except (AttributeError, TypeError, ValueError, KeyError):
            raise SourceError("It gave a conversation in a form that Expunge does not know.") from None

    def delete(self, items: Sequence[Item]) -> int:
        self._planes.prove_privilege()  # Without it, 404 could mean “not yours to see”.
        paths = (f"/v1/files/{remote.segment(item.handle)}" for item in items)
        return sum(
            remote.expect(self._planes.call("DELETE", path), 200, 204, 404).status != 404 for path in paths
        )

    def names(self, owners: set[str]) -> dict[str, list[str]]:
        return {key: [value] for value, key in self._named.items() if key in owners and key != value}

    def _identify(self, subject: Subject) -> tuple[dict[str, str], list[Doubt]]:
        """Returns the owner for each key under which their data may be filed, and the members in conflict."""
        owner_of, doubts = {value: value for value in subject.external_ids}, []
        uuids = identifiers.suffixes(subject.ids, identifiers.MEMBER)
        try:
            rows = [row for value in subject.external_ids for row in self._members("external_user_id", value)]
            real = [uuid for uuid in uuids if not identifiers.is_made_up(UUID(uuid))]
            for row in (row for uuid in real for row in self._members("id", uuid)):
                typed = identifiers.MEMBER + row["id"] in subject.asked
                if typed or row.get("external_user_id") in (None, *subject.ids):
                    rows.append(row)
                else:
                    doubts.append(
                        Doubt(Why.CONFLICT, identifiers.MEMBER + row["id"], owner=row["external_user_id"])
                    )
        except Denied:
            self._planes.reads_members = False
            # Only those that were typed: another store's UUID proves nothing.
            keys = [value for value in subject.asked if value.startswith(identifiers.MEMBER)]
            if not keys:
                raise SourceError(
                    "The credential cannot read members. Give the member’s UUID as well."
                ) from None
            return owner_of | {key: key for key in keys}, []
        for row in rows:
            member = identifiers.MEMBER + str(row["id"]).lower()
            owner_of |= dict.fromkeys(filter(None, [member, row.get("external_user_id")]), member)
        return owner_of, doubts

    def _members(self, key: str, value: str) -> list[Row]:
        rows = self._planes.rows("/v1/members", control=True, member_type="customer", **{key: value})
        return [
            row for row in rows if row.get(key) == value and row.get("member_type", "customer") == "customer"
        ]

    def _conversations(self, owner_of: dict[str, str], subject: Subject) -> dict[str, Item]:
        found = [
            self._conversation(row, owner)
            for key, owner in owner_of.items()
            for row in self._planes.rows("/v1/conversations", owner_key=key)
            if _owner_key(row) == key
        ]
        for key in identifiers.suffixes(subject.ids, identifiers.CONVERSATION):
            found += map(self._conversation, self._by_id(key))
        return {item.name: item for item in found}

    def _by_id(self, key: str) -> list[Row]:
        return [row for row in self._planes.rows("/v1/conversations", conversation_id=key) if _id(row) == key]

    def _conversation(self, row: Row, owner: str = "") -> Item:
        return Item(
            Kind.CONVERSATIONS,
            owner or _owner_key(row),
            self.settings.project,
            row.get("environment") or identifiers.DEFAULT_ENVIRONMENT,
            _id(row),
            _id(row),
            created_at=moment(row.get("created_at")),
            updated_at=moment(row.get("updated_at")),
            agent=row.get("service_name") or "",
            version=_owner_key(row),
        )

    def _files(self, owner: str | None, **filters: Any) -> Iterator[Item]:
        """Every version is a row of its own, hidden unless it is asked for."""
        for row in self._planes.rows("/v1/files", category="memory", include_versions="true", **filters):
            if not (name := _NAME.fullmatch(str(row.get("name")))):
                continue
            folder = owner or name[2].partition("/")[0]
            if name[2].startswith(f"{folder}/"):
                yield Item(
                    Kind.FILES,
                    folder,
                    self.settings.project,
                    name[1],
                    name[2].removeprefix(f"{folder}/"),
                    str(row["id"]),
                    size=row.get("size_bytes") or 0,
                    updated_at=moment(row.get("updated_at")),
                    version=str(row["id"]),
                )

    def _may_be_anothers(self, file: Item) -> bool:
        """`conv:a/b/x.md` is `b/x.md` of the conversation `a`, or `x.md` of the conversation `a/b`."""
        if not file.owner.startswith(identifiers.CONVERSATION):
            return False
        key = file.owner.removeprefix(identifiers.CONVERSATION)
        folders = f"{key}/{file.name}".split("/")[:-1]
        others = {"/".join(folders[:depth]) for depth in range(1, len(folders) + 1)} - {key}
        return any(map(self._by_id, others))

    def _spans(self, item: Item) -> list[Row]:
        path = f"/v1/conversations/{remote.segment(item.handle)}/export"
        response = self._planes.call("GET", path)
        if response.status == 406:  # Each version of the data plane has one of the two formats.
            lines = remote.expect(self._planes.call("GET", path, accept="application/x-ndjson"), 200).body
            return [remote.decoded(line) for line in lines.splitlines() if line.strip()]
        whole = remote.decoded(remote.expect(response, 200).body)
        if whole.get("has_more"):
            raise SourceError("It gave only part of a conversation.")
        return whole["data"]


def _id(row: Row) -> str:
    return str(row.get("id") or row["conversation_id"])


def _owner_key(row: Row) -> str:
    named = (row.get("owner") or {}).get("key") or row.get("owner_key")
    return named or identifiers.conversation_key(_id(row))
