"""What to search for, and how surely each thing means the person."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from memory.identity import identifiers
from memory.identity.names import inside, without_prefix
from memory.identity.subject import Subject
from memory.search.matcher import Matcher, is_full


@dataclass(frozen=True)
class Terms:
    sure: tuple[str, ...] = ()  # Names, addresses and telephone numbers.
    unsure: tuple[str, ...] = ()  # Those that are someone else's too, or whose owner is not known.
    ids: tuple[str, ...] = ()
    unsure_ids: tuple[str, ...] = ()
    others: tuple[str, ...] = ()  # Other people's IDs that hold one of theirs.

    @classmethod
    def of(cls, subject: Subject, given: Iterable[str] = (), known: Collection[str] = ()) -> "Terms":
        """`given` are the names that staff confirmed, and `known` is a source's IDs that are like theirs."""
        people = [value for value in subject.external_ids if not identifiers.is_shared(value)]
        addresses = {identifiers.address_in(value) for value in people} - {""}
        ids = [value for value in people if not identifiers.address_in(value)]
        keys = {value for value in subject.ids if value.startswith(identifiers.MEMBER)}
        typed = keys.intersection(subject.asked) - subject.members.keys()
        ids += [key for key in sorted(keys - typed) if not identifiers.is_made_up(UUID(without_prefix(key)))]
        unsure = {*filter(is_full, subject.linked.shared), *(addresses if subject.only_an_address else ())}
        sure = {*(addresses - unsure), *filter(is_full, subject.linked.terms), *given}
        others = {without_prefix(value) for value in known if value not in subject.ids}
        names = [without_prefix(value) for value in ids]
        longer = tuple(one for one in others if any(one != name and inside(one, name) for name in names))
        return cls(tuple(sorted(sure)), tuple(sorted(unsure)), tuple(ids), tuple(sorted(typed)), longer)

    @classmethod
    def together(cls, each: Sequence["Terms"]) -> "Terms":
        """For one pass that serves several people."""
        return cls(
            sure=tuple(term for terms in each for term in (*terms.sure, *terms.unsure)),
            ids=tuple(value for terms in each for value in (*terms.ids, *terms.unsure_ids)),
        )

    def __bool__(self) -> bool:
        return bool(self.sure or self.unsure or self.ids or self.unsure_ids)

    @cached_property
    def mentions(self) -> Matcher:
        """Finds what joins the plan by itself."""
        return Matcher(self.sure, self.ids, others=self.others)

    @cached_property
    def hints(self) -> Matcher:
        """Finds that and every weaker form, in another person's data."""
        return self._loose(in_any_field=False)

    @cached_property
    def any_hint(self) -> Matcher:
        """The same, in data that is nobody's."""
        return self._loose(in_any_field=True)

    def _loose(self, *, in_any_field: bool) -> Matcher:
        terms, ids = (*self.sure, *self.unsure), (*self.ids, *self.unsure_ids)
        return Matcher(terms, ids, loosely=True, in_any_field=in_any_field, others=self.others)
