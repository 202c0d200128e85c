"""An audit entry in plain words: `{% load entries %}`."""

from importlib import import_module
from typing import Any
from urllib.parse import quote

from django import template
from django.db.models import TextChoices
from django.template.defaultfilters import filesizeformat
from django.urls import reverse
from django.utils.html import strip_tags
from django.utils.text import capfirst

from console.accounts import guard
from console.audit.actors import Via
from console.audit.events import Event
from console.audit.models import Entry
from console.desk.languages import Language
from console.desk.letters import writing
from console.desk.models import VERIFICATIONS, Cause, Extension, Refusal, Regime, RequestKind, TaskKind
from console.desk.requests.loose_ends import LooseEnd
from console.erasure.models import Ground
from console.people.models import Basis, Reason
from console.web.templatetags.ui import day, source_name, tag, words

register = template.Library()

for _module in ("console.desk.replay", "console.people.imports"):  # No page imports these, with their labels.
    import_module(_module)

_LABELS = {
    "action": "Tried",
    "active": "Access",
    "bytes": "Size",
    "found_again": "Found, not counting data that is knowingly kept",
    "ids": "IDs",
    "last": "No more checks are due",
    "again": "To be tried again",
    "mail": "E-mail",
    "regime": "Law",
    "regime_was": "Law was",
    "replayed": "After a restore",
    "require_mfa": "Two-factor required",
    "self_approval": "Self-approval",
    "self_approved": "Self-approved",
    "size": "Entries signed",
    "staff": "Staff member",
    "statement": "Fingerprint",
    "unknown": "Sources not checked",
    "whole": "All their data",
    "scope": "Covers",
    "personal": "May name the person",
    "listing": "List",
}
# What a code means: under one key in any event, or in one event only.
_CHOICES: dict[str | tuple[str, str], type[TextChoices]] = {
    "basis": Basis,
    "cause": Cause,
    "exception": Ground,
    "ground": Ground,
    "kind_was": RequestKind,
    "language": Language,
    "language_was": Language,
    "mail": writing.LetterKind,
    "purpose": Reason,
    "regime": Regime,
    "regime_was": Regime,
    (Event.EXTENDED, "reason"): Extension,
    (Event.LETTER_VIEWED, "kind"): writing.LetterKind,
    (Event.REJECTED, "reason"): Refusal,
    (Event.REQUEST_EDITED, "kind"): RequestKind,
    (Event.SUBMISSION_RECEIVED, "kind"): RequestKind,
    (Event.REQUEST_OPENED, "kind"): RequestKind,
    (Event.TASK_ADDED, "kind"): TaskKind,
    (Event.TASK_CLOSED, "kind"): TaskKind,
}
_REFUSALS = {
    "data_subject": "the request is about them",
    "copy_owed": "the person is owed a copy of it",
    "not_approved": "no officer had approved the package",
    "held": "a legal hold covers it",
    "last_admin": "it would leave no admin",
    "no_purpose": "they had given no purpose",
    "old_sign_in": "their sign-in was too long ago",
    "other_workspace": "it reaches another workspace",
    "restricted": "no consent or legal duty was recorded",
    "role": "their role does not allow it",
    "second_person": "it needs a second person",
    "wrong_state": "the request’s state does not allow it",
}
# Under any other key a value may be a name, which must read exactly as it was written.
_CODES = {"kind", "listing", "policy", "reason", "scope", "state", "view", "why"}
_CRYPTOGRAPHY = {"statement", "plan", "digest", "signed_root", "signed_size", "generation"}
_SIGNINGS = (Event.CHECKPOINT_TAKEN, Event.LOG_EXPORTED, Event.RECEIPT_TAKEN)  # Their size is the log's.
_CHANNELS = {Via.SHELL.value: "Server’s command line", Via.WORKER.value: "Automatic"}
_RECEIPT_WORDS = {
    "keyed hashes of": "coded stand-ins for",
    "The ledger": "A separate record",
    "member records": "lists of IDs",
    "member record": "list of IDs",
}
_PLAIN_CODES = {
    ("kind", "identity"): "list of IDs",
    ("scope", "person"): "their data, apart from any that is kept",
}
_DATES = {"due", "on", "received", "received_was", "review_on", "since", "until"}


@register.filter
def channel(entry: Entry) -> str:
    return (dict(Via.choices) | _CHANNELS).get(entry.via, entry.via)


@register.filter
def address(reference: str) -> str:
    """The page of a hold, of an erasure that has no request, or of a request."""
    if reference.startswith("H-"):
        return reverse("holds", query={"reference": reference})
    # Not `reverse`, which would fail on a reference that was tampered with and so hide its entry.
    return f"/{'receipts' if reference.startswith('E-') else 'requests'}/{quote(reference, safe='')}/"


@register.filter
def facts(entry: Entry) -> list[tuple[str, str]]:
    """The entry's details and changes, each as a label and a value."""
    details = {key: value for key, value in entry.details.items() if not _is_cryptography(entry, key)}
    if "size" in details:
        details["bytes"] = details.pop("size")
    for key in ("unknown", "deletes_under_way", "kept_by_hold", "entries", "last"):
        if details.get(key) == 0:
            del details[key]
    if entry.event == Event.RECHECKED and "found" in details:
        details["found_again"] = details.pop("found")
    found = [(key, _detail(entry.event, key, value)) for key, value in details.items() if value != ""]
    for key, (old, new) in (entry.changes or {}).items():
        created = old is None
        if key in ("project", "environment"):  # Of a rule.
            old, new = ("all" if each == "" else each for each in (old, new))
        found.append((key, _setting(new) if created else f"from {_setting(old)} to {_setting(new)}"))
    return [(_LABELS.get(key) or words(key), value) for key, value in found]


@register.filter
def cryptography(entry: Entry) -> list[tuple[str, str]]:
    """The details that `facts` leaves out, since they matter only to someone who checks a proof."""
    return [
        (_LABELS.get(key) or words(key), _detail(entry.event, key, value))
        for key, value in entry.details.items()
        if _is_cryptography(entry, key)
    ]


@register.filter
def of_request(found: dict[str, list[LooseEnd]], reference: str) -> list[LooseEnd]:
    return found.get(reference, [])


@register.filter
def source_title(source: dict[str, Any]) -> str:
    """Of a source in a receipt."""
    name, label = source["name"], source.get("label")
    return f"{capfirst(label)} ({source_name(name)})" if label and label != name else source_name(name)


@register.filter
def plain_receipt(sentence: str) -> str:
    """A sentence from a receipt of any release. The signed words stay in its file."""
    for signed, plain in _RECEIPT_WORDS.items():
        sentence = sentence.replace(signed, plain)
    return sentence


def _is_cryptography(entry: Entry, key: str) -> bool:
    return key in _CRYPTOGRAPHY or (key == "size" and entry.event in _SIGNINGS)


def _detail(event: str, key: str, value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return filesizeformat(value) if key == "bytes" else f"{value:,}"
    code = str(value)
    plain = code.replace("_", " ")
    if choices := _CHOICES.get((event, key)) or _CHOICES.get(key):
        return str(dict(choices.choices).get(code, plain))
    if key == "source":
        return source_name(code)
    if (key, code) in _PLAIN_CODES:
        return _PLAIN_CODES[key, code]
    if key == "result":
        return strip_tags(tag(code))
    if key == "method":
        return str(VERIFICATIONS.get(code, plain))
    if key == "action":
        return guard.LABELS.get(code, plain)
    if (event, key) == (Event.REFUSED, "reason"):
        return _REFUSALS.get(code, plain)
    return day(code) if key in _DATES else plain if key in _CODES else code


def _setting(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return "nothing" if value in ("", None, {}, "{}") else str(value)
