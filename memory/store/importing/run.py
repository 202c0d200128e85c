"""One import, from its paths to its counts."""

from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from pathlib import Path

from memory.errors import Invalid
from memory.store.importing import conversations, files, mapping, members
from memory.store.importing.job import Job

Progress = Callable[[Mapping[str, int]], None]


def load(job: Job, paths: Iterable[Path], progress: Progress | None = None) -> None:
    """Imports the paths, in the caller's transaction. Raises Invalid. `progress` gets each batch's counts."""
    job.unmet = {name for name, path in job.paths.items() if path}
    inputs = files.Inputs()
    for path in paths:
        files.survey(job, path, inputs)
    # Members come first, so that each ID in the data finds its real UUID.
    for _ in chain(
        *(members.load(job, path) for path in inputs.members),
        files.load(job, chain(*inputs.files)),
        *(conversations.load(job, path) for path in inputs.conversations),
    ):
        if progress:
            progress(job.counts)
    for name in sorted(job.unmet):
        keys = f" The first has {mapping.quoted(job.first_keys)}." if job.first_keys else ""
        raise Invalid(f"No conversation has “{job.paths[name]}”, which --map gives for {name}.{keys}")
