"""Report on an agent's memory, and clean it up."""

import os
import shlex
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Table

from console.config.data_folder import DATABASE_FILE, data_dir
from console.management import health_tables, terminal
from memory.cleanup import on_disk, operations
from memory.cleanup.site import Site
from memory.errors import Problem
from memory.health import limits, plans, report

Where = Annotated[
    Path | None,
    typer.Argument(
        metavar="[PATH]",
        readable=False,
        help="A Hermes root or memory folder, a folder of memory files, or one file. Default: Pi's root.",
    ),
]
Digest = Annotated[
    str, typer.Option("--plan", metavar="DIGEST", help="Do exactly what that dry run showed, or refuse.")
]
Unchanged = Annotated[
    str,
    typer.Option(
        "--unchanged",
        metavar="DIGEST",
        help="Refuse if any memory has changed since the dry run with this `state`.",
    ),
]
Excerpts = Annotated[
    bool, typer.Option("--excerpts", help="With --json, add the start of each entry's text.")
]
Width = Annotated[int | None, typer.Option(min=20, metavar="N", help="Fold tables to this many columns.")]
CHANGED = "The memory has changed since that preview, so nothing was applied. Preview it again."
# Scripts pass it to every command. Here the path decides.
AnyWorkspace = Annotated[str, typer.Option("--workspace", hidden=True)]


app = typer.Typer(help=__doc__, add_completion=False)


@app.command("report")
@terminal.answers
def show_report(
    path: Where = None,
    project: Annotated[str, typer.Option(help="Count this Hermes project's notes as injected.")] = "",
    width: Width = None,
    acting_as: terminal.As = None,
    workspace: AnyWorkspace = "",
) -> terminal.Answer:
    """Show storage, what is injected, and stale, large and repeated entries."""
    site = _open_site(path, acting_as)
    data = report.build(operations.read(site=site), today=site.today(), project=project)
    return terminal.Answer(data, *_folded(health_tables.report_lines(data), width))


@app.command("limits")
@terminal.answers
def show_limits(
    path: Where = None,
    width: Width = None,
    acting_as: terminal.As = None,
    workspace: AnyWorkspace = "",
) -> terminal.Answer:
    """Show each file's use against its cap."""
    site = _open_site(path, acting_as)
    data = limits.build(operations.read(site=site, view="limits"), today=site.today())
    return terminal.Answer(data, *_folded(health_tables.limits_lines(data), width))


@app.command()
@terminal.answers
def trim(
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[PATH] [REF...]")] = None,
    remove: Annotated[
        list[str] | None,
        typer.Option(metavar="REF...", help="Entries, such as MEMORY.md#3, counted from 0."),
    ] = None,
    confirm: terminal.Confirm = False,
    plan: Digest = "",
    unchanged: Unchanged = "",
    excerpts: Excerpts = False,
    acting_as: terminal.As = None,
    workspace: AnyWorkspace = "",
) -> terminal.Answer:
    """Remove the entries that you choose. With none, list the largest."""
    refs, path = list(arguments or ()), None
    if refs and not (remove and "#" in refs[0] and not Path(refs[0]).exists()):
        path = Path(refs.pop(0))
    site, refs = _open_site(path, acting_as), [*(remove or ()), *refs]
    if not (refs or confirm):
        entries = operations.read(site=site, view="trim").entries()
        ranked = sorted(entries, key=lambda each: len(each.raw), reverse=True)
        largest = ranked[:10]
        choices = {"choices": [report.described(each) for each in ranked]} if excerpts else {}
        rows = ([each.ref, report.excerpt(each.text)] for each in largest)
        return terminal.Answer(
            _summary(plans.CleanupPlan("trim", "")) | {"largest": [entry.ref for entry in largest]} | choices,
            terminal.table(["Largest entries", "Text"], rows),
            "Choose entries with --remove REF.",
        )
    planned = _if_unchanged(unchanged, lambda: operations.trim(site=site, refs=refs, digest=plan))
    flags = (f"--remove={ref}" for ref in refs)
    return _apply_or_show(site, planned, confirm, path, acting_as, *flags, excerpts=excerpts)


@app.command()
@terminal.answers
def dedupe(
    path: Where = None,
    confirm: terminal.Confirm = False,
    plan: Digest = "",
    unchanged: Unchanged = "",
    excerpts: Excerpts = False,
    acting_as: terminal.As = None,
    workspace: AnyWorkspace = "",
) -> terminal.Answer:
    """Remove each entry that another in its file still says."""
    site = _open_site(path, acting_as)
    planned = _if_unchanged(unchanged, lambda: operations.dedupe(site=site, digest=plan))
    return _apply_or_show(site, planned, confirm, path, acting_as, excerpts=excerpts)


@app.command()
@terminal.answers
def prune(
    path: Where = None,
    keep: Annotated[
        int, typer.Option(min=0, metavar="N", help="How many of each file to keep.")
    ] = plans.KEEP,
    confirm: terminal.Confirm = False,
    plan: Digest = "",
    unchanged: Unchanged = "",
    excerpts: Excerpts = False,
    acting_as: terminal.As = None,
    workspace: AnyWorkspace = "",
) -> terminal.Answer:
    """Delete Hermes' older snapshots."""
    site = _open_site(path, acting_as)
    planned = _if_unchanged(unchanged, lambda: operations.prune(site=site, keep=keep, digest=plan))
    return _apply_or_show(site, planned, confirm, path, acting_as, f"--keep={keep}", excerpts=excerpts)


@app.command()
@terminal.answers
def backups(
    path: Where = None, acting_as: terminal.As = None, workspace: AnyWorkspace = ""
) -> terminal.Answer:
    """List the backups that trim and dedupe took."""
    found = operations.backups(site=_open_site(path, acting_as))
    rows = ([each.stamp, each.expires_at.date(), each.size, ", ".join(each.files)] for each in found)
    return terminal.Answer(
        {"backups": [each._asdict() for each in found]},
        terminal.table(["Stamp", "Expires", "Bytes", "Files"], rows) if found else "There are no backups.",
    )


@app.command()
@terminal.answers
def restore(
    arguments: Annotated[list[str], typer.Argument(metavar="[PATH] STAMP")],
    confirm: terminal.Confirm = False,
    plan: Digest = "",
    acting_as: terminal.As = None,
    workspace: AnyWorkspace = "",
) -> terminal.Answer:
    """Put back what a clean-up removed, and keep what was written since."""
    if len(arguments) > 2:
        raise typer.BadParameter("give one path and one stamp.")
    path, stamp = Path(arguments[0]) if arguments[1:] else None, arguments[-1]
    site = _open_site(path, acting_as)
    return _apply_or_show(
        site, operations.restore(site=site, stamp=stamp, digest=plan), confirm, path, acting_as, stamp
    )


def _open_site(path: Path | None, name: str | None) -> Site:
    """Open the memory at `path`, under the holds and log of any source that it is part of."""
    if _nothing_connected():
        return Site(on_disk.at(path))
    import django

    django.setup()
    from console.accounts import access
    from console.management import shell
    from console.upkeep import cleanup_sites

    shell.prepare_database()
    return cleanup_sites.at(path, lambda workspace: access.in_shell(workspace.name, name))


def _nothing_connected() -> bool:
    """True only if it is certain that this installation has no source. It creates no database."""
    database = data_dir() / DATABASE_FILE
    if os.environ.get("DATABASE_URL"):
        return False
    if not database.exists():
        return True
    try:
        with closing(sqlite3.connect(database)) as connection:
            return not connection.execute("SELECT 1 FROM memory_sourceconfig LIMIT 1").fetchone()
    except sqlite3.Error:
        return False


def _folded(lines: list[str | Table], width: int | None) -> list[str | Table]:
    for line in lines:
        if width and isinstance(line, Table) and Console(width=width + 1).measure(line).maximum > width:
            line.width = width
    return lines


def _if_unchanged(state: str, make_plan: Callable[[], plans.CleanupPlan]) -> plans.CleanupPlan:
    """Returns the plan. Raises Stale if `state` is given, and is not the plan's."""
    try:
        plan = make_plan()
    except Problem as problem:
        # The dry run passed these checks, so an entry or a file has gone since.
        if state and problem.code in ("invalid", "would_empty"):
            raise plans.Stale(f"{CHANGED} {problem}") from None
        raise
    if state and state != plan.state:
        raise plans.Stale(CHANGED)
    return plan


def _apply_or_show(
    site: Site,
    plan: plans.CleanupPlan,
    confirm: bool,
    path: Path | None,
    name: str | None,
    *flags: str,
    excerpts: bool = False,
) -> terminal.Answer:
    stamp = operations.apply(site=site, plan=plan) if confirm else ""
    data = _summary(plan, excerpts) | {"confirmed": confirm, "backup": stamp or None, "state": plan.state}
    if not plan.files:
        nothing = "restore" if plan.action == "restore" else "remove"
        return terminal.Answer(data, *plan.warnings, f"There is nothing to {nothing}.")

    def line(action: str, *more: str) -> str:
        where = [str(path.expanduser().absolute())] if path else []
        return shlex.join(["expunge", "memory", action, *where, *more, *(["--as", name] if name else [])])

    if confirm:
        ending = f"Backed up first. To undo it:\n  {line('restore', stamp, '--confirm')}" if stamp else ""
    else:
        data["command"] = line(plan.action, *flags, "--confirm", "--plan", plan.digest)
        ending = f"Nothing has changed. To do exactly this:\n  {data['command']}"
    if plan.action == "restore":
        rows = [[entry.path, report.excerpt(entry.text)] for entry in plan.restored]
        entries = terminal.table(["File", "Entry"], rows)
        total = f"{'Put' if confirm else 'This would put'} back {-plan.bytes_freed:,} bytes."
    else:
        rows = [
            [each.entry.ref, each.why, each.kept.ref if each.kept else "", report.excerpt(each.entry.text)]
            for each in plan.picks
        ]
        entries = terminal.table(["Entry", "Why", "Kept", "Text"], rows)
        total = f"{'Freed' if confirm else 'This would free'} {plan.bytes_freed:,} bytes."
    return terminal.Answer(
        data,
        entries if rows else "",
        terminal.table(["File", "Bytes before", "After"], ([*each.values()] for each in plan.files)),
        total,
        "It changes the prompt, from the agent’s next session."
        if plan.changes_prompt
        else "It changes only what is stored, not the prompt.",
        *plan.warnings,
        ending,
    )


def _summary(plan: plans.CleanupPlan, excerpts: bool = False) -> dict[str, Any]:
    return {
        "removed": plan.removed,
        "bytes_freed": plan.bytes_freed,
        "files": plan.files,
        "entries": [
            {"ref": each.entry.ref, "why": each.why, "kept": each.kept and each.kept.ref}
            | ({"excerpt": report.excerpt(each.entry.text)} if excerpts else {})
            for each in plan.picks
        ],
        "restored": [entry.ref for entry in plan.restored],
        "changes_prompt": plan.changes_prompt,
        "plan": plan.digest,
        "warnings": plan.warnings,
    }
