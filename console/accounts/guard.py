"""The role check that stands before every action, and the record of each refusal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec, TypeVar, cast

from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from memory.errors import Forbidden, Refused

P = ParamSpec("P")
R = TypeVar("R")

LABELS: dict[str, str] = {}  # By each action's name in the log.
_guarding: ContextVar[bool] = ContextVar("guarding", default=False)


def named(name: str, label: str) -> str:
    """Give a guarded action the words that staff read for it. The log stores `name`, so it never changes."""
    LABELS[name] = label
    return name


def action(permission: May, name: str, label: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Guard a keyword-only function that takes an `actor`. Put it outside `transaction.atomic`."""
    named(name, label)

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def guarded(*args: P.args, **kwargs: P.kwargs) -> R:
            actor = cast(Actor, kwargs["actor"])
            with guard(actor, permission, name, getattr(kwargs.get("request"), "reference", "")):
                return function(*args, **kwargs)

        return guarded

    return decorate


@contextmanager
def guard(actor: Actor, permission: May, name: str, reference: str = "") -> Iterator[None]:
    """Check the role, and log any refusal from inside.

    Only the outermost guard logs, after the action's transaction has rolled back.
    """
    outermost = not _guarding.get()
    token = _guarding.set(True)
    try:
        require(actor, permission)
        yield
    except Refused as refusal:
        if outermost:
            log.record(actor, Event.REFUSED, reference=reference, action=name, reason=refusal.code)
        raise
    finally:
        _guarding.reset(token)


def require(actor: Actor, permission: May) -> None:
    """A further role check, for use inside a guarded action."""
    if not actor.may(permission):
        raise Forbidden(f"Your role ({actor.role or 'none'}) cannot {permission}.", code="role")
