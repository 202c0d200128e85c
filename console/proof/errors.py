from memory.errors import Problem


class Unverified(Problem):
    """A checkpoint, receipt or export does not prove what it claims."""

    code = "unverified"
