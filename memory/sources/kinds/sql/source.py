"""Any SQLite, PostgreSQL, MariaDB or MySQL database as a source, by its map."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Annotated

import sqlalchemy as sa
from pydantic import AfterValidator, Field, field_validator

from memory import transcripts
from memory.errors import NotFound
from memory.identity.subject import Subject
from memory.search.matcher import Matcher
from memory.sources.abilities import ListsByAge, Relational, Scrub, Selection
from memory.sources.base import Item, Kind, Listing, Piece, SourceError
from memory.sources.findings import Code, Finding
from memory.sources.kinds.sql import catalog, content, deleting, grants, items, map_file, passes
from memory.sources.kinds.sql.finding import Finder
from memory.sources.kinds.sql.items import Handle
from memory.sources.kinds.sql.maps import Map
from memory.sources.kinds.sql.owners import Key, Resolver
from memory.sources.kinds.sql.rows import Reader
from memory.sources.support import sql

MAX_MAP = 500_000  # Characters.
PASS_SECONDS = 3600  # For one pass over a whole table.
_ATTEMPTS = 3  # At a delete that met one of the app's own writes.
_NAMES_A_DATABASE = ("host", "hostaddr", "port", "dbname", "service", "unix_socket")
_COLLISIONS = ("SerializationFailure", "DeadlockDetected", "error 1213", "error 1020")


class MapSettings(sql.SqlSettings):
    url: Annotated[str, AfterValidator(partial(sql.clean_url, mysql=True))] = Field(
        title="Database address", description="sqlite:///PATH, postgresql://… or mariadb://…"
    )
    map: str = Field(
        title="Map",
        description="How its rows are tied to people. `expunge source discover` writes one",
        max_length=MAX_MAP,
        json_schema_extra={"lines": True},
    )

    @field_validator("map")
    @classmethod
    def _readable(cls, text: str) -> str:
        map_file.read(text)
        return text


class Sql(sql.SqlSource, Relational, ListsByAge):
    title = "SQL database"
    settings: MapSettings
    bare_names = True
    holds = (Kind.CONVERSATIONS, Kind.RECORDS)
    batch_size = 200

    def __init__(self, name: str, settings: MapSettings) -> None:
        super().__init__(name, settings)
        self._kept: list[Key] = []
        self._link_queries: Sequence[str] = ()
        self._glancing: Resolver | None = None  # The one connection of a look-up.
        self._catalog: dict[str, catalog.Table] | None = None

    @cached_property
    def map(self) -> Map:
        return map_file.read(self.settings.map)

    @cached_property
    def _patient_database(self) -> sql.Database:
        return sql.Database(self.settings.url, self.settings.schema_name, seconds=PASS_SECONDS)

    def tables(self, connection: sa.Connection) -> list[str]:
        return [name for name, entry in self.map.entries.items() if entry.is_tied]

    def check(self) -> None:
        with self.reading(afresh=True) as resolver:
            reader = resolver.reader
            for table in reader.tables.values():
                if not (table.outside or table.is_index or self.map[table.name].is_nobodys):
                    with reader.errors(table.name):
                        reader.connection.execute(reader.whole(table.name).limit(1)).all()
            if missing := grants.missing_grants(self.database, reader):
                raise SourceError(f"It can be read, but its role lacks {'; '.join(missing)}.")

    @contextmanager
    def surveying(
        self, keys: Collection[str], links: Sequence[tuple[str, str]], *, quick: bool
    ) -> Iterator[None]:
        self._kept, self._catalog = list(map(Key.load, keys)), None
        self._link_queries = [query for url, query in links if self._is_at(url)]
        with ExitStack() as stack:
            self._glancing = stack.enter_context(self.reading()) if quick else None
            try:
                yield
            finally:
                self._glancing = None

    def covers(self, url: str, query: str) -> bool:
        read = self._tables_in([query]) if self._is_at(url) else set()
        return bool(read) and all(self.map[name].is_tied for name in read)

    def find(self, subject: Subject) -> Listing:
        with self.reading(afresh=not self._glancing) as resolver:
            listing = Finder(resolver, self._ranks(resolver)).listing(
                subject, for_deleting=not self._glancing
            )
            unseen = Finding(Code.OUT_OF_REACH, detail=f"Its role lacks {grants.UNSEEN}.")
            return replace(
                listing, findings=[*listing.findings, *[unseen] * grants.may_miss_tables(resolver.reader)]
            )

    def inventory(self) -> list[Item]:
        quick = self._glancing is not None
        with self.reading(afresh=not quick) as resolver:
            found, ranks = list(passes.untied_tables(resolver.reader, quick=quick)), self._ranks(resolver)
            tied = self.tables(resolver.reader.connection)
        # Only a link can say whose these are, and it is asked about each.
        tables = [name for name in tied if not (quick and self.map.can_name_a_user(name))]
        return [*found, *passes.tally(self._counting, ranks, tables)]

    def scan(self, wanted: Matcher) -> Iterator[Piece]:
        with self.reading(afresh=True) as resolver:
            ranks = self._ranks(resolver)
        return passes.scan(self._passing, ranks, wanted)

    def find_all(self, wanted: Selection) -> Listing:
        self._catalog = None
        with self._passing() as resolver:
            kinds = list(filter(wanted.wants, Kind))
            return Listing(passes.aged(resolver, self._ranks(resolver), kinds, wanted.updated_before))

    def read(self, item: Item) -> bytes:
        handle = Handle.load(item.handle) if item.handle.startswith("[") else None
        if handle is None:
            raise NotFound("Those rows are only counted. Add their table to the map to read them.")
        with self.reading() as resolver:
            keys = [row.key for row in deleting.locate(resolver, handle.table, [handle]).get(handle, ())]
            rows = list(resolver.reader.contents(handle.table, dict.fromkeys(keys))) if keys else []
        if not rows:
            raise NotFound("That row has gone.")
        entry = self.map[handle.table]
        said = (
            content.transcript(entry, rows)
            if handle.conversation
            else content.record(handle.table, entry, rows[0][1])
        )
        return transcripts.dumps(said).encode()

    def delete(self, items: Sequence[Item]) -> int:
        by_table: dict[str, dict[Handle, Item]] = defaultdict(dict)
        for item in sorted((each for each in items if not each.fixed), key=lambda each: each.rank):
            handle = Handle.load(item.handle)
            by_table[handle.table][handle] = item
        for _ in range(_ATTEMPTS - 1):
            try:
                return self._erase(by_table)
            except sql.DatabaseError as error:
                if error.why not in _COLLISIONS:
                    raise
        return self._erase(by_table)

    def scrub(self) -> Scrub:
        with self.reading(afresh=True) as resolver:
            tables = resolver.reader.tables
        if any(table.full_text for table in tables.values()):
            with self.database.open(write=True) as connection:
                deleting.rebuild_indexes(Reader(connection, tables, self.map))
        tied = [table for table in tables.values() if self.map[table.name].is_tied and not table.read_only]
        if history := [table.name for table in tied if table.keeps_history]:
            note = f"The database keeps the history of {', '.join(history)}. Clear it with DELETE HISTORY."
            return Scrub(False, note, readable=True)
        return self.database.scrub([table.clause for table in tied])

    @contextmanager
    def reading(self, *, afresh: bool = False) -> Iterator[Resolver]:
        """With `afresh`, its tables are listed again, since the app may have added one."""
        self._catalog = None if afresh else self._catalog
        if self._glancing:
            yield self._glancing
        else:
            with self.database.open() as connection:
                yield self._resolver(connection)

    @contextmanager
    def _passing(self) -> Iterator[Resolver]:
        with self._patient_database.open_briefly() as connection:
            yield self._resolver(connection)

    @contextmanager
    def _counting(self) -> Iterator[tuple[Reader, Resolver]]:
        """One to stream a table's rows, and one to say whose they are.

        They see the same moment, or a row that has just been deleted with its parent would pass for nobody's.
        """
        database = self._patient_database
        if database.path or database.postgresql:
            with database.open(guarded=True) as connection:
                yield self._resolver(connection).reader, self._resolver(connection)
            return
        # MariaDB answers nothing else while it streams rows, so two snapshots are taken one right after the other.
        with database.open() as streaming, database.open() as asking:
            for each in streaming, asking:
                each.exec_driver_sql("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
            yield self._resolver(streaming).reader, self._resolver(asking)

    def _erase(self, by_table: dict[str, dict[Handle, Item]]) -> int:
        self._catalog = None
        with self.database.open(write=True, guarded=True) as connection:
            resolver = self._resolver(connection)
            ranks = self._ranks(resolver)
            return sum(deleting.erase(resolver, ranks, table, handles) for table, handles in by_table.items())

    def _resolver(self, connection: sa.Connection) -> Resolver:
        if (tables := self._catalog) is None:
            tables = catalog.read(connection, one_schema=bool(self.settings.schema_name))
            self.map.check(tables)
            self._catalog = tables
        return Resolver(Reader(connection, tables, self.map), self._kept)

    def _ranks(self, resolver: Resolver) -> dict[str, int]:
        return items.ranks(resolver.reader.tables, self.map, self._tables_in(self._link_queries))

    def _is_at(self, url: str) -> bool:
        return _database_at(url) == _database_at(self.settings.url)

    def _tables_in(self, queries: Sequence[str]) -> set[str]:
        after = re.findall(r"(?i)\b(?:from|join)\s+([\w.\"`]+)", " ".join(queries))
        spelt = {name.lower(): name for name in self.map.entries}
        bare = (re.sub(r"[\"`]|^public\.", "", each.lower()) for each in after)
        return {spelt.get(each, each) for each in bare}


def _database_at(url: str) -> tuple[str, set[str]]:
    """An address less its role, since a link often signs in under another. Options can name the database too."""
    place, _, options = re.sub(r"(?<=://).*@", "", url).partition("?")
    return place, {each for each in options.split("&") if each.partition("=")[0] in _NAMES_A_DATABASE}
