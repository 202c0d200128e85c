"""What staff decided about each mention: that it stays, or how much goes with it.

A decision is a mention's key, or `key:extent`. Those that take less than was proposed are kept with what is struck
out, and those that take more with what is claimed.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

from memory.models import Workspace
from memory.search.cuts import Extent
from memory.search.folding import Span
from memory.sources.base import Item, Mention
from memory.sources.holdings import referrer
from memory.sources.support.hits import hit_in

KEEP = "keep"


def hit_keys(workspace: Workspace, source: str, *, in_context: bool = False) -> Callable[[Item], str]:
    """Makes the key by which a hit is decided. A file's covers its index line, and outlasts edits to it.

    A hit with a twin has its context in its key. With `in_context` every hit has, as its twins may have gone.
    """
    refer = referrer(workspace, source)

    def key(hit: Item) -> str:
        if hit.mention is None:
            return refer(hit)
        if hit.mention.because:
            return key(hit.mention.because)
        document, anchor, place = hit.mention.document, hit.mention.anchor, hit.mention.part.place
        anchor += f"\0{place.context}" if place and (in_context or place.repeated) else ""
        return refer(document._replace(version=f"{document.version}:{anchor}") if anchor else document)

    return key


def token(key: str, extent: str) -> str:
    return f"{key}:{extent}"


def key_in(decision: str) -> str:
    return decision.partition(":")[0]


class Choices:
    def __init__(
        self, workspace: Workspace, source: str, struck: Collection[str], claimed: Collection[str]
    ) -> None:
        self._keys = hit_keys(workspace, source), hit_keys(workspace, source, in_context=True)
        extents = dict(each.split(":") for each in (*claimed, *struck) if ":" in each)
        self._chosen = extents | dict.fromkeys(struck, KEEP)

    def key_of(self, hit: Item) -> str:
        """Returns the key under which the hit was decided, or else its usual key."""
        decided = (key for each in self._keys if (key := each(hit)) in self._chosen)
        return next(decided, None) or self._keys[0](hit)

    def sized(self, hit: Item) -> Item:
        """Returns the hit with the extent that staff chose for it."""
        place, chosen = hit.mention and hit.mention.part.place, self._chosen.get(self.key_of(hit))
        return _resized(hit, Extent(chosen)) if place and chosen and chosen in place.spot.ways else hit

    def applied(self, hits: Sequence[Item]) -> Iterator[Item]:
        by_document: dict[Item, list[Item]] = defaultdict(list)
        for hit in hits:
            by_document[_mention(hit).document].append(self.sized(hit))
        for document, alike in by_document.items():
            yield from self._in_one(alike, self._chosen.get(self._keys[0](document)) == KEEP)

    def _in_one(self, hits: list[Item], all_stay: bool) -> Iterator[Item]:
        """A namesake's section keeps all of its lines, and one with a namesake's line in it cannot go whole."""
        chosen = [self._chosen.get(self.key_of(hit)) for hit in hits]
        kept = [hit for hit, choice in zip(hits, chosen, strict=True) if choice == KEEP]
        going = []
        for hit, choice in zip(hits, chosen, strict=True):
            stays = all_stay or choice == KEEP or (not choice and any(_encloses(each, hit) for each in kept))
            if not stays and any(_encloses(hit, each) for each in kept):
                place = _mention(hit).part.place
                stays = place is None
                hit = _resized(hit, min(place.spot.ways, key=lambda each: each.width)) if place else hit
            if stays:
                yield hit._replace(mention=_mention(hit)._replace(struck=True))
            else:
                going.append(hit)
        parts = ((hit, _mention(hit).part) for hit in going)
        wide = [hit for hit, part in parts if part.kind == "file" or part.extent == Extent.BLOCK]
        for hit in going:
            enclosed = any(_encloses(each, hit) and not _encloses(hit, each) for each in wide)
            yield hit._replace(mention=_mention(hit)._replace(enclosed=True)) if enclosed else hit


def _mention(hit: Item) -> Mention:
    assert hit.mention
    return hit.mention


def _resized(hit: Item, extent: Extent) -> Item:
    mention = _mention(hit)
    assert mention.part.place
    assert mention.matcher
    resized = hit_in(mention.document, mention.part.place.part(extent), mention.matcher)
    return resized._replace(mention=_mention(resized)._replace(claimed=mention.claimed))


def _encloses(outer: Item, inner: Item) -> bool:
    part, place = _mention(outer).part, _mention(inner).part.place
    if outer is inner or part.kind == "file":
        return outer is not inner
    if not (place and part.place) or part.kind == "message" or part.place.document is not place.document:
        return False
    reach: Span = part.place.spot.reach(Extent(part.extent))
    return reach[0] <= place.spot.start and place.spot.end <= reach[1]
