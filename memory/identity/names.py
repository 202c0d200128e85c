"""Could this name be theirs? The one home of the rules for bare names, UUIDs and addresses.

Many stores drop `user:`, so there `user:anon:7` and `anon:7` have one name. It is taken for `anon:7`.
"""

import re
from collections.abc import Collection, Iterable

from memory.identity import identifiers, uuids
from memory.identity.identifiers import CONVERSATION, EMAIL, USER

_LABEL = re.compile(r"(?:user|usr|uid|u|customer|cust|client|member|account|id)[_.-]", re.IGNORECASE)


def owner_of(name: str) -> str:
    """The ID that a store's name for a user stands for."""
    return name if ":" in name else USER + name


def without_prefix(identifier: str) -> str:
    return identifier.partition(":")[2]


def inside(text: str, name: str) -> bool:
    """Whether the name stands in the text with no letter or digit beside it, and not as part of a UUID."""
    if name not in text:
        return False
    text = identifiers.UUID_FORM.sub(lambda uuid: uuid[0] if uuid[0] in name else "\0", text)
    return bool(re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", text))


class Names:
    def __init__(
        self, ids: Iterable[str], asked: Iterable[str], contested: Collection[str], shared: Collection[str]
    ) -> None:
        """`ids` are external. An address in `shared` is another account's too."""
        every = {each for value in ids for each in uuids.spellings(value)}
        addresses = {identifiers.address_in(value) for value in every} - {""}
        self._contested = set(contested)
        self._ids = every - {EMAIL + address for address in shared}
        self._addresses = addresses.intersection(identifiers.suffixes(self._ids, EMAIL))
        self._possible_addresses, self._every = addresses, every
        # Reading a typed UUID lost its case.
        typed = identifiers.suffixes(asked, identifiers.MEMBER)
        self.uuids = {spelling for each in typed for spelling in uuids.spellings(each)}

    def has_id(self, identifier: str) -> bool:
        """Whether a whole ID, with its prefix, is surely theirs."""
        return identifier in self._ids or identifiers.address_in(identifier) in self._addresses

    def has_name(self, name: str) -> bool:
        """Whether a name is surely theirs, in a store that may drop `user:`."""
        return name not in self._contested and self.has_id(owner_of(name))

    def might_have(self, name: str) -> bool:
        """Whether a name or an ID is theirs under any reading. A hold keeps it."""
        owner = owner_of(name)
        return (
            not self._every.isdisjoint([owner, USER + owner])
            or without_prefix(owner) in self.uuids
            or identifiers.address_in(owner) in self._possible_addresses
        )

    def is_behind_a_word(self, name: str) -> bool:
        """Whether it is their name after a prefix that may be the app's own, as in `web:ana`."""
        prefix, _, rest = name.partition(":")
        return bool(rest) and prefix != "anon" and self.has_name(rest)

    def is_with_a_label(self, name: str) -> bool:
        """Whether it is their name behind a word for a person, as in `user_42`."""
        label = _LABEL.match(name)
        return bool(label and self.has_name(name[label.end() :]))

    @property
    def spellings(self) -> set[str]:
        """The names to ask for, in a store that cannot list its own."""
        names = {*self._ids, *(value.removeprefix(USER) for value in self._ids), *self._addresses}
        return set(filter(self.has_name, names))

    @property
    def are_all_spelt(self) -> bool:
        """Whether `spellings` has every name that is theirs. An address has any case, and a backslash shows a byte."""
        return not any("@" in each or "\\" in each for each in self._ids)

    @property
    def fragments(self) -> set[str]:
        """What a longer name would hold of their IDs."""
        return {*map(without_prefix, self._every), *self.uuids}

    @property
    def endings(self) -> set[str]:
        """A name that is theirs under any reading holds one of these, in some case. For narrowing a listing."""
        return {each.rstrip(":").rpartition(":")[2] for each in self.fragments}

    def appear_in(self, text: str) -> bool:
        """Whether one of their IDs stands inside a longer name, such as `web:cust-1:2026`."""
        return any(inside(text, name) for name in self.fragments) or any(
            inside(text.lower(), address) for address in self._possible_addresses
        )

    def other_readings(self, *, bare_names: bool) -> set[str]:
        """IDs that may have been meant. A typed UUID is read as a member's, but apps give them to users too."""
        others = {prefix + uuid for uuid in self.uuids for prefix in (USER, CONVERSATION)}
        if bare_names:
            others |= {name for name in identifiers.suffixes(self._ids, USER) if ":" in name}
        return (others - self._every) | (self._contested if bare_names else set())

    def same_address(self, known: Iterable[str]) -> set[str]:
        """Those IDs that are one of their addresses in another case or form, or one that they share."""
        return {
            value
            for value in known
            if identifiers.address_in(value) in self._possible_addresses and not self.has_id(value)
        }

    def misspelt(self, known: Iterable[str]) -> set[str]:
        """Those IDs that differ from theirs only in case or by `user:`. They count if theirs find nothing."""
        folded = {value.casefold().removeprefix(USER) for value in self._every}
        return {
            value
            for value in known
            if (value.casefold().removeprefix(USER) in folded or without_prefix(value).lower() in self.uuids)
            and value not in self._every
        }
