"""Undoing a clean-up without losing anything that was written since."""

from collections import Counter
from collections.abc import Collection
from difflib import SequenceMatcher

from memory.errors import Refused
from memory.health import contexts, entries
from memory.health.entries import Entry
from memory.health.plans import fingerprint, is_delimited
from memory.health.snapshot import File
from memory.search import encodings, passages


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
    fewer = list({entry.raw: entry for entry in taken if spare[entry.raw] > present[entry.raw]}.values())
    # An erasure may have cut the copy since, so it must be seen to hold all that the file does.
    if fingerprint(file.content) == after and present <= spare:
        return copy, fewer
    missing = [entry for entry in fewer if entry.raw not in present]
    in_context = not (delimited or (contexts.is_one_list(saved) and contexts.is_one_list(file)))
    if not fewer or not (missing or in_context):
        return file.content, []
    if not delimited and any(raw.startswith("#") for raw in list(present)[1:]):
        raise _unclear(file)
    if in_context:
        return _in_their_places(file, saved, taken)
    text, encoding = encodings.decode(file.content)
    newline = "\r\n" if "\r\n" in text else "\n"
    for entry in missing:
        if delimited:
            text += (f"{newline}§{newline}" if text.strip(entries.SPACE) else "") + entry.raw
        else:
            text += ("" if text[-1:] in "\r\n" else newline) + entry.raw + newline
    return _encoded(file, text, encoding), missing


def _in_their_places(file: File, saved: File, taken: list[Entry]) -> tuple[bytes, list[Entry]]:
    """Each line goes back between the same two lines. At the end it could join someone else's record."""
    text, encoding = encodings.decode(file.content)
    old = [part.text for part in passages.lines(saved.content, False)]
    new = list(passages.pieces(text.removeprefix("\ufeff"), False))
    places = [at for at, line in enumerate(old) if line.strip(entries.SPACE)]
    wanted = {places[entry.number]: entry for entry in taken}
    newline = "\r\n" if "\r\n" in text else "\n"
    text, restored = "\ufeff" * text.startswith("\ufeff"), []
    edits = SequenceMatcher(None, old, [part.text for part, _ in new], autojunk=False).get_opcodes()
    for edit, start, end, new_start, new_end in edits:
        for at in sorted(wanted.keys() & range(start, end)) if edit != "equal" else ():
            # A neighbour that has changed or gone may be the line that says whom this one is about.
            if edit == "replace" or any(
                each.strip() and n not in wanted for n, each in enumerate(old[start:end], start)
            ):
                raise _unclear(file)
            text += ("" if text[-1:] in "\ufeff\r\n" else newline) + old[at] + newline
            restored.append(wanted[at])
        text += "".join(part.text + ending for part, ending in new[new_start:new_end])
    return _encoded(file, text, encoding), restored


def _unclear(file: File) -> Refused:
    return Refused(
        f"{file.path} has been written since, and it is not clear under which heading or in which record the "
        "lines belong. Restore any later backup first.",
        code="written_since",
    )


def _encoded(file: File, text: str, encoding: str) -> bytes:
    try:
        return encodings.encode(text, encoding)
    except UnicodeEncodeError:
        raise Refused(
            f"{file.path} has been saved in another encoding since.", code="written_since"
        ) from None
