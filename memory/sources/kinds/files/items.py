"""From a store's entries to items.

Each version of a file is an item, and all that one path has share a handle. The current messages of a Strands
agent are one item together.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple
from urllib.parse import quote, unquote

from memory import disk
from memory.identity.names import owner_of
from memory.sources.base import PLACE, Item, Kind
from memory.sources.kinds.files import strands
from memory.sources.kinds.files.paths import Layout, Place
from memory.sources.kinds.files.store import Entry, Form


class Found(NamedTuple):
    item: Item
    place: Place
    entries: list[Entry]  # Several only for a transcript, in the order of its messages.

    @property
    def form(self) -> Form:
        return self.entries[0].form


def path_of(item: Item) -> str:
    return unquote(item.handle, errors="surrogateescape")


def place_of(layout: Layout, entry: Entry) -> Place:
    # A link may lead to a folder.
    return layout.place(disk.shown(entry.path), folder=entry.form == Form.LINK)


def together(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    """Divides a listing into the runs that `gather` needs whole: a path's versions, or a Strands session."""
    run: list[Entry] = []
    session = ""
    for entry in entries:
        if run and entry.path != run[-1].path and not (session and entry.path.startswith(session)):
            yield run
            run, session = [], ""
        session = session or strands.session_of(entry.path)
        run.append(entry)
    if run:
        yield run


def gather(entries: Sequence[Entry], layout: Layout, largest: int) -> list[Found]:
    """`largest` is the size in bytes above which a file is not read."""
    places = {entry: place_of(layout, entry) for entry in entries}
    found, transcripts = [], defaultdict(list)
    for entry, place in places.items():
        whole = entry.form == Form.FILE and entry.current and strands.transcript_of(entry.path)
        if whole and layout.place(disk.shown(whole)) == place:
            transcripts[whole].append(entry)
        else:
            found.append(Found(_file(entry, place), place, [entry]))
    for path, parts in transcripts.items():
        parts.sort(key=lambda entry: (len(entry.path), entry.path))
        found.append(Found(_transcript(path, parts, places[parts[0]]), places[parts[0]], parts))

    names = Counter((entry.inode, place.user) for entry, place in places.items() if place.user)
    linked = {each for each in entries if each.hard_links > max(names[each.inode, places[each].user], 1)}
    locked = {entry.path for entry in entries if entry.lock}
    last_used = _last_used(entries)

    def completed(item: Item, place: Place, parts: list[Entry]) -> Found:
        first = parts[0]
        if session := strands.session_of(first.path):  # It expires whole, or Strands could not load the rest.
            item = item._replace(updated_at=last_used.get(session), expires_as=Kind.CONVERSATIONS)
        item = item._replace(
            # Deleting one of a file's names would hide that its content is still there under another.
            fixed=first.form == Form.LINK or not linked.isdisjoint(parts),
            # Without its marker, the app would see a locked version again.
            kept=all(each.lock for each in parts)
            or (first.form == Form.MARKER and first.current and first.path in locked),
            undecodable=first.form in (Form.LINK, Form.UPLOAD) or any(each.size > largest for each in parts),
        )
        return Found(item, place, parts)

    return [completed(*each) for each in found]


def _last_used(entries: Sequence[Entry]) -> dict[str, datetime]:
    times = defaultdict(list)
    for entry in entries:
        if entry.modified:
            times[strands.session_of(entry.path)].append(entry.modified)
    return {session: max(each) for session, each in times.items()}


def _file(entry: Entry, place: Place) -> Item:
    is_file = entry.form in (Form.FILE, Form.LINK)
    return _item(Kind.FILES if is_file else Kind.DERIVED, entry.path, place)._replace(
        size=entry.size,
        updated_at=entry.modified,
        written_at=entry.modified,
        version=entry.version,
        expires_as=Kind.FILES,
        rank=2 if entry.form == Form.MARKER else int(entry.current),
    )


def _transcript(path: str, parts: list[Entry], place: Place) -> Item:
    times = [entry.modified for entry in parts if entry.modified]
    return _item(Kind.CONVERSATIONS, path, place)._replace(
        size=sum(entry.size for entry in parts),
        created_at=min(times),
        written_at=max(times),
        messages=len(parts) if path.endswith("/") else 0,
        rank=1,
    )


def _item(kind: Kind, path: str, place: Place) -> Item:
    owner, named = (owner_of(place.user), (place.user,)) if place.user else ("", ())
    name, handle = disk.shown(path), quote(path, errors="surrogateescape")
    folder = name.rpartition("/")[0]
    item = Item(kind, owner, *PLACE, name, handle, named=named, within=place.conversation, group=folder)
    return item._replace(session=place.session)
