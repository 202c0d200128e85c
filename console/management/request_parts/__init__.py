"""The parts of the `request` command, and what its subcommands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from console.audit.actors import Actor
from console.desk.requests import queries
from console.management import shell, terminal

Ref = Annotated[str, typer.Argument(metavar="REF", help="The request's reference.")]
Note = Annotated[str, typer.Option(help="Kept with the request until the person is erased.")]


def on_request(name: str | None = None) -> Callable[[Callable[..., terminal.Answer]], Any]:
    """As `shell.subcommand`, for a method that takes a `request`. The command line takes its reference."""

    def decorate(method: Callable[..., terminal.Answer]) -> Any:
        @wraps(method)
        def found(self: shell.Base, actor: Actor, reference: str, **more: Any) -> terminal.Answer:
            return method(self, actor, queries.get(actor=actor, reference=reference), **more)

        parameters = dict(inspect.signature(method).parameters)
        parameters["request"] = parameters["request"].replace(name="reference", annotation=Ref)
        vars(found)["__signature__"] = inspect.Signature(list(parameters.values()))
        return shell.subcommand(name)(found)

    return decorate
