"""Each memory file's section of the readable copy. A template would take longer than all else in a package."""

from datetime import date, datetime
from html import escape

from django.utils import timezone, translation
from django.utils.translation import gettext as _

from console.desk.languages import long_date
from memory.sources.base import Item


class FileSections:
    """It writes in the language and time zone that were active when it was made."""

    def __init__(self) -> None:
        self._language, self._zone = translation.get_language(), timezone.get_current_timezone()
        self._days: dict[date, str] = {}
        self._supplied, self._updated = _("Provided by our staff"), _("Updated %(updated)s")
        self._path = _("In the package as <code>%(path)s</code>")
        self._binary = _("This file is not UTF-8 text. Open it from the package.")
        self._template = _(
            "<b>Untouched template.</b> Every person’s memory starts with this text, "
            "and nothing about you was added to it."
        )

    def section(self, anchor: str, item: Item, name: str, path: str, text: str | None) -> str:
        """`text` is None for a binary file."""
        supplied = "" if item.owner else f"{self._supplied} · "
        updated = f"{self._when(item.updated_at)} · " if item.updated_at else ""
        place = self._path % {"path": escape(path)}
        template = f"<p>{self._template}</p>" if item.is_template else ""
        body = f"<p>{self._binary}</p>" if text is None else f'<pre dir="auto">\n{escape(text)}</pre>'
        return (
            f'<section id="{anchor}">\n<h3>{escape(name)}</h3>\n<p class="about">{supplied}\n'
            f"{updated}{place}</p>\n{template}\n{body}\n</section>\n"
        )

    def _when(self, moment: datetime) -> str:
        moment = moment.astimezone(self._zone) if timezone.is_aware(moment) else moment
        if (day := moment.date()) not in self._days:
            with translation.override(self._language):
                self._days[day] = long_date(day)
        time = f"{moment.hour:02}:{moment.minute:02} {moment.tzname() or ''}"
        return self._updated % {"updated": escape(f"{self._days[day]}, {time}")}
