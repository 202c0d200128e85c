"""One import, from its paths to its counts."""

from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from pathlib import Path

from memory.errors import Invalid
from memory.store.importing import conversations, files, folders, mapping, members
from memory.store.importing.job import Job

Progress = Callable[[Mapping[str, int]], None]


def load(job: Job, paths: Iterable[Path], progress: Progress | None = None) -> None:
    """Call it inside a transaction. `progress` is given the counts after each batch."""
    job.unmet = {name for name, path in job.paths.items() if path}
    contents = folders.Contents()
    for path in paths:
        folders.survey(job, path, contents)
    # Members come first, so that each ID in the data finds its real UUID.
    for _ in chain(
        *(members.load(job, path) for path in contents.members),
        files.load(job, chain(*contents.files)),
        *(conversations.load(job, path) for path in contents.conversations),
    ):
        if progress:
            progress(job.counts)
    for name in sorted(job.unmet):
        keys = f" The first has {mapping.quoted(job.first_keys)}." if job.first_keys else ""
        raise Invalid(f"No conversation has “{job.paths[name]}”, which --map gives for {name}.{keys}")
