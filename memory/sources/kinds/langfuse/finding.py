"""Which of a project's items are one person's, and which only may be."""

from collections import Counter

from memory.identity import identifiers
from memory.identity.names import inside
from memory.identity.subject import Subject
from memory.sources.base import Doubt, Item, Listing, Why
from memory.sources.findings import Code, Finding
from memory.sources.kinds.langfuse.project import SESSION, TRACE, Project, keys_of, split


class Finder:
    def __init__(self, project: Project, subject: Subject) -> None:
        self._project, self._names, self._ids = project, subject.names, subject.ids
        # Links and an erasure's own memory name conversations too, but nobody asked for all that is in those.
        self._given = subject.named_conversations
        self._asked = set(identifiers.suffixes(subject.asked, identifiers.CONVERSATION))
        self._sessions = self._given.union(
            *(
                project.sessions(trace)
                for trace in project.observations
                if self._any_theirs(project.users(trace))
            )
        )
        self._items: list[Item] = []
        self._doubts: list[Doubt] = []

    def listing(self) -> Listing:
        for item in self._project.items.values():
            sort, key = split(item.handle)
            if sort == TRACE:
                self._trace(item, key)
            elif sort == SESSION and key in self._sessions:
                self._session_scores(item, key)
        copies = self._copies()
        return Listing([*self._items, *copies], self._doubts, self._remarks(copies))

    def _trace(self, item: Item, trace: str) -> None:
        sessions = set(self._project.sessions(trace))
        asked = trace in self._asked or (bool(sessions) and sessions <= self._asked)
        if self._all_theirs(item.named) or (asked and (item.owner or not item.named)):
            self._items.append(item)
        elif self._any_theirs(item.named) or asked or sessions & self._asked:
            self._doubt(Why.SEVERAL, item)
        elif not item.named and (trace in self._given or sessions & self._sessions):
            # The survey keeps the item if a link or the erasure vouches for it, and otherwise the doubt.
            if item.within in self._given and len(sessions) < 2:
                self._items.append(item)
            self._doubt(Why.SAME_SESSION, item)

    def _session_scores(self, item: Item, session: str) -> None:
        if session in self._asked or (item.owner and self._all_theirs(item.named)):
            self._items.append(item)
        else:
            self._doubt(Why.SAME_SESSION, item)

    def _copies(self) -> list[Item]:
        """The dataset items made from their traces, including traces that this erasure has deleted."""
        sure = (item for item in self._items if item.named or item.within in self._asked)
        traces = keys_of(TRACE, (item.handle for item in sure))
        traces.update(each for each in self._given if not self._project.users(each))
        copies = []
        for handle, row in self._project.copies.items():
            if row.get("sourceTraceId") in traces:
                item = self._project.items[handle]
                copies.append(item._replace(owner=item.owner or self._ids[0]))
        return copies

    def _remarks(self, copies: list[Item]) -> list[Finding]:
        """A finding outlives the erasure, so a dataset that is named after someone is not named in it."""
        if not copies:
            return []
        users = {user for item in self._project.items.values() for user in item.named} | self._sessions

        def named(dataset: str) -> str:
            personal = (
                "@" in dataset
                or self._names.appear_in(dataset)
                or any(inside(dataset, each) for each in users)
            )
            return "a dataset that is named after someone" if personal else f"“{dataset}”"

        counts = Counter(item.group for item in copies)
        where = ", ".join(f"{count:,} in {named(dataset)}" for dataset, count in sorted(counts.items()))
        said = f"Dataset items made from their traces stay until someone deletes them in Langfuse: {where}."
        return [Finding(Code.REMARK, detail=said)]

    def _doubt(self, why: Why, item: Item) -> None:
        # It has no owner, so that staff's decision still applies once the person's own traces have gone.
        self._doubts.append(Doubt(why, item.name, (item,)))

    def _all_theirs(self, users: tuple[str, ...]) -> bool:
        return bool(users) and all(map(self._names.has_name, users))

    def _any_theirs(self, users: tuple[str, ...]) -> bool:
        return any(map(self._names.has_name, users))
