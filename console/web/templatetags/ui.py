"""The small pieces that pages share, in every template."""

import datetime
import re

from django import template
from django.contrib.messages.storage.base import Message
from django.utils import dateformat, timezone
from django.utils.html import escape, format_html
from django.utils.safestring import mark_safe
from django.utils.text import capfirst

from console.erasure.models import Hold
from console.web import transcript
from memory.identity.identifiers import DEFAULT_ENVIRONMENT, DEFAULT_PROJECT, EMAIL, MEMBER
from memory.sources.kinds import builtin

register = template.Library()

_TONES = {
    "info": ["running", "awaiting_approval", "hold_released"],
    "good": ["completed", "complete", "verified", "active"],
    "warn": ["needs_attention", "partial", "attested", "retained", "unsupported", "held", "returned"],
    "bad": ["failed", "overdue"],
    "unknown": ["unknown", "could_not_check"],
}
# What a code means to someone at the desk. Programs and receipts keep the codes.
_MEANINGS = {
    "verified": "Checked, none left",
    "attested": "Gone on someone’s word",
    "retained": "Kept",
    "unsupported": "Some may remain",
}
_ID_KINDS = {"anon": "Visitor ID", "conv": "Conversation ID", "email": "E-mail address", "user": "Account ID"}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words}


@register.filter
def when(moment: datetime.datetime | str | None, precision: str = "minutes") -> str:
    """`4 Mar 2026, 14:05 CET`, in the workspace's time zone. `|when:"seconds"` adds seconds."""
    if not moment:
        return ""
    local = timezone.localtime(datetime.datetime.fromisoformat(moment) if isinstance(moment, str) else moment)
    text = dateformat.format(local, "j M Y, H:i:s T" if precision == "seconds" else "j M Y, H:i T")
    return format_html('<time datetime="{}">{}</time>', local.isoformat(timespec="seconds"), text)


@register.filter
def day(date: datetime.date | str | None) -> str:
    """`4 Mar 2026`. A moment gives its date in the workspace's time zone. Text that is no ISO date stays."""
    if not date:
        return ""
    if isinstance(date, str):
        try:
            date = datetime.date.fromisoformat(date)
        except ValueError:
            return str(date)
    if isinstance(date, datetime.datetime):
        date = timezone.localdate(date)
    return format_html('<time datetime="{}">{}</time>', date.isoformat(), dateformat.format(date, "j M Y"))


@register.filter
def words(code: object) -> str:
    """`needs_attention` as `Needs attention`."""
    return capfirst(str(code).replace("_", " "))


@register.filter
def with_code(sentence: str) -> str:
    """A sentence that the shell shows too, with its commands in backticks."""
    return mark_safe(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(sentence)))


@register.filter
def through(via: str) -> str:
    """How someone acted, to follow their name."""
    ways = {"web": "in the browser", "shell": "on the server’s command line", "api": "through the API"}
    return "on a public page" if via == "public" else ways.get(via, "automatically")


def meaning(code: str) -> str:
    return _MEANINGS.get(code) or words(code)


@register.simple_tag
def tag(word: str, label: str = "", tone: str = "") -> str:
    """A state or result, in the tone that it has on every page."""
    tone = tone or _TONE_OF.get(word, "neutral")
    return format_html('<span class="tag {}">{}</span>', tone, label or meaning(word))


@register.filter
def who(actor_name: str) -> str:
    """An actor's name in the log, in plain words."""
    kind, _, name = actor_name.partition(":")
    plain = {"staff": name, "key": f"API key {name}", "operator": "A server admin", "system": "Expunge"}
    return "The person" if kind == "requester" else plain.get(kind, actor_name)


@register.filter
def by_whom(actor_name: str) -> str:
    """As `who`, inside a sentence."""
    said = who(actor_name)
    return said[0].lower() + said[1:] if actor_name.partition(":")[0] in ("operator", "requester") else said


@register.filter
def source_name(name: str) -> str:
    return builtin.shown(name)


@register.simple_tag
def place_name(source: str, project: str, environment: str) -> str:
    """A source, with the project and environment only where they are not the usual ones."""
    unusual = [
        each
        for each, usual in ((project, DEFAULT_PROJECT), (environment, DEFAULT_ENVIRONMENT))
        if each != usual
    ]
    return " · ".join(filter(None, [source_name(source), *unusual]))


@register.filter(is_safe=True)
def plain_id(value: str) -> str:
    """An address with no prefix. A `member:` ID is Expunge's own, and means nothing to a reader."""
    return "Expunge’s own ID for them" if value.startswith(MEMBER) else value.removeprefix(EMAIL)


@register.filter
def notice_tone(message: Message) -> str:
    """The class of the notice that shows a message."""
    return {"success": "good", "warning": "warn", "error": "bad"}.get(message.level_tag, "info")


@register.filter
def hold_scope(hold: Hold) -> str:
    """`All their data`, or such as `Only in website, environment staging`."""
    if hold.whole:
        return "All their data"
    parts = [source_name(hold.source)] * bool(hold.source)
    parts += [f"{name} {value}" for name in ("project", "environment") if (value := getattr(hold, name))]
    return f"Only in {', '.join(parts)}"


@register.filter
def id_kind(kind: str) -> str:
    """`conv` as `Conversation ID (conv)`. A kind of the workspace's own stays as it is."""
    return f"{_ID_KINDS[kind]} ({kind})" if kind in _ID_KINDS else kind


register.filter("visible", transcript.visible)
