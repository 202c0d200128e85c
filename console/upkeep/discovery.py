"""Proposing a map for a SQL database, and trying one. Only the operator may, since both name a host."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from memory.identity import identifiers
from memory.identity.subject import Subject
from memory.sources import registry

if TYPE_CHECKING:  # SQLAlchemy is slow to import, so the kind loads on first use.
    from memory.sources.kinds.sql.discovery.proposal import Proposal
    from memory.sources.kinds.sql.trial import Trial

KIND = "sql"


@action(May.OPERATE, "discovery.propose", "Work out a database’s map")
def propose(*, actor: Actor, url: str, examples: Sequence[str], schema: str = "") -> "Proposal":
    """Reads the database, and changes nothing. Raises Invalid or SourceError."""
    from memory.sources.kinds.sql.discovery.proposal import discover

    ids = _ids(examples)
    found = discover(url, ids, schema)
    tied = sum(entry.is_tied for entry in found.map.entries.values())
    subjects = actor.workspace.pseudonyms(ids)
    log.record(actor, Event.MAP_PROPOSED, subjects=subjects, tied=tied, unexplained=len(found.to_explain))
    return found


@action(May.OPERATE, "discovery.try_map", "Try a database’s map")
def try_map(*, actor: Actor, values: Mapping[str, str], person: str) -> "Trial":
    """Returns counts only. `values` are the source's settings. Raises Invalid or SourceError."""
    from memory.sources.kinds.sql import trial
    from memory.sources.kinds.sql.source import MapSettings, Sql

    settings, ids = registry.checked(KIND, values), _ids([person])
    assert isinstance(settings, MapSettings)
    found = trial.run(Sql("", settings), Subject(ids))
    rows = sum(table.theirs for table in found.tables)
    log.record(actor, Event.MAP_TRIED, subjects=actor.workspace.pseudonyms(ids), rows=rows)
    return found


def marked(text: str, words: Mapping[str, str]) -> str:
    """Returns a map with these unexplained tables marked `shared` or `no personal data`. One with an error stays."""
    from memory.sources.kinds.sql import map_file

    with suppress(ValueError):
        for table, word in words.items():
            text = map_file.with_word(text, table, word)
    return text


def _ids(typed: Sequence[str]) -> tuple[str, ...]:
    """A customer's ID is taken as the database has it, with or without `user:`."""
    given = (each.strip() for each in typed if each.strip())
    prefixed = (
        each if ":" in each or identifiers.is_address(each) else identifiers.USER + each for each in given
    )
    return tuple(map(identifiers.parse_id, prefixed))
