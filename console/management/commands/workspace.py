"""Add, list, configure and delete workspaces."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from console.accounts import workspaces
from console.audit.actors import Actor
from console.desk import preferences, removals
from console.desk.languages import Language
from console.desk.models import Regime
from console.erasure import api_deletes
from console.management import shell, terminal
from memory.errors import Invalid
from memory.models import Workspace


class Command(shell.Base):
    help = __doc__

    @shell.subcommand()
    def add(self, name: str) -> terminal.Answer:
        """Create a workspace."""
        shell.prepare_database()
        workspaces.add(name=name)
        return terminal.Answer({"name": name}, f"Created the workspace {name}.")

    @shell.subcommand("list")
    def list_all(self) -> terminal.Answer:
        """List the workspaces."""
        shell.prepare_database()
        rows = list(Workspace.objects.filter(deleted_at=None).values("name", *workspaces.SETTINGS))
        columns = [name.replace("_", " ").capitalize() for name in ["name", *workspaces.SETTINGS]]
        return terminal.Answer(
            {"workspaces": rows},
            terminal.table(columns, [list(map(str, row.values())) for row in rows]),
        )

    @shell.subcommand("set")
    def configure(
        self,
        actor: Actor,
        time_zone: Annotated[str | None, typer.Option("--timezone", help="Such as Europe/Berlin.")] = None,
        self_approval: Annotated[
            bool | None, typer.Option(help="Let one person both ask and approve. Every receipt says so.")
        ] = None,
        require_mfa: Annotated[
            bool | None, typer.Option(help="Make its staff set up two-factor authentication.")
        ] = None,
        holidays: Annotated[str | None, typer.Option(help="Such as DE or GB-ENG. Empty for none.")] = None,
        organisation: Annotated[str | None, typer.Option(help="The name that signs letters.")] = None,
        contact: Annotated[str | None, typer.Option(help="Where people can reply to a letter.")] = None,
        purposes: Annotated[
            str | None, typer.Option(help="Why your agents keep people's data, for access packages.")
        ] = None,
        recipients: Annotated[str | None, typer.Option(help="Who receives it, for access packages.")] = None,
        automated_decisions: Annotated[
            str | None, typer.Option(help="Any that rest on it, for access packages.")
        ] = None,
        safeguards: Annotated[
            str | None, typer.Option(help="For its transfer abroad, for access packages.")
        ] = None,
        regime: Annotated[Regime | None, typer.Option(help="The law of a request that names none.")] = None,
        language: Annotated[
            Language | None, typer.Option(help="The language of one that names none.")
        ] = None,
        request_page: Annotated[bool | None, typer.Option(help="Let people ask on a public page.")] = None,
    ) -> terminal.Answer:
        """Change a workspace's settings."""
        given = {"time_zone": time_zone, "self_approval": self_approval, "require_mfa": require_mfa}
        given |= {"holiday_calendar": holidays, "organisation": organisation, "contact": contact}
        given |= {"purposes": purposes, "recipients": recipients}
        given |= {"automated_decisions": automated_decisions, "safeguards": safeguards}
        usual = {"regime": regime.value if regime else "", "language": language.value if language else ""}
        workspaces.configure(
            actor=actor, **{name: value for name, value in given.items() if value is not None}
        )
        preferences.configure(actor=actor, request_page=request_page, **usual)
        now = {
            name: getattr(actor.workspace, name) for name in (*workspaces.SETTINGS, *usual, "request_page")
        }
        now["request_page_url"] = preferences.page_url(actor.workspace) if now["request_page"] else None
        return terminal.Answer(now, *(f"{name}: {value}" for name, value in now.items() if value is not None))

    @shell.subcommand()
    def letters(
        self,
        actor: Actor,
        language: Language,
        opening: Annotated[str | None, typer.Option(help="Follows the greeting. Empty for none.")] = None,
        closing: Annotated[
            str | None, typer.Option(help="Comes before the signature. Empty for none.")
        ] = None,
    ) -> terminal.Answer:
        """Add your own words to the letters in one language."""
        preferences.set_words(actor=actor, language=language.value, opening=opening, closing=closing)
        now = {"opening": "", "closing": ""} | actor.workspace.letter_texts[language.value]
        return terminal.Answer(now, *(f"{name}: {value}" for name, value in now.items()))

    @shell.subcommand()
    def delete(self, name: str) -> terminal.Answer:
        """Erase a workspace's built-in store and close it for good. Its log and receipts stay."""
        actor = shell.actor(name, None)
        if actor.workspace.deleted_at:
            raise Invalid(f"The workspace “{name}” has already been deleted. Its log and receipts stay.")
        if sys.stdin.isatty() and typer.prompt("This cannot be undone. Type its name", err=True) != name:
            raise Invalid("That is not its name, so nothing was deleted.")
        erasure = removals.delete_workspace(actor=actor)
        deleted = api_deletes.counted(erasure)
        return terminal.Answer(
            {"name": name, **asdict(deleted)},
            f"Deleted {name}, with {deleted.files:,} files and {deleted.conversations:,} conversations.",
            f"Its receipt is {erasure.reference}."
            if erasure.outcome
            else "The scrub is blocked; a server retries it.",
            incomplete=not erasure.outcome,
        )
