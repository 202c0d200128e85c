"""A warning before a file's text is replaced, so that a legal hold can keep it."""

from collections.abc import Collection

from django.dispatch import Signal

from memory.models import MemoryFile, Workspace

replacing = Signal()


def before_replacing(workspace: Workspace, files: Collection[int]) -> None:
    """Call it in the write's transaction, with the keys of files that still have their old content."""
    if files:
        replacing.send(MemoryFile, workspace=workspace, files=files)
