"""The kinds of source that are installed, and the sources of a workspace.

A package adds a kind with an entry point in the group `expunge.sources`.
"""

import logging
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import NamedTuple, NoReturn, get_type_hints

from pydantic import ValidationError

from memory.errors import Invalid, NotFound
from memory.identity.subject import Subject
from memory.models import SourceConfig, Workspace
from memory.sources.base import Item, Listing, Settings, Source, SourceError
from memory.sources.kinds.builtin import Builtin

GROUP = "expunge.sources"


class Setting(NamedTuple):
    name: str  # For `--set NAME=VALUE`.
    label: str  # For the form.
    help: str
    default: str | None  # None if it is required.
    secret: bool
    lines: bool  # It is a document, such as a map, and not one line.
    flag: bool  # It is true or false.


class Unavailable(Source):
    """Stands for a source whose kind is not installed, or does not take its settings. Nothing is known of it."""

    def __init__(self, name: str, label: str, cause: str) -> None:
        super().__init__(name, Settings(label=label))
        self._cause = cause

    def check(self) -> NoReturn:
        raise SourceError(self._cause)

    def find(self, subject: Subject) -> Listing:
        self.check()

    def inventory(self) -> Iterable[Item]:
        self.check()

    def read(self, item: Item) -> bytes:
        self.check()

    def delete(self, items: Sequence[Item]) -> int:
        self.check()


@cache
def kinds() -> dict[str, EntryPoint]:
    """Returns the entry points by name. Each loads on first use, so unused libraries are never imported."""
    return {point.name: point for point in sorted(entry_points(group=GROUP), key=lambda point: point.name)}


def kind(name: str) -> type[Source]:
    """Returns the kind's class. Raises Invalid if it is not installed, or does not load."""
    if name not in kinds():
        raise Invalid(f"The kind “{name}” is not installed. These are: {', '.join(kinds())}.", field="kind")
    try:
        return kinds()[name].load()
    except Exception as error:  # A plug-in can fail in any way.
        logging.getLogger(__name__).exception("The kind %s does not load", name)
        raise Invalid(f"The kind “{name}” does not load ({type(error).__name__}).", field="kind") from None


def title(name: str) -> str:
    try:
        return kind(name).title
    except Invalid:
        return name


def settings(name: str) -> list[Setting]:
    """Returns the kind's settings, with the required ones first and `label` last."""
    fields = _model(kind(name)).model_fields
    found = (
        Setting(
            field.alias or key,
            field.title or key,
            field.description or "",
            None if field.is_required() else str(field.default),
            not field.repr,
            field.json_schema_extra == {"lines": True},
            field.annotation is bool,
        )
        for key, field in fields.items()
    )
    return sorted(found, key=lambda each: (each.default is not None, each.name == "label"))


def checked(name: str, values: Mapping[str, str]) -> Settings:
    """Returns the parsed settings, with defaults for blanks. Raises Invalid, with `field`, for a wrong one."""
    known = {setting.name: setting for setting in settings(name)}
    if unknown := sorted(values.keys() - known.keys()):
        raise Invalid(f"A {name} source has no setting {unknown[0]}. It has: {', '.join(known)}.")
    try:
        return _model(kind(name)).model_validate({key: value for key, value in values.items() if value})
    except ValidationError as error:
        first = error.errors()[0]
        field = str(first["loc"][0]) if first["loc"] else None
        if first["type"] == "missing" and field:
            raise Invalid(f"A {name} source needs {field}: {known[field].help}", field=field) from None
        cause = first["msg"].removeprefix("Value error, ")
        raise Invalid(f"{field}: {cause}" if field else cause, field=field) from None


def build(row: SourceConfig) -> Source:
    try:
        return kind(row.kind)(row.name, checked(row.kind, row.values))
    except Invalid as error:
        outdated = f"Its kind no longer takes the setting {error.field or 'given'}."
        cause = str(error) if error.field == "kind" else outdated
        return Unavailable(row.name, row.values.get("label", ""), cause)


def connected(workspace: Workspace) -> list[Source]:
    return [Builtin(workspace), *map(build, workspace.sources.all())]


def named(workspace: Workspace, name: str) -> Source:
    for source in connected(workspace):
        if source.name == name:
            return source
    raise NotFound(f"There is no source named “{name}”.")


def config(workspace: Workspace, name: str) -> SourceConfig:
    """Returns a connected source's row. Raises NotFound, also for the built-in store, which has none."""
    row = workspace.sources.filter(name=name).first()
    if row is None:
        raise NotFound(f"There is no connected source named “{name}”.")
    return row


def _model(source: type[Source]) -> type[Settings]:
    return get_type_hints(source)["settings"]
