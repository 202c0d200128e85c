"""The source: listing, reading, searching and deleting a Redis database's keys."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property

from memory import transcripts
from memory.batching import batches
from memory.errors import NotFound
from memory.identity.subject import Subject
from memory.search.matcher import Matcher
from memory.sources.abilities import FindsInInventory, Indexed, ListsByAge, Scrub, Scrubs, Selection
from memory.sources.base import PLACE, Doubt, Item, Kind, Listing, Piece, Source, Why
from memory.sources.kinds.redis import content, scrubbing, values
from memory.sources.kinds.redis.content import Held
from memory.sources.kinds.redis.layout import Entry, Form, Layout
from memory.sources.kinds.redis.servers import Command, Key, Store, connect, open_store
from memory.sources.kinds.redis.settings import RedisSettings, hosts, listed
from memory.sources.support import times
from memory.sources.text_index import TextIndex

# For each type that has members: the command that gives one, and the command that removes it.
_MEMBERS = {"hash": ("HGET", "HDEL"), "set": ("SISMEMBER", "SREM"), "zset": ("ZSCORE", "ZREM")}


class Redis(Source, Indexed, FindsInInventory, ListsByAge, Scrubs):
    title = "Redis or Valkey"
    settings: RedisSettings
    bare_names = True
    holds = (Kind.CONVERSATIONS, Kind.RECORDS)

    def check(self) -> None:
        with (
            open_store(self.settings) as store,
            connect(self.settings, hosts(self.settings.replicas)) as replicas,
        ):
            store.primaries[0].call("SCAN", 0)
            scrubbing.check_replicas(store.primaries, replicas)

    def has_more_than(self, count: int) -> bool:
        with open_store(self.settings) as store:
            return store.size() > count

    def inventory(self) -> Iterator[Item]:
        with open_store(self.settings) as store:
            yield from self._every_item(store)
            yield from self._other_databases(store)

    def find(self, subject: Subject) -> Listing:
        with open_store(self.settings) as store:
            pages = self._keys_like(store, subject) if self.glancing else store.pages()
            return self._among(store, subject, pages)

    def finder(self, inventory: Sequence[Item]) -> Callable[[Subject], Listing]:
        index = TextIndex(f"{Entry.of(item).text}\0{item.name}\0{item.within}" for item in inventory)
        untied = map(Entry.of, filter(_is_untied, inventory))
        with open_store(self.settings) as store:  # Any of these may have a member that is someone's.
            collections = [key for key in self._each_key(store, untied) if key.type in _MEMBERS]

        def find(subject: Subject) -> Listing:
            positions = index.holding(subject.names.endings | subject.named_conversations)
            alike = [Entry.of(inventory[at]) for at in positions if not _is_untied(inventory[at])]
            with open_store(self.settings) as store:
                keys = list(self._each_key(store, alike))
                return self._among(store, subject, [keys, *batches(collections, 1000)])

        return find

    def find_all(self, wanted: Selection) -> Listing:
        """Only the Agents SDK records when a session was last written."""
        with open_store(self.settings) as store:
            hashes = (key for keys in store.pages() for key in keys if key.type == "hash")
            items = ((self._layout.item(self._layout.entry(key)), key) for key in hashes)
            sessions = ((item, key) for item, key in items if item.owner and item.kind == Kind.CONVERSATIONS)
            old: list[Item] = []
            for some in batches(sessions, 1000):
                updated = store.calls([("HGET", key.name, "updated_at") for _, key in some])
                for (item, _), at in zip(some, updated, strict=True):
                    if wanted.allows(item._replace(updated_at=times.moment(at))):
                        old.append(item._replace(expires_as=item.kind))
            return Listing(self._measured(store, dict.fromkeys(old)))

    def read(self, item: Item) -> bytes:
        if Entry.of(item).form == Form.DATABASE:
            return transcripts.dumps({"database": item.name, "keys": item.stands_for}).encode()
        with open_store(self.settings) as store:
            for _, held in self._load(store, [item]):
                return content.encoded(item, held)
        raise NotFound("That key has gone.")

    def export(self, items: Sequence[Item]) -> Iterator[bytes]:
        with open_store(self.settings) as store:
            for item, held in self._load(store, items):
                yield self.line(item, content.encoded(item, held))

    def scan(self, wanted: Matcher) -> Iterator[Piece]:
        with open_store(self.settings) as store:
            yield from (Piece(item, b"") for item in self._other_databases(store))  # Counted as not searched.
            for item, held in self._load(store, self._every_item(store)):
                if item.kind == Kind.CONVERSATIONS:
                    yield _piece(item, held, [])
                else:
                    yield from self._record_pieces(item, held, wanted)

    def delete(self, items: Sequence[Item]) -> int:
        with open_store(self.settings) as store:
            now = {
                each.handle: each.updated_at
                for each in self._measured(store, (i for i in items if i.expires_as))
            }
            due = (item for item in items if not item.is_renewed(now.get(item.handle)))
            found = self._keys(store, map(Entry.of, due))
            pairs = [(entry, key) for entry, keys in found.items() for key in keys]
            counts = store.calls([_removal(*pair) for pair in pairs])
        return len({entry for (entry, _), count in zip(pairs, counts, strict=True) if count})

    def scrub(self) -> Scrub:
        with (
            open_store(self.settings) as store,
            connect(self.settings, hosts(self.settings.replicas)) as replicas,
        ):
            return scrubbing.scrub(store.primaries, replicas, rewrite=self.settings.rewrite)

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self.settings)

    def _among(self, store: Store, subject: Subject, pages: Iterable[list[Key]]) -> Listing:
        asked, names = subject.named_conversations, subject.names
        theirs, maybe, members = set[Item](), set[Item](), set[Item]()
        for keys in pages:
            page = {self._layout.item(self._layout.entry(key)): key for key in keys}
            theirs.update(
                item
                for item in page
                if _is_among(item, asked) or (item.owner and names.has_name(item.named[0]))
            )
            others = [item for item in page if item not in theirs]
            maybe.update(self._layout.also_read_as_theirs(others, names))
            untied = [page[item] for item in others if _is_untied(item)]
            members.update(self._members_among(store, untied, names.spellings))
        doubts = [
            Doubt(why, item.name, (item,), item.owner)
            for why, items in [(Why.EITHER, maybe), (Why.NAMED, members)]
            for item in self._measured(store, sorted(items, key=Entry.of))
        ]
        return Listing(self._measured(store, sorted(theirs, key=Entry.of)), doubts)

    def _every_item(self, store: Store) -> Iterator[Item]:
        """A session of the Agents SDK has up to three keys. It is given at the first of them that it has."""
        for keys in store.pages():
            entries = {key: self._layout.entry(key) for key in keys}
            earlier = {key: self._layout.keys_before(key, entry) for key, entry in entries.items()}
            there = set(store.keys_named([each.name for own in earlier.values() for each in own]))
            yield from (self._layout.item(entries[key]) for key in entries if there.isdisjoint(earlier[key]))

    def _keys_like(self, store: Store, subject: Subject) -> Iterator[list[Key]]:
        """At least the keys that hold their IDs, or are of their conversations."""
        asked = subject.named_conversations
        histories = (Entry(form, _stored(name)) for form in (Form.LANGCHAIN, Form.AGENTS) for name in asked)
        yield store.keys_named([name for entry in histories for name in self._layout.key_names(entry)])
        # An address is theirs in any case.
        users = {"@" if "@" in each else each for each in subject.names.spellings}
        yield from store.pages_holding(set(map(_stored, self._layout.spelt_out(users, asked))))

    def _other_databases(self, store: Store) -> list[Item]:
        """They are reported and never read, since one may be another app's, with other people under the same IDs."""
        skipped = set(map(int, listed(self.settings.skip_databases)))
        return [
            Item(
                Kind.RECORDS,
                "",
                *PLACE,
                name,
                Entry(Form.DATABASE, name.encode()).handle,
                group=name,
                fixed=True,
                undecodable=True,
                stands_for=count,
            )
            for number, count in sorted(store.other_databases().items())
            if number not in skipped and (name := f"db{number}")
        ]

    def _members_among(self, store: Store, keys: Iterable[Key], names: set[str]) -> Iterator[Item]:
        """Yields an item for each of these names that is a field or a member of one of the keys."""
        pairs = ((key, name.encode()) for key in keys if key.type in _MEMBERS for name in sorted(names))
        for some in batches(pairs, 1000):
            replies = store.calls([(_MEMBERS[key.type][0], key.name, member) for key, member in some])
            for (key, member), reply in zip(some, replies, strict=True):
                if reply not in (None, 0):
                    yield self._layout.item(Entry(Form.MEMBER, key.name, member))

    def _record_pieces(self, item: Item, held: Held, wanted: Matcher) -> Iterator[Piece]:
        """In a key that is nobody's, a member that names someone stands alone, so that claiming it spares the rest."""
        [(key, value)] = held.items()
        members = list(value) if key.type in _MEMBERS else []
        if members and _is_untied(item):
            apart = {each for each in members if wanted.may_find(each) and _names_someone(each, wanted)}
            for member in sorted(apart):
                part = self._layout.item(Entry(Form.MEMBER, key.name, member))
                yield _piece(part, {key: {member: value[member]}}, [member])
            members = [each for each in members if each not in apart]
            held = {key: {member: value[member] for member in members}}
        yield _piece(item, held, members)

    def _keys(self, store: Store, entries: Iterable[Entry]) -> dict[Entry, list[Key]]:
        """Returns the keys that each entry has now."""
        names = {entry: self._layout.key_names(entry) for entry in entries if entry.form != Form.DATABASE}
        there = {key.name: key for key in store.keys_named([name for own in names.values() for name in own])}
        return {
            entry: [
                key
                for key in filter(None, map(there.get, own))
                if (key.type in _MEMBERS if entry.form == Form.MEMBER else self._layout.entry(key) == entry)
            ]
            for entry, own in names.items()
        }

    def _each_key(self, store: Store, entries: Iterable[Entry]) -> Iterator[Key]:
        return (key for some in batches(entries) for own in self._keys(store, some).values() for key in own)

    def _load(self, store: Store, items: Iterable[Item]) -> Iterator[tuple[Item, Held]]:
        """Yields those that are still there, in order, with what they hold."""
        for some in batches(items, 50):
            keys = self._keys(store, map(Entry.of, some))
            read = values.read(
                store, [key for entry, own in keys.items() if entry.form != Form.MEMBER for key in own]
            )
            for item in some:
                entry = Entry.of(item)
                own = keys.get(entry, [])
                held = (
                    _member(store, own[0], entry.member)
                    if own and entry.form == Form.MEMBER
                    else {key: read.get(key) for key in own}
                )
                if held:
                    yield item, held

    def _measured(self, store: Store, items: Iterable[Item]) -> list[Item]:
        return [content.with_facts(item, held) for item, held in self._load(store, items)]


def _stored(name: str) -> bytes:
    return name.encode(errors="surrogateescape")


def _is_among(item: Item, conversations: Collection[str]) -> bool:
    entry = Entry.of(item)
    return item.conversation in conversations or (entry.is_history and entry.text in conversations)


def _is_untied(item: Item) -> bool:
    return not (item.named or item.conversation)


def _names_someone(member: bytes, wanted: Matcher) -> bool:
    return wanted.finds(member.decode(errors="replace")) or wanted.finds(_labels([member]))


def _labels(members: Iterable[bytes]) -> str:
    """Each as a field's whole value, which is the only place where a short ID counts."""
    return transcripts.dumps([{"member": member.decode(errors="replace")} for member in members])


def _piece(item: Item, held: Held, members: list[bytes]) -> Piece:
    marked = item._replace(undecodable=not content.is_readable(item, held))
    return Piece(marked, content.searchable(item, held), _labels(members))


def _removal(entry: Entry, key: Key) -> Command:
    if entry.form == Form.MEMBER:
        return _MEMBERS[key.type][1], key.name, entry.member
    return "UNLINK", key.name


def _member(store: Store, key: Key, member: bytes) -> Held:
    [reply] = store.calls([(_MEMBERS[key.type][0], key.name, member)])
    return {} if reply in (None, 0) else {key: {member: None if key.type == "set" else reply}}
