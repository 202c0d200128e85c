"""What the parts of one import share: its options, its counts and the way it names a bad place."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from django.utils import timezone

from memory.errors import Invalid
from memory.identity import identifiers
from memory.models import Workspace

BATCH_ROWS = 500
BATCH_BYTES = 4 * 2**20
SKIPS_NAMED = 1000

ADDED = ("members", "files", "conversations", "messages")
COUNTS = (*ADDED, "ids", "merged", "ownerless", "updated", "unchanged", "skipped", "erased")


@dataclass
class Job:
    workspace: Workspace
    owner: str | None
    project: str
    environment: str
    paths: dict[str, str] = field(default_factory=dict)  # From --map.
    erased: Mapping[str, str] = field(default_factory=dict)  # Each erased ID's pseudonym, and its erasure.
    # One time for the whole import, so that undated conversations sort in file order.
    now: datetime = field(default_factory=timezone.now)
    counts: Counter[str] = field(default_factory=lambda: Counter(dict.fromkeys(COUNTS, 0)))
    skips: list[dict[str, str]] = field(default_factory=list)

    returned: dict[str, str] = field(default_factory=dict)  # Each erased ID that got data, and its erasure.
    read_as: dict[str, str] = field(default_factory=dict)  # The key for each field that has another name.
    unmet: set[str] = field(default_factory=set)  # The fields of --map that no record has had yet.
    first_keys: list[str] = field(default_factory=list)
    vacated: list[int] = field(default_factory=list)  # `conv:` owners whose conversation found its member.

    @property
    def needs_owners(self) -> bool:
        return not self.owner and "owner_key" not in self.paths

    def wrote(self, *ids: str) -> None:
        """Note that data was stored under these IDs, which all name one owner."""
        if not self.erased:
            return
        addresses = filter(None, map(identifiers.address_in, ids))
        for identifier in (*ids, *(identifiers.EMAIL + address for address in addresses)):
            if reference := self.erased.get(self._pseudonym(identifier)):
                self.returned[identifier] = reference
                self.counts["erased"] = len(self.returned)
                return

    @cached_property
    def _pseudonym(self) -> Callable[[str], str]:
        return self.workspace.hasher("id")

    def skip(self, path: object, reason: str) -> None:
        self.counts["skipped"] += 1
        if len(self.skips) < SKIPS_NAMED:
            self.skips.append({"path": str(path), "reason": reason})


@contextmanager
def at(where: object) -> Iterator[None]:
    """Puts the file, or the file and line, before the message of any Invalid that is raised inside."""
    try:
        yield
    except Invalid as error:
        raise Invalid(f"{where}: {error}", code=error.code) from None
