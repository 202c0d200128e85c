"""The request that a ticket has opened before, and filling in what it lacked.

The log tells which details were only assumed, and what staff have corrected or removed since.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from console.audit.actors import Actor
from console.audit.events import Event
from console.audit.models import Entry
from console.desk.models import ErasureRequest, LinkedId, RequestId, RequestKind, State
from console.desk.requests import actions, editing, intake
from console.desk.tickets.rows import DETAILS
from memory.batching import batches
from memory.identity.identifiers import EMAIL, kind_of
from memory.models import Workspace

_HISTORY = (
    Event.REQUEST_OPENED,
    Event.TICKET_RECEIVED,
    Event.REQUEST_EDITED,
    Event.ID_ADDED,
    Event.ID_REMOVED,
)


@dataclass
class Earlier:
    request: ErasureRequest
    named: set[str] = field(default_factory=set)  # Pseudonyms of the IDs that it has or had.
    linked: set[str] = field(default_factory=set)
    prefixes: set[str] = field(default_factory=set)  # Of the IDs that it has.
    kinds: set[str] = field(default_factory=set)  # Those that it has had.
    assumed: set[str] = field(default_factory=set)
    corrected: set[str] = field(default_factory=set)

    def knows(self, value: str) -> bool:
        pseudonym = self._pseudonym(value)
        return pseudonym in self.named or pseudonym in self.linked

    def contradicts(self, ids: Sequence[str]) -> bool:
        """Whether these are another person's: a family may share an address, but not an account."""
        shared = {kind_of(value) for value in ids if self.knows(value)}
        differing = set(map(kind_of, ids)) & self.prefixes - shared
        return bool(differing - {"email"} if shared else differing)

    def missing_ids(self, actor: Actor, ids: Sequence[str]) -> list[str]:
        """Adding one would take back a plan that is submitted, so only an open request lacks any."""
        if self.request.state != State.OPEN or not actions.ADD_ID.allows(actor, self.request):
            return []
        new = [value for value in ids if self._pseudonym(value) not in self.named]
        return [value for value in new if not (value.startswith(EMAIL) and "email" in self.prefixes)]

    def missing_details(self, actor: Actor, stated: Mapping[str, str]) -> dict[str, str]:
        request = self.request
        unsettled = self.assumed - {"kind"} | ({"kind"} if request.kind == RequestKind.UNCLEAR else set())
        unsettled -= self.corrected | ({"regime"} if request.extension or request.identified_on else set())
        found = {
            name: value
            for name, value in stated.items()
            if name in unsettled and value not in ("", RequestKind.UNCLEAR, getattr(request, name))
        }
        return found if found and actions.EDIT.allows(actor, request) else {}

    def fill(self, actor: Actor, ids: Iterable[str], details: Mapping[str, str]) -> None:
        for value in ids:
            intake.add_id(actor=actor, request=self.request, value=value)
        if details:
            kind, regime, language = (details.get(name, "") for name in DETAILS)
            editing.edit(actor=actor, request=self.request, kind=kind, regime=regime, language=language)

    def _pseudonym(self, value: str) -> str:
        return self.request.workspace.pseudonyms([value])[0]


def load(workspace: Workspace, keys: Iterable[int]) -> dict[int, Earlier]:
    """These requests by their keys, oldest first and locked, in four queries for each batch."""
    found: dict[int, Earlier] = {}
    for some in batches(sorted(keys)):
        requests = workspace.erasurerequest_set.filter(pk__in=some).select_related("erasure").order_by("pk")
        requests = requests.select_for_update(of=["self"])
        batch = {request.reference: Earlier(request, kinds={request.kind}) for request in requests}
        found |= {each.request.pk: each for each in batch.values()}
        for row in RequestId.objects.filter(request__in=some).defer("evidence"):
            found[row.request_id].named.add(row.pseudonym)
            found[row.request_id].prefixes.update([kind_of(row.value)] if row.value else [])
        for pk, pseudonym in LinkedId.objects.filter(request__in=some).values_list("request", "pseudonym"):
            found[pk].linked.add(pseudonym)
        entries = Entry.objects.filter(workspace=workspace, reference__in=list(batch), event__in=_HISTORY)
        for reference, event, subjects, facts in entries.values_list(
            "reference", "event", "subjects", "additional_data"
        ):
            earlier, facts = batch[reference], facts or {}
            # An entry's subjects also hold what links gave.
            earlier.named.update(set(subjects.split()) - earlier.linked)
            earlier.assumed.update(facts.get("assumed", "").split("."))
            earlier.kinds.update(facts[name] for name in ("kind", "kind_was") if name in facts)
            if event == Event.REQUEST_EDITED:
                earlier.corrected.update(facts)
    return found
