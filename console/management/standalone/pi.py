"""Install the extension for the Pi coding agent."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from console.management import terminal
from console.pi import clashes, installer
from memory.errors import Invalid
from memory.sources.kinds.hermes.store import default_root

app = typer.Typer(help=__doc__, add_completion=False)


@app.callback()
def keep_the_subcommand() -> None:
    # Typer would make a lone sub-command the command itself.
    pass


@app.command()
@terminal.answers
def install(
    file: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="Add this file to each prompt. Repeat it for more."),
    ] = None,
    user: Annotated[
        str | None, typer.Option(metavar="ID", help="Add this user's memory from the server.")
    ] = None,
    url: Annotated[str | None, typer.Option("--url", metavar="URL", help="The server's address.")] = None,
    key_stdin: Annotated[
        bool, typer.Option("--key-stdin", help="Read a `store` key from standard input, and save it.")
    ] = False,
    store: Annotated[
        Path | None, typer.Option(metavar="PATH", help="What to clean up, if not Pi's Hermes store.")
    ] = None,
) -> terminal.Answer:
    """Copy the extension into Pi's folder, or update it. Settings that you do not give are kept."""
    given = {
        "files": [_absolute(path) for path in file] if file else None,
        "user": user,
        "url": url,
        "key": sys.stdin.readline().strip() if key_stdin else None,
        "store": _absolute(store) if store else None,
    }
    changes = {name: value for name, value in given.items() if value is not None}
    for name, value in changes.items():
        if not value:
            raise Invalid(f"The {name} is empty.")
    done = installer.install(default_root().absolute(), changes)
    return terminal.Answer(
        vars(done) | {"extension": str(done.extension), "settings": str(done.settings)},
        f"{'Updated' if done.updated else 'Installed'} {done.extension}",
        f"Its settings are in {done.settings}",
        "" if done.loads_memory else "It adds no memory to prompts yet: install again with --file or --user.",
        f"/{clashes.COMMAND} belongs to {done.clash}, so Expunge uses another name." if done.clash else "",
        f"Start Pi, or type /reload in it. Then /{done.command} opens the menu.",
    )


def _absolute(path: Path) -> str:
    return str(path.expanduser().absolute())
