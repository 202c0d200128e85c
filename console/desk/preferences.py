"""A workspace's own ways with the person: its usual law and language, its words in letters, and its public page."""

from django.urls import reverse

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk import languages
from console.desk.mail import challenges, smtp
from console.desk.models import Regime
from memory.errors import Invalid
from memory.identity import identifiers
from memory.models import Workspace

MAX_TEXT = 2000


@action(May.MANAGE, "preferences.configure", "Change the settings for replies")
def configure(
    *, actor: Actor, regime: str = "", language: str = "", request_page: bool | None = None
) -> None:
    """Change whichever are given."""
    workspace = actor.workspace
    if regime and regime not in Regime.values:
        raise Invalid(f"The law must be one of: {', '.join(Regime.values)}.", field="regime")
    if request_page and not workspace.request_page:
        smtp.require()
        if not workspace.organisation:
            raise Invalid(
                "Name your organisation first, so that visitors know whose page it is.", field="request_page"
            )
    workspace.regime = regime or workspace.regime
    workspace.language = languages.check(language or workspace.language)
    workspace.request_page = workspace.request_page if request_page is None else request_page
    with log.changing(actor, Event.SETTINGS_CHANGED):
        workspace.save(update_fields=["regime", "language", "request_page"])


@action(May.MANAGE, "preferences.set_words", "Change the opening and closing of letters")
def set_words(*, actor: Actor, language: str, opening: str | None = None, closing: str | None = None) -> None:
    """For letters in one language. Empty text removes it."""
    workspace, given = actor.workspace, {"opening": opening, "closing": closing}
    texts = {
        name: identifiers.check_text(text.replace("\r\n", "\n"), name, MAX_TEXT)
        for name, text in given.items()
        if text is not None
    }
    with log.changing(actor, Event.SETTINGS_CHANGED):
        workspace.lock()
        workspace.refresh_from_db(fields=["letter_texts"])
        own = workspace.letter_texts.get(languages.check(language), {}) | texts
        workspace.letter_texts = workspace.letter_texts | {language: own}
        workspace.save(update_fields=["letter_texts"])


def page_url(workspace: Workspace) -> str:
    return challenges.public_url(reverse("public-ask", args=[workspace.name]))
