"""Finding and deleting one person's records in Chroma."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from pydantic import Field

from memory import transcripts
from memory.errors import NotFound
from memory.identity.names import owner_of
from memory.identity.subject import Subject
from memory.search import passages
from memory.search.matcher import Matcher
from memory.sources.abilities import ListsByAge, Scrub, Scrubs, Selection
from memory.sources.base import PLACE, Item, Kind, Listing, Piece, Settings, Source, SourceError, filed_under
from memory.sources.support import remote, times
from memory.sources.support.chroma import DATABASE, TENANT, Record, Store
from memory.sources.support.chroma_folder import Folder
from memory.sources.support.chroma_server import Server


class ChromaSettings(Settings):
    url: remote.FolderOrServer = Field(
        title="Folder or server",
        description="The folder that has chroma.sqlite3, or an address such as http://localhost:8000",
    )
    api_key: str = Field("", title="API key", description="The server’s token, if it has one", repr=False)
    user_key: str = Field(
        "user_id", min_length=1, title="User key", description="The metadata key that names a record’s user"
    )
    conversation_key: str = Field(
        "",
        title="Conversation key",
        description="The key that names the conversation of a record with no user",
    )
    date_key: str = Field("", title="Date key", description="The key that has its date, for retention rules")
    collection: str = Field("", title="Collections", description="Names, with commas between. By default all")
    tenant: str = Field("", title="Tenant", description="If it is not Chroma’s default")
    database: str = Field("", title="Database", description="If it is not Chroma’s default")


class Chroma(Source, ListsByAge, Scrubs):
    title = "Chroma"
    settings: ChromaSettings
    bare_names = True
    holds = (Kind.RECORDS,)
    batch_size = 100_000  # In a folder, each batch is a rebuild.

    def check(self) -> None:
        self._collections()

    def find(self, subject: Subject) -> Listing:
        items = filed_under(subject, self.inventory())
        return Listing(items, findings=() if items else self._store.unproven)

    def find_all(self, wanted: Selection) -> Listing:
        """What is tied to nobody, such as a help page, never expires."""
        if not self.settings.date_key:
            raise SourceError("Its records have no dates until its `date_key` is set.")
        return Listing([item for item in self.inventory() if item.owner or item.within])

    def inventory(self) -> Iterator[Item]:
        yield from (self._item(*each) for each in self._records())
        # They are not searched, since each may be another tenant's, whose users have the same IDs.
        others = [] if self.settings.database else self._store.other_databases()
        for name in (f"database {name}" for name in others):
            yield Item(Kind.RECORDS, "", *PLACE, name, name, fixed=True, undecodable=True)

    def scan(self, wanted: Matcher) -> Iterator[Piece]:
        machine = (self.settings.user_key, self.settings.date_key)
        for collection, record in self._records():
            facts = (
                f"{key}: {', '.join(passages.strings(value))}"
                for key, value in sorted(record.metadata.items())
                if key not in machine
            )
            text = "\n".join(filter(None, [record.document, record.uri, *facts]))
            yield Piece(self._item(collection, record), text.encode(), transcripts.dumps(record.metadata))
        descriptions = self._store.descriptions()
        for collection in filter(descriptions.get, self._collections()):
            name = f"metadata of {collection}"
            item = Item(Kind.RECORDS, "", *PLACE, name, name, fixed=True, shared=True)
            yield Piece(item, transcripts.dumps(descriptions[collection]).encode())

    def read(self, item: Item) -> bytes:
        for collection, record in self._unchanged([item]):
            return _as_json(collection, record)
        raise NotFound("That record has just been deleted or replaced.")

    def delete(self, items: Sequence[Item]) -> int:
        ids = defaultdict(list)
        for collection, record in self._unchanged(items):
            ids[collection].append(record.id)
        return self._store.delete(ids)

    def scrub(self) -> Scrub:
        return self._store.scrub()

    @cached_property
    def _store(self) -> Store:
        given = self.settings
        place = given.tenant or TENANT, given.database or DATABASE
        return (
            Server(given.url, given.api_key, *place)
            if remote.is_server(given.url)
            else Folder(given.url, *place)
        )

    def _collections(self) -> list[str]:
        there = self._store.collections()
        named = {name.strip() for name in self.settings.collection.split(",")} - {""}
        if named.difference(there):
            raise SourceError("One of the collections in its settings is missing.")
        return sorted(named) or there

    def _records(self) -> Iterator[tuple[str, Record]]:
        for collection in self._collections():
            yield from ((collection, record) for record in self._store.records(collection))

    def _unchanged(self, items: Iterable[Item]) -> Iterator[tuple[str, Record]]:
        """An app chooses its own IDs, so one may have passed to another user since it was listed."""
        listed: dict[str, dict[str, Item]] = defaultdict(dict)
        for item in items:
            if not item.fixed:
                collection, key = json.loads(item.handle)
                listed[collection][key] = item
        for collection, by_id in listed.items():
            for record in self._store.records(collection, by_id.keys()):
                then, now = by_id[record.id], self._item(collection, record)
                if (now.named, now.within, now.updated_at) == (then.named, then.within, then.updated_at):
                    yield collection, record

    def _item(self, collection: str, record: Record) -> Item:
        """A record that names several users is nobody's, and a possible match for each."""
        users = _names(record.metadata.get(self.settings.user_key))
        conversations = _names(record.metadata.get(self.settings.conversation_key))
        return Item(
            Kind.RECORDS,
            owner_of(users[0]) if len(users) == 1 else "",
            *PLACE,
            f"{collection}/{record.id}",
            json.dumps([collection, record.id]),
            size=len(_as_json(collection, record)),
            updated_at=times.moment(record.metadata.get(self.settings.date_key)),
            named=users,
            within=conversations[0] if len(conversations) == 1 and not users else "",
            session=conversations[0] if conversations else "",
            group="" if users else collection,
            expires_as=Kind.FILES,
        )


def _as_json(collection: str, record: Record) -> bytes:
    fields = {"collection": collection, **record._asdict(), "metadata": dict(sorted(record.metadata.items()))}
    return transcripts.dumps({name: value for name, value in fields.items() if value is not None}).encode()


def _names(value: Any) -> tuple[str, ...]:
    """The IDs in a metadata value, which may be text, a number or a list of them."""
    values = [
        each for each in (value if isinstance(value, list) else [value]) if type(each) in (str, int, float)
    ]
    spelt = (str(int(each) if isinstance(each, float) and each.is_integer() else each) for each in values)
    return tuple(dict.fromkeys(filter(None, spelt)))
