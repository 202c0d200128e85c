"""Serve tools to an AI assistant over MCP, with EXPUNGE_URL and EXPUNGE_KEY."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from console.config import environment
from console.mcp.client import Client
from memory.errors import Invalid, Problem

Folder = Annotated[
    str | None,
    typer.Option(metavar="PATH", help="Where to save packages and receipts. Without it, none can be saved."),
]


app = typer.Typer(help=__doc__, add_completion=False)


@app.command(help=__doc__)
def serve(folder: Folder = None) -> None:
    if not find_spec("mcp"):
        raise Problem("This needs the MCP SDK. In Expunge’s checkout, run: pip install '.[mcp]'")
    saves_in = None if folder is None else _checked(folder)
    api = Client(environment.site().geturl().rstrip("/"), os.environ.get("EXPUNGE_KEY", "").strip())

    from console.mcp import server  # The SDK is optional, and takes seconds to import.

    server.run(api, saves_in)


def _checked(folder: str) -> Path:
    """An agent starts its servers with no shell, in whichever project it has open."""
    path = Path(os.path.expanduser(folder))  # noqa: PTH111  (Path's own raises for an unknown user.)
    if not path.is_absolute():
        raise Invalid("Give --folder as a full path, so that packages cannot land in the agent’s project.")
    if path.exists() and not path.is_dir():
        raise Invalid(f"{path} is not a folder.")
    return path
