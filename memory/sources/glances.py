"""A look at one large source for the counts and previews on a person's page, which takes no inventory.

It lists the same items as a survey. It cannot see what is nobody's, or every possible match, and says so. So it never
serves a plan, a copy, a check, or an answer to whether a look-up was complete.
"""

from copy import copy
from dataclasses import replace

from memory.identity import uuids
from memory.identity.subject import Subject
from memory.models import Workspace
from memory.sources.abilities import Indexed
from memory.sources.base import Listing, Source
from memory.sources.findings import Code, Finding
from memory.sources.holdings import Holding, side_by_side
from memory.sources.support import kept_connections
from memory.sources.survey import Survey

LARGE = 5000  # Names. A survey of fewer takes about a tenth of a second.
ONLY_THEIRS = Finding(
    Code.REMARK,
    detail="This source is large, so this shows only what is filed under their IDs. "
    "A request also looks for possible matches, and for data that is tied to nobody.",
)


@kept_connections.for_a_job()
def glance(workspace: Workspace, subject: Subject, source: Source) -> Holding | None:
    """Returns None where a survey is needed: the source is small, or shows nothing of theirs, or raises a doubt."""
    if not isinstance(source, Indexed):
        return None
    quick = copy(source)
    quick.glancing = quick.all_owned = True
    survey = Survey(workspace, _in_every_spelling(subject), finds_nothing=False)

    def ask(_: Source) -> Holding:
        return survey.ask_one(quick) if quick.has_more_than(LARGE) else Holding(source, Listing([]))

    [found] = survey.with_gaps(side_by_side([source], ask))
    if found.error:
        return found
    if found.listing.doubts or not found.listing.items:
        return None
    return replace(found, source=source).noting(ONLY_THEIRS)


def _in_every_spelling(subject: Subject) -> Subject:
    """A survey learns from the inventory how the source spells their UUIDs."""
    ids = {spelling for each in subject.external_ids for spelling in uuids.spellings(each)}
    conversations = {
        source: {each: owners for name, owners in given.items() for each in uuids.spellings(name)} | given
        for source, given in subject.linked.conversations.items()
    }
    linked = replace(subject.linked, conversations=conversations)
    return replace(subject, ids=(*subject.ids, *sorted(ids.difference(subject.ids))), linked=linked)
