"""One person's Hermes store as a source: all of it is its owner's, and it can mention anyone."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path

from pydantic import Field, field_validator

from memory import disk
from memory.cleanup.base import Place, PlaceLabel
from memory.cleanup.on_disk import OnDisk
from memory.errors import Invalid, NotFound
from memory.identity import identifiers
from memory.identity.subject import Subject
from memory.search.cuts import Extent
from memory.search.matcher import Matcher
from memory.search.passages import Part
from memory.sources.abilities import GroupsMentions, HasPlaces, Scrub, Scrubs
from memory.sources.base import PLACE, Doubt, Item, Kind, Listing, Settings, Source, SourceError, Why
from memory.sources.errors import on_disk
from memory.sources.findings import Code, Finding
from memory.sources.kinds.hermes import database, inventory, transcripts, writing
from memory.sources.kinds.hermes.database import SessionsDatabase
from memory.sources.kinds.hermes.inventory import Form, HermesFile, Stage
from memory.sources.kinds.hermes.matcher import HermesMatcher
from memory.sources.kinds.hermes.mentions import MentionSweep
from memory.sources.kinds.hermes.store import CONFIG, HermesStore
from memory.sources.support import hits
from memory.sources.support.files import AbsolutePath
from memory.transcripts import dumps, moment

ROW, SYNC = "row:", "sync:"  # Any other handle is an absolute path, or is empty.
ELSEWHERE = "Its index places transcripts outside sessions/, and those are not reached."
SCRUBBED = (
    "Its search indexes were rebuilt and its databases compacted. A running agent can write erased facts "
    "back, even as it quits: stop it, then check again."
)


class HermesSettings(Settings):
    path: AbsolutePath = Field(title="Folder", description="Pi’s folder, usually ~/.pi/agent")
    owner: str = Field(title="Owner", description="The external ID of the person whose agent it is")

    @field_validator("owner")
    @classmethod
    def _check_owner(cls, text: str) -> str:
        try:
            owner = identifiers.parse_id(text)
        except Invalid as error:
            raise ValueError(str(error)) from None
        if not identifiers.is_external(owner):
            raise ValueError("Give an external ID, such as user:ana.")
        return owner


class Hermes(Source, GroupsMentions, Scrubs, HasPlaces):
    title = "Hermes store"
    settings: HermesSettings
    all_owned = True
    batch_size = hits.MAX_HITS  # Each batch is a pass over the whole store.
    _concerned = False  # It has been asked about its owner or a session, searched for a name, or edited.
    # Remembered: once a file is erased, nothing shows its other name.
    _hard_links: frozenset[Path] = frozenset()

    @property
    def store(self) -> HermesStore:
        return HermesStore(Path(self.settings.path).resolve())

    @on_disk()
    def check(self) -> None:
        inventory.files(self.store)
        with database.reading(self.store.database) as opened:
            opened.sessions()

    @on_disk()
    def find(self, subject: Subject) -> Listing:
        store = self.store
        if self.settings.owner not in subject.ids:
            inventory.check(store)
            return self._of_another(subject)
        self._concerned = True
        files = inventory.files(store)
        items = [
            self._item(
                Kind.FILES if file.stage == Stage.LIVE else Kind.DERIVED,
                inventory.shown(store, file.path),
                str(file.path),
            )._replace(size=file.facts.st_size, updated_at=disk.moment(file.facts.st_mtime))
            for file in files
            if file.form not in (Form.TRANSCRIPT, Form.UNKNOWN)
        ]
        with database.reading(store.database) as opened:
            for row in opened.select("memories", "rowid AS rowid, *"):
                item = self._item(Kind.DERIVED, f"memories/{row['rowid']}", f"{ROW}{row['rowid']}")
                items.append(item._replace(updated_at=moment(row.get("last_referenced"))))
            for key in opened.sync_keys():
                items.append(self._item(Kind.DERIVED, f"extension_metadata/{key}", SYNC + key))
            items += self._conversations(files, opened)
        elsewhere = [Finding(Code.REMARK, detail=ELSEWHERE)] if any(item.fixed for item in items) else []
        return Listing(items, self._doubts(files, None), elsewhere)

    def inventory(self) -> list[Item]:
        return self.find(Subject((self.settings.owner,))).items

    def ids_like(self, fragments: set[str]) -> list[str]:
        return [self.settings.owner]

    def _of_another(self, subject: Subject) -> Listing:
        """For anyone but the owner: the sessions that were asked for by name."""
        if not (asked := subject.named_conversations):
            return Listing([])
        files = inventory.files(self.store)
        with database.reading(self.store.database) as opened:
            items = [item for item in self._conversations(files, opened) if item.name in asked]
        self._concerned |= bool(items)
        # A link gives IDs from other systems too, and a short one is in any file by chance.
        typed = identifiers.suffixes(subject.asked, identifiers.CONVERSATION)
        sure = {item.name for item in items}.union(typed)
        telling = [name.encode() for name in asked if len(name) > 8 or name in sure]
        copies = (file.path for file in files if telling and file.form in (Form.OPAQUE, Form.UNKNOWN))
        having = (path for path in copies if any(map(disk.read(path).__contains__, telling)))
        return Listing(items, [self._left_alone(path) for path in having])

    def _conversations(self, files: list[HermesFile], opened: SessionsDatabase) -> Iterator[Item]:
        seen, elsewhere = set(), inventory.transcripts_elsewhere(self.store, opened.transcript_paths())
        for file in (each for each in files if each.form == Form.TRANSCRIPT):
            with suppress(FileNotFoundError):
                lines = transcripts.read(disk.read(file.path))
                name = transcripts.session_id(lines, file.path)
                yield self._item(Kind.CONVERSATIONS, name, str(file.path))._replace(
                    size=file.facts.st_size,
                    created_at=moment(transcripts.header(lines).get("timestamp")),
                    updated_at=disk.moment(file.facts.st_mtime),
                    messages=len(transcripts.messages(lines)),
                    version=inventory.shown(self.store, file.path) if name in seen else "",
                    fixed=name in elsewhere,
                )
                seen.add(name)
        for name, row in opened.sessions().items():
            if name not in seen:
                began = moment(row.get("started_at"))
                # Its rows are the only way to a transcript that lies elsewhere, so they stay with it.
                yield self._item(Kind.CONVERSATIONS, str(name))._replace(
                    created_at=began,
                    updated_at=began,
                    messages=row.get("messages", 0),
                    fixed=name in elsewhere,
                )

    def _item(self, kind: Kind, name: str, handle: str = "") -> Item:
        """All are in one scope, so an approval covers a snapshot that is made after it."""
        return Item(kind, self.settings.owner, *PLACE, name, handle)

    def folders(self) -> list[Path]:
        store = self.store
        return [store.root, store.memory, *(live.path.resolve() for live in store.live())]

    @on_disk()
    def places(self, *, limit: int, key: str, hasher: Callable[[str], str]) -> list[Place]:
        store = self.store
        inventory.check(store)
        size = sum(live.path.stat().st_size for live in store.live())
        label = PlaceLabel("store", *self._item(Kind.FILES, "").scope, size)
        return [OnDisk(store.root, label=label)] if key in ("", label.key) else []

    def item_at(self, address: str) -> Item | None:
        inside = any(map(Path(address).is_relative_to, self.folders()))
        return self._item(Kind.FILES, Path(address).name, address) if inside else None

    def _doubts(self, files: list[HermesFile], names: HermesMatcher | None) -> list[Doubt]:
        """What is left alone. With `names`, only what holds one of them."""

        def holds(path: Path, chosen: Sequence[str] = ()) -> bool:
            with suppress(FileNotFoundError):  # What a link leads to is not read, so it could hold anything.
                return not names or path.is_symlink() or bool(names.among(chosen)) or names.in_file(path)
            return False

        store = self.store
        self._hard_links |= set(filter(holds, inventory.linked_elsewhere(files)))
        paths = [file.path for file in files if file.form == Form.UNKNOWN and holds(file.path, file.names)]
        broken_config = [store.root / CONFIG] if store.config_is_broken else []
        paths += filter(holds, [*inventory.prompts(store), *broken_config])
        texts = {
            f"Another name for {inventory.shown(store, path)}, outside the store": ""
            for path in self._hard_links
        }
        if (policy := store.config["memoryPolicyCustomText"].strip()) and (not names or names.finds(policy)):
            texts["The custom policy text in its configuration"] = policy
        with database.reading(store.database) as opened:
            rows = [row for row in opened.unrecognised() if not names or names.among(row.values())]
            sessions = names.among(opened.sessions()) if names else []
        if rows:
            texts["Unrecognised rows in its database"] = "\n".join(map(dumps, rows[:10]))
        return [
            *map(self._left_alone, paths),
            *(Doubt(Why.UNRECOGNISED, name, excerpt=text) for name, text in sorted(texts.items())),
            *(Doubt(Why.IN_NAME, session, owner=self.settings.owner) for session in sessions),
        ]

    def _left_alone(self, path: Path) -> Doubt:
        name = inventory.shown(self.store, path)
        return Doubt(Why.UNRECOGNISED, name, (self._item(Kind.FILES, name, str(path))._replace(fixed=True),))

    @on_disk()
    def read(self, item: Item) -> bytes:
        return dumps(self._messages(item)).encode() if item.kind == Kind.CONVERSATIONS else _bytes(item)

    @on_disk()
    def _messages(self, item: Item) -> list[transcripts.JsonObject]:
        if item.handle:
            return transcripts.messages(transcripts.read(_bytes(item)))
        with database.reading(self.store.database) as opened:
            rows = opened.select("messages", "*", "WHERE session_id = ? ORDER BY rowid", item.name)
            return [_indexed_message(row) for row in rows]

    @on_disk()
    def delete(self, items: Sequence[Item]) -> int:
        store, handles, gone = self.store, {item.handle for item in items}, set()
        for file in inventory.files(store):
            if str(file.path) in handles and file.form != Form.UNKNOWN:
                with writing.lock(file.path) if file.live(store) else nullcontext():
                    if file.remove():
                        gone.add(str(file.path))

        def rows(opened: SessionsDatabase) -> int:
            return sum(_delete_rows(opened, item) and item.handle not in gone for item in items)

        return len(gone) + (database.change(store, rows) if items and items[0].kind != Kind.FILES else 0)

    @on_disk()
    def mentions(self, subject: Subject, matcher: Matcher) -> Listing:
        if self.settings.owner in subject.ids or subject.names.has_id(self.settings.owner):
            return Listing([])
        self._concerned |= matcher.has_terms  # Its indexes can hold a name that its rows no longer do.
        names, files = HermesMatcher(matcher), inventory.files(self.store)
        with database.reading(self.store.database) as opened:
            elsewhere = len(inventory.transcripts_elsewhere(self.store, opened.transcript_paths()))
        unread = Finding(Code.OUT_OF_REACH, Kind.CONVERSATIONS, elsewhere, detail=ELSEWHERE)
        found = list(self._hits(files, names).values())
        return Listing(found, self._doubts(files, names), [unread] if elsewhere else [])

    def _hits(self, files: list[HermesFile], names: HermesMatcher) -> dict[str, Item]:
        found: dict[str, Item] = {}

        def note(kind: Kind, document: str, part: Part) -> str:
            hit = hits.hit_in(self._item(kind, document), part, names)
            found[hit.identity] = hit
            if len(found) > hits.MAX_HITS:
                raise SourceError(hits.TOO_MANY)
            return ""

        MentionSweep(self.store, names, note).run(files)
        return found

    @on_disk()
    def remove_mentions(self, items: Sequence[Item], matcher: Matcher) -> int:
        names, files = HermesMatcher(matcher), inventory.files(self.store)
        self._concerned = True
        # Counted first, because putting the mirror in step drops rows that the sweep then never sees.
        approved = {item.identity for item in items}

        def as_approved(hit: Item) -> tuple[str, str]:
            """Its identity and extent, in the one of its sizes that was approved."""
            assert hit.mention
            document, part = hit.mention.document, hit.mention.part
            for sized in map(part.place.part, part.place.spot.ways) if part.place else [part]:
                if (identity := hits.hit_in(document, sized, names).identity) in approved:
                    return identity, sized.extent or Extent.BLOCK
            return "", ""

        due = {as_approved(hit)[0] for hit in self._hits(files, names).values()} & approved

        def extent_of(kind: Kind, document: str, part: Part) -> str:
            return as_approved(hits.hit_in(self._item(kind, document), part, names))[1]

        MentionSweep(self.store, names, extent_of).run(files)
        return len(due)

    @on_disk()
    def scrub(self) -> Scrub | None:
        if not self._concerned:
            return None
        database.scrub(self.store)
        unknown = sum(file.form == Form.UNKNOWN for file in inventory.files(self.store))
        with database.reading(self.store.database) as opened:
            unknown += sum(1 for _ in opened.unrecognised())
        return Scrub(
            True, SCRUBBED + (f" Files and rows that were not recognised: {unknown:,}." * bool(unknown))
        )


def _bytes(item: Item) -> bytes:
    try:
        return disk.read(disk.inside(Path(Path(item.handle).anchor), item.handle))
    except FileNotFoundError:
        raise NotFound("That file has just been deleted.") from None


def _delete_rows(opened: SessionsDatabase, item: Item) -> bool:
    if item.handle.startswith(SYNC):
        return opened.delete("extension_metadata", "key", item.handle.removeprefix(SYNC)) > 0
    if item.kind == Kind.CONVERSATIONS:
        return sum(opened.delete(*each, item.name) for each in database.SESSION_TABLES.items()) > 0
    return (
        item.handle.startswith(ROW) and opened.delete("memories", "rowid", item.handle.removeprefix(ROW)) > 0
    )


def _indexed_message(row: database.TableRow) -> transcripts.JsonObject:
    """The index keeps the names of the tools that were called, but not their arguments."""
    message = {"role": row.get("role"), "content": row.get("content")}
    with suppress(ValueError, TypeError):
        if tools := json.loads(row.get("tool_calls") or "[]"):
            calls = ({"name": name, "arguments": "{}"} for name in tools)
            message["tool_calls"] = [{"type": "function", "function": call} for call in calls]
    return message
