"""What the sources on a disk share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from memory import disk
from memory.sources.base import SourceError


def absolute(text: str) -> str:
    """A worker does not run in the folder where the operator typed the path."""
    return str(Path(text).expanduser().resolve())


AbsolutePath = Annotated[str, AfterValidator(absolute)]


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
