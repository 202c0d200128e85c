"""Asking a source about one person: what is theirs, what may be, and what is nobody's. No content is read."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace

from memory.identity import identifiers, uuids
from memory.identity.identifiers import conversation_key
from memory.identity.links import CONV, Linked, Walk
from memory.identity.names import inside, without_prefix
from memory.identity.subject import Subject
from memory.models import Workspace
from memory.search.folding import reveal
from memory.sources import link_fit, linking
from memory.sources.abilities import Relational
from memory.sources.base import CLAIMED, CONTENT, STRUCK, Doubt, Item, Listing, Source, Why
from memory.sources.coverage import Coverage
from memory.sources.findings import Code, Finding, gaps
from memory.sources.holdings import Holding, side_by_side
from memory.sources.inventories import Inventories
from memory.sources.link_fit import Misfits
from memory.store.subjects import resolve

NOBODY = "unattributed"  # The owner, in a plan, of what was tied to nobody.


class Survey:
    def __init__(
        self,
        workspace: Workspace,
        subject: Subject,
        *,
        claimed: Collection[str] = (),
        struck: Collection[str] = (),
        erased: Mapping[str, Collection[str]] | None = None,
        finds_nothing: bool | None = None,
        misfits: Misfits | None = None,
        follow_links: bool = True,
        keys: Mapping[str, Collection[str]] | None = None,
        quick: bool = False,
        inventories: Inventories | None = None,
    ) -> None:
        """`claimed` and `struck` are staff's decisions, by key.

        `erased` has the conversations that an erasure found in each source, since a late write brings one back
        with no owner. `finds_nothing` says whether their IDs found nothing anywhere. If that is not given, `ask`
        works it out, and adds to `misfits`. `keys` and `quick` are for `Relational` sources. Without
        `inventories`, each question takes its own.
        """
        self.workspace, self.subject, self.finds_nothing = workspace, subject, finds_nothing
        self.claimed, self.struck, self._erased = set(claimed), set(struck), erased or {}
        self.misfits = misfits or Misfits()
        if inventories:
            self._links = inventories.links
        else:
            self._links = linking.links_of(workspace) if follow_links else []
        self._keys, self._quick, self._covered = keys or {}, quick, set[str]()
        self.inventories = inventories

    def ask(self, sources: Sequence[Source], *, patient: bool = False) -> list[Holding]:
        slow = [each.name for each in sources if isinstance(each, Relational) and not self._quick]
        holdings = side_by_side(sources, self._list, patient=patient, waiting_for=slow)
        if self.finds_nothing is None:
            holdings = self._fit_links(holdings, patient)
            known = self.subject.members or self.subject.linked.used
            self.finds_nothing = not (known or any(each.listing.counts() for each in holdings))
        return [self._decided(holding) for holding in holdings]

    def with_gaps(self, holdings: Iterable[Holding]) -> list[Holding]:
        """Returns the holdings, each with the gaps that concern every source, such as a failed link."""
        return [holding.noting(*gaps(self.findings)) for holding in holdings]

    def ask_one(self, source: Source) -> Holding:
        """Returns one source's holding, asked in this thread with no time limit. Raises SourceError."""
        return self._decided(self._list(source))

    def list_again(self, source: Source) -> list[Item]:
        """Returns their items there now, by no inventory that was taken earlier. Raises SourceError."""
        afresh = copy(self)
        afresh.inventories = None
        return afresh.ask_one(source).listing.items

    @property
    def findings(self) -> list[Finding]:
        """Those that are about no one source. Call it after `ask`."""
        subject = self.subject
        found = _failures(subject.linked.failed)
        if subject.only_an_address and (self.finds_nothing or subject.linked.undecided):
            found.append(Finding(Code.ADDRESS_UNRESOLVED))
        return found + [
            Finding(Code.LINK_OUTSIDE, name=name) for name in subject.linked.used if name not in self._covered
        ]

    def decide(self, source: Source, doubt: Doubt, key: str = "") -> Doubt:
        """Returns the doubt with its key, staff's decision, and an owner for each of its items."""
        key = key or self.workspace.hasher(f"match:{source.name}")(f"{doubt.owner}\0{doubt.name}")
        decision = STRUCK if key in self.struck else CLAIMED if key in self.claimed else ""
        items = tuple(item if item.owner else item._replace(owner=_own_key(item)) for item in doubt.items)
        return doubt._replace(key=key, decision=decision, items=items)

    def _fit_links(self, holdings: list[Holding], patient: bool) -> list[Holding]:
        codes = {each.source.name: {found.code for found in each.listing.findings} for each in holdings}
        unreached = [name for name in codes if Code.OWNERS_UNKNOWN in codes[name]]
        alike = link_fit.overlapping(holdings) if self.subject.linked.conversations.get("") else []
        new = set(alike).difference(self.misfits.overlapping)
        again = [each.source for each in holdings if each.source.name in new]
        self.misfits = Misfits(sorted({*alike, *self.misfits.overlapping}), unreached)
        anew = {each.source.name: each for each in side_by_side(again, self._list, patient=patient)}
        return [anew.get(each.source.name, each) for each in holdings]

    def _decided(self, holding: Holding) -> Holding:
        doubts = [
            self.decide(holding.source, doubt)
            for doubt in holding.listing.doubts
            if doubt.why != Why.OTHER_CASE or self.finds_nothing
        ]
        return replace(holding, listing=with_doubts(replace(holding.listing, doubts=()), doubts))

    def _list(self, source: Source) -> Holding:
        if not isinstance(source, Relational):
            return self._ask(source)
        self._covered.update(link.name for link in self._links if source.covers(*link.reads))
        keys, links = self._keys.get(source.name, ()), [link.reads for link in self._links]
        with source.surveying(keys, links, quick=self._quick):
            found = self._ask(source)
        if found.listing.items or not self._quick:
            return found
        with source.surveying(keys, links, quick=False):  # Only a full count can say that nothing is held.
            return self._ask(source)

    def _ask(self, source: Source) -> Holding:
        subject, links = self.subject, [each for each in self._links if each.source in ("", source.name)]
        walk, shared = Walk(links), self.inventories
        coverage = shared.of(source) if shared else Coverage.of_source(self.workspace, source, Walk(links))
        has_forms = any(
            identifiers.address_in(each) or uuids.is_one(without_prefix(each))
            for each in subject.external_ids
        )
        known = set(coverage.owners_like(subject.names.fragments))
        known.update(source.ids_like(subject.names.fragments) if has_forms else ())
        spelt = tuple(sorted(set(filter(subject.names.has_id, known)) - set(subject.ids)))
        listing = self._find(source, replace(subject, ids=subject.ids + spelt), walk, coverage)
        if not (listing.items or has_forms or self.finds_nothing is False):
            known.update(source.ids_like(subject.names.fragments))
        known.update(coverage.owners_named({item.conversation for item in listing.items} - {""}))
        doubts = [
            *listing.doubts,
            *self._other_owners(source, known, listing, walk),
            *self._other_ids(source, listing),
        ]
        theirs = {item.handle for item in listing.items}
        in_doubt = {item.handle for doubt in doubts for item in doubt.items}
        doubts += self._by_name(coverage, theirs | in_doubt)
        findings = [*listing.findings, *self._unlinked_owners(source, coverage, known, walk)]
        findings += _failures(coverage.failed_links | walk.failed)
        return Holding(source, replace(listing, doubts=doubts, findings=findings), coverage=coverage)

    def _unlinked_owners(
        self, source: Source, coverage: Coverage, known: set[str], walk: Walk
    ) -> list[Finding]:
        """Returns a finding if only an address is known, and the source has owners that no link knows."""
        subject, planning = self.subject, self.finds_nothing is None
        if not planning and source.name in self.misfits.unreached:
            return [Finding(Code.OWNERS_UNKNOWN)]
        by_address = subject.linked.answered and all(map(identifiers.address_in, subject.asked))
        if not (by_address and source.bare_names and (planning or subject.has_no_account)):
            return []
        unlisted = set(filter(identifiers.is_external, known - coverage.owners))
        owners = coverage.external_owners | unlisted
        strangers = coverage.strangers | {
            each for each in walk.strangers(unlisted) if not identifiers.address_in(each)
        }
        if planning and strangers and strangers == owners:
            return [Finding(Code.OWNERS_UNKNOWN)]
        if strangers and subject.has_no_account:
            return [Finding(Code.UNLINKED_OWNERS, count=len(strangers))]
        return []

    def _find(self, source: Source, subject: Subject, walk: Walk, coverage: Coverage) -> Listing:
        """Their items, with the conversations that links give, less those that may be someone else's."""
        resolved = coverage.as_spelt(subject.linked.conversations_in(source.name))
        accounts = list(filter(subject.names.has_id, subject.ids))
        now = Linked(conversations=walk.conversations(accounts, accounts))
        newer = coverage.as_spelt(now.conversations_in(source.name))
        overlaps = source.name in self.misfits.overlapping
        unplaced = (
            subject.linked.unplaced_in(source.name) | now.unplaced_in(source.name) if overlaps else set()
        )
        asked, linked = subject.named_conversations, resolved.keys() | newer.keys()
        more = (linked | set(self._erased.get(source.name, ()))) - asked
        with_more = replace(subject, ids=subject.ids + tuple(map(conversation_key, sorted(more))))
        listing = coverage.find(source, with_more)
        if not (more or asked or any(CONV in link.kinds for link in self._links)):
            return listing
        by_conversation: dict[str, list[Item]] = defaultdict(list)
        own = source.owners(subject) if any(item.conversation for item in listing.items) else set()
        only_erased = more - linked
        for item in listing.items:
            # One claimed item may be all that went from a conversation, so the others there do not follow it.
            if item.conversation not in only_erased or item.conversation == item.name or item.owner in own:
                by_conversation[item.conversation].append(item)
        items, doubts = by_conversation.pop("", []), list(listing.doubts)
        link_owners = walk.owners(by_conversation.keys() - asked, source.name)
        for name, alike in by_conversation.items():
            alike, namesakes = self._apart(source, name, alike, own)
            doubts += namesakes
            if not alike:
                continue
            by_links = resolved.get(name, set()) | link_owners.get(name, set())
            others = {each for each in by_links if not subject.names.has_id(each)}
            named = {who for item in alike for who in item.named if not subject.names.has_name(who)}
            named |= {item.owner for item in alike} - own - {"", conversation_key(name)}
            if name in asked:
                items += (_as_asked(source, item, own) for item in alike)
            elif (
                name in unplaced
                and not (others or named or uuids.is_random(name))
                and own.isdisjoint(item.owner for item in alike)
            ):
                doubts.append(Doubt(Why.WHICH_SOURCE, name, tuple(alike)))
            elif not (others or (named and name in more)):
                # One that is newer than the plan gets a scope of its own, and so needs an approval of its own.
                owner = min(by_links) if name in resolved else conversation_key(name)
                items += (item if item.owner else item._replace(owner=owner) for item in alike)
            else:
                source_says = any(item.owner or item.named for item in alike)
                why = Why.CONFLICT if source_says else Why.UNCONFIRMED_ACCOUNT
                why = Why.SEVERAL if by_links - others and others else why
                rest = tuple(item for item in alike if not self._is_their_part(item))
                doubt = Doubt(why, name, rest, min(filter(None, others | named), default=""))
                # After an erasure, someone else may take a conversation's ID.
                if rest and (name not in only_erased or self.decide(source, doubt).decision == CLAIMED):
                    doubts.append(doubt)
        # The source raised no doubt about what it took for theirs.
        if more and len(items) < len(listing.items):
            raised = {(doubt.owner, doubt.name) for doubt in doubts}
            alone = coverage.find(source, subject).doubts
            doubts += (each for each in alone if (each.owner, each.name) not in raised)
        listed = {(item.kind, item.handle) for item in items}
        kept = [
            doubt
            for doubt in doubts
            if not (doubt.items and all((item.kind, item.handle) in listed for item in doubt.items))
        ]
        return replace(listing, items=items, doubts=kept)

    def _apart(
        self, source: Source, name: str, alike: list[Item], own: set[str]
    ) -> tuple[list[Item], list[Doubt]]:
        """Returns a conversation's items less other users', and the doubts about those.

        An ID such as `default`, or the `8` of `ana:8`, is unique only within its user. Once one user's has been
        erased the next one's looks unique, so what was erased counts as still being there.
        """
        others = {item.owner for item in alike if source.bare_names and item.named and item.handle != name}
        by_owner = {
            each: [item for item in alike if item.owner == each] for each in sorted(others - own - {""})
        }
        rest = [item for item in alike if item.owner not in by_owner]
        doubts = [Doubt(Why.SAME_CONVERSATION, name, tuple(each), owner) for owner, each in by_owner.items()]
        taken = name in self._erased.get(source.name, ()) or any(item.owner in own for item in rest)
        owners = {*by_owner, *(who for each in by_owner.values() for item in each for who in item.named)}
        decided = any(self.decide(source, Doubt(Why.CONFLICT, name, owner=each)).decision for each in owners)
        if name not in self.subject.named_conversations:
            return (rest if taken and not decided else alike), []
        is_clear = len(by_owner) == 1 and not (taken or decided or self.subject.external_ids)
        return (alike, []) if is_clear else (rest, doubts)

    def _is_their_part(self, item: Item) -> bool:
        """Whether it lies in a conversation and names only them. It is decided apart from the rest."""
        is_part = not item.owner and item.name != item.conversation
        return is_part and bool(item.named) and all(map(self.subject.names.has_name, item.named))

    def _other_owners(self, source: Source, known: set[str], listing: Listing, walk: Walk) -> Iterator[Doubt]:
        """What is filed under another ID that may be theirs."""
        names = self.subject.names
        whys = dict.fromkeys(() if listing.items else names.misspelt(known), Why.OTHER_CASE)
        whys |= dict.fromkeys(self._respelt(source, known, listing, walk), Why.RESPELT)
        whys |= dict.fromkeys(names.same_address(known), Why.SAME_ADDRESS)
        readings = names.other_readings(bare_names=source.bare_names or (source.local and not listing.items))
        # A UUID that is a member's here was not meant as anything else.
        owners = {item.owner for item in listing.items} if readings else set()
        members = identifiers.suffixes(owners, identifiers.MEMBER)
        whys |= {
            other: Why.OTHER_READING
            for other in readings
            if uuids.spellings(without_prefix(other)).isdisjoint(members)
        }
        whys |= dict.fromkeys(self.subject.linked.undecided, Why.LINKED_TO_SEVERAL)
        seen = {(item.kind, item.handle) for item in listing.items} if whys else set()
        for other, why in sorted(whys.items()):
            found = source.find(replace(resolve(self.workspace, [other]), contested=frozenset()))
            items = tuple(item for item in found.items if (item.kind, item.handle) not in seen)
            seen.update((item.kind, item.handle) for item in items)
            doubt = Doubt(why, other, items, other)
            if items:
                yield doubt
            if self.decide(source, doubt).decision == CLAIMED:  # What may be that ID's may now be theirs.
                known_already = {(each.owner, each.name) for each in listing.doubts}
                yield from (each for each in found.doubts if (each.owner, each.name) not in known_already)

    def _respelt(self, source: Source, known: set[str], listing: Listing, walk: Walk) -> set[str]:
        """Owners that a pattern read from a name which the app made of their ID, or of a conversation's."""
        if not source.bare_names:
            return set()
        names, conversations = self.subject.names, {item.conversation for item in listing.items} - {""}
        others = {each for each in known if identifiers.is_external(each) and not names.has_id(each)}
        parts = [each for each in names.fragments if "@" not in each]
        likely = {
            each
            for each in others
            if names.is_with_a_label(without_prefix(each))
            or (without_prefix(each) in conversations and uuids.is_random(without_prefix(each)))
        }
        alike = {
            each
            for each in others
            if without_prefix(each) in conversations
            or any(inside(without_prefix(each), part) for part in parts)
        }
        has_accounts = self.subject.linked.used and "user" in map(identifiers.kind_of, self.subject.ids)
        # Where links know the person, they also know who else is a customer.
        return walk.strangers(alike | likely) if has_accounts else likely

    def _other_ids(self, source: Source, listing: Listing) -> Iterator[Doubt]:
        """A source's own word that they have a further ID counts there, but not in the built-in store."""
        if source.local:
            return
        names = source.names(source.owners(self.subject)) if listing.items else {}
        further = {value for values in names.values() for value in values} - set(self.subject.ids)
        for ids in resolve(self.workspace, further).members.values() if further else ():
            for value in sorted(further.intersection(ids)):
                yield Doubt(Why.OTHER_ID, value, owner=value)

    def _by_name(self, coverage: Coverage, but: set[str]) -> Iterator[Doubt]:
        """Other items that record their ID, or are nobody's and hold it in their name."""
        names = self.subject.names
        for handle in coverage.handles_like(names.fragments, self.subject.conversations):
            if handle in but:
                continue
            alike = coverage.items.with_handle(handle)
            item = alike[0]
            if any(map(names.might_have, item.named)):
                yield doubt_about(Why.SEVERAL if coverage.owner(item) else Why.NAMED, alike)
            elif coverage.is_loose(item) and (
                names.appear_in(reveal(f"{item.name}\0{item.group}"))
                or item.conversation in self.subject.conversations
            ):
                yield doubt_about(Why.IN_NAME, alike)


def doubt_about(why: Why, alike: Sequence[Item], excerpt: str = "") -> Doubt:
    """Returns a doubt about one item and what is derived from it."""
    main = next((item for item in alike if item.kind in CONTENT), alike[0])
    return Doubt(why, main.name, tuple(alike), main.owner, excerpt)


def with_doubts(listing: Listing, doubts: Iterable[Doubt]) -> Listing:
    """Returns the listing with these decided doubts added, and the claimed ones among its items."""
    doubts = list(doubts)
    claimed = [doubt for doubt in doubts if doubt.decision == CLAIMED]
    beyond = "Staff claimed something here that Expunge cannot delete."
    return Listing(
        [*listing.items, *(item for doubt in claimed for item in doubt.items)] if claimed else listing.items,
        [*listing.doubts, *doubts],
        [
            *listing.findings,
            *(Finding(Code.OUT_OF_REACH, detail=beyond) for each in claimed if not each.items),
        ],
        listing.aliases,
    )


def _failures(links: Mapping[str, str]) -> list[Finding]:
    return [Finding(Code.LINK_FAILED, name=name, detail=why) for name, why in links.items()]


def _own_key(item: Item) -> str:
    return conversation_key(item.conversation) if item.conversation else NOBODY


def _as_asked(source: Source, item: Item, own: set[str]) -> Item:
    """A conversation that was asked for by name. Where an owner is only read from a name, the plan names none."""
    unowned = not item.owner or (source.bare_names and item.owner not in own)
    return item._replace(owner=_own_key(item)) if unowned else item
