"""Undoing a clean-up without losing anything that was written since."""

from collections import Counter
from collections.abc import Collection

from memory.errors import Refused
from memory.health import entries
from memory.health.entries import Entry
from memory.health.plans import fingerprint, is_delimited
from memory.health.shelf import File
from memory.search import encodings


def put_back(
    file: File, copy: bytes, after: str, removed: Collection[str] | None
) -> tuple[bytes, list[Entry]]:
    """The file with a clean-up undone, and the entries that return.

    `after` is the fingerprint of what the clean-up left, and `removed` has those of the entries that it took.
    Without that record, every entry of the copy that the file lacks returns.
    """
    saved = File(file.path, copy, file.role)
    delimited = is_delimited(saved)
    earlier = saved.entries()
    present = Counter(entry.raw for entry in entries.parse("", file.content, delimited=delimited))
    spare = Counter(entry.raw for entry in earlier)
    taken = [entry for entry in earlier if removed is None or fingerprint(entry.raw) in removed]
    # An erasure may have cut the copy since, so it must be seen to hold all that the file does.
    if fingerprint(file.content) == after and present <= spare:
        return copy, list(
            {entry.raw: entry for entry in taken if spare[entry.raw] > present[entry.raw]}.values()
        )
    missing = list({entry.raw: entry for entry in taken if entry.raw not in present}.values())
    if not missing:
        return file.content, []
    if not delimited and any(raw.startswith("#") for raw in list(present)[1:]):
        raise Refused(
            f"{file.path} has been written since, and it is not clear under which heading the lines belong. "
            "Restore any later backup first.",
            code="written_since",
        )
    text, encoding = encodings.decode(file.content)
    newline = "\r\n" if "\r\n" in text else "\n"
    for entry in missing:
        if delimited:
            text += (f"{newline}§{newline}" if text.strip(entries.SPACE) else "") + entry.raw
        else:
            text += ("" if text[-1:] in "\r\n" else newline) + entry.raw + newline
    try:
        return encodings.encode(text, encoding), missing
    except UnicodeEncodeError:
        raise Refused(
            f"{file.path} has been saved in another encoding since.", code="written_since"
        ) from None
