"""Whose each row is, by the map's ties and by the keys that an erasure has kept."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from memory.identity import uuids
from memory.sources.kinds.sql.catalog import DIGEST
from memory.sources.kinds.sql.maps import Field, Fields, Tie, Way, plain
from memory.sources.kinds.sql.rows import Reader, Row, Values

# A row that no tie gives to a user can still belong to a conversation, which a link may tie to one.
CONVERSATION = "\0"
BLANKED = ("", "{}", "0", "False", "\\x")  # What stands in a blanked column that cannot be null.
ERASED = "erased-"  # The same, in front of a random ending, where the column must be unique.

Owners = frozenset[str]  # Users' names as the database spells them or, if there are none, conversations.
NOBODY: Owners = frozenset()


def users(owners: Owners) -> Owners:
    return NOBODY if any(each.startswith(CONVERSATION) for each in owners) else owners


class Key(NamedTuple):
    """That a row was someone's. An erasure keeps these, since its own deletes cut the ties that said so."""

    table: str
    fields: Fields
    values: Values
    owner: str
    # For a row that was theirs through its children: its digest, so that a later row with its key is not taken
    # for it. Empty if any will do. None where the key only stands for a parent that has gone.
    digest: str | None = None

    @classmethod
    def load(cls, text: str) -> "Key":
        table, fields, values, owner, digest = json.loads(text)
        return cls(table, tuple(map(Field.parse, fields)), tuple(values), owner, digest)

    def dump(self) -> str:
        return json.dumps([self.table, list(map(str, self.fields)), *self[2:]], separators=(",", ":"))


class Resolver:
    def __init__(self, reader: Reader, kept: Iterable[Key] = ()) -> None:
        self.reader, self.map, self.kept = reader, reader.map, list(kept)
        self._parents: dict[tuple[str, Fields, Values], set[str]] = defaultdict(set)
        self._rows: dict[tuple[str, Values], list[Key]] = defaultdict(list)
        for key in self.kept:
            if key.digest is None:
                self._parents[key[:3]].add(key.owner)
            else:
                self._rows[key.table, key.values].append(key)

    def of(self, table: str, rows: Sequence[Row], path: tuple[Tie, ...] = ()) -> list[Owners]:
        """Returns each row's owners. `path` has the ties that led here, none of which is followed again."""
        entry = self.map[table]
        found = [set[str]() for _ in rows]
        open_rows = list(range(len(rows)))
        for turn in range(4):
            ties = [tie for tie in entry.ties if tie.turn == turn and not _turns_back(tie, path)]
            for tie in ties if open_rows else ():
                through = self.through(tie, [rows[n] for n in open_rows], path)
                for n, owners in zip(open_rows, through, strict=True):
                    found[n] |= owners
            for n in open_rows if turn == 1 and self._rows else ():
                kept = self._rows.get((table, rows[n].key), ())
                found[n] |= {key.owner for key in kept if key.digest in ("", rows[n].one(Field(DIGEST)))}
            open_rows = [n for n in open_rows if not any(each[0] != CONVERSATION for each in found[n])]
        for n in open_rows if entry.conversation else ():
            if entry.conversation and not found[n] and (name := rows[n].one(entry.conversation.id)):
                found[n].add(CONVERSATION + name)
        return [frozenset({each for each in owners if each[0] != CONVERSATION} or owners) for owners in found]

    def through(self, tie: Tie, rows: Sequence[Row], path: tuple[Tie, ...] = ()) -> list[set[str]]:
        """Returns whom this one tie gives for each row."""
        joined = [row.joined_by(tie.own) if applies(tie, row) else [] for row in rows]
        distinct = {values for each in joined for values in each}
        if tie.way == Way.COLUMN:
            given = {values: set(names_in(tie, values[0])) for values in distinct}
        else:
            others = self.reader.matching(tie.table, tie.theirs, distinct)
            flat = [row for each in others.values() for row in each]
            owners = dict(zip(flat, self.of(tie.table, flat, (*path, tie)), strict=True))
            given = {
                values: set[str]().union(*map(owners.__getitem__, each)) for values, each in others.items()
            }
            for values, each in others.items() if self._parents and tie.way == Way.PARENT else ():
                if not given[values] and all(map(self.is_blanked, each)):
                    given[values] = self._parents.get((tie.table, tie.theirs, values), set())
        return [
            given[each[0]] if len(each) == 1 else set[str]().union(*map(given.__getitem__, each))
            for each in joined
        ]

    def is_blanked(self, row: Row) -> bool:
        columns = plain(self.map[row.table].columns)
        return bool(columns) and all(
            row.one(each) in BLANKED or row.one(each).startswith(ERASED) for each in columns
        )

    def keys(self, row: Row, owners: Owners) -> Iterator[Key]:
        """Yields what must be kept of this row, for its owners to be known once it or its children have gone."""
        for fields in {tie.theirs for _, tie in self.map.joins_to(row.table) if tie.way == Way.PARENT}:
            yield from (
                Key(row.table, fields, values, each) for values in row.joined_by(fields) for each in owners
            )
        if Field(DIGEST) in row.values and any(
            tie.way in (Way.CHILDREN, Way.SAME) for tie in self.map[row.table].ties
        ):
            digest = row.one(Field(DIGEST)) if len(owners) == 1 else ""
            yield from (Key(row.table, (), row.key, each, digest) for each in owners)


def applies(tie: Tie, row: Row) -> bool:
    return all(value in row.values.get(field, ()) for field, value in tie.where)


def names_in(tie: Tie, value: str) -> list[str]:
    """Returns the users, or else the conversation, that a column's value names. Empty if it names neither.

    The first pattern that fits decides, unless another reads on within a name: `ana_lima_1` may be `ana`'s or
    `ana_lima`'s. A plain `{id}` fits everything, and so says nothing against the others.
    """
    fits = [fit for each in tie.patterns if (fit := each.fit(value))] if tie.pattern else [(value, "")]
    user, conversation = fits[0] if fits else ("", "")
    ignored = any(user == each or (each[-1] == "*" and user.startswith(each[:-1])) for each in tie.ignore)
    if (
        user.strip()
        and user[0] != CONVERSATION
        and not (ignored or (tie.skip_random and uuids.is_random(user)))
    ):
        others = (name for name, _ in fits[1:] if name and name != value and not re.search(r"[:/|#]", name))
        return list(dict.fromkeys([user, *others]))
    return [CONVERSATION + conversation] if conversation else []


def _turns_back(tie: Tie, path: tuple[Tie, ...]) -> bool:
    """A parent that asks its children must not be asked by them in turn."""
    if not path or tie.way == Way.COLUMN:
        return False
    last = path[-1]
    back = (last.way, tie.way, last.own, last.theirs) == (Way.CHILDREN, Way.PARENT, tie.theirs, tie.own)
    return back or any(tie is each for each in path)
