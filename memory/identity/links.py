"""Following links: from an address to an account, and from an account to its other IDs and conversations.

- What follows from a confirmed ID is confirmed, unless it could as well be someone else's.
- Nothing leads from a conversation, a name or a telephone number to a person.
- A link that fails is unknown, never "no such customer".
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

from memory.errors import Problem
from memory.identity import identifiers, uuids
from memory.identity.identifiers import kind_of
from memory.identity.names import without_prefix

EMAIL, USER, ANON, CONV, NAME, PHONE = "email", "user", "anon", "conv", "name", "phone"
KINDS = (EMAIL, USER, ANON, CONV, NAME, PHONE)  # Any other is an identity provider's prefix.
_NO_ACCOUNT = (EMAIL, CONV, NAME, PHONE)
_DEPTH = 10  # Of conversations that start others.

LinkRow = tuple[str, str]


class Odds(StrEnum):
    PEOPLE = "people"  # They lead to different users.
    ADDRESS = "address"  # The account has an address on record, and it is not the one that was given.
    UNKNOWN_ID = "unknown_id"  # The address has an account, and no link knows the other ID that was given.


class LinkFailed(Problem):
    """A link's query could not be run. The message is stored, so it holds no ID."""

    code = "link_failed"


@dataclass(frozen=True)
class Link:
    key: str  # Differs from that of an earlier link with the same name.
    name: str
    kinds: tuple[str, str]
    # Gives the rows whose column 0 or 1 has exactly one of these values. Raises LinkFailed.
    rows: Callable[[int, Collection[str]], Iterable[LinkRow]]
    source: str = ""  # The only one that its conversations are in.
    reads: tuple[str, str] = ("", "")  # Its database's address, and its query.


@dataclass(frozen=True)
class Linked:
    """What the links said about one person."""

    ids: dict[str, str] = field(default_factory=dict)  # Each with the link that gave it.
    undecided: dict[str, str] = field(default_factory=dict)  # The same, for IDs that may be someone else's.
    # By source, with "" for any: each conversation, and everyone whose it is.
    conversations: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    terms: list[str] = field(default_factory=list)  # Names and telephone numbers that only they have.
    shared: dict[str, list[str]] = field(default_factory=dict)  # Terms and addresses, with who else has each.
    answered: bool = False  # A link said whose their address is, or that it is nobody's.
    at_odds: str = ""  # An `Odds`, if the IDs that were given do not fit together.
    used: list[str] = field(default_factory=list)  # The links that have rows about them.
    failed: dict[str, str] = field(default_factory=dict)  # Each link's cause.

    def dump(self) -> dict[str, Any]:
        return asdict(self)

    def unplaced_in(self, source: str) -> set[str]:
        """The conversations that only a link with no source gives."""
        return self.conversations.get("", {}).keys() - self.conversations.get(source, {}).keys()

    def conversations_in(self, source: str) -> dict[str, set[str]]:
        found: dict[str, set[str]] = defaultdict(set)
        for conversations in (self.conversations.get(name, {}) for name in ("", source)):
            for name, owners in conversations.items():
                found[name].update(owners)
        return found


class Walk:
    """Asks the links, each question once, and keeps the rows that it saw."""

    def __init__(
        self, links: Sequence[Link], earlier: Mapping[str, Iterable[Sequence[str]]] | None = None
    ) -> None:
        """`earlier` is another walk's `seen`. Those rows still count, since an app may delete its own first."""
        self._links = links
        self._rows = {link.key: {(a, b) for a, b in (earlier or {}).get(link.key, ())} for link in links}
        self._asked: set[tuple[str, int, str]] = set()
        self._spelling: dict[str, str] = {}  # The first of each UUID's, so that one account is one ID.
        self.failed: dict[str, str] = {}
        self.has_links = bool(links)

    @property
    def seen(self) -> dict[str, list[LinkRow]]:
        return {key: sorted(rows) for key, rows in self._rows.items() if rows}

    def follow(self, ids: Iterable[str], asked: Collection[str] = ()) -> Linked:
        """`asked` are those of the IDs that someone gave."""
        theirs = set(filter(identifiers.is_external, ids))
        self._spelling |= {uuids.canonical(value): value for value in sorted(theirs)}
        origins, undecided = self._reach(theirs)
        theirs |= origins.keys()
        shared = self._shared_terms(theirs)
        sure = theirs - {f"{EMAIL}:{address}" for address in shared}
        conversations = self.conversations({*theirs, *undecided}, sure)
        terms = set(map(without_prefix, self._terms(theirs, NAME, PHONE)))
        takes_addresses = [link for link in self._links if EMAIL in link.kinds]
        answered = any(set(link.kinds) - set(_NO_ACCOUNT) for link in takes_addresses) or bool(conversations)
        failed = any(link.name in self.failed for link in takes_addresses)
        return Linked(
            ids=origins,
            undecided=undecided,
            conversations=conversations,
            terms=sorted(terms - shared.keys()),
            shared=shared,
            answered=answered and not (undecided or failed),
            at_odds=self._at_odds(set(filter(identifiers.is_external, asked))),
            used=[link.name for link in self._links if self._rows[link.key]],
            failed=dict(self.failed),
        )

    def conversations(self, ids: Collection[str], sure: Collection[str]) -> dict[str, dict[str, list[str]]]:
        """As `Linked.conversations`. One that came through an ID that is not `sure` gets an unknown co-owner."""
        found = {}
        for source in sorted({link.source for link in self._links if CONV in link.kinds}):
            names: set[str] = set()
            for link, side in self._conversation_links(source):
                values = identifiers.suffixes(ids, f"{link.kinds[1 - side]}:")
                names.update(row[side] for row in self._ask(link, 1 - side, values))
            parents = names
            for _ in range(_DEPTH):
                children = {row[1] for link in self._nestings(source) for row in self._ask(link, 0, parents)}
                parents = children - names
                names |= parents
            unsure = set(ids) - set(sure)
            if owners := self.owners(names, source):
                found[source] = {
                    name: sorted(each | ({""} if each <= unsure else set())) for name, each in owners.items()
                }
        return found

    def owners(self, conversations: Collection[str], source: str, depth: int = _DEPTH) -> dict[str, set[str]]:
        """Whose each of a source's conversations is, for those that a link knows."""
        found: dict[str, set[str]] = defaultdict(set)
        for link, side in self._conversation_links(source):
            for row in self._ask(link, side, conversations):
                found[row[side]].add(f"{link.kinds[1 - side]}:{row[1 - side]}")
        nested = [row for link in self._nestings(source) for row in self._ask(link, 1, conversations)]
        above = self.owners({parent for parent, _ in nested}, source, depth - 1) if nested and depth else {}
        for parent, child in nested:
            if parent in above:
                found[child] |= above[parent]
        return dict(found)

    def strangers(self, ids: Collection[str]) -> set[str]:
        """Those of these IDs that a link could know, by their kind, and none does."""
        columns = [
            (link, side) for link in self._links for side in (0, 1) if link.kinds[side] not in _NO_ACCOUNT
        ]
        unknown = {
            value for value in ids if any(kind_of(value) == link.kinds[side] for link, side in columns)
        }
        for link, side in columns:
            prefix = f"{link.kinds[side]}:"
            rows = self._ask(link, side, identifiers.suffixes(unknown, prefix))
            unknown -= {prefix + row[side] for row in rows}
        return unknown

    def _reach(self, start: set[str]) -> tuple[dict[str, str], dict[str, str]]:
        """The other IDs that are surely theirs, and those that may be, each with its link."""
        origins: dict[str, str] = {}
        while True:
            joining, undecided = self._step(start | origins.keys())
            if not joining:
                return origins, undecided
            origins |= joining

    def _at_odds(self, asked: set[str]) -> str:
        """An `Odds`, or "" if nothing says that these are not all one person's."""
        reached = {one: {one, *self._reach({one})[0]} for one in asked} if len(asked) > 1 else {}
        if not reached or any(asked <= ids for ids in reached.values()):
            return ""
        users = {each for ids in reached.values() for each in ids if kind_of(each) == USER}
        names = [{name.casefold() for name in self._terms({user}, NAME)} for user in users]
        if len(users) > 1 and all(names):
            return "" if set.intersection(*names) else Odds.PEOPLE
        addresses = {one for one in asked if kind_of(one) == EMAIL}
        accounts = set[str]().union(*(reached[one] for one in asked - addresses))
        theirs = [*filter(None, (self._terms({one}, USER) for one in addresses))]
        if theirs and not set.intersection(*theirs):
            return Odds.PEOPLE
        if theirs and (named := accounts & users) and not named.intersection(*theirs):
            # An agent may file people under IDs of its own, which staff then have to give.
            return Odds.UNKNOWN_ID if self.strangers(named) == named else Odds.PEOPLE
        on_record = self._terms(accounts, EMAIL)
        return Odds.ADDRESS if addresses and on_record and on_record.isdisjoint(addresses) else ""

    def _step(self, theirs: set[str]) -> tuple[dict[str, str], dict[str, str]]:
        """The IDs one link away that are surely theirs, and those that may be."""
        joining: dict[str, str] = {}
        undecided: dict[str, str] = {}
        for one in sorted(theirs):
            if kind_of(one) == EMAIL and self._others_with(one, theirs, several=True):
                # Someone decides by confirming one of its accounts.
                accounts = self._accounts(one)
                undecided |= accounts if theirs.isdisjoint(accounts) else {}
                continue
            if kind_of(one) == USER and identifiers.address_in(one):  # Perhaps an address, typed as an ID.
                undecided |= self._accounts(f"{EMAIL}:{identifiers.address_in(one)}")
            for kind, found in self._neighbours(one).items():
                for other in found.keys() - theirs if kind not in (CONV, NAME, PHONE) else ():
                    if self._follows(one, other, len(found), theirs):
                        joining[other] = found[other]
                    elif kind != EMAIL:
                        undecided[other] = found[other]
        return joining, {value: link for value, link in undecided.items() if value not in theirs}

    def _follows(self, one: str, other: str, count: int, theirs: set[str]) -> bool:
        """Whether `other` is surely theirs. A user may have many IDs of a kind, but each leads to one user."""
        start, end = kind_of(one), kind_of(other)
        if count > 1 and end != EMAIL and (start != USER or end == USER):
            return False
        if start == EMAIL or (end == USER and start != USER):
            return True
        return self._neighbours(other)[start].keys() <= theirs

    def _terms(self, theirs: set[str], *kinds: str) -> set[str]:
        return {each for one in theirs for kind in kinds for each in self._neighbours(one)[kind]}

    def _shared_terms(self, theirs: set[str]) -> dict[str, list[str]]:
        terms = self._terms(theirs, EMAIL, NAME, PHONE)
        kinds = set(map(kind_of, theirs))
        shared = {}
        for term in terms | {one for one in theirs if kind_of(one) == EMAIL}:
            others = self._others_with(term, theirs, several=term in theirs)
            if others := [each for each in others if term in theirs or kind_of(each) in kinds]:
                shared[without_prefix(term)] = others
        return shared

    def _others_with(self, term: str, theirs: set[str], *, several: bool) -> list[str]:
        """The other accounts that have it. With `several`, only where more than one of a kind does."""
        groups = (found for kind, found in self._neighbours(term).items() if kind not in _NO_ACCOUNT)
        return sorted(each for found in groups if len(found) > several for each in found.keys() - theirs)

    def _accounts(self, address: str) -> dict[str, str]:
        groups = (found for kind, found in self._neighbours(address).items() if kind not in _NO_ACCOUNT)
        return {account: link for found in groups for account, link in found.items()}

    def _neighbours(self, identifier: str) -> defaultdict[str, dict[str, str]]:
        """By kind, the IDs that share a row with this one, each with its link."""
        found: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for link in self._links:
            for side in (0, 1):
                if link.kinds[side] == kind_of(identifier) and CONV not in link.kinds:
                    kind = link.kinds[1 - side]
                    for row in self._ask(link, side, [without_prefix(identifier)]):
                        other = f"{kind}:{row[1 - side]}"
                        found[kind][self._spelling.setdefault(uuids.canonical(other), other)] = link.name
        return found

    def _conversation_links(self, source: str) -> list[tuple[Link, int]]:
        """Those between people and a source's conversations, each with the conversations' column."""
        return [
            (link, link.kinds.index(CONV))
            for link in self._links
            if link.kinds.count(CONV) == 1 and link.source in ("", source)
        ]

    def _nestings(self, source: str) -> list[Link]:
        """Those from a conversation to the ones that it started."""
        return [link for link in self._links if link.kinds == (CONV, CONV) and link.source in ("", source)]

    def _ask(self, link: Link, side: int, values: Iterable[str]) -> list[LinkRow]:
        """The rows that have one of these values, spelt as it was asked."""
        wanted = set(values)
        new = {value for value in wanted if (link.key, side, value) not in self._asked}
        if new and link.name not in self.failed:
            self._asked.update((link.key, side, value) for value in new)
            spellings = {each for value in new for each in uuids.spellings(value)}
            try:
                self._rows[link.key].update(link.rows(side, spellings))
            except LinkFailed as error:
                self.failed[link.name] = str(error)
        asked = defaultdict(list)
        for value in wanted:
            asked[uuids.canonical(value)].append(value)
        return [
            (row[0], value) if side else (value, row[1])
            for row in self._rows[link.key]
            for value in asked.get(uuids.canonical(row[side]), ())
        ]
