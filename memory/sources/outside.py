"""What a source outside the console's database adds to the protocol: its settings."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar, NamedTuple

from memory import identifiers
from memory.errors import Invalid
from memory.models import Workspace
from memory.sources.base import Source, SourceError
from memory.store.subjects import Subject


class Setting(NamedTuple):
    name: str
    help: str
    default: str | None = None  # None if it is required.
    secret: bool = False  # Never shown again.


class Outside(Source):
    """Making one does no I/O. An instance serves one page, command or run, in one thread at a time."""

    title: ClassVar[str]
    settings: ClassVar[tuple[Setting, ...]]

    def __init__(self, workspace: Workspace, name: str, config: Mapping[str, str]) -> None:
        self.workspace, self.name, self.config = workspace, name, config

    @classmethod
    def clean(cls, config: dict[str, str]) -> dict[str, str]:
        """The values to store, such as paths made absolute. Raises Invalid, with `field`, for a wrong one."""
        return config


def absolute(text: str) -> str:
    """A worker does not run in the folder where the operator typed the path."""
    return str(Path(text).expanduser().resolve())


def require(condition: object, field: str, message: str) -> None:
    if not condition:
        raise Invalid(f"{field}: {message}", field=field)


def bare_ids(subject: Subject) -> tuple[dict[str, str], set[str]]:
    """For a source that drops `user:`: the person's IDs by their name there, and the names that are doubtful.

    `user:anon:7` and `anon:7` have the same name there, so a name with a colon in it could be either of
    two people. It is doubtful if it comes from a `user:` ID whose twin is not also this person's.
    """
    names = {value.removeprefix(identifiers.USER): value for value in subject.external_ids}
    return names, {name for name in names if ":" in name and name not in subject.ids}


@contextmanager
def on_disk() -> Iterator[None]:
    """Say why the disk failed, without the path, which may name a person."""
    try:
        yield
    except OSError as error:
        raise SourceError(f"Its files cannot be used: {error.strerror or type(error).__name__}.") from None
