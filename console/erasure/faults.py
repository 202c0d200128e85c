"""Working through many people's jobs, so that a fault in one does not stop the rest."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


class Faults:
    """Keeps the first fault, and raises it at the end of its `with`. Any later ones are logged."""

    def __init__(self) -> None:
        self._first: Exception | None = None

    def __enter__(self) -> "Faults":
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        if self._first and not raised:
            raise self._first

    def add(self, fault: Exception) -> None:
        if self._first is None:
            self._first = fault
        elif fault is not self._first:
            logging.getLogger(__name__).error("Another job failed too", exc_info=fault)

    @contextmanager
    def caught(self) -> Iterator[None]:
        try:
            yield
        except Exception as fault:
            self.add(fault)
