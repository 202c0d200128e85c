"""What can be done about a source's data that is tied to nobody, for its own kind of source."""

from collections.abc import Iterator
from typing import NamedTuple

from memory.sources.base import Kind, Source


class Remedy(NamedTuple):
    advice: str
    command: str


def for_source(source: Source) -> Iterator[Remedy]:
    change = f"expunge source set {source.name} --set"
    fields = type(source.settings).model_fields
    for key, field in fields.items():
        if key == "map":
            yield Remedy("Say in its map whose each table’s rows are.", f"{change} map=@FILE")
        elif "{id}" in (field.description or ""):
            advice = f"Check that its setting “{field.title or key}” fits the way your agent names things."
            yield Remedy(advice, f"{change} {field.alias or key}=PATTERN")
    if Kind.CONVERSATIONS in source.holds:
        yield Remedy(
            "Add a link that says whose each conversation is.",
            "expunge link add NAME --from user --to conv --url URL --query SQL",
        )
    yield Remedy(
        "If the data belongs to no one person, declare it shared.",
        f"expunge source share {source.name} [--pattern P] --reason TEXT",
    )
