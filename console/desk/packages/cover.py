"""What the cover sheet says, in the person's terms, and which of its parts nobody has filled in."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.db.models import Q, QuerySet
from django.template.defaultfilters import pluralize
from django.utils import timezone

from console.desk.letters import wording
from console.desk.models import ErasureRequest, LinkedId, RequestId, RequestKind, State
from console.desk.packages import readable
from console.desk.packages.contents import Out
from console.erasure.models import Outcome
from console.upkeep.models import Data, RetentionRule
from memory.identity import identifiers
from memory.identity.names import without_prefix
from memory.models import Workspace
from memory.sources.findings import Finding

Tally = Mapping[str, Any]  # A source's name and counts, as in the manifest.

# By the workspace's setting, or the kind of data that needs a retention rule.
PARTS = {
    "purposes": "Why the data is processed",
    "recipients": "Who receives it",
    "automated_decisions": "Automated decisions",
    "safeguards": "Safeguards for transfers abroad",
    Data.MEMORY.value: "How long memory is kept",
    Data.CONVERSATIONS.value: "How long conversations are kept",
}
_COUNTED_AS = {Data.MEMORY: ("files", "records"), Data.CONVERSATIONS: ("conversations",)}
_COUNTED = ("files", "records", "conversations")
_UNNAMED = "one of our systems"
_ASKED_FOR: dict[str, str] = {
    RequestKind.ERASURE: "Erasure",
    RequestKind.ACCESS: "A copy",
    RequestKind.BOTH: "A copy, then erasure",
    RequestKind.CORRECTION: "Correction",
    RequestKind.RESTRICTION: "Restriction",
    RequestKind.OBJECTION: "Objection",
    RequestKind.UNCLEAR: "Something else",
}


def not_set(workspace: Workspace, sources: Sequence[Tally]) -> list[str]:
    """The keys of the `PARTS` that would read “not set”."""
    everywhere = set(_rules(workspace).filter(project="", environment="").values_list("kind", "source"))
    unruled = [
        kind.value
        for kind, counts in _COUNTED_AS.items()
        if any(any(map(each.get, counts)) and (kind, each["name"]) not in everywhere for each in sources)
    ]
    return [*(key for key in PARTS if key not in Data.values and not getattr(workspace, key)), *unruled]


def in_words(keys: Iterable[str]) -> list[str]:
    return [PARTS[key] for key in keys]


def sheet(request: ErasureRequest, manifest: Mapping[str, Any], unset: list[str]) -> bytes:
    workspace, sources = request.workspace, manifest["sources"]
    # A source with no label of its own has its name as one, which means nothing to the person.
    labels = {each["name"]: each["label"] for each in sources if each["label"] != each["name"]}
    searched = [each["name"] for each in sources if wording.is_in_use(workspace, each["name"])]
    named = [labels[name] for name in searched if name in labels]
    # Those that they gave, and their addresses. The rest are our systems' own keys for them.
    given = request.confirmed_ids()
    known = (
        without_prefix(each)
        for each in manifest["ids"]
        if identifiers.is_external(each) and (each in given or identifiers.address_in(each))
    )
    rules = [(rule, labels.get(rule.source, _UNNAMED)) for rule in _rules(workspace)]
    facts = {
        "case": request,
        "today": timezone.localdate(timezone=workspace.zone),
        "ids": [each for each in dict.fromkeys(known) if not identifiers.UUID_FORM.fullmatch(each)],
        "holdings": _holdings(sources),
        "system_count": len(searched),
        "labels": named,
        "unnamed": len(named) < len(searched),
        "unread": [
            (labels.get(each["name"], _UNNAMED), wording.about_gaps(map(Finding.load, each["findings"])))
            for each in sources
            if each["notes"]
        ],
        "left_out": [
            (row["meaning"], row["count"], "place" if row["reason"] == Out.REDACTED else "item")
            for row in manifest["left_out"]
        ],
        "retention": [
            (kind.label, ruled, kind in unset)
            for kind in Data
            if (ruled := [(rule, label) for rule, label in rules if rule.kind == kind]) or kind in unset
        ],
        "earlier": [(one, _ASKED_FOR[one.kind], _outcome(one)) for one in _earlier(request, manifest["ids"])],
        "rights": request.law.rights,
        "regulator": request.law.regulator,
    }
    return readable.render("cover", **facts) + readable.END


def _holdings(sources: Sequence[Tally]) -> str:
    """Returns words such as “2 memory files and 1 conversation”, or "" if the package holds nothing."""
    files, records, chats = (sum(each[kind] for each in sources) for kind in _COUNTED)
    some_records = f", {records} record{pluralize(records)}" if records else ""
    words = f"{files} memory file{pluralize(files)}{some_records} and {chats} conversation{pluralize(chats)}"
    return words if files or records or chats else ""


def _rules(workspace: Workspace) -> QuerySet[RetentionRule]:
    return RetentionRule.objects.filter(workspace=workspace, enabled=True)


def _earlier(request: ErasureRequest, ids: list[str]) -> Iterable[ErasureRequest]:
    """Returns their earlier requests, by IDs that are theirs alone: others ask about the same channel too."""
    own = [one for one in ids if not (identifiers.is_shared(one) or one.startswith(identifiers.CONVERSATION))]
    pseudonyms = request.workspace.pseudonyms(own)
    named = RequestId.objects.filter(pseudonym__in=pseudonyms, confirmed=True).values("request")
    linked = LinkedId.objects.filter(pseudonym__in=pseudonyms).values("request")
    theirs = ErasureRequest.objects.filter(Q(pk__in=named) | Q(pk__in=linked), workspace=request.workspace)
    before = Q(pk__lt=request.pk) | Q(received__lt=request.received)
    return theirs.filter(before, cause="").order_by("received", "pk")


def _outcome(request: ErasureRequest) -> str:
    if request.state == State.COMPLETED:
        return "Completed in part" if request.outcome == Outcome.PARTIAL else "Completed"
    ended = {State.REJECTED.value: "Refused", State.CANCELLED.value: "Cancelled"}
    return ended.get(request.state, "In progress")
