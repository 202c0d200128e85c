"""Growing the map from the example's own rows: down through references, and up where a parent is one person's."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import median

from memory.identity import identifiers
from memory.sources.kinds.sql import names
from memory.sources.kinds.sql.discovery import columns, references
from memory.sources.kinds.sql.discovery.references import Reference
from memory.sources.kinds.sql.discovery.samples import Sample
from memory.sources.kinds.sql.maps import EVERY, Entry, Erase, Field, Map, Tie, Way
from memory.sources.kinds.sql.owners import Owners, Resolver, applies
from memory.sources.kinds.sql.rows import Reader, Row, TooMany, Values

MAX_ROWS = 20_000  # That the test of one tie may read.
PEOPLE = 3  # Who must each have parents of their own before a parent is taken to be one person's.
_PARENTS = 50  # Of a table that was not read whole, how many have all of their children read.


class Grower:
    def __init__(self, reader: Reader, samples: Mapping[str, Sample], examples: Collection[str]) -> None:
        self._reader, self.samples, self._examples = reader, samples, set(examples)
        self.entries: dict[str, Entry] = {}
        self.notes: dict[str, list[str]] = defaultdict(list)  # What was seen and not acted on.
        self.references = references.find(reader, samples)
        self._owners: dict[str, list[Owners]] = {}
        self._tried: set[Reference] = set()

    def grow(self) -> None:
        found = {
            name: each
            for name, sample in self.samples.items()
            if (each := columns.candidates(sample, self._examples))
        }
        found = columns.of_one_kind(found, self.samples, self._examples)
        for name, each in found.items():
            if each[0].strong and not self._is_better_joined(name, each[0].tie, found):
                self._tie(name, *columns.chosen(self.samples[name], each))
        self._spread()
        for name, each in found.items():
            if name not in self.entries and (
                each[0].strong or not self.entries or self._holds_known_ids(name, each[0].tie)
            ):
                self._tie(name, *columns.chosen(self.samples[name], each))
                self._spread()
            elif name not in self.entries:
                self.notes[name].append(
                    f"The example is in {each[0].tie.own[0]}, which may not say whose the row is."
                )
        known = self._known()
        for name, sample in self.samples.items():
            if name not in self.entries and (tie := columns.by_known_ids(sample, known)):
                self._tie(name, tie)
                self._spread()
        while self._by_shared_values():
            self._spread()
        self._join_addresses()
        self._mark_shared()

    def shared_by_groups(self) -> dict[str, str]:
        """Returns the tables, such as of teams, that are tied to their maker but have others under them, with why."""
        found = {}
        for way in self._ways(child_tied=True, parent_tied=True):
            ties = self.entries[way.parent].ties
            made = ties and not any(names.is_for_the_subject(tie.own[0].name) for tie in ties)
            owned = made and all(names.is_for_a_person(tie.own[0].name) for tie in ties)
            if (
                not ties
                or way.is_to_another
                or (self._is_account(way.parent) and not names.is_of_groups(way.parent))
            ):
                continue
            if names.is_of_groups(way.parent) or (owned and not names.is_for_a_conversation(way.parent)):
                above = self._through(way.table, way.tie, self.samples[way.table].rows)
                if any(
                    own - theirs for own, theirs in zip(self.owners(way.table), above, strict=True) if theirs
                ):
                    found[way.parent] = (
                        f"{ties[0]}, but other people’s rows of {way.table} are under its rows."
                    )
        return found

    def owners(self, table: str) -> list[Owners]:
        """Returns whose each of the table's sampled rows is, by the ties so far."""
        if table not in self._owners:
            self._owners[table] = self._resolver().of(table, self.samples[table].rows)
        return self._owners[table]

    def _spread(self) -> None:
        while self._down() or self._fill_in() or self._up():
            pass

    def _down(self) -> bool:
        """Tie every table that refers to a tied one. All at once, so that each is tied by its shortest way."""
        ways = defaultdict(list)
        for each in self._ways(child_tied=False, parent_tied=True):
            if each.is_to_another:
                self.notes[each.table].append(
                    f"{_said(each)}, but seems to name someone other than the row’s person."
                )
            elif (
                each.is_cleared
                and self._is_account(each.parent)
                and not names.is_for_the_subject(each.own[0].name)
            ):
                self.notes[each.table].append(
                    f"{_said(each)}, but its rows are meant to outlive that account."
                )
            elif column := self._unproved_person(each):
                self.notes[each.table].append(
                    f"{_said(each)}, but {column} may say that a row is someone else’s."
                )
            elif not self._is_lookup_by_address(each):
                ways[each.table].append(each)
        chosen = {table: ties for table, each in ways.items() if (ties := self._best(table, each))}
        known = self._known() if chosen else ()
        for table, ties in chosen.items():
            # The example may have written nothing there, while others have.
            own = columns.by_known_ids(self.samples[table], known)
            speaks = (
                own and names.is_for_a_speaker(own.own[0].name) and all(own.own != each.own for each in ties)
            )
            self._tie(table, *([own] if own and speaks else ties))
        return bool(chosen)

    def _best(self, table: str, ways: list[Reference]) -> list[Tie]:
        rows = self.samples[table].rows
        given = {way: self._through(table, way.tie, rows) for way in ways}
        ways = sorted(
            (way for way in ways if way.declared or any(given[way])),
            key=lambda way: (
                not self._is_account(way.parent),
                not any(map(self._is_example, given[way])),
                bool(way.own[0].path),
                -sum(map(bool, given[way])),
                not way.declared,
                self.samples[table].has_addresses(way.own[0]),
            ),
        )
        taken = ways[:1]
        for way in ways[1:]:
            first, other = given[taken[0]], given[way]
            agree = _agreement(first, other)
            party = way.parent == taken[0].parent and way.declared and self._is_account(way.parent)
            if (
                (agree and _adds(first, other))
                or (party and agree is not True)
                or (agree is None and (way.declared or way.where) and any(other))
            ):
                taken.append(way)
        by_account = any(self._is_account(way.parent) for way in taken)
        return [replace(way.tie, fallback=by_account and not self._is_account(way.parent)) for way in taken]

    def _fill_in(self) -> bool:
        """Tie more rows of a tied table: those that name nobody, by their parent or by the rows beside them."""
        for each in self._ways(child_tied=True, parent_tied=True):
            rows, own, ties = (
                self.samples[each.table].rows,
                self.owners(each.table),
                self.entries[each.table].ties,
            )
            if (
                each.is_to_another
                or self._is_account(each.table)
                or each.own[0].path
                or any((tie.own, tie.table) == (each.own, each.parent) for tie in ties)
            ):
                continue
            other = self._through(each.table, each.tie, rows)
            # A reply that names no sender is the conversation's, even where others have written there too.
            spoken = any(names.is_for_a_speaker(tie.own[0].name) for tie in ties)
            within = each.cascades or names.is_for_a_conversation(each.parent)
            part = (within and spoken and any(other)) or ((within or spoken) and _adds(own, other))
            if part or (_agreement(own, other) and (each.declared or _adds(own, other))):
                joined = any(tie.way == Way.PARENT for tie in ties)
                self._tie(each.table, replace(each.tie, fallback=joined))
                return True
        return False

    def _up(self) -> bool:
        for each in (way for way in self._ways(child_tied=True, parent_tied=False) if way not in self._tried):
            if why := self._why_not_up(each):
                self.notes[each.parent].append(why)
                self._tried.add(each)
                continue
            evidence = f"{each.evidence} Each of the rows read has only one person’s rows under it."
            self._tie(each.parent, Tie(Way.CHILDREN, each.theirs, each.table, each.own, evidence=evidence))
            return True
        return False

    def _why_not_up(self, way: Reference) -> str:
        groups, parent = self._groups(way), self.samples[way.parent]
        people = [frozenset().union(*each) for each in groups.values()]
        if any(len(each) > 1 for each in people):
            return f"Some of its rows have several people’s rows of {way.table} under them."
        unsure = f"{_said(way)}. Too little shows that its rows are each one person’s."
        if (
            way.is_to_another
            or names.is_for_staff(way.parent)
            or len(set(people)) < PEOPLE
            or way.own[0].path
            or way.where
        ):
            return unsure
        rows = parent.rows if parent.whole else parent.rows[:: max(len(parent.rows) // _PARENTS, 1)]
        try:
            under = self._through(
                way.parent, Tie(Way.CHILDREN, way.theirs, way.table, way.own), rows, strict=True
            )
        except TooMany:
            return unsure
        if any(len(each) > 1 for each in under):
            return f"Some of its rows have several people’s rows of {way.table} under them."
        used = sum(map(bool, under)) >= len(under) * 0.8
        extends = tuple(each.column for each in way.own) == self.samples[way.table].table.primary
        # A product that was sold once has one person under it too, but no run of their rows.
        sizes = Counter(values for row in self.samples[way.table].rows for values in row.joined_by(way.own))
        crowded = median(sizes[values] for values in groups) >= 2
        if any(map(parent.has_addresses, parent.tokens)) or names.is_of_people(way.parent):
            # A member of staff can have just one customer too, so one row under each proves nothing by itself.
            labelled = any(tie.where for tie in self.entries[way.table].ties)
            shown = extends or crowded or labelled or names.is_of_identities(way.table)
            own = names.is_of_people(way.parent) and len(set(people)) == len(people)
            return "" if own and shown else unsure
        return (
            ""
            if extends or names.is_for_a_conversation(way.parent) or (crowded and (used or way.cascades))
            else unsure
        )

    def _by_shared_values(self) -> bool:
        """Follow a random value that has no table of its own, such as a trace's ID, within a table or to another."""
        for name, sample in self.samples.items():
            if name in self.entries and all(self.owners(name)):
                continue
            for tie in self._alike(name, sample):
                given = self._through(name, tie, sample.rows)
                own = self.owners(name) if name in self.entries else [frozenset()] * len(given)
                if _adds(own, given) and sum(len(each) > 1 for each in given) <= len(given) / 20:
                    self._tie(name, tie)
                    return True
        return False

    def _alike(self, name: str, sample: Sample) -> Iterable[Tie]:
        joined = {
            each
            for way in self.references
            if way.table == name and way.parent not in self.entries
            for each in way.own
        }
        for field in (
            each for each in sample.tokens if EVERY not in each.path and not names.is_for_another(each.name)
        ):
            telling = sample.is_random(field) or names.is_for_a_conversation(field.name)
            if name in self.entries:
                if telling and not field.path and field not in joined and self._is_one_persons(name, field):
                    yield Tie(
                        Way.SAME, (field,), name, (field,), evidence="Rows that share it are one person’s."
                    )
                continue
            for other in list(self.entries) if sample.is_random(field) else ():
                theirs = self.samples[other]
                for key in (
                    each for each in theirs.tokens if EVERY not in each.path and theirs.is_random(each)
                ):
                    common = sample.distinct(field) & theirs.distinct(key)
                    # By its own key, a table would be the other's parent, and that has stricter tests.
                    child = not sample.is_unique(field) or names.is_for_a_conversation(key.name)
                    if (
                        common
                        and child
                        and not names.is_for_another(key.name)
                        and self._is_one_persons(other, key)
                    ):
                        evidence = f"Not declared. {len(common)} of its values are in {other}, each under one person."
                        yield Tie(Way.PARENT, (field,), other, (key,), evidence=evidence)

    def _is_one_persons(self, table: str, field: Field) -> bool:
        groups: dict[str, set[str]] = defaultdict(set)
        for row, owners in zip(self.samples[table].rows, self.owners(table), strict=True):
            for value in row.values.get(field, ()):
                groups[value] |= owners
        people = {frozenset(each) for each in groups.values() if each}
        return len(people) >= 2 and all(len(each) == 1 for each in people)

    def _mark_shared(self) -> None:
        """A parent is shared only if every row of it that has anyone under it has several."""
        under: dict[str, list[int]] = defaultdict(list)
        for way in (
            each for each in self.references if each.table in self.entries and each.parent not in self.entries
        ):
            under[way.parent] += [len(frozenset().union(*each)) for each in self._groups(way).values()]
        for table, counts in under.items():
            if (
                counts
                and min(counts) > 1
                and not names.is_of_people(table)
                and not names.is_for_a_conversation(table)
            ):
                self.entries[table] = Entry(Erase.SHARED)
                self.notes[table] = ["Each of its rows that has people’s rows under it has several people’s."]

    def _groups(self, way: Reference) -> dict[Values, list[Owners]]:
        """Returns the owners of the sampled children that have any, by their parent."""
        groups = defaultdict(list)
        for row, owners in zip(self.samples[way.table].rows, self.owners(way.table), strict=True):
            for values in row.joined_by(way.own) if owners and applies(way.tie, row) else ():
                groups[values].append(owners)
        return dict(groups)

    def _ways(self, *, child_tied: bool, parent_tied: bool) -> list[Reference]:
        return [
            each
            for each in self.references
            if each.table != each.parent
            and (each.table in self.entries, each.parent in self.entries) == (child_tied, parent_tied)
        ]

    def _is_better_joined(self, table: str, tie: Tie, found: Mapping[str, list[columns.Candidate]]) -> bool:
        """An ID inside JSON is often a copy, where a declared key to a table of people says it better."""
        parents = (
            way.parent
            for way in self.references
            if way.table == table and way.declared and not way.is_to_another
        )
        return bool(tie.own[0].path) and any(
            each != table and each in found and found[each][0].strong and not found[each][0].tie.own[0].path
            for each in parents
        )

    def _unproved_person(self, way: Reference) -> str:
        """Returns a column that may name the row's own person, where no value shows whom it names."""
        sample = self.samples[way.table]
        for name in () if self._is_account(way.parent) else sample.table.columns:
            field = Field(name)
            if not (names.is_a_key(name) and names.is_for_a_person(name)) or names.is_for_another(name):
                continue
            joins = [each.tie for each in self.references if each.table == way.table and field in each.own]
            under = defaultdict(set)
            for row in (each for each in sample.rows if not any(applies(tie, each) for tie in joins)):
                if row.one(field) and not (
                    sample.is_by_the_business(row) or names.is_no_person(row.one(field))
                ):
                    under[tuple(row.joined_by(way.own))].add(row.one(field))
            several = names.is_for_the_subject(name) and any(len(each) > 1 for each in under.values())
            if several or not (sample.rows or joins):
                return name
        return ""

    def _join_addresses(self) -> None:
        """A row that is filed under an address is the account's that has it, so that a request by ID reaches it."""
        accounts = [
            (sample, field)
            for name, sample in self.samples.items()
            if name in self.entries and self._is_account(name) and not self._by_address(name)
            for field in sample.tokens
            if sample.has_addresses(field) and names.is_for_ones_own_address(field.name)
        ]
        for name in filter(self._by_address, list(self.entries)) if accounts else ():
            ties = self.entries[name].ties
            own = [tie.own for tie in ties if self.samples[name].has_addresses(tie.own[0])]
            joins = [
                way.tie
                for each in own
                for account, field in accounts[:1]
                for way in references.confirmed(
                    self._reader, self.samples[name], each, account, (field,), least=0
                )
            ]
            alone = [
                Tie(Way.COLUMN, each, fallback=True, evidence="For an address with no account.")
                for each in own
            ]
            if joins:
                self.entries[name] = replace(self.entries[name], ties=(*joins, *alone))
        self._owners.clear()

    def _by_address(self, table: str) -> bool:
        ties, sample = self.entries[table].ties, self.samples[table]
        return all(sample.has_addresses(tie.own[0]) and not (tie.pattern or tie.where) for tie in ties)

    def _is_lookup_by_address(self, way: Reference) -> bool:
        """A member of staff may also be a customer, under one address."""
        return self.samples[way.table].has_addresses(way.own[0]) and names.is_for_staff(way.table)

    def _is_account(self, table: str) -> bool:
        """Whether it has one row for each person."""
        owners = [each for each in self.owners(table) if each]
        direct = any(tie.way == Way.COLUMN for tie in self.entries[table].ties)
        return (
            direct
            and len(set(owners)) == len(owners)
            and (
                names.is_of_people(table)
                or any(self.samples[table].is_unique(tie.own[0]) for tie in self.entries[table].ties)
            )
        )

    def _holds_known_ids(self, table: str, tie: Tie) -> bool:
        values, known = self.samples[table].distinct(tie.own[0]) - set(tie.ignore), self._known()
        return len(values & known) >= max(len(values) * 0.8, 2)

    def _known(self) -> set[str]:
        return {name for table in self.entries for owners in self.owners(table) for name in owners}

    def _is_example(self, owners: Collection[str]) -> bool:
        return any(
            {name.removeprefix(identifiers.USER), name.lower() * ("@" in name)} & self._examples
            for name in owners
        )

    def _tie(self, table: str, *ties: Tie) -> None:
        entry = self.entries.get(table, Entry(Erase.DELETE))
        self.entries[table] = replace(entry, ties=(*entry.ties, *ties))
        if entry.ties:  # Other tables' rows may have gained an owner through it.
            self._owners.clear()

    def _through(self, table: str, tie: Tie, rows: Sequence[Row], *, strict: bool = False) -> list[Owners]:
        entry = self.entries.get(table, Entry(Erase.DELETE))
        resolver = self._resolver({table: replace(entry, ties=(*entry.ties, tie))})
        try:
            return list(map(frozenset, resolver.through(tie, rows)))
        except TooMany:
            if strict:
                raise
            return [frozenset()] * len(rows)

    def _resolver(self, more: Mapping[str, Entry] | None = None) -> Resolver:
        draft = Map({**self.entries, **(more or {})})
        return Resolver(Reader(self._reader.connection, self._reader.tables, draft, most=MAX_ROWS))


def _said(way: Reference) -> str:
    return f"{way.table}.{', '.join(map(str, way.own))} refers to {way.parent}"


def _agreement(first: Sequence[Owners], second: Sequence[Owners]) -> bool | None:
    """Whether two ties give the same person for nearly every row. None if no row has both."""
    both = [a == b for a, b in zip(first, second, strict=True) if a and b]
    return sum(both) >= len(both) * 0.95 if both else None


def _adds(first: Sequence[Owners], second: Sequence[Owners]) -> bool:
    return any(b and not a for a, b in zip(first, second, strict=True))
