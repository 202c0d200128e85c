"""The search: a second look at a source, through its text and not its listing. One pass serves everyone."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from itertools import repeat
from typing import NamedTuple

from django.db import DatabaseError, InterfaceError

from memory import prompt
from memory.batching import batches
from memory.identity.names import owner_of, without_prefix
from memory.search import encodings, passages, removal
from memory.search.cuts import Extent, within
from memory.search.matcher import Matcher
from memory.search.passages import Part
from memory.search.screen import Excerpt
from memory.search.terms import Terms
from memory.sources.abilities import CountsShared, GroupsMentions, Rewrites
from memory.sources.base import (
    CONTENT,
    STRUCK,
    Doubt,
    Item,
    Kind,
    Listing,
    NotYet,
    Piece,
    Source,
    SourceError,
    Why,
)
from memory.sources.coverage import Ownership
from memory.sources.findings import Code, Finding, counted
from memory.sources.holdings import Holding, side_by_side, unexpected
from memory.sources.mention_choices import Choices
from memory.sources.support.hits import MAX_HITS, TOO_MANY, hit_in
from memory.sources.survey import Survey, doubt_about, with_doubts

EXCERPT = 2000  # Characters. Staff can open the whole item.
_LABEL = 30  # Characters that are shown on each side of a find in an item's labels.
_GROUP = 10  # People whom one test rules out of a piece of text.
_OWNER_LEVEL = (Why.OTHER_READING, Why.OTHER_CASE, Why.SAME_ADDRESS, Why.LINKED_TO_SEVERAL, Why.RESPELT)

Progress = Callable[[int], object]  # Told, from any thread, how many more pieces of text have been searched.


class Search:
    """One person's search in one source, which has been surveyed."""

    def __init__(self, survey: Survey, holding: Holding, names: Iterable[str] = ()) -> None:
        self.survey, self.holding, self._source = survey, holding, holding.source
        subject, coverage = survey.subject, holding.coverage
        aliased = replace(subject, ids=(*subject.ids, *map(owner_of, holding.listing.aliases)))
        known = set(coverage.owners_like(map(without_prefix, aliased.ids)) if coverage else ())
        self.terms = Terms.of(aliased, names, known.union(self._source.ids_like(subject.names.fragments)))
        # Another person's data is searched like anyone's once staff have said that it is not theirs.
        doubts = (d for d in holding.listing.doubts if not (d.decision == STRUCK and d.why in _OWNER_LEVEL))
        self._listed = {self._place(item) for item in holding.listing.items}
        self._listed.update(self._place(item) for doubt in doubts for item in doubt.items)
        self._unlisted: list[Item] = []
        self._hits: dict[str, Item] = {}
        self._hints: dict[str, Item] = {}
        # By a hint's handle: the label that names them, where its text does not.
        self._labels: dict[str, str] = {}
        self._doubts: dict[tuple[str, str], Doubt] = {}
        self._unread: dict[Code, Counter[str]] = defaultdict(Counter)

    def see(self, piece: Piece, found: Sequence[Excerpt]) -> None:
        """`found` is what the screen for everyone has let through, of its text and its name."""
        item, coverage = piece.item, self.holding.coverage
        if self._place(item) in self._listed:
            return
        if item.undecodable:
            declared = item.shared or (coverage is not None and coverage.declarations.cover(item))
            self._unread[Code.SHARED_UNDECODABLE if declared else Code.UNDECODABLE][item.kind] += 1
        if item.owner and item.owner in self.survey.subject.ids and item.kind in CONTENT:
            self._unlisted.append(item)  # The listing missed it, or it has just been written.
            return
        ownership = coverage.ownership(item) if coverage else Ownership.OWNED
        loose = self.terms.hints if ownership == Ownership.OWNED else self.terms.any_hint
        if len(self._hits) > MAX_HITS or not any(map(loose.screen.confirms, found)):
            return
        named = loose.finds(f"{item.name}\0{item.group}")
        if ownership == Ownership.UNATTRIBUTED:
            parts = self._passages(piece, loose)
            if parts or named or loose.finds(piece.labels):
                text = parts[0].text if parts else ""
                shown = "\n".join([*loose.in_attachments(text), text])
                self._doubt(Why.IN_TEXT if parts else Why.IN_NAME, item, shown)
        else:
            self._see_anothers_data(piece, loose, named)

    def ask_the_source(self) -> None:
        source = self._source
        assert isinstance(source, GroupsMentions)
        every = source.mentions(self.survey.subject, self.terms.hints)
        sure = source.mentions(self.survey.subject, self.terms.mentions).items if every.items else []
        # While an owner may be the person, all of that owner's data is one possible match.
        doubts = self.holding.listing.doubts
        alike = {each.owner for each in doubts if each.why in _OWNER_LEVEL and each.decision != STRUCK}
        self._hits = {hit.identity: hit for hit in sure if hit.owner not in alike}
        weaker = (hit for hit in every.items if hit.owner not in alike)
        self._hints = {hit.identity: hit for hit in weaker if hit.identity not in self._hits}
        self._doubts = {(doubt.owner, doubt.name): doubt for doubt in every.doubts}
        self.holding = self.holding.noting(*every.findings)

    def result(self, shared: Mapping[Kind, int]) -> Holding:
        """The survey's holding, with the mentions among its items. `shared` is the source's own count."""
        if len(self._hits) > MAX_HITS:
            return Holding.unknown(self._source, TOO_MANY)
        survey, source, listing = self.survey, self._source, self.holding.listing
        choices = Choices(survey.workspace, source.name, survey.struck, survey.claimed)
        findings = [Finding(Code.SEARCHED)]
        findings += (each for code, kinds in self._unread.items() for each in counted(code, kinds))
        findings += counted(Code.SHARED, shared)
        written = self._written_since()
        doubts = [survey.decide(source, doubt) for doubt in self._doubts.values()]
        doubts += (
            survey.decide(source, self._as_doubt(choices.sized(hint)), choices.key_of(hint))
            for hint in self._hints_outside_namesakes()
        )
        # Past the limit, those that remain show once these are decided.
        doubts = [d for d in doubts if d.decision] + [d for d in doubts if not d.decision][:MAX_HITS]
        hits = [each for hit in choices.applied(list(self._hits.values())) for each in self._with_index(hit)]
        found = Listing([*listing.items, *written, *hits], listing.doubts, [*listing.findings, *findings])
        return replace(self.holding, listing=with_doubts(found, doubts), terms=self.terms)

    def _written_since(self) -> list[Item]:
        """Of what is filed under their IDs and was not listed, that which a new listing has. The rest is in doubt."""
        again = self.survey.list_again(self._source) if self._unlisted else []
        listed = set(map(self._place, again))
        for item in self._unlisted:
            if self._place(item) not in listed:
                self._doubt(Why.UNLISTED, item)
        return [item for item in again if self._place(item) not in self._listed]

    def _see_anothers_data(self, piece: Piece, loose: Matcher, named: bool) -> None:
        item, sure = piece.item, self.terms.mentions
        find = self._cuttable if isinstance(self._source, Rewrites) else self._passages
        found = find(piece, loose)
        if not found and (spans := loose.spans(piece.labels)):
            start, end = spans[0]
            self._labels[item.handle] = f"…{piece.labels[max(start - _LABEL, 0) : end + _LABEL]}…\n"
            found = [Part("entry", encodings.decode(piece.content)[0])]
        # A name that is split over fields shows only in the whole of a file.
        whole = next((part.place.document for part in found if part.place and part.kind != "message"), "")
        certain, goes_whole = sure.spans(whole), False
        for part in found:
            if part.place and part.place.spot.kind == "message":
                is_sure = sure.finds(part.text)
            elif part.place:
                is_sure = bool(within(certain, part.place.spot.start, part.place.spot.end))
            else:  # A binary file that only holds their name would go whole, so that is for staff to say.
                is_sure = sure.finds(item.name if part.kind == "file" else part.text)
            if is_sure:
                hit = hit_in(item, part, loose if part.place or part.kind == "file" else sure)
                self._hits[hit.identity] = hit
                goes_whole |= part.kind == "file"
            elif part.place or part.kind != "file" or not named:
                narrower = part.place.part(Extent.BLOCK) if part.place and part.kind == "file" else part
                hint = hit_in(item, narrower, loose)
                self._hints[hint.identity] = hint
        if named and not goes_whole:
            self._doubt(Why.IN_NAME, item)

    def _cuttable(self, piece: Piece, matcher: Matcher) -> list[Part]:
        if piece.item.kind == Kind.CONVERSATIONS:
            return removal.in_messages(piece.content.decode(), matcher)
        return removal.in_file(
            piece.item.name, piece.content, matcher, removable=piece.item.name != prompt.INDEX
        )

    def _passages(self, piece: Piece, matcher: Matcher) -> list[Part]:
        """Of what cannot be cut: the messages, or else all of it."""
        if piece.item.kind == Kind.CONVERSATIONS:
            return passages.in_messages(piece.content.decode(), matcher)
        if isinstance(self._source, Rewrites):
            return removal.in_file(piece.item.name, piece.content, matcher, removable=False)
        text = encodings.decode(piece.content)[0]
        return [Part("entry", text)] if matcher.finds(text) else []

    def _with_index(self, hit: Item) -> Iterator[Item]:
        """Yields the index lines that point to a file that goes, then the hit. Later, nothing would lead to them."""
        mention, source = hit.mention, self._source
        assert mention
        whole = mention.part.kind == "file" and not mention.struck and isinstance(source, Rewrites)
        if whole and (index := source.index_of(mention.document)):  # type: ignore[attr-defined]
            for line in passages.pointing_to(mention.document.name, index[1]):
                yield hit_in(index[0], line, self.terms.hints, hit)
        yield hit

    def _doubt(self, why: Why, item: Item, text: str = "") -> None:
        alike = self.holding.coverage.items.with_handle(item.handle) if self.holding.coverage else None
        doubt = doubt_about(why, alike or [item], "" if item.restricted else text[:EXCERPT])
        self._doubts.setdefault(self._place(item), doubt)

    def _as_doubt(self, hint: Item) -> Doubt:
        assert hint.mention
        claimed = hint._replace(mention=hint.mention._replace(claimed=True))
        excerpt = (
            "" if hint.restricted else self._labels.get(hint.handle, "") + hint.mention.part.text[:EXCERPT]
        )
        return Doubt(Why.HINT, hint.name, (claimed,), hint.owner, excerpt)

    def _hints_outside_namesakes(self) -> list[Item]:
        """Returns the hints, less those in the data of another account that has the same name."""
        subject = self.survey.subject
        namesakes = {other for others in subject.linked.shared.values() for other in others}
        if not namesakes or subject.only_an_address:
            return list(self._hints.values())
        names = self._source.names({hint.owner for hint in self._hints.values()})
        coverage = self.holding.coverage

        def owners(hint: Item) -> list[str]:
            assert hint.mention
            owner = coverage.owner(hint.mention.document) if coverage else hint.owner
            return names.get(hint.owner) or [owner]

        return [hint for hint in self._hints.values() if namesakes.isdisjoint(owners(hint))]

    def _place(self, item: Item) -> tuple[str, str]:
        return item.kind if self._source.all_owned else "", item.handle


class _Pass:
    """One reading of a source. A fault in one person's search ends only theirs."""

    def __init__(self, searches: Sequence[Search]) -> None:
        self._searches, self._source = searches, searches[0].holding.source
        self._failed: dict[Search, str] = {}

    def run(self, progress: Progress) -> list[Holding]:
        source, wanted = self._source, [each for each in self._searches if each.terms]
        if isinstance(source, GroupsMentions):
            for search in wanted:
                with self._alone(search):
                    search.ask_the_source()
        elif wanted:
            self._read(wanted, progress)
        shared = source.count_shared() if wanted and isinstance(source, CountsShared) else {}
        results = {}
        for search in (each for each in wanted if each not in self._failed):
            with self._alone(search):
                results[search] = search.result(shared)
        results |= {search: Holding.unknown(source, cause) for search, cause in self._failed.items()}
        return [results.get(each, each.holding) for each in self._searches]

    def _read(self, searches: list[Search], progress: Progress) -> None:
        everyone, inventories = _matcher(searches), searches[0].survey.inventories
        groups = [(_matcher(some), some) for some in batches(searches, _GROUP)]
        everyone.screen.on_page = progress  # A large source rules most of its text out by itself.
        owners = {each for search in searches for each in search.survey.subject.ids}
        with inventories.for_everyone(self._source) if inventories else nullcontext(self._source) as source:
            for piece in source.scan(everyone):
                progress(1)
                item = piece.item
                in_text = everyone.screen.excerpt(piece.content + piece.labels.encode())
                found = list(filter(None, [in_text, everyone.screen.excerpt(f"{item.name}\0{item.group}")]))
                if not (found or item.undecodable or item.owner in owners):
                    continue
                for matcher, some in groups:
                    named = any(map(matcher.screen.confirms, found))
                    for search in (each for each in some if each not in self._failed):
                        if item.undecodable or item.owner in search.survey.subject.ids or named:
                            with self._alone(search):
                                search.see(piece, found)

    @contextmanager
    def _alone(self, search: Search) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._failed[search] = _own_fault(self._source, error)


def _own_fault(source: Source, error: Exception) -> str:
    """Returns its cause, for one person's holding. A fault that is no one person's is raised again."""
    if isinstance(error, NotYet | DatabaseError | InterfaceError):
        raise error
    return str(error) if isinstance(error, SourceError) else unexpected(source.name, error)


def _matcher(searches: Sequence[Search]) -> Matcher:
    return Terms.together([each.terms for each in searches]).any_hint


def run(searches: Sequence[Search], progress: Progress = lambda count: None) -> list[Holding]:
    """Read one source once for all of these.

    Raises SourceError if the source cannot be read. Where only one search fails, its holding has the error.
    """
    if not searches[0].holding.source.searchable:
        return [each.holding.noting(Finding(Code.NOT_SEARCHED)) for each in searches]
    return _Pass(searches).run(progress)


class Surveyed(NamedTuple):
    survey: Survey
    holdings: list[Holding]
    names: Sequence[str] = ()  # Those that staff confirmed.


def everywhere(people: Sequence[Surveyed], progress: Progress = lambda count: None) -> list[list[Holding]]:
    """Each person's holdings once they are searched. The sources are read side by side, each once."""
    waiting: dict[str, list[tuple[Surveyed, Holding]]] = defaultdict(list)
    for person in people:
        for holding in person.holdings:
            if not holding.error:
                waiting[holding.source.name].append((person, holding))
    results: dict[str, Iterator[Holding]] = {}

    def read(source: Source) -> Holding:
        begun = [_begin(person, holding) for person, holding in waiting[source.name]]
        searches = [each for each in begun if isinstance(each, Search)]
        searched = iter(run(searches, progress) if searches else ())
        results[source.name] = (next(searched) if isinstance(each, Search) else each for each in begun)
        return Holding(source, Listing([]))

    sources = [each[0][1].source for each in waiting.values()]
    for failed in filter(lambda each: each.error, side_by_side(sources, read, patient=True)):
        results[failed.source.name] = repeat(failed)
    return [
        [each if each.error else next(results[each.source.name]) for each in one.holdings] for one in people
    ]


def _begin(person: Surveyed, holding: Holding) -> Search | Holding:
    try:
        return Search(person.survey, holding, person.names)
    except Exception as error:
        return Holding.unknown(holding.source, _own_fault(holding.source, error))
