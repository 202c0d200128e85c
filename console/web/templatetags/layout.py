"""The markup that many pages repeat, in every template. Every argument is escaped."""

from django import template
from django.forms import BoundField, Field
from django.forms.utils import flatatt
from django.shortcuts import resolve_url
from django.template.defaulttags import CsrfTokenNode
from django.utils.html import format_html, format_html_join

register = template.Library()


@register.simple_block_tag
def table(content: str, *columns: str, label: str, css: str = "", prose: bool = False) -> str:
    """A table that scrolls sideways. Given `columns`, the content is its rows, and otherwise all of it.

    A column is a heading, with `|number` or `|end` to align it or `|hidden` to hide it. Empty ones are left out.
    """
    if columns:
        headings = format_html_join("", "{}", ([_heading(column)] for column in columns if column))
        content = format_html("<thead><tr>{}</tr></thead><tbody>{}</tbody>", headings, content)
    region = {
        "class": "table prose" if prose else "table",
        "role": "region",
        "aria-label": label,
        "tabindex": 0,
    }
    return format_html("<div{}><table{}>{}</table></div>", flatatt(region), _class(css), content)


@register.simple_block_tag(takes_context=True)
def form(
    context: template.Context,
    content: str,
    button: str,
    cancel: str = "",
    action: str = "",
    css: str = "",
    multipart: bool = False,
) -> str:
    """A form that posts its content, with one primary button. `cancel` and `action` are routes or URLs."""
    attributes = {"action": resolve_url(action) if action else None, "class": css or None}
    attributes["enctype"] = "multipart/form-data" if multipart else None
    leave = "Go back" if button.startswith("Cancel") else "Cancel"
    link = format_html(' <a href="{}">{}</a>', resolve_url(cancel), leave) if cancel else ""
    actions = format_html(
        '<div class="actions"><button class="button primary">{}</button>{}</div>', button, link
    )
    token = CsrfTokenNode().render(context)
    return format_html(
        '<form method="post"{} novalidate>{}{}{}</form>', flatatt(attributes), token, content, actions
    )


@register.simple_block_tag
def capture(content: str) -> str:
    """Render the content once, to use it twice: `{% capture as name %}…{% endcapture %}`."""
    return content


@register.filter
def for_screen_readers(text: object) -> str:
    """Hidden words that tell one row's link from the next: `Remove{{ name|for_screen_readers }}`."""
    return format_html('<span class="visually-hidden"> {}</span>', text)


@register.filter
def error_link(field: BoundField, error: str) -> str:
    """An error as a link to its field, or to the first of its choices. Django's own message gets the label."""
    generic = error == Field.default_error_messages["required"]
    text = f"{field.label}: {error.lower()}" if generic else error
    return format_html('<a href="#{}">{}</a>', field.id_for_label or f"{field.auto_id}_0", text)


def _heading(column: str) -> str:
    text, _, style = column.partition("|")
    if style == "hidden":
        return format_html('<th scope="col"><span class="visually-hidden">{}</span></th>', text)
    return format_html('<th scope="col"{}>{}</th>', _class(style), text)


def _class(names: str) -> str:
    return flatatt({"class": names or None})
