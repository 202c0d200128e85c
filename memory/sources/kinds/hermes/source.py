"""One person's Hermes store as a source: all of it is its owner's, and it can mention anyone."""

import json
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path

from memory import disk
from memory.cleanup.base import Label, Place
from memory.cleanup.on_disk import OnDisk
from memory.errors import Invalid, NotFound
from memory.identity import identifiers
from memory.search.matcher import Matcher
from memory.search.passages import Part
from memory.sources import documents, outside
from memory.sources.base import Item, Kind, Listing, Scrub, SourceError
from memory.sources.kinds.hermes import database, inventory, transcripts, writing
from memory.sources.kinds.hermes.database import Database
from memory.sources.kinds.hermes.inventory import File, Form, Stage
from memory.sources.kinds.hermes.mentions import Sweep
from memory.sources.kinds.hermes.names import Names
from memory.sources.kinds.hermes.store import CONFIG, Store
from memory.sources.outside import Outside, Setting, on_disk
from memory.store.subjects import Subject

ROW = "row:"  # Any other handle is an absolute path, or is empty.
SCRUBBED = (
    "Its search indexes were rebuilt and its databases compacted. A running agent can write erased facts "
    "back, even as it quits: stop it, then check again."
)


class Hermes(Outside):
    title = "Hermes store"
    settings = (
        Setting("path", "Folder", "Pi’s folder, usually ~/.pi/agent"),
        Setting("owner", "Owner", "The external ID of the person whose agent it is"),
    )
    searches = True
    batch_size = documents.MAX_HITS  # Each batch is a pass over the whole store.
    _concerned = False  # It has been asked about its owner or a session, or searched.
    _hard_links = 0  # Remembered, since once a file is erased here nothing shows that it had another name.

    @classmethod
    def clean(cls, config: dict[str, str]) -> dict[str, str]:
        try:
            owner = identifiers.parse_id(config["owner"])
        except Invalid as error:
            raise Invalid(f"owner: {error}", field="owner") from None
        outside.require(identifiers.is_external(owner), "owner", "Give an external ID, such as user:ana.")
        return {"path": outside.absolute(config["path"]), "owner": owner}

    @property
    def store(self) -> Store:
        return Store(Path(self.config["path"]).resolve())

    @on_disk()
    def check(self) -> None:
        inventory.files(self.store)
        with database.reading(self.store.database) as opened:
            opened.sessions()

    @on_disk()
    def find(self, subject: Subject) -> Listing:
        store = self.store
        if self.config["owner"] not in subject.ids:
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
                items.append(item._replace(updated_at=outside.moment(row.get("last_referenced"))))
            sessions = opened.sessions()
        items += self._conversations(files, sessions)
        return Listing(items, self._doubts(files, None))

    def _of_another(self, subject: Subject) -> Listing:
        """For anyone but the owner: the sessions that were asked for by name."""
        meant = self.config["owner"] in {identifiers.USER + uuid for uuid in outside.typed_uuids(subject)}
        doubts = [outside.AMBIGUOUS] if meant else []
        if not (asked := identifiers.suffixes(subject.ids, identifiers.CONVERSATION)):
            return Listing([], tuple(doubts))
        self._concerned = True
        files = inventory.files(self.store)
        with database.reading(self.store.database) as opened:
            sessions = opened.sessions()
        others = (disk.read(file.path) for file in files if file.form in (Form.OPAQUE, Form.UNKNOWN))
        if copies := sum(any(name.encode() in content for name in asked) for content in others):
            doubts.append(f"Copies that cannot be edited and have the session’s ID, left alone: {copies:,}.")
        return Listing(
            [item for item in self._conversations(files, sessions) if item.name in asked], tuple(doubts)
        )

    def _conversations(self, files: list[File], indexed: dict[str, database.Row]) -> Iterator[Item]:
        seen = set()
        for file in (each for each in files if each.form == Form.TRANSCRIPT):
            with suppress(FileNotFoundError):
                lines = transcripts.read(disk.read(file.path))
                name = transcripts.session_id(lines, file.path)
                yield self._item(Kind.CONVERSATIONS, name, str(file.path))._replace(
                    size=file.facts.st_size,
                    created_at=outside.moment(transcripts.header(lines).get("timestamp")),
                    updated_at=disk.moment(file.facts.st_mtime),
                    messages=len(transcripts.messages(lines)),
                    version=inventory.shown(self.store, file.path) if name in seen else "",
                )
                seen.add(name)
        for name, row in indexed.items():
            if name not in seen:
                began = outside.moment(row.get("started_at"))
                yield self._item(Kind.CONVERSATIONS, str(name))._replace(
                    created_at=began, updated_at=began, messages=row.get("messages", 0)
                )

    def _item(self, kind: Kind, name: str, handle: str = "") -> Item:
        """All are in one scope, so an approval covers a snapshot that is made after it."""
        return Item(kind, self.config["owner"], *outside.PLACE, name, handle)

    def folders(self) -> list[Path]:
        store = self.store
        return [store.root, store.memory, *(live.path.resolve() for live in store.live())]

    @on_disk()
    def places(self, *, limit: int, key: str = "") -> list[Place]:
        store = self.store
        inventory.check(store)
        size = sum(live.path.stat().st_size for live in store.live())
        label = Label("store", *self._item(Kind.FILES, "").scope, size)
        return [OnDisk(store.root, label=label)] if key in ("", label.key) else []

    def item_at(self, address: str) -> Item | None:
        inside = any(map(Path(address).is_relative_to, self.folders()))
        return self._item(Kind.FILES, Path(address).name, address) if inside else None

    def _doubts(self, files: list[File], names: Names | None) -> tuple[str, ...]:
        """What is left alone. With `names`, only what holds one of them."""

        def holds(path: Path, chosen: Sequence[str] = ()) -> bool:
            with suppress(FileNotFoundError):  # What a link leads to is not read, so it could hold anything.
                return not names or path.is_symlink() or bool(names.among(chosen)) or names.in_file(path)
            return False

        store = self.store
        self._hard_links = max(self._hard_links, sum(map(holds, inventory.linked_elsewhere(files))))
        policy = store.config["memoryPolicyCustomText"].strip()
        with database.reading(store.database) as opened:
            rows = sum(not names or bool(names.among(row.values())) for row in opened.unrecognised())
            sessions = len(names.among(opened.sessions())) if names else 0
        counts = {
            "Links and unrecognised files in its folders": sum(
                holds(file.path, file.names) for file in files if file.form == Form.UNKNOWN
            ),
            "Unrecognised rows in its database": rows,
            "Sessions whose ID names the person": sessions,
            "Custom policy texts in its configuration": bool(policy) and (not names or names.finds(policy)),
            "Configuration files that cannot be read": store.config_is_broken and holds(store.root / CONFIG),
            "Hard links to its files from elsewhere": self._hard_links,
            "Prompts in the system’s temporary folder": sum(map(holds, inventory.prompts(store))),
        }
        return tuple(
            f"{what}, which may hold their data and were left alone: {count:,}."
            for what, count in counts.items()
            if count
        )

    @on_disk()
    def read(self, item: Item) -> bytes:
        try:
            return disk.read(disk.inside(Path(Path(item.handle).anchor), item.handle))
        except FileNotFoundError:
            raise NotFound("That file has just been deleted.") from None

    def export(self, items: Sequence[Item]) -> Iterator[bytes]:
        for item in items:
            with suppress(NotFound):
                yield self.line(item, self._messages(item))

    @on_disk()
    def _messages(self, item: Item) -> list[transcripts.Line]:
        if item.handle:
            return transcripts.messages(transcripts.read(self.read(item)))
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

        def rows(opened: Database) -> int:
            return sum(_delete_rows(opened, item) and item.handle not in gone for item in items)

        return len(gone) + (database.change(store, rows) if items and items[0].kind != Kind.FILES else 0)

    @on_disk()
    def mentions(self, subject: Subject, matcher: Matcher) -> Listing:
        if self.config["owner"] in subject.ids:
            return Listing([])
        self._concerned = True
        names, files = Names(matcher), inventory.files(self.store)
        return Listing(list(self._hits(files, names).values()), self._doubts(files, names))

    def _hits(self, files: list[File], names: Names) -> dict[str, Item]:
        hits: dict[str, Item] = {}

        def note(kind: Kind, document: str, part: Part) -> bool:
            hit = documents.hit_in(self._item(kind, document), part, names)
            hits[hit.identity] = hit
            if len(hits) > documents.MAX_HITS:
                raise SourceError(documents.TOO_MANY)
            return False

        Sweep(self.store, names, note).run(files)
        return hits

    @on_disk()
    @outside.in_turn()  # Hermes locks only its live files.
    def remove_mentions(self, items: Sequence[Item], matcher: Matcher) -> int:
        names, files = Names(matcher), inventory.files(self.store)
        # Counted first, because putting the mirror in step drops rows that the sweep then never sees.
        due = self._hits(files, names).keys() & {item.identity for item in items}

        def goes(kind: Kind, document: str, part: Part) -> bool:
            return documents.hit_in(self._item(kind, document), part, names).identity in due

        Sweep(self.store, names, goes).run(files)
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


def _delete_rows(opened: Database, item: Item) -> bool:
    if item.kind == Kind.CONVERSATIONS:
        return sum(opened.delete(*each, item.name) for each in database.SESSION_TABLES.items()) > 0
    return (
        item.handle.startswith(ROW) and opened.delete("memories", "rowid", item.handle.removeprefix(ROW)) > 0
    )


def _indexed_message(row: database.Row) -> transcripts.Line:
    """The index keeps the names of the tools that were called, but not their arguments."""
    message = {"role": row.get("role"), "content": row.get("content")}
    with suppress(ValueError, TypeError):
        if tools := json.loads(row.get("tool_calls") or "[]"):
            calls = ({"name": name, "arguments": "{}"} for name in tools)
            message["tool_calls"] = [{"type": "function", "function": call} for call in calls]
    return message
