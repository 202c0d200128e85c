"""Collecting a person's rows along the map's ties, and what stands in the way of deleting each."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import filterfalse

from memory.identity import identifiers, uuids
from memory.identity.names import owner_of
from memory.identity.subject import Subject
from memory.sources.base import Doubt, Item, Listing, Why
from memory.sources.findings import Code, Finding
from memory.sources.kinds.sql import items, names
from memory.sources.kinds.sql.catalog import ForeignKey
from memory.sources.kinds.sql.items import Gathered, Handle
from memory.sources.kinds.sql.maps import Erase, Field, Fields, Tie, Way, plain
from memory.sources.kinds.sql.owners import CONVERSATION, NOBODY, Key, Owners, Resolver, applies, users
from memory.sources.kinds.sql.rows import Row, Values

_UNKNOWN = "(not listed)"  # In `Item.after`: a row that nobody can have deleted from here.
_ALIAS = (Field("(alias)"),)  # In a kept key: another name for the person, to search for.


class Finder:
    """Serves one question."""

    def __init__(self, resolver: Resolver, ranks: Mapping[str, int]) -> None:
        self.resolver, self.reader, self.map, self._ranks = resolver, resolver.reader, resolver.map, ranks
        self.found = Gathered(resolver)
        self._beside = Gathered(resolver)  # Rows that are not theirs by the map, and that staff may claim.
        self.part_of: dict[Handle, Handle] = {}  # The conversation that a record goes with.
        self._doubts: dict[tuple[Why, str, str], list[Handle]] = defaultdict(list)
        self._after: dict[Handle, set[str]] = defaultdict(set)
        self._aliases: dict[Handle, list[Key]] = {}
        self._remarks: Counter[str] = Counter()

    def listing(self, subject: Subject, *, for_deleting: bool) -> Listing:
        is_theirs, asked = subject.names.has_name, subject.named_conversations
        self._collect(self._by_name(subject), lambda owners: any(map(is_theirs, users(owners))))
        self._collect_conversations(asked)
        if asked or for_deleting:
            in_doubt = {handle for each in self._doubts.values() for handle in each}
            self.take_parts(
                [each for each in self.found.rows if each not in in_doubt and len(each.owners) == 1]
            )
        theirs = []
        for handle in self.found.rows:
            others = sorted(each for each in users(handle.owners) if not is_theirs(each))
            if len(handle.owners) > 1 and (others or not users(handle.owners)):
                other = owner_of(others[0]) if others else ""
                self._doubts[Why.SEVERAL, f"Rows shared with {', '.join(others) or 'others'}", other].append(
                    handle
                )
            elif not any(handle in each for each in self._doubts.values()):
                theirs.append(handle)
        if for_deleting:
            self.follow_references(list(self.found.rows))
            self._note_aliases(subject)
        own = min(filter(is_theirs, (each for one in theirs for each in users(one.owners))), default="")
        listed = [self.item(each, own) for each in theirs if not self._is_done(each)]
        doubts = [
            Doubt(why, name, tuple(self.item(each) for each in left), owner)
            for (why, name, owner), handles in self._doubts.items()
            if (left := [each for each in handles if not self._is_done(each)])
        ]
        keys = [*self.resolver.kept, *(key for each in self._aliases.values() for key in each)]
        aliases = {key.values[0] for key in keys if key.fields == _ALIAS and is_theirs(key.owner)}
        return Listing(listed, doubts, list(self._findings(theirs)), sorted(filterfalse(is_theirs, aliases)))

    def item(self, handle: Handle, own: str = "") -> Item:
        """`own` is the owner to give a row that is theirs under two names."""
        rows = self.found.rows.get(handle) or self._beside.rows[handle]
        made = items.item(self.resolver, self._ranks, handle, rows)
        keys = {key.dump() for row in rows for key in self.resolver.keys(row, handle.owners)}
        keys.update(key.dump() for key in self._aliases.get(handle, ()))
        owner = made.owner or (owner_of(own) if own and users(handle.owners) else "")
        return made._replace(
            within=self.part_of[handle].conversation if handle in self.part_of else made.within,
            owner=owner,
            after=tuple(sorted(self._after.get(handle, ()))),
            keys=tuple(sorted(keys)),
        )

    def take_parts(self, handles: Iterable[Handle]) -> None:
        """Add what goes with these conversations: the rows of the tables that the map lists, if they have its owner."""
        for table, rows in self.found.by_table(each for each in handles if each.conversation).items():
            talk = self.map[table].conversation
            parts = talk.expires_with if talk else ()
            joins, waiting = self._joins([table, *parts]), {table: rows}
            while waiting:
                name, rows = waiting.popitem()
                for _, own, other, theirs in (each for each in joins if each[0] == name and each[2] in parts):
                    if new := self._parts_joined(rows, own, other, theirs):
                        waiting.setdefault(other, []).extend(new)

    def _joins(self, tables: Collection[str]) -> set[tuple[str, Fields, str, Fields]]:
        """Their ties and their foreign keys, each way round. One that holds only for some rows is not followed."""
        ties = ((name, tie) for name in tables for tie in self.map[name].ties if tie.table and not tie.where)
        keys = (key for name in tables for key in self.reader.tables[name].foreign_keys)
        joins = {(name, tie.own, tie.table, tie.theirs) for name, tie in ties}
        joins |= {(key.table, plain(key.columns), key.parent, plain(key.parent_columns)) for key in keys}
        return joins | {(b, theirs, a, own) for a, own, b, theirs in joins}

    def _parts_joined(self, rows: list[Row], own: Fields, other: str, theirs: Fields) -> list[Row]:
        heads = {
            values: self.part_of.get(self._handle(row), self._handle(row))
            for row in rows
            for values in row.joined_by(own)
        }
        joined = self.reader.matching(other, theirs, heads)
        pairs, new = [(heads[values], row) for values, each in joined.items() for row in each], []
        for (head, row), owners in zip(
            pairs, self.resolver.of(other, [row for _, row in pairs]), strict=True
        ):
            known = row in self.found and (
                self._handle(row) in self.part_of or self._handle(row).conversation
            )
            if not known and users(owners) == users(head.owners) and not self.resolver.is_blanked(row):
                self.part_of[self.found.add(row, owners)] = head
                new.append(row)
        return new

    def follow_references(self, handles: Collection[Handle]) -> None:
        """Note what must go before each of these: its children by the map, and whatever its deletion would take."""
        for table, rows in self.found.by_table(handles).items():
            for child, tie in self.map.joins_to(table):
                if tie.way == Way.PARENT and self.map[child].erase == Erase.DELETE:
                    self._keep_findable(
                        rows, tie, self.found.by_table(h for h in self.found.rows if h.table == child)[child]
                    )
        waiting = self.found.by_table(each for each in handles if self.map[each.table].erase == Erase.DELETE)
        for table, rows in self._beside.by_table(list(self._beside.rows)).items():
            waiting[table] += [row for row in rows if row not in self.found]
        while waiting:
            table, rows = waiting.popitem()
            for key in self.reader.incoming[table]:
                for row in self._follow(key, rows):
                    waiting.setdefault(row.table, []).append(row)

    def _by_name(self, subject: Subject) -> Iterator[tuple[str, list[Row]]]:
        spellings = sorted(subject.names.spellings)
        for table, entry in self.map.entries.items():
            for tie in (each for each in entry.ties if each.way == Way.COLUMN and spellings):
                if not tie.pattern:
                    yield table, _flat(self.reader.matching(table, tie.own, [(each,) for each in spellings]))
                    continue
                rows = self._fitting(table, tie, "{id}", spellings)
                yield table, rows
                # Under `{id}:*`, `a:b:1` is `a:b`'s, but the app may mean `a`.
                for row in (each for each in rows if each not in self.found):
                    [owners] = self.resolver.of(table, [row])
                    if users(owners) and all(_begins_with(each, spellings) for each in owners):
                        self._doubt(Why.EITHER, row.one(tie.own[0]), owner_of(min(owners)), row, owners)
        yield from self._by_kept_keys(subject.names.has_name)

    def _by_kept_keys(self, is_theirs: Callable[[str], bool]) -> Iterator[tuple[str, list[Row]]]:
        wanted = defaultdict(set)
        for key in (
            each for each in self.resolver.kept if is_theirs(each.owner) and self.map[each.table].is_tied
        ):
            if key.digest is not None:
                wanted[key.table, plain(self.reader.tables[key.table].key)].add(key.values)
            for child, tie in self.map.joins_to(key.table):
                if (tie.way, tie.theirs) == (Way.PARENT, key.fields):
                    wanted[child, tie.own].add(key.values)
        for (table, fields), values in wanted.items():
            yield (
                table,
                _flat(
                    self.reader.matching(table, fields, (each for each in values if len(each) == len(fields)))
                ),
            )

    def _collect_conversations(self, asked: Collection[str]) -> None:
        """Whoever's they are. The survey sets apart those of several people that have one ID."""
        tokens = {CONVERSATION + name for name in asked}
        self._collect(self._by_conversation(asked), lambda owners: not tokens.isdisjoint(owners))
        for table, rows in self._by_conversation(asked):
            talk = self.map[table].conversation
            for row, owners in zip(rows, self.resolver.of(table, rows), strict=True):
                if talk and users(owners) and row.one(talk.id) in asked:
                    self.found.add(row, owners)

    def _by_conversation(self, asked: Collection[str]) -> Iterator[tuple[str, list[Row]]]:
        for table, entry in self.map.entries.items() if asked else ():
            if entry.conversation:
                yield (
                    table,
                    _flat(self.reader.matching(table, (entry.conversation.id,), [(each,) for each in asked])),
                )
            for tie in (each for each in entry.ties if "{conv}" in each.pattern):
                yield table, self._fitting(table, tie, "{conv}", asked)
        yield from self._by_kept_keys(lambda owner: owner[0] == CONVERSATION and owner[1:] in asked)

    def _fitting(self, table: str, tie: Tie, slot: str, values: Collection[str]) -> list[Row]:
        forms = [
            re.split(r"\{id\}|\{conv\}|\*+", each.strip().replace(slot, "\0"))
            for each in tie.pattern.split(",")
            if slot in each
        ]
        forms += [
            [*each[:-2], each[-2][:-1]] for each in forms if tie.pattern.endswith("**") and len(each) > 1
        ]
        rows = []
        for value in values:
            filled = [[piece.replace("\0", value) for piece in each] for each in forms]
            rows += self.reader.where(table, self.reader.like(table, tie.own[0], filled))
        return rows

    def _collect(self, seeds: Iterable[tuple[str, list[Row]]], is_wanted: Callable[[Owners], bool]) -> None:
        """Take those of the rows that are wanted, and then those of the rows that join them, until none is new."""
        for seed in seeds:
            waiting: list[tuple[str, list[Row], Tie | None]] = [(*seed, None)]
            while waiting:
                table, rows, came_by = waiting.pop()
                rows, new = [row for row in rows if row not in self.found], []
                for row, owners in zip(rows, self.resolver.of(table, rows), strict=True):
                    if is_wanted(owners):
                        self.found.add(row, owners)
                        new.append(row)
                    elif came_by and self._is_beside(table, came_by) and users(owners):
                        name = f"Rows of {table} among theirs"
                        self._doubt(Why.SEVERAL, name, owner_of(min(owners)), row, owners)
                for other, tie in self.map.joins_to(table) if new else ():
                    values = {each for row in new for each in row.joined_by(tie.theirs)}
                    joined = _flat(self.reader.matching(other, tie.own, values))
                    waiting.append((other, [row for row in joined if applies(tie, row)], tie))

    def _is_beside(self, table: str, tie: Tie) -> bool:
        """Whether another's row that this tie reaches may be theirs after all, as a reply in their thread may."""
        goes = all(self.map[each].erase == Erase.DELETE for each in (table, tie.table))
        return tie.way == Way.SAME or (tie.way == Way.PARENT and goes)

    def _keep_findable(self, parents: list[Row], tie: Tie, children: list[Row]) -> None:
        """A child that must stay, such as under a hold, keeps the parent through which it is found."""
        by_values = defaultdict(set)
        for child in children:
            for values in child.joined_by(tie.own):
                by_values[values].add(self.found.handles[child.table, child.key])
        for row in parents:
            handle = self.found.handles[row.table, row.key]
            below = (each for values in row.joined_by(tie.theirs) for each in by_values.get(values, ()))
            self._after[handle].update(
                each.dump() for each in below if each.owners == handle.owners and each != handle
            )

    def _follow(self, key: ForeignKey, rows: list[Row]) -> list[Row]:
        """Returns the referring rows that staff could claim, whose own references must be followed in turn."""
        by_values = {values: row for row in rows for values in row.joined_by(plain(key.parent_columns))}
        pairs = [
            (by_values[values], row)
            for values, each in self.reader.referring(key, by_values).items()
            for row in each
        ]
        strangers = [row for _, row in pairs if row not in self.found]
        whose = dict(zip(strangers, self._owners_of_strangers(key, strangers), strict=True))
        entry, claimable = self.map[key.table], []
        for parent, row in pairs:
            above = self._handle(parent)
            if row in self.found and entry.erase == Erase.DELETE:
                self._after[above] |= {self._handle(row).dump()} - {above.dump()}
            elif row in self.found and entry.erase == Erase.BLANK and set(key.columns) <= set(entry.columns):
                self._after[above].add(self._handle(row).dump())
            elif key.is_cleared:
                self._remarks[f"Rows of {key.table} that only lose their reference to {key.parent}"] += 1
            elif (
                row in self.found
                or whose[row] - above.owners
                or entry.erase not in (Erase.DELETE, Erase.UNEXPLAINED)
            ):
                in_doubt = row in self._beside and row not in self.found and entry.erase == Erase.DELETE
                self._after[above].add(self._handle(row).dump() if in_doubt else _UNKNOWN)
                self._remarks[self._why_blocked(key, theirs=row in self.found)] += 1
            else:
                claimable += [row] * (row not in self._beside)
                handle = self._doubt(
                    Why.CASCADE, f"Rows of {key.table} that refer to {key.parent}", "", row, NOBODY
                )
                self._after[above] |= {handle.dump()} - {above.dump()}
        return claimable

    def _owners_of_strangers(self, key: ForeignKey, rows: list[Row]) -> list[Owners]:
        """Where the map does not explain a table, its other foreign keys say whom a row concerns."""
        if self.map[key.table].is_tied:
            return [owners or NOBODY for owners in self.resolver.of(key.table, rows)]
        found = [set[str]() for _ in rows]
        for other in self.reader.tables[key.table].foreign_keys if rows else ():
            if self.map[other.parent].is_tied:
                tie = Tie(Way.PARENT, plain(other.columns), other.parent, plain(other.parent_columns))
                for owners, more in zip(found, self.resolver.through(tie, rows), strict=True):
                    owners |= more
        return list(map(frozenset, found))

    def _why_blocked(self, key: ForeignKey, *, theirs: bool) -> str:
        stay = f"Some of their rows of {key.parent} stay"
        if theirs:
            return f"{stay} until the map blanks that table. Kept rows of {key.table} that refer to those"
        verb = "take" if key.on_delete == "CASCADE" else "break"
        return f"{stay}. Deleting those would {verb} rows of {key.table} that are not theirs alone"

    def _doubt(self, why: Why, name: str, owner: str, row: Row, owners: Owners) -> Handle:
        known = row in self._beside
        handle = self._beside.add(row, owners)
        if not known and len(self._beside.rows[handle]) == 1:
            self._doubts[why, name, owner].append(handle)
        return handle

    def _handle(self, row: Row) -> Handle:
        return (self.found if row in self.found else self._beside).handles[row.table, row.key]

    def _is_done(self, handle: Handle) -> bool:
        return handle in self.found.rows and all(map(self.resolver.is_blanked, self.found.rows[handle]))

    def _findings(self, theirs: list[Handle]) -> Iterator[Finding]:
        left = self.found.by_table(each for each in theirs if not self._is_done(each))
        if counts := ", ".join(f"{table} {len(rows):,}" for table, rows in sorted(left.items())):
            yield Finding(Code.BY_TABLE, detail=counts)
        for table in dict.fromkeys(handle.table for handle in theirs):
            entry = self.map[table]
            if entry.erase == Erase.KEEP:
                yield Finding(
                    Code.KEPT_FOR, name=entry.ground, detail=f"{table} ({entry.reason.rstrip('.')})"
                )
            elif entry.erase == Erase.BLANK:
                yield Finding(Code.BLANKED, detail=f"{', '.join(entry.columns)} in {table}")
        yield from (
            Finding(Code.REMARK, detail=f"{said}: {count:,}.") for said, count in self._remarks.items()
        )

    def _note_aliases(self, subject: Subject) -> None:
        """Other rows may name them by their account's address or its random key alone, so the search needs those."""
        for table, rows in self.found.by_table(list(self.found.rows)).items():
            owners = users(self._handle(rows[0]).owners)
            if (
                len(rows) == len(owners) == 1
                and subject.names.has_name(min(owners))
                and self._is_account(table)
            ):
                for row, columns in self.reader.contents(table, [rows[0].key]):
                    own = (
                        str(value) for name, value in columns.items() if names.is_for_ones_own_address(name)
                    )
                    goes = len(row.key) == 1 and self.map[table].erase == Erase.DELETE
                    aliases = [
                        *filter(identifiers.is_address, own),
                        *filter(uuids.is_random, row.key * goes),
                    ]
                    self._aliases[self._handle(row)] = [
                        Key(table, _ALIAS, (each,), min(owners)) for each in aliases
                    ]

    def _is_account(self, table: str) -> bool:
        """Whether it has one row for each person."""
        direct = [tie.own[0] for tie in self.map[table].ties if tie.way == Way.COLUMN and not tie.pattern]
        one_each = any((each.column,) in self.reader.tables[table].unique for each in direct)
        below_another = all(tie.way == Way.PARENT for tie in self.map[table].ties)  # Such as their contacts.
        return (names.is_of_people(table) and not below_another) or (
            one_each and any(self.map.joins_to(table))
        )


def _flat(found: Mapping[Values, list[Row]]) -> list[Row]:
    return [row for rows in found.values() for row in rows]


def _begins_with(name: str, spellings: Collection[str]) -> bool:
    return any(name.startswith(each) and not name[len(each) : len(each) + 1].isalnum() for each in spellings)
