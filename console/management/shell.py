"""What every command shares: its flags, a ready database, the actor and the output."""

import inspect
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import IO, Annotated, Any

import typer
from django.conf import settings
from django.core.management import call_command
from django.core.serializers.json import DjangoJSONEncoder
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django_typer.management import TyperCommand, command
from filelock import FileLock
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from console.accounts import access, workspaces
from console.audit import checkpoints
from console.audit.actors import Actor
from console.config import key_files
from console.erasure import ledger_location
from memory.disk import whole_file
from memory.errors import Invalid, Problem
from memory.search import encodings

USAGE = 2
INCOMPLETE = 3

InWorkspace = Annotated[str, typer.Option("--workspace", metavar="NAME", help="The workspace to act in.")]
As = Annotated[
    str | None,
    typer.Option(
        "--as", metavar="NAME", help="Act as this staff member, with their role, not as the operator."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Confirm = Annotated[bool, typer.Option("--confirm", help="Do it. Without this, nothing changes.")]
Ids = Annotated[
    list[str], typer.Argument(metavar="ID...", help="One person's e-mail address, external IDs or UUIDs.")
]
Output = Annotated[
    Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write, or - for standard output.")
]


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
        if getattr(error, "exit_code", None) != USAGE:
            return super().__exit__(kind, error, trace)
        super().__exit__(None, None, None)
        print(f"expunge: {error.format_message()} See --help.", file=sys.stderr)
        sys.exit(USAGE)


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


class Answer:
    """What a command says: `data` to a program, `lines` to a person. An incomplete one ends with status 3."""

    def __init__(
        self, data: dict[str, Any], *lines: str | Table, incomplete: bool = False, failure: str = ""
    ) -> None:
        self.data, self.lines, self.incomplete, self.failure = data, lines, incomplete, failure

    def give(self, as_json: bool = False) -> None:
        if as_json:
            print(json.dumps(self.data, cls=DjangoJSONEncoder))
        for line in () if as_json else filter(None, self.lines):
            if isinstance(line, Table):
                Console(width=None if sys.stdout.isatty() else 400).print(line)
            else:
                print(printable(line))
        if self.failure:
            raise Problem(self.failure)
        if self.incomplete:
            sys.exit(INCOMPLETE)


def answers(method: Callable[..., Answer]) -> Callable[..., None]:
    """Add --json to a command that returns an Answer, and --workspace and --as if it takes an `actor`."""
    own = dict(inspect.signature(method).parameters)
    acts = own.pop("actor", None) is not None
    shared = [("workspace", InWorkspace, workspaces.DEFAULT), ("acting_as", As, None)] if acts else []
    flags = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
        for name, annotation, default in [*shared, ("as_json", Json, False)]
    ]

    @wraps(method)
    def run(self: Base, *, as_json: bool, **arguments: Any) -> None:
        if acts:
            arguments["actor"] = actor(
                arguments.pop("workspace"),
                arguments.pop("acting_as"),
                needs_records=not arguments.get("accept_lost"),
            )
        method(self, **arguments).give(as_json)

    # Typer builds the command line from these two.
    signature = inspect.Signature([*own.values(), *flags])
    vars(run)["__signature__"] = signature
    run.__annotations__ = {
        name: each.annotation for name, each in signature.parameters.items() if name != "self"
    }
    return run


def subcommand(name: str | None = None, **options: Any) -> Callable[[Callable[..., Answer]], Any]:
    """Make a method that returns an Answer a subcommand, with the flags that `answers` adds."""
    return lambda method: command(name, **options)(answers(method))


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    built = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    body = list(rows)
    for position, title in enumerate(columns):
        numeric = bool(body) and isinstance(body[0][position], int)
        built.add_column(title, justify="right" if numeric else "left", overflow="fold")
    for row in body:
        built.add_row(*(Text(printable("" if cell is None else str(cell))) for cell in row))
    return built


def or_file(value: str) -> str:
    """A value written @FILE is that file's text, which keeps a secret out of the shell's history."""
    if not value.startswith("@"):
        return value
    return encodings.decode(Path(value[1:]).expanduser().read_bytes())[0].removeprefix("\ufeff")


def printable(text: str) -> str:
    """Text from agents and files, with its terminal controls made visible."""
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)


@contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    """A file that only its owner can read, and that appears whole or not at all."""
    if path.is_dir() or not path.parent.is_dir():
        raise Invalid(f"Cannot write {path}: " + ("it is a folder." if path.is_dir() else "no such folder."))
    if str(path) in ("-", "/dev/stdout"):
        yield sys.stdout.buffer
        sys.stdout.flush()
        sys.stdout = sys.stderr  # The command's summary must not end up in the data.
        return
    if path.exists() and not path.is_file():  # A pipe or a device.
        with path.open("wb") as stream:
            yield stream
        return
    try:
        with whole_file(path.resolve()) as stream:
            yield stream
    except OSError as error:
        raise Problem(
            f"Cannot write {path}: {error.strerror}. Nothing was saved.", code="write_failed"
        ) from None
