"""Stores that know a user by a name of their own, usually the external ID without `user:`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from memory.identity import identifiers
from memory.models import ExternalId
from memory.sources.outside import Outside, typed_uuids
from memory.store.subjects import Subject


class Names(NamedTuple):
    """What a person may be called in such a store."""

    sure: set[str]
    doubtful: set[str]  # Data under one of these is reported with `outside.AMBIGUOUS`, and left.

    @property
    def possible(self) -> set[str]:
        return self.sure | self.doubtful


class BareIds(Outside):
    def names_for(self, subject: Subject) -> Names:
        """`user:anon:7` and `anon:7` can have one name. It is `anon:7`'s, unless the other is someone else."""
        ids = set(subject.external_ids)
        meant = ids | {identifiers.USER + each for each in typed_uuids(subject)}
        names = meant | {value.removeprefix(identifiers.USER) for value in meant}
        twins = ExternalId.objects.filter(
            workspace=self.workspace, value__in={identifiers.USER + value for value in ids} - ids
        )
        shared = identifiers.suffixes(twins.values_list("value", flat=True), identifiers.USER)
        sure = {name for name in names if owner_of(name) in ids} - set(shared)
        return Names(sure, names - sure)

    def owners(self, subject: Subject) -> set[str]:
        """With the doubtful names: in doubt, a hold keeps it."""
        return subject.owners | set(map(owner_of, self.names_for(subject).possible))


def owner_of(name: str) -> str:
    return name if ":" in name else identifiers.USER + name


def hinting(keys: Iterable[str], names: Names, subject: Subject) -> set[str]:
    """Those conversation IDs that begin or end with one of their names, or are theirs in the built-in store."""
    name = "|".join(map(re.escape, names.possible)) or "(?!)"
    pattern = re.compile(rf"\A(?:{name})(?![^\W_])|(?<![^\W_])(?:{name})\Z")
    return {key for key in keys if key in subject.conversations or pattern.search(key)}
