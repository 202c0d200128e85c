"""A source's answer to one question, and asking every source side by side."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from django.conf import settings
from django.db import connections

from memory.models import Workspace
from memory.search.terms import Terms
from memory.sources.base import CONTENT, STRUCK, Doubt, Item, Kind, Listing, Source, SourceError
from memory.sources.coverage import Coverage
from memory.sources.findings import Code, Finding, counted, gaps, sentences
from memory.sources.support import activity


@dataclass(frozen=True)
class Holding:
    """One source's answer about a person. With an `error` nothing is known, which is never the same as empty."""

    source: Source
    listing: Listing
    error: str = ""
    coverage: Coverage | None = None
    terms: Terms | None = None  # What it was searched for, if it was.

    @classmethod
    def unknown(cls, source: Source, cause: str) -> "Holding":
        return cls(source, Listing([]), cause)

    def noting(self, *findings: Finding) -> "Holding":
        return replace(self, listing=replace(self.listing, findings=[*self.listing.findings, *findings]))

    def name_owners(self, items: Sequence[Item]) -> list[str]:
        """Whose each is, by the source or by a link, as a person would know it. `user:` sorts last."""
        owners = [self.coverage.owner(item) if self.coverage else item.owner for item in items]
        names = self.source.names(set(owners) - {""}) if any(owners) else {}
        return [max(names.get(owner) or [owner]) for owner in owners]

    @property
    def undecided(self) -> list[Doubt]:
        return [doubt for doubt in self.listing.doubts if not doubt.decision]

    @property
    def findings(self) -> list[Finding]:
        if self.error:
            return [Finding(Code.FAULT, detail=self.error)]
        unsure = [Finding(Code.UNCONFIRMED)] if any(item.unconfirmed for item in self.listing.items) else []
        struck = sum(doubt.decision == STRUCK for doubt in self.listing.doubts)
        found = [
            *counted(Code.POSSIBLE_MATCH, {"matches": len(self.undecided)}),
            *counted(Code.STRUCK, {"matches": struck}),
            *self._of_others,
            *self.listing.findings,
            *unsure,
        ]
        return [each for at, each in enumerate(found) if each.count or each not in found[:at]]

    @cached_property
    def _of_others(self) -> list[Finding]:
        theirs = {item.handle for item in self.listing.items if not item.mention}
        return self.coverage.findings(theirs) if self.coverage and self.coverage.items else []

    @property
    def gaps(self) -> list[Finding]:
        """Why a copy of what is listed would not be all of the person's data."""
        unreadable = Counter(
            item.kind for item in self.listing.items if item.undecodable and item.kind in CONTENT
        )
        return [*gaps(self.findings), *counted(Code.UNDECODABLE, unreadable)]

    @property
    def complete(self) -> bool:
        return not self.gaps

    @property
    def status(self) -> str:
        if self.listing.counts():
            return "found"
        return "empty" if self.complete else "unknown"

    @property
    def notes(self) -> list[str]:
        return sentences(self.gaps)

    @property
    def remarks(self) -> list[str]:
        return sentences(finding for finding in self.findings if not finding.is_gap)

    @property
    def files(self) -> int:
        return self.listing.counts()[Kind.FILES]

    @property
    def conversations(self) -> int:
        return self.listing.counts()[Kind.CONVERSATIONS]

    @property
    def records(self) -> int:
        return self.listing.counts()[Kind.RECORDS]


def referrer(workspace: Workspace, source: str) -> Callable[[Item], str]:
    """Makes the opaque reference by which a page, a log entry or a ledger names an item."""
    hasher = workspace.hasher(f"item:{source}")
    return lambda item: hasher(item.identity)


def side_by_side(
    sources: Sequence[Source],
    question: Callable[[Source], Holding],
    *,
    patient: bool = False,
    waiting_for: Collection[str] = (),
) -> list[Holding]:
    """Returns each source's answer. One that fails, or is silent for SOURCE_TIMEOUT unless `patient`, is unknown."""
    answers: dict[str, Holding] = {}

    def ask(source: Source) -> None:
        try:
            answers[source.name] = question(source)
        except SourceError as error:
            answers[source.name] = Holding.unknown(source, str(error))

    def ask_apart(source: Source) -> None:
        try:
            ask(source)
        except Exception as error:  # One source's fault must not take the others' answers with it.
            answers[source.name] = Holding.unknown(source, unexpected(source.name, error))
        finally:
            connections.close_all()

    began = time.monotonic()
    threads = [
        threading.Thread(target=ask_apart, args=[each], name=each.name, daemon=True)
        for each in sources
        if not each.local
    ]
    for thread in threads:
        thread.start()
    for source in filter(lambda each: each.local, sources):
        ask(source)
    for thread in threads:
        if patient or thread.name in waiting_for:
            thread.join()
        else:
            activity.wait_for(thread, began, settings.SOURCE_TIMEOUT)
    late = f"It did not answer within {settings.SOURCE_TIMEOUT:g} seconds."
    return [answers.get(source.name) or Holding.unknown(source, late) for source in sources]


def unexpected(source: str, error: Exception) -> str:
    """Log a fault that is being handled, and give only its type, since its message may name a person."""
    logging.getLogger(__name__).exception("The source %s failed", source)
    return f"An unexpected fault ({type(error).__name__}). See the server’s log."
