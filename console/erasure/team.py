"""Erasures that run in step. Each works until it needs a look at a source, and waits there for the others."""

from collections.abc import Generator
from typing import TypeVar

from console.erasure import leases
from console.erasure.looks import Answer, Look, Question
from memory.models import Workspace
from memory.sources.abilities import Relational
from memory.sources.base import Source

T = TypeVar("T")
Steps = Generator[Question, Answer, T]  # Work that stops for each look that it needs.


class Team:
    def __init__(self, held: dict[int, leases.Lease]) -> None:
        self._held = held
        self.waiting: dict[int, tuple[Steps[None], Question]] = {}
        self.faults: dict[int, Exception] = {}
        self._looked_at = set[str]()

    def advance(self, pk: int, steps: Steps[None], answer: Answer | Exception | None = None) -> None:
        try:
            if answer is None:
                question = next(steps)
            else:
                question = steps.throw(answer) if isinstance(answer, Exception) else steps.send(answer)
            self.waiting[pk] = steps, question
        except (StopIteration, leases.Lost):
            pass
        except Exception as fault:
            self.faults[pk] = fault
            del self._held[pk]  # Its lease is left to run out, which spaces out the attempts.

    def look(self, workspace: Workspace) -> None:
        """Take the next look, and let those who asked for it go on."""
        name = min((question.source for _, question in self.waiting.values()), key=turn).name
        here = {pk: question for pk, (_, question) in self.waiting.items() if question.source.name == name}
        # A search is the dear part, so after the first it waits for those who are still deleting.
        if name in self._looked_at:
            here = {pk: question for pk, question in here.items() if not question.search} or here
        self._looked_at.add(name)
        for pk, answer in Look(workspace, here).answers():
            self.advance(pk, self.waiting.pop(pk)[0], answer)


def turn(source: Source) -> tuple[bool, bool, str]:
    """A database that links read goes last, so that they still work for the others."""
    return isinstance(source, Relational), not source.local, source.name
