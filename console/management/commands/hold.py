"""Place, review, export and release legal holds."""

from datetime import datetime
from typing import Annotated, Any

import typer

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk import hold_export
from console.desk.requests import rechecks
from console.erasure import holds
from console.erasure.models import Ground, Hold
from console.management import shell, terminal
from memory.sources.findings import in_words

Ref = Annotated[str, typer.Argument(metavar="REF", help="The hold's reference.")]
_REVIEW = typer.Option("--review", formats=["%Y-%m-%d"], help="When to look at it again.")


class Command(shell.Base):
    help = __doc__

    @shell.subcommand()
    def place(
        self,
        actor: Actor,
        identifier: Annotated[str, typer.Argument(metavar="ID")],
        reason: Annotated[str, typer.Option(help="Stored encrypted, and shown until the release.")],
        ground: Ground = Ground.LEGAL_CLAIMS,
        owner: Annotated[str, typer.Option(help="Who answers for it. Default: you.")] = "",
        review: Annotated[datetime | None, _REVIEW] = None,
        source: Annotated[str, typer.Option(help="Hold only this source.")] = "",
        project: Annotated[str, typer.Option(help="Hold only this project.")] = "",
        environment: Annotated[str, typer.Option(help="Hold only this environment.")] = "",
    ) -> terminal.Answer:
        """Stop anything from deleting a member's data, or one scope of it."""
        hold = holds.place(
            actor=actor,
            identifier=identifier,
            reason=reason,
            ground=ground.value,
            owner=owner,
            review_on=review.date() if review else None,
            source=source,
            project=project,
            environment=environment,
        )
        covers, unknown = holds.coverage(actor=actor, hold=hold)
        return terminal.Answer(
            _summary(actor, hold) | {"covers": covers, "overtaken_by": hold.overtaken_by},
            f"Placed {hold.reference}, to be reviewed on {hold.review_on}.",
            f"It covers {in_words(covers)}." if covers else "",
            "" if covers or unknown else "It covers nothing now. Check the spelling.",
            *(f"{name} could not be checked in full. {why}" for name, why in unknown.items()),
            *hold.overtaken_by,
            holds.OUTSIDE if source != "builtin" and actor.workspace.sources.exists() else "",
            incomplete=bool(hold.overtaken_by),
        )

    @shell.subcommand()
    def export(self, actor: Actor, reference: Ref, output: terminal.Output) -> terminal.Answer:
        """Write a ZIP of what a hold covers, with every version kept since it was placed."""
        with terminal.writing(output) as stream:
            made = hold_export.export(actor=actor, reference=reference)
            stream.writelines(made.chunks())
        versions = sum("replaced_at" in each for each in made.files)
        data = {"reference": made.hold.reference, "output": str(output), "items": len(made.files) - versions}
        return terminal.Answer(
            data | {"versions": versions, "incomplete": made.gaps},
            f"Wrote {output}. Items: {data['items']:,}. Earlier versions: {versions:,}.",
            *(f"Not complete. {name}: {' '.join(notes)}" for name, notes in made.gaps.items()),
            incomplete=bool(made.gaps),
        )

    @shell.subcommand("list")
    def list_all(self, actor: Actor) -> terminal.Answer:
        """List the holds in force."""
        rows = [_summary(actor, hold) for hold in holds.listed(actor=actor).filter(released_at=None)]
        keys = ["reference", "id", "source", "project", "environment", "ground", "owner", "review_on"]
        titles = ["Reference", "ID", "Source", "Project", "Environment", "Ground", "Owner", "Review"]
        return terminal.Answer(
            {"holds": rows}, terminal.table(titles, ([row[key] for key in keys] for row in rows))
        )

    @shell.subcommand()
    def review(self, actor: Actor, reference: Ref, review: Annotated[datetime, _REVIEW]) -> terminal.Answer:
        """Record that a hold is still needed."""
        hold = holds.review(actor=actor, reference=reference, review_on=review.date())
        return terminal.Answer(
            _summary(actor, hold), f"{hold.reference} is to be reviewed on {hold.review_on}."
        )

    @shell.subcommand()
    def release(self, actor: Actor, reference: Ref) -> terminal.Answer:
        """End a hold. What it kept from an erasure is raised for approval."""
        raised = rechecks.release_hold(actor=actor, reference=reference)
        return terminal.Answer(
            {"reference": reference.strip().upper(), "requests": raised},
            "The hold is released.",
            *(f"{each} awaits approval to erase what it kept." for each in raised),
        )


def _summary(actor: Actor, hold: Hold) -> dict[str, Any]:
    personal = actor.may(May.LOOK_UP)
    plain = ("reference", "source", "project", "environment", "ground", "owner", "review_on")
    return {name: getattr(hold, name) or None for name in plain} | {
        "id": hold.identifier if personal else None,
        "reason": hold.reason if personal else None,
    }
