"""Cutting work into pieces that a database or a process can hold."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

# SQLite takes at most 32,766 values in one statement.
SQL_VALUES = 10_000


def batches(
    values: Iterable[T], count: int = SQL_VALUES, *, weigh: Callable[[T], int] | None = None, weight: int = 0
) -> Iterator[list[T]]:
    """Lists of at most `count` values. With `weigh`, a list also ends once it reaches `weight`."""
    batch: list[T] = []
    load = 0
    for value in values:
        batch.append(value)
        if weigh:
            load += weigh(value)
        if len(batch) >= count or (weigh and load >= weight):
            yield batch
            batch, load = [], 0
    if batch:
        yield batch
