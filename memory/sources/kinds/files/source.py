"""Files in a folder or an S3 bucket, tied to people by a pattern for their paths."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

from memory import disk
from memory.batching import batches
from memory.errors import NotFound
from memory.identity import identifiers
from memory.identity.names import owner_of
from memory.identity.subject import Subject
from memory.search.encodings import is_utf8
from memory.search.matcher import Matcher
from memory.sources.abilities import Indexed, ListsByAge, Selection
from memory.sources.base import Doubt, Item, Kind, Listing, Piece, Source, Why
from memory.sources.findings import Code, Finding
from memory.sources.kinds.files import strands
from memory.sources.kinds.files.bucket import Bucket
from memory.sources.kinds.files.directory import Directory
from memory.sources.kinds.files.items import Found, gather, path_of, place_of, together
from memory.sources.kinds.files.paths import Layout, Place
from memory.sources.kinds.files.settings import FilesSettings
from memory.sources.kinds.files.store import Entry, Form, Lock, Store, Unreadable

_GROUNDS = {Lock.LEGAL_HOLD: "legal_claims", Lock.RETENTION: "legal_duty"}
_HARD_LINKS = "A file has a hard link that is not the person’s, so deleting it would leave its content."


class Files(Source, Indexed, ListsByAge):
    title = "Files in a folder or an S3 bucket"
    settings: FilesSettings
    bare_names = True
    batch_size = 1000

    def check(self) -> None:
        self._store.check()

    def has_more_than(self, count: int) -> bool:
        return self._store.has_more_than(count)

    def inventory(self) -> Iterator[Item]:
        return (each.item for each in self._data())

    def find(self, subject: Subject) -> Listing:
        entries = self._entries_like(subject)
        places = {entry: place_of(self._layout, entry) for entry in entries}
        named = subject.named_conversations

        def is_theirs(place: Place) -> bool:
            by_user = bool(place.user) and subject.names.has_name(place.user)
            return by_user or place.conversation in named or place.session in named

        found = self._gather(self._store.with_locks(entries, lambda entry: is_theirs(places[entry])))
        theirs = [each for each in found if is_theirs(each.place) and each.form != Form.LINK]
        doubts = [
            Doubt(Why.UNRECOGNISED, each.item.name, (each.item,), each.item.owner)
            for each in found
            if each.form == Form.LINK and is_theirs(each.place)
        ]
        doubts += self._doubts(subject, [each for each in found if not is_theirs(each.place)])
        findings = self._why_kept(theirs)
        if elsewhere := self._store.copies_elsewhere():
            findings.append(Finding(Code.OUT_OF_REACH, detail=elsewhere))
        if caveat := self._store.caveat():
            findings.append(Finding(Code.REMARK, detail=caveat))
        return Listing([each.item for each in theirs], doubts, findings)

    def find_all(self, wanted: Selection) -> Listing:
        """What fits no pattern may be the app's own, so no rule takes it."""
        entries = list(self._entries())

        def is_due(each: Found) -> bool:
            return each.place.fits and each.form != Form.LINK and wanted.allows(each.item)

        asked = {entry for each in filter(is_due, self._gather(entries)) for entry in each.entries}
        due = list(filter(is_due, self._gather(self._store.with_locks(entries, asked.__contains__))))
        items = [
            each.item._replace(owner=each.item.owner or identifiers.conversation_key(each.place.conversation))
            for each in due
        ]
        return Listing(items, findings=self._why_kept(due))

    def read(self, item: Item) -> bytes:
        path = path_of(item)
        if item.kind != Kind.CONVERSATIONS:
            return self._bytes(path, item.version)
        for each in self._gather(list(self._store.entries(_folder_above([path])))):
            if (each.item.kind, each.item.handle) == (item.kind, item.handle):
                return strands.messages(self._bytes(entry.path, entry.version) for entry in each.entries)
        raise NotFound("That conversation has just been deleted.")

    def scan(self, wanted: Matcher) -> Iterator[Piece]:
        for item, _, entries in self._data():
            files, unread = [], item.undecodable
            for entry in (each for each in entries if each.form == Form.FILE and each.size <= self._largest):
                try:
                    with suppress(NotFound):
                        files.append(self._bytes(entry.path, entry.version))
                except Unreadable:
                    unread = True
            unread |= not all(map(is_utf8, files))
            unread |= item.expires_as == Kind.CONVERSATIONS and any(
                strands.ATTACHMENT in each for each in files
            )
            content = strands.messages(files) if item.kind == Kind.CONVERSATIONS else b"".join(files)
            yield Piece(item._replace(undecodable=unread), content)

    def delete(self, items: Sequence[Item]) -> int:
        """One that has been written since it was listed is left, for the next listing to judge."""
        approved = {_state(item) for item in items if not (item.fixed or item.kept)}
        listed = list(self._store.entries(_folder_above(map(path_of, items))))
        listed += self._store.uploads() if any(item.kind == Kind.DERIVED for item in items) else []
        going = [each for each in self._gather(listed) if _state(each.item) in approved]
        gone = self._store.remove([entry for each in going for entry in each.entries], listed)
        for each in going:
            if each.place.fits:
                self._store.prune(each.entries[0].path, each.place.depth)
        return sum(gone.issuperset(each.entries) for each in going)

    @cached_property
    def _store(self) -> Store:
        bucket = self.settings.bucket
        return Bucket(*bucket, self.settings) if bucket else Directory(Path(self.settings.url))

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self.settings.pattern)

    @property
    def _largest(self) -> int:
        return self.settings.largest_mb * 2**20

    def _entries(self) -> Iterator[Entry]:
        # Uploads come first, so that one which finishes between the two listings is not missed by both.
        return chain(self._store.uploads(), self._store.entries())

    def _data(self) -> Iterator[Found]:
        for runs in batches(together(self._entries()), 1000):
            yield from filter(_is_data, self._gather([entry for run in runs for entry in run]))

    def _entries_like(self, subject: Subject) -> list[Entry]:
        """At least those that are theirs and, unless at a glance, those that may be."""
        names, asked = subject.names, subject.named_conversations
        alike = re.compile("|".join(re.escape(_folded(each)) for each in names.endings | asked) or "(?!)")

        def is_alike(entry: Entry) -> bool:
            path = disk.shown(entry.path)
            return bool(alike.search(_folded(path)) or ("%" in path and alike.search(_folded(unquote(path)))))

        found, listing = self._store.uploads(), self._store.entries()
        if self.glances_by_index(subject):
            listing = chain.from_iterable(
                map(self._store.starting, self._layout.starts(names.spellings, asked))
            )
        found += dict.fromkeys(entry for run in together(listing) if any(map(is_alike, run)) for entry in run)
        return sorted(found, key=lambda entry: entry.path)

    def _gather(self, entries: Sequence[Entry]) -> list[Found]:
        return gather(entries, self._layout, self._largest)

    def _bytes(self, path: str, version: str) -> bytes:
        content = self._store.read(path, version, self._largest + 1)
        if len(content) > self._largest:
            raise Unreadable("A file is larger than the source’s largest_mb setting allows it to read.")
        return content

    def _doubts(self, subject: Subject, others: list[Found]) -> list[Doubt]:
        names, is_respelt = subject.names, _respelling(subject)
        reading = self._layout.any_reading(names.spellings)
        alike: dict[tuple[Why, str, str], list[Item]] = defaultdict(list)
        for each in others:
            item, user = each.item, each.place.user
            if user and is_respelt(user):
                alike[Why.RESPELT, user, item.owner].append(item)
            elif user and (reading.fullmatch(item.name) or names.is_behind_a_word(user)):
                alike[Why.EITHER, user, item.owner].append(item)
            elif not _is_data(each) and names.appear_in(item.name):
                alike[Why.IN_NAME, item.name, ""].append(item)
        return [Doubt(why, name, tuple(items), owner) for (why, name, owner), items in alike.items()]

    def _why_kept(self, found: list[Found]) -> list[Finding]:
        locks = {
            entry.lock for each in found for entry in each.entries if entry.lock
        } | self._store.locks_met()
        findings = [
            Finding(
                Code.KEPT_FOR,
                name=self.settings.lock_ground or _GROUNDS[lock],
                detail=f"the bucket (Object Lock, with {lock})",
            )
            for lock in sorted(locks)
        ]
        return findings + [Finding(Code.REMARK, detail=_HARD_LINKS)] * any(each.item.fixed for each in found)


def _is_data(found: Found) -> bool:
    """An empty folder holds only its name, which counts if it is someone's."""
    return found.form != Form.FOLDER or bool(found.place.user)


def _folded(text: str) -> str:
    """One form for every case and Unicode form, in which a part of the text is still a part."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFKD", text).casefold()


def _state(item: Item) -> tuple[object, ...]:
    return item.kind, item.handle, item.version, item.size, item.written_at


def _folder_above(paths: Iterable[str]) -> str:
    shared = os.path.commonprefix(list(paths))  # noqa: RUF071
    return shared[: shared.rfind("/") + 1]


def _respelling(subject: Subject) -> Callable[[str], bool]:
    """Tells whether a name is theirs in another Unicode form, or percent-encoded, as disks and apps make them."""

    def plain(name: str) -> str:
        return unicodedata.normalize("NFC", owner_of(name))

    theirs = set(map(plain, subject.names.spellings))
    return lambda name: not theirs.isdisjoint([plain(name), plain(unquote(name))])
