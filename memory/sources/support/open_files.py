"""Whether any program has a file open, for a store that takes no lock of its own."""

import fcntl
import signal
from pathlib import Path

from memory.sources.base import SourceError

_CANNOT_TELL = (
    "Expunge cannot tell whether a program has its files open, so it has not changed them. "
    "That needs Linux, a local disk, and Expunge running as the files’ owner."
)


def is_open(path: Path) -> bool:
    """Raises SourceError if it cannot tell. It drops any POSIX lock that this process has on the file.

    Linux grants a write lease only on a file that nobody else has open. Unlike a look through /proc, that
    covers other users and other containers.
    """
    if not hasattr(fcntl, "F_SETLEASE"):
        raise SourceError(_CANNOT_TELL)
    with path.open("rb") as file:
        try:
            # A program that opens the file during the lease sends a signal, and the default one is fatal.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        except BlockingIOError:
            return True
        except OSError:
            raise SourceError(_CANNOT_TELL) from None
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    return False
