"""A suggestion in words: what to do, what it gains, and its button. None of the words quotes memory."""

from collections.abc import Sequence
from typing import NamedTuple

from django.template.defaultfilters import filesizeformat

from console.upkeep.cleanup_advice import Concern, Suggestion
from memory.health import plans

SHOWN = 3  # Pairs in view. The others are folded.
LISTED = 50


class Worded(NamedTuple):
    title: str
    gain: str
    button: str
    view: str  # Where the button leads.
    suggestion: Suggestion

    @property
    def slug(self) -> str:
        return self.suggestion.concern.name.lower()

    @property
    def refs(self) -> Sequence[str]:
        return [entry.ref for entry in self.suggestion.remove[:LISTED]]


def worded(suggestion: Suggestion) -> Worded:
    def some(one: str, several: str) -> str:
        return f"{suggestion.count:,} {one if suggestion.count == 1 else several}"

    freed, files = filesizeformat(suggestion.freed), some("file that is", "files that are")
    shorter = ", and the agent is sent less with every request" if suggestion.changes_prompt else ""
    words = {
        Concern.SECRETS: (
            f"Remove {some('likely password or key', 'likely passwords or keys')}",
            "The agent can no longer repeat what is removed. Copies may remain, so have each one changed too.",
            "Review and remove",
            "trim",
        ),
        Concern.OVER_LIMIT: (
            f"Shorten {files} over the limit",
            "Past its limit, the agent may miss the end of a file or be unable to add to it.",
            "Choose entries",
            "trim",
        ),
        Concern.CONFLICTS: (
            f"Settle {some('possible contradiction', 'possible contradictions')}",
            "The agent stops getting two answers to one question. If both are right, leave them.",
            "Compare them",
            "report",
        ),
        Concern.BROKEN_LINKS: (
            f"Remove {some('link to a missing note', 'links to missing notes')}",
            "The agent stops looking for notes that are not there.",
            "Review and remove",
            "trim",
        ),
        Concern.REPEATS: (
            f"Remove {some('repeated entry', 'repeated entries')}",
            f"Frees {freed}{shorter}. Another entry still says the same.",
            "Review and remove",
            "dedupe",
        ),
        Concern.NEAR_LIMIT: (
            f"Make room in {files} nearly full",
            "The agent keeps room for new notes.",
            "Choose entries",
            "trim",
        ),
        Concern.SNAPSHOTS: (
            f"Delete {some('old snapshot', 'old snapshots')}",
            f"Frees {freed}. These are the agent’s own safety copies, and the newest {plans.KEEP} of each file stay.",
            "Review and delete",
            "prune",
        ),
    }
    return Worded(*words[suggestion.concern], suggestion)
