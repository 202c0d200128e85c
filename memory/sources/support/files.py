"""What the sources on a disk share."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator


def absolute(text: str) -> str:
    """A worker does not run in the folder where the operator typed the path."""
    return str(Path(text).expanduser().resolve())


AbsolutePath = Annotated[str, AfterValidator(absolute)]
