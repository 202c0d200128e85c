"""An audit entry in plain words: `{% load entries %}`."""

from urllib.parse import quote

from django import template
from django.template.defaultfilters import filesizeformat
from django.urls import reverse

from console.audit.actors import Via
from console.audit.models import Entry
from console.web.templatetags.ui import words

register = template.Library()

_LABELS = {
    "action": "Tried",
    "active": "Access",
    "self_approval": "Self-approval",
    "staff": "Staff member",
    "ids": "IDs",
    "bytes": "Size",
    "size": "Entries signed",
    "statement": "Fingerprint",
    "whole": "Whole member",
    "replayed": "After a restore",
    "last": "Last check",
}
_REASONS = {
    "role": "their role does not allow it",
    "last_admin": "it would leave no admin",
    "other_workspace": "it reaches another workspace",
}


@register.filter
def channel(entry: Entry) -> str:
    return dict(Via.choices).get(entry.via, entry.via)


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
    found = [(key, _detail(key, value)) for key, value in entry.details.items() if value != ""]
    for key, (old, new) in (entry.changes or {}).items():
        created = old is None
        found.append((key, _setting(new) if created else f"from {_setting(old)} to {_setting(new)}"))
    return [(_LABELS.get(key) or words(key), value) for key, value in found]


def _detail(key: str, value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return filesizeformat(value) if key == "bytes" else f"{value:,}"
    code = str(value)
    if key == "action":
        plain = code.removeprefix("page.").replace("_", " ").replace(".", " › ")
        return f"the page {plain}" if code.startswith("page.") else plain
    if key in ("ground", "cause"):
        return code.replace("_", " ")
    if key == "reason":
        return _REASONS.get(code, code.replace("_", " "))
    # Anything else may be a name, which must read exactly as it was written.
    return code


def _setting(value: object) -> str:
    return ("on" if value else "off") if isinstance(value, bool) else str(value)
