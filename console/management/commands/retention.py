"""Set and run the rules that delete old memory and conversations."""

from collections import Counter
from typing import Annotated, Any

import typer

from console.audit.actors import Actor
from console.management import shell, terminal
from console.upkeep import retention, retention_runs
from console.upkeep.models import Data, LastRun, RetentionRule
from console.upkeep.retention import RulePreview
from console.upkeep.retention_runs import Run
from memory.sources.findings import in_words
from memory.sources.kinds import builtin

Ref = Annotated[str, typer.Argument(metavar="REF", help="The rule's reference.")]
AGAIN = "Nothing has changed. Run it again with --confirm"
NONE_ON = "No retention rule is on, so nothing is deleted by age."


class Command(shell.Base):
    help = __doc__

    @shell.subcommand("set")
    def set_rule(
        self,
        actor: Actor,
        kind: Annotated[Data, typer.Option(help="What it deletes.")],
        days: Annotated[int, typer.Option(help="Delete what has not been updated for this long.")],
        source: Annotated[str, typer.Option(help="The source that it deletes from.")] = builtin.NAME,
        project: Annotated[str, typer.Option(help="Only this project.")] = "",
        environment: Annotated[str, typer.Option(help="Only this environment.")] = "",
        confirm: terminal.Confirm = False,
    ) -> terminal.Answer:
        """Show what a rule would delete. With --confirm, save it and turn it on."""
        rule = retention.propose(
            actor=actor, kind=kind.value, days=days, source=source, project=project, environment=environment
        )
        seen = retention.preview(actor=actor, rule=rule)
        if confirm:
            rule = retention.confirm(actor=actor, seen=seen)
            last = (
                f"Rule {rule.reference} is on. It runs every hour, or with `expunge retention run --confirm`."
            )
        else:
            rule.enabled, rule.enabled_by = False, ""  # These terms are only proposed.
            last = f"{AGAIN} to {f'change {rule.reference}' if rule.pk else 'save the rule'} and turn it on."
        places = terminal.table(["Project", "Environment", "Would go", "Kept"], seen.places)
        overlaps = retention.overlaps(rule)
        return terminal.Answer(
            _summary(rule) | _counts(seen) | {"overlaps": overlaps, "confirmed": confirm},
            _preview_line(seen),
            places if seen.places else "",
            *_notes(seen),
            *(f"Warning: {each}" for each in overlaps),
            last,
            incomplete=bool(seen.unknown),
        )

    @shell.subcommand("list")
    def list_all(self, actor: Actor) -> terminal.Answer:
        """List the rules, on and off."""
        rules = list(retention.listed(actor=actor))
        rows = [_summary(rule) | {"overlaps": retention.overlaps(rule, rules)} for rule in rules]
        titles = ["Reference", "Kind", "Source", "Covers", "Days", "State", "Last run", "Last erasure"]
        cells = (
            [
                *(rule.reference, rule.kind, rule.source, rule.place, rule.days),
                *("on" if rule.enabled else "off", rule.get_last_result_display(), rule.last_erasure),
            ]
            for rule in rules
        )
        return terminal.Answer(
            {"rules": rows},
            terminal.table(titles, cells) if rules else NONE_ON,
            *(f"Warning for {row['reference']}: {each}" for row in rows for each in row["overlaps"]),
        )

    @shell.subcommand()
    def off(self, actor: Actor, reference: Ref) -> terminal.Answer:
        """Turn a rule off."""
        rule = retention.turn_off(actor=actor, reference=reference)
        return terminal.Answer(_summary(rule), f"Rule {rule.reference} is off.")

    @shell.subcommand()
    def remove(self, actor: Actor, reference: Ref) -> terminal.Answer:
        """Remove a rule. Its receipts stay."""
        rule = retention.remove(actor=actor, reference=reference)
        return terminal.Answer({"reference": rule.reference}, f"Rule {rule.reference} is removed.")

    @shell.subcommand()
    def run(self, actor: Actor, confirm: terminal.Confirm = False) -> terminal.Answer:
        """Show what the rules that are on would delete. With --confirm, delete it."""
        if confirm:
            runs = retention_runs.run_now(actor=actor)
            return terminal.Answer(
                {"rules": [_outcome(run) for run in runs], "confirmed": True},
                *([line for run in runs for line in _run_lines(run)] or [NONE_ON]),
                incomplete=any(run.result not in (LastRun.COMPLETE, LastRun.NOTHING) for run in runs),
            )
        previews = retention_runs.rehearse(actor=actor)
        undone = {"result": None, "deleted": 0, "erasure": None, "receipt": None}
        return terminal.Answer(
            {"rules": [_terms(seen.rule) | _counts(seen) | undone for seen in previews], "confirmed": False},
            *(
                line
                for seen in previews
                for line in (f"{seen.rule.reference}: {_preview_line(seen)}", *_notes(seen))
            ),
            f"{AGAIN} to delete." if previews else NONE_ON,
            incomplete=any(seen.unknown for seen in previews),
        )


def _terms(rule: RetentionRule) -> dict[str, Any]:
    return {name: getattr(rule, name) or None for name in ("reference", *rule.TERMS)}


def _summary(rule: RetentionRule) -> dict[str, Any]:
    plain = ("enabled_by", "last_run_at", "last_result", "last_erasure")
    return _terms(rule) | {"enabled": rule.enabled} | {name: getattr(rule, name) or None for name in plain}


def _counts(seen: RulePreview | None) -> dict[str, Any]:
    if seen is None:
        return {"due": None, "kept": None, "places": [], "unknown": []}
    places = [place._asdict() for place in seen.places]
    return {"due": seen.due, "kept": seen.kept, "places": places, "unknown": seen.unknown}


def _preview_line(seen: RulePreview) -> str:
    rule = seen.rule
    what = f"{rule.kind.capitalize()} in {rule.source} ({rule.place}) not updated for {rule.period}"
    return f"{what}: {'the count is not known' if seen.unknown else f'{seen.summary} would be deleted now'}."


def _notes(seen: RulePreview) -> list[str]:
    return [*(f"Kept. {why}" for why in seen.reasons), *(f"Could not check. {why}" for why in seen.unknown)]


def _outcome(run: Run) -> dict[str, Any]:
    erasure = run.erasure
    done = {
        "result": run.result,
        "deleted": sum(row.deleted for row in erasure.results.all()) if erasure else 0,
        "erasure": erasure.reference if erasure else None,
        "receipt": erasure.reference if erasure and erasure.finished_at else None,
    }
    if run.result == LastRun.FAILED:  # The fault may have come after some was deleted.
        done["deleted"] = None
    return _terms(run.rule) | _counts(run.seen) | done


def _run_lines(run: Run) -> list[str]:
    said, facts = f"{run.rule.reference}: {run.result.label}.", _outcome(run)
    if run.erasure is None:
        return [said, *(_notes(run.seen) if run.seen else [])]
    deleted = (
        in_words(sum((Counter(row.counts) for row in run.erasure.results.all()), Counter())) or "nothing"
    )
    proof = f"{'Receipt' if facts['receipt'] else 'Not finished'}: {run.erasure.reference}."
    return [
        f"{said} Deleted {deleted}. {proof}",
        *(n for row in run.erasure.results.all() for n in row.notes),
    ]
