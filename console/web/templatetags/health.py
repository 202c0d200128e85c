"""For the Memory health pages: `{% load health %}`."""

from django import template

from console.web.transcript import visible
from memory.health import report
from memory.health.entries import Entry

register = template.Library()


@register.filter
def quoted(entry: Entry) -> str:
    """The start of an entry, with any likely secret masked."""
    return visible(report.excerpt(entry.text))
