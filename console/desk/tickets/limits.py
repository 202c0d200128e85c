"""How much one import takes."""

from memory.errors import TooLarge

MAX_BYTES = 32 * 2**20
MAX_UNPACKED = 64 * 2**20
MAX_TICKETS = 20_000
MAX_CELLS = 5_000_000
MAX_LINES = 2**20  # Empty ones too. A spreadsheet has no more.
TOP = 50  # The header is among this many rows that are not empty.

BYTES = f"{MAX_BYTES // 2**20} MB"


def exceeded(limit: str) -> TooLarge:
    return TooLarge(
        f"The file holds more than {limit}, which is the limit. Export fewer tickets or columns.",
        field="file",
    )
