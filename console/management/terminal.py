"""What every command shares: its common flags, its answer, and the files that it writes. No Django."""

import inspect
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import IO, Annotated, Any, NoReturn

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from memory.disk import whole_file
from memory.errors import Invalid, Problem
from memory.search import encodings

USAGE = 2
INCOMPLETE = 3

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


class Answer:
    """What a command says: `data` to a program, `lines` to a person. An incomplete one ends with status 3."""

    def __init__(
        self, data: dict[str, Any], *lines: str | Table, incomplete: bool = False, failure: str = ""
    ) -> None:
        self.data, self.lines, self.incomplete, self.failure = data, lines, incomplete, failure

    def give(self, as_json: bool = False) -> None:
        if as_json:
            print(json.dumps(self.data, default=_as_json))
        for line in () if as_json else filter(None, self.lines):
            if isinstance(line, Table):
                Console(width=None if sys.stdout.isatty() else 400).print(line)
            else:
                print(printable(line))
        if self.failure:
            raise Problem(self.failure)
        if self.incomplete:
            sys.exit(INCOMPLETE)


def _as_json(value: object) -> object:
    from django.core.serializers.json import (
        DjangoJSONEncoder,  # Slow to load, and needed only for times and UUIDs.
    )

    return DjangoJSONEncoder().default(value)


def answers(function: Callable[..., Answer]) -> Callable[..., None]:
    """Add --json to a command that returns an Answer."""

    @wraps(function)
    def run(*bound: object, as_json: bool, **arguments: Any) -> None:
        function(*bound, **arguments).give(as_json)

    set_flags(run, add=[("as_json", Json, False)])
    return run


def set_flags(command: Callable[..., Any], *, add: Iterable[tuple[str, Any, Any]], drop: str = "") -> None:
    """Change the parameters from which Typer builds the command line. Each is a name, a type and a default."""
    kept = [each for each in inspect.signature(command).parameters.values() if each.name != drop]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
        for name, annotation, default in add
    ]
    vars(command)["__signature__"] = inspect.Signature([*kept, *added])
    command.__annotations__ = {each.name: each.annotation for each in [*kept, *added] if each.name != "self"}


def is_wrong_usage(error: object) -> bool:
    return getattr(error, "exit_code", None) == USAGE


def refuse_usage(error: Any) -> NoReturn:
    print(f"expunge: {error.format_message()} See --help.", file=sys.stderr)
    sys.exit(USAGE)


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
