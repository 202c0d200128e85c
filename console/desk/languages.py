"""The languages in which the person is written to, and how the active one writes dates, numbers and lists."""

from collections.abc import Iterable
from datetime import date
from typing import Literal

from babel.dates import format_date
from babel.lists import format_list
from babel.numbers import format_decimal
from django.db import models
from django.utils import translation

from memory.errors import Invalid


class Language(models.TextChoices):
    """Labelled for staff, who work in English."""

    ENGLISH = "en", "English"
    GERMAN = "de", "German"
    FRENCH = "fr", "French"
    SPANISH = "es", "Spanish"
    PORTUGUESE = "pt", "Portuguese"
    ITALIAN = "it", "Italian"
    DUTCH = "nl", "Dutch"


def check(language: str) -> str:
    if language not in Language.values:
        raise Invalid(f"The language must be one of: {', '.join(Language.values)}.", field="language")
    return language


def long_date(day: date) -> str:
    french_first = _locale() == "fr" and day.day == 1
    return format_date(day, "d'er' MMMM y" if french_first else "long", _locale())


def number(count: int) -> str:
    return format_decimal(count, locale=_locale())


def listed(items: Iterable[str], style: Literal["standard", "or"] = "standard") -> str:
    """Such as “a, b and c”; empty for nothing."""
    return format_list(list(items), style, _locale())


def _locale() -> str:
    language = (translation.get_language() or Language.ENGLISH).partition("-")[0]
    return "en_GB" if language == Language.ENGLISH else language
