"""What the commands that use the database share: a ready database, the workspace and the actor."""

import inspect
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django_typer.management import TyperCommand, command
from filelock import FileLock

from console.accounts import access, workspaces
from console.audit import checkpoints
from console.audit.actors import Actor
from console.config import key_files
from console.erasure import ledger_location
from console.management import terminal
from memory.errors import Problem

InWorkspace = Annotated[str, typer.Option("--workspace", metavar="NAME", help="The workspace to act in.")]


class Base(TyperCommand):
    suppressed_base_arguments = {
        "version",
        "verbosity",
        "settings",
        "pythonpath",
        "traceback",
        "no_color",
        "force_color",
        "skip_checks",
        "show_locals",
        "hide_locals",
    }
    requires_system_checks: list[str] = []

    def __exit__(self, kind: Any, error: Any, trace: Any) -> Any:
        """django-typer answers wrong usage with status 1 and its whole help on standard output."""
        if not terminal.is_wrong_usage(error):
            return super().__exit__(kind, error, trace)
        super().__exit__(None, None, None)
        terminal.refuse_usage(error)


def actor(workspace: str, name: str | None, *, needs_records: bool = True) -> Actor:
    """Prepare the database, and return the named staff member or, with no name, the operator."""
    prepare_database()
    acting = access.in_shell(workspace, name)
    if needs_records:
        ledger_location.require(acting.workspace)
    if checkpoints.restored(acting.workspace):
        print(f"expunge: {checkpoints.RESTORED}", file=sys.stderr)
    return acting


def prepare_database() -> None:
    """Create or migrate the embedded database, and check the keys. An external one is migrated by its operator."""
    if settings.EMBEDDED_DATABASE:
        _migrate_embedded()
    elif _needs_migration():
        raise Problem("The database is not up to date. Run `expunge migrate`.")
    key_files.require()


def _migrate_embedded() -> None:
    settings.DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(settings.DATA_DIR / "migrate.lock"):
        database = Path(connection.settings_dict["NAME"])
        if not database.exists():
            database.touch(mode=0o600)
        if _needs_migration():
            call_command("migrate", verbosity=0)


def _needs_migration() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def answers(method: Callable[..., terminal.Answer]) -> Callable[..., None]:
    """Add --json to a command that returns an Answer, and --workspace and --as if it takes an `actor`."""
    if "actor" not in inspect.signature(method).parameters:
        return terminal.answers(method)

    @wraps(method)
    def act(self: Base, *, workspace: str, acting_as: str | None, **arguments: Any) -> terminal.Answer:
        acting = actor(workspace, acting_as, needs_records=not arguments.get("accept_lost"))
        return method(self, actor=acting, **arguments)

    flags = [("workspace", InWorkspace, workspaces.DEFAULT), ("acting_as", terminal.As, None)]
    terminal.set_flags(act, add=flags, drop="actor")
    return terminal.answers(act)


def subcommand(name: str | None = None, **options: Any) -> Callable[[Callable[..., terminal.Answer]], Any]:
    """Make a method that returns an Answer a subcommand, with the flags that `answers` adds."""
    return lambda method: command(name, **options)(answers(method))
