"""Which of a source's items cannot be deleted, and why. The plan and the run both ask here."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from enum import StrEnum

from console.erasure.holds import ActiveHolds
from memory.identity import identifiers
from memory.sources.abilities import RemovesMentions
from memory.sources.base import Item, Kind, Source


class Blocker(StrEnum):
    """Why an item is still there. Plans store these values."""

    STRUCK = "struck"
    HELD = "held"
    OWED = "owed"  # A copy of it is.
    KEPT = "kept"  # On a legal ground that the source's settings state.
    UNSUPPORTED = "unsupported"
    UNAPPROVED = "unapproved"
    NONE = ""  # Nothing stands in the way of deleting it.


def sort_out(
    source: Source,
    items: Iterable[Item],
    holds: ActiveHolds,
    approved: Callable[[Item], bool] = lambda item: True,
) -> list[tuple[Item, Blocker]]:
    deletable = {kind for kind in Kind if source.can_delete(kind)}
    if not isinstance(source, RemovesMentions):
        deletable.discard(Kind.MENTIONS)

    # What stays must remain findable: `conv:` memory keeps its conversation, and anything keeps its member.
    kept: dict[str, Blocker] = {}

    def why(item: Item) -> Blocker:
        if item.mention and item.mention.struck:
            return Blocker.STRUCK
        if holds.covers(item.mention.document if item.mention else item):
            return Blocker.HELD
        if not item.mention and holds.owes(item):
            return Blocker.OWED
        if item.kept:
            return Blocker.KEPT
        if item.kind not in deletable or (item.mention.document if item.mention else item).fixed:
            return Blocker.UNSUPPORTED
        if item.kind == Kind.CONVERSATIONS and (left := kept.get(identifiers.conversation_key(item.name))):
            return left
        if item.kind == Kind.IDENTITY and (left := kept.get(item.owner)):
            return left
        return Blocker.NONE if approved(item) else Blocker.UNAPPROVED

    sorted_out = []
    for item in sorted(items, key=lambda item: (item.rank, _ORDER[item.kind])):
        left = why(item)
        if left != Blocker.NONE and not item.mention:
            kept.setdefault(item.owner, left)
        sorted_out.append((item, left))
    return _with_dependents(sorted_out) if any(item.after for item, _ in sorted_out) else sorted_out


def _with_dependents(sorted_out: list[tuple[Item, Blocker]]) -> list[tuple[Item, Blocker]]:
    """An item stays with any that must go before it: for the same hold, or else because it cannot be deleted."""
    why = {item.handle: left for item, left in sorted_out if not item.mention}
    waiting = defaultdict(list)
    for item in (item for item, _ in sorted_out if not item.mention):
        for handle in item.after:
            waiting[handle].append(item.handle)
    # One that the plan showed as staying was never approved. It keeps the reason that the plan gave.
    for free in (Blocker.NONE, Blocker.UNAPPROVED), (Blocker.NONE,):
        staying = [handle for handle in waiting if why.get(handle) not in free]
        while staying:
            cause = why.get(handle := staying.pop(), Blocker.UNSUPPORTED)
            for above in (each for each in waiting.get(handle, ()) if why[each] in free):
                why[above] = Blocker.UNSUPPORTED if cause == Blocker.KEPT else cause
                staying.append(above)
    return [(item, left if item.mention or not item.after else why[item.handle]) for item, left in sorted_out]


_ORDER = {kind: position for position, kind in enumerate(Kind)}
