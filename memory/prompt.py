"""How much of a scope's index reaches an agent's prompt."""

INDEX = "MEMORY.md"
MAX_LINES = 200
MAX_BYTES = 25 * 1024


def head(content: bytes) -> bytes:
    """The first 200 lines, at most 25 KB, never ending inside a UTF-8 character."""
    *lines, rest = content[:MAX_BYTES].split(b"\n", MAX_LINES)
    if len(lines) == MAX_LINES:
        return content[: min(len(content), MAX_BYTES) - len(rest)]
    if len(content) <= MAX_BYTES:
        return content
    # A character has at most three continuation bytes, so a longer run of them is not one.
    for end in range(MAX_BYTES, MAX_BYTES - 4, -1):
        if content[end] & 0xC0 != 0x80:
            return content[:end]
    return content[:MAX_BYTES]
