"""A mention as an item, which a plan can list and an erasure can remove."""

from memory.search.matcher import Matcher
from memory.search.passages import Part
from memory.sources.base import Item, Kind, Mention

# Past this, the names are too common for anyone to review the hits.
MAX_HITS = 2000
TOO_MANY = f"The names match more than {MAX_HITS:,} places. Use fuller names."


def hit_in(document: Item, part: Part, matcher: Matcher, because: Item | None = None) -> Item:
    """An item whose identity is bound to the exact text that an approver is shown."""
    if part.place:
        anchor = part.place.anchor
    else:
        lines = part.text.splitlines() if part.kind != "file" else []
        anchor = next(filter(matcher.finds, lines), part.text if lines else "").strip()
    version = f"{document.kind}:{document.version}:{part.digest}:{because.identity if because else ''}"
    return Item(
        Kind.MENTIONS,
        *document.scope,
        document.name,
        document.handle,
        version=version,
        restricted=document.restricted,
        mention=Mention(document, part, anchor, because, matcher),
    )
