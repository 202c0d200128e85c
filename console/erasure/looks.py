"""The looks that erasures take at a source between their deletes. Those that run together share each one.

Invariant: a `Look` serves only the erasures that asked for it before it began, so all that it reads, and its scrub,
come after their last deletes.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from console.erasure.targets import Target
from memory.models import Workspace
from memory.sources import mentions
from memory.sources.abilities import Scrub, Scrubs
from memory.sources.base import Source
from memory.sources.holdings import Holding
from memory.sources.inventories import Inventories


class Question(NamedTuple):
    target: Target
    source: Source
    search: bool
    approved_ids: tuple[str, ...] | None  # With None, any ID will do.


class NewId(Exception):
    """The person has an ID that is not among the approved ones."""


class Look:
    """At one source. Each question gets a listing of its own, with one inventory and one search for them all."""

    def __init__(self, workspace: Workspace, questions: Mapping[int, Question]) -> None:
        self._workspace, self._questions = workspace, questions
        self._inventories = Inventories(workspace, (each.target.keys for each in questions.values()))
        self._scrub: Scrub | None = None

    def answers(self) -> Iterator[tuple[int, "Answer | Exception"]]:
        """Yields each key with its answer or its fault, as soon as that is known, so that a delete follows closely."""
        searches: dict[int, mentions.Search] = {}
        for key, (target, source, search, approved) in self._questions.items():
            try:
                survey = target.survey(self._workspace, self._inventories)
                if approved is not None and set(survey.subject.ids) - set(approved):
                    raise NewId
                holding = target.find(survey, source)
                if search:
                    searches[key] = mentions.Search(survey, holding, target.mentions)
            except Exception as fault:
                yield key, fault
            else:
                if not search:
                    yield key, Answer(holding, survey.subject.owners, self)
        try:
            searched = mentions.run(list(searches.values())) if searches else []
        except Exception as fault:
            yield from dict.fromkeys(searches, fault).items()
        else:
            for (key, each), holding in zip(searches.items(), searched, strict=True):
                yield key, Answer(holding, each.survey.subject.owners, self)

    def scrub(self, source: Scrubs) -> Scrub | None:
        """Only for an erasure that has deleted nothing since this look."""
        self._scrub = self._scrub or source.scrub()
        return self._scrub


class Answer(NamedTuple):
    holding: Holding
    owners: set[str]  # The person's, as they were then.
    look: Look
