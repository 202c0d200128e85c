"""The sources of a workspace, and asking them all one question."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from django.conf import settings
from django.db import connections
from django.utils.module_loading import import_string

from memory.errors import Invalid, NotFound
from memory.models import SourceConfig, Workspace
from memory.sources.base import Kind, Listing, Source, SourceError
from memory.sources.kinds.builtin import Builtin
from memory.sources.outside import Outside

# Each is imported on first use, so that a kind's libraries load only where it is connected.
KINDS = {
    "folder": "folder.Folder",
    "hermes": "hermes.source.Hermes",
    "introspection": "introspection.source.Introspection",
    "langgraph": "langgraph.source.LangGraph",
    "mem0": "mem0.source.Mem0",
    "openai-agents": "openai_agents.OpenAiAgents",
    "pantheon": "pantheon.Pantheon",
}
UNCONFIRMED = "Its answer could not be understood, so it may hold more."


@dataclass(frozen=True)
class Holding:
    """One source's answer. With an `error`, nothing is known: that is never the same as empty."""

    source: Source
    listing: Listing
    error: str = ""

    @property
    def status(self) -> str:
        if self.listing.counts():
            return "found"
        return "empty" if self.complete else "unknown"

    @property
    def complete(self) -> bool:
        return not self.notes

    @property
    def notes(self) -> list[str]:
        """Why the answer is not complete."""
        unsure = [UNCONFIRMED] if any(item.unconfirmed for item in self.listing.items) else []
        return [self.error] if self.error else [*self.listing.doubts, *unsure]

    @property
    def files(self) -> int:
        return self.listing.counts()[Kind.FILES]

    @property
    def conversations(self) -> int:
        return self.listing.counts()[Kind.CONVERSATIONS]


def connected(workspace: Workspace) -> list[Source]:
    return [Builtin(workspace), *map(build, workspace.sources.all())]


def kind(name: str) -> type[Outside]:
    if name not in KINDS:
        raise Invalid(f"The kind must be one of: {', '.join(KINDS)}.", field="kind")
    return import_string(f"memory.sources.kinds.{KINDS[name]}")


def build(row: SourceConfig) -> Outside:
    return kind(row.kind)(row.workspace, row.name, row.values)


def named(workspace: Workspace, name: str) -> Source:
    for source in connected(workspace):
        if source.name == name:
            return source
    raise NotFound(f"There is no source named “{name}”.")


def survey(sources: Sequence[Source], question: Callable[[Source], Listing]) -> list[Holding]:
    """Ask them side by side. One that is still at it after SOURCE_TIMEOUT is unknown, and is left behind."""
    answers: dict[str, Holding] = {}

    def ask(source: Source) -> None:
        try:
            answers[source.name] = Holding(source, question(source))
        except SourceError as error:
            answers[source.name] = Holding(source, Listing([]), str(error))

    def ask_apart(source: Source) -> None:
        try:
            ask(source)
        except Exception as error:  # One source's fault must not take the others' answers with it.
            logging.getLogger(__name__).exception("The source %s failed", source.name)
            answers[source.name] = Holding(source, Listing([]), unexpected(error))
        finally:
            connections.close_all()

    deadline = time.monotonic() + settings.SOURCE_TIMEOUT
    threads = [
        threading.Thread(target=ask_apart, args=[each], daemon=True) for each in sources if not each.local
    ]
    for thread in threads:
        thread.start()
    for source in filter(lambda each: each.local, sources):
        ask(source)
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    late = f"It did not answer within {settings.SOURCE_TIMEOUT:g} seconds."
    return [answers.get(source.name) or Holding(source, Listing([]), late) for source in sources]


def unexpected(error: Exception) -> str:
    """Only its type, since its message may name a person."""
    return f"An unexpected fault ({type(error).__name__}). See the server’s log."
