"""The ways in which a proof fails."""

from memory.errors import Problem


class Unverified(Problem):
    """A checkpoint, receipt or export does not prove what it claims. Raised itself for one that cannot be read."""

    code = "unverified"


class WrongKey(Unverified):
    code = "wrong_key"


class Altered(Unverified):
    """It is not what was signed."""

    code = "altered"


class Diverged(Unverified):
    """The log did not grow from the earlier checkpoint."""

    code = "diverged"
