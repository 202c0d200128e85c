"""What the cover sheet says, in the person's terms, and which of its parts nobody has filled in."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.contrib.humanize.templatetags.humanize import apnumber
from django.db.models import Q, QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from console.desk import languages
from console.desk.languages import long_date
from console.desk.letters import counts, wording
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
_UNNAMED = gettext_lazy("one of our systems")
_KINDS = {Data.MEMORY: gettext_lazy("Memory"), Data.CONVERSATIONS: gettext_lazy("Conversations")}
_ASKED_FOR: wording.Sentences = {
    RequestKind.ERASURE: gettext_lazy("Erasure"),
    RequestKind.ACCESS: gettext_lazy("A copy"),
    RequestKind.BOTH: gettext_lazy("A copy, then erasure"),
    RequestKind.CORRECTION: gettext_lazy("Correction"),
    RequestKind.RESTRICTION: gettext_lazy("Restriction"),
    RequestKind.OBJECTION: gettext_lazy("Objection"),
    RequestKind.UNCLEAR: gettext_lazy("Something else"),
}
_LEFT_OUT: wording.Sentences = {
    Out.STAFF: gettext_lazy("Left out by staff after review: %(amount)s."),
    Out.REDACTED: gettext_lazy("Passages redacted by staff after review: %(amount)s."),
    Out.SHARED: gettext_lazy(
        "From a channel that other people share, and not cleared for release: %(amount)s."
    ),
    Out.RESTRICTED: gettext_lazy("Restricted, with no consent or legal duty on record: %(amount)s."),
    Out.UNREAD: gettext_lazy(
        "Could not be read, or was changed or deleted before the package was built: %(amount)s."
    ),
    Out.DERIVED: gettext_lazy("A derived record, such as an entry in a search index: %(amount)s."),
}


def not_set(workspace: Workspace, sources: Sequence[Tally]) -> list[str]:
    """The keys of the `PARTS` that would read “not set”."""
    everywhere = set(_rules(workspace).filter(project="", environment="").values_list("kind", "source"))
    unruled = [
        kind.value
        for kind, keys in _COUNTED_AS.items()
        if any(any(map(each.get, keys)) and (kind, each["name"]) not in everywhere for each in sources)
    ]
    return [*(key for key in PARTS if key not in Data.values and not getattr(workspace, key)), *unruled]


def in_words(keys: Iterable[str]) -> list[str]:
    return [PARTS[key] for key in keys]


def sheet(request: ErasureRequest, manifest: Mapping[str, Any], unset: list[str]) -> bytes:
    with translation.override(request.language):
        return readable.render("cover", **_facts(request, manifest, unset)) + readable.END


def _facts(request: ErasureRequest, manifest: Mapping[str, Any], unset: list[str]) -> dict[str, Any]:
    workspace, sources = request.workspace, manifest["sources"]
    # A source with no label of its own has its name as one, which means nothing to the person.
    labels = {
        each["name"]: wording.system(each["name"], each["label"])
        for each in sources
        if each["label"] != each["name"]
    }
    searched = [each["name"] for each in sources if wording.is_in_use(workspace, each["name"])]
    named = [labels[name] for name in searched if name in labels]
    # Those that they gave, and their addresses. The rest are our systems' own keys for them.
    given = request.confirmed_ids()
    known = (
        without_prefix(each)
        for each in manifest["ids"]
        if identifiers.is_external(each) and (each in given or identifiers.address_in(each))
    )
    rules = [
        (rule, languages.number(rule.days), labels.get(rule.source, _UNNAMED)) for rule in _rules(workspace)
    ]
    ids = [each for each in dict.fromkeys(known) if not identifiers.UUID_FORM.fullmatch(each)]
    return {
        "case": request,
        "received": long_date(request.received),
        "today": long_date(timezone.localdate(timezone=workspace.zone)),
        "holdings": _holdings(sources),
        "looked": _where_we_looked(len(searched), named, ids),
        "unread": [
            (labels.get(each["name"], _UNNAMED), wording.about_gaps(map(Finding.load, each["findings"])))
            for each in sources
            if each["notes"]
        ],
        "left_out": [
            _LEFT_OUT[row["reason"]]
            % {"amount": counts.of("places" if row["reason"] == Out.REDACTED else "items", row["count"])}
            for row in manifest["left_out"]
        ],
        "retention": [
            (_KINDS[kind], ruled, kind in unset)
            for kind in Data
            if (ruled := [each for each in rules if each[0].kind == kind]) or kind in unset
        ],
        "earlier": [
            (one.reference, _ASKED_FOR[one.kind], long_date(one.received), _outcome(one))
            for one in _earlier(request, manifest["ids"])
        ],
    }


def _where_we_looked(searched: int, named: list[str], ids: list[str]) -> str:
    systems = "; ".join(named)
    if 0 < len(named) < searched:
        systems = _("including %(systems)s") % {"systems": systems}
    # Translators: systems and ids are each empty, or a space and a list in brackets.
    sentence = ngettext(
        "We looked in a system in which our AI assistants keep memory and conversations%(systems)s, under your "
        "account%(ids)s and any identifier linked to it.",
        "We looked in %(count)s systems in which our AI assistants keep memory and conversations%(systems)s, "
        "under your account%(ids)s and any identifier linked to it.",
        max(searched, 1),
    )
    return sentence % {
        "count": apnumber(searched),
        "systems": systems and f" ({systems})",
        "ids": f" ({', '.join(ids)})" if ids else "",
    }


def _holdings(sources: Sequence[Tally]) -> str:
    """Returns words such as “2 memory files and 1 conversation”, or "" if the package holds nothing."""
    files, records, chats = (sum(each[kind] for each in sources) for kind in _COUNTED)
    some_records = [counts.of("records", records)] if records else []
    words = [counts.of("memory files", files), *some_records, counts.of("conversations", chats)]
    return languages.listed(words) if files or records or chats else ""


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
        return _("Completed in part") if request.outcome == Outcome.PARTIAL else _("Completed")
    ended = {State.REJECTED.value: _("Refused"), State.CANCELLED.value: _("Cancelled")}
    return ended.get(request.state, _("In progress"))
