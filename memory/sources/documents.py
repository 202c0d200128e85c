"""Mention search and removal, for a source whose data is files and transcripts that it can rewrite."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from memory import prompt
from memory.identity import identifiers
from memory.search import passages
from memory.search.matcher import Matcher
from memory.search.passages import Part
from memory.sources.base import Item, Kind, Listing, Mention, Source, SourceError
from memory.store.subjects import Subject

# Past this, the names are too common for anyone to review the hits.
MAX_HITS = 2000
TOO_MANY = f"The names match more than {MAX_HITS:,} places. Use fuller names."

Edit = Callable[[bytes], bytes | None]


class Documents(Source):
    searches = True

    @abstractmethod
    def candidates(self, matcher: Matcher) -> Iterator[tuple[Item, bytes]]:
        """Everyone's files and conversations whose path or bytes pass `matcher.may_find`, with those bytes.

        A conversation's bytes are its messages, as a JSON array.
        """

    @abstractmethod
    def index_of(self, file: Item) -> tuple[Item, bytes] | None:
        """The MEMORY.md of the file's scope."""

    @abstractmethod
    def rewrite(self, item: Item, edit: Edit) -> None:
        """Under a lock, replace the item's bytes with `edit` of them. None removes it; a missing one is skipped."""

    def mentions(self, subject: Subject, matcher: Matcher) -> Listing:
        theirs = self.owners(subject)
        hits: dict[str, Item] = {}
        named = 0
        for document, content in self.candidates(matcher):
            own_conversation = (
                document.kind == Kind.CONVERSATIONS and identifiers.conversation_key(document.name) in theirs
            )
            if document.owner in theirs or own_conversation:
                continue
            named += document.kind == Kind.CONVERSATIONS and matcher.finds(document.name)
            hits.update((hit.identity, hit) for hit in self._hits(document, content, matcher))
            if len(hits) > MAX_HITS:
                raise SourceError(TOO_MANY)
        doubt = f"Other people’s conversations whose ID names the person, and cannot be changed: {named:,}."
        return Listing(list(hits.values()), (doubt,) if named else ())

    def _hits(self, document: Item, content: bytes, matcher: Matcher) -> Iterator[Item]:
        if document.kind == Kind.CONVERSATIONS:
            yield from (
                hit_in(document, part, matcher) for part in passages.in_messages(content.decode(), matcher)
            )
            return
        for part in passages.in_file(
            document.name, content, matcher, removable=document.name != prompt.INDEX
        ):
            hit = hit_in(document, part, matcher)
            # The index goes first: once the file is gone, nothing would lead to its line.
            if part.kind == "file" and (index := self.index_of(document)):
                lines = passages.pointing_to(document.name, index[1])
                yield from (
                    hit_in(index[0], line, matcher, hit) for line in lines if not matcher.finds(line.text)
                )
            yield hit

    def remove_mentions(self, items: Sequence[Item], matcher: Matcher) -> int:
        by_document: dict[Item, list[str]] = defaultdict(list)
        for hit in filter(None, (item.mention for item in items)):
            by_document[hit.document].append(hit.part.digest)
        return sum(self._cut(document, digests, matcher) for document, digests in by_document.items())

    def _cut(self, document: Item, digests: list[str], matcher: Matcher) -> int:
        found: set[str] = set()

        def edit(content: bytes) -> bytes | None:
            if document.kind == Kind.CONVERSATIONS:
                text, cut = passages.redacted(content.decode(), digests, matcher)
                left: bytes | None = text.encode()
            else:
                left, cut = passages.without(content, digests)
            found.update(cut)
            return left

        self.rewrite(document, edit)
        return sum(digest in found for digest in digests)


def hit_in(document: Item, part: Part, matcher: Matcher, because: Item | None = None) -> Item:
    """An item whose identity is bound to the exact text that an approver is shown."""
    anchor = (
        next(filter(matcher.finds, part.text.splitlines()), part.text).strip() if part.kind != "file" else ""
    )
    version = f"{document.kind}:{document.version}:{part.digest}:{because.identity if because else ''}"
    return Item(
        Kind.MENTIONS,
        *document.scope,
        document.name,
        document.handle,
        version=version,
        restricted=document.restricted,
        mention=Mention(document, part, anchor, because),
    )
