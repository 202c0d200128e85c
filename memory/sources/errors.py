"""How a source fails. It is apart from `base.py` so that the memory commands need not load the search."""

from collections.abc import Iterator
from contextlib import contextmanager

from memory import disk
from memory.errors import Problem


class SourceError(Problem):
    """The source could not answer. The message is stored, so it holds no ID, path or content."""

    code = "source_failed"


@contextmanager
def on_disk() -> Iterator[None]:
    """Say why the disk failed, without the path, which may name a person."""
    try:
        yield
    except disk.WrittenMeanwhile:
        raise SourceError(
            "An agent wrote to a file while it was being changed.", code="written_meanwhile"
        ) from None
    except OSError as error:
        raise SourceError(f"Its files cannot be used: {error.strerror or type(error).__name__}.") from None
