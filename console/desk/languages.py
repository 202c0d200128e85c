"""The languages in which the person is written to."""

from django.db import models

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
