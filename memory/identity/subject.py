"""One person, by every name under which their data may be filed."""

from dataclasses import dataclass, field
from functools import cached_property

from memory.identity import identifiers
from memory.identity.links import Linked
from memory.identity.names import Names


@dataclass(frozen=True)
class Subject:
    # External IDs, `member:<uuid>` keys, and any `conv:<id>` that was asked for by name.
    ids: tuple[str, ...]
    # IDs of their conversations in the built-in store, whose `conv:` memory is therefore theirs too.
    conversations: frozenset[str] = frozenset()
    asked: tuple[str, ...] = ()  # Those of `ids` that someone gave.
    members: dict[str, list[str]] = field(default_factory=dict)  # The external IDs of each member's key.
    # Those of `ids`, such as `anon:7`, that someone else in the built-in store has with `user:` in front.
    contested: frozenset[str] = frozenset()
    linked: Linked = field(default_factory=Linked)

    @property
    def owners(self) -> set[str]:
        return {*self.ids, *map(identifiers.conversation_key, self.conversations)}

    @property
    def external_ids(self) -> list[str]:
        return [value for value in self.ids if identifiers.is_external(value)]

    @property
    def named_conversations(self) -> set[str]:
        return set(identifiers.suffixes(self.ids, identifiers.CONVERSATION))

    @cached_property
    def names(self) -> Names:
        return Names(self.external_ids, self.asked, self.contested, self.linked.shared)

    @property
    def only_an_address(self) -> bool:
        """Whether an address is all that is known, and no link has said whose it is, or that it is nobody's."""
        return self.has_no_account and not self.linked.answered

    @property
    def has_no_account(self) -> bool:
        return bool(self.ids) and all(map(identifiers.address_in, self.ids))
