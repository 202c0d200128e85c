"""The names in a memory folder: `memory/<env>/<owner>/<path>`, with `members.jsonl` beside `memory/`."""

import re
from collections.abc import Mapping
from urllib.parse import unquote
from uuid import UUID

from memory.errors import Invalid
from memory.identity import identifiers

MEMORY = "memory"
MEMBERS = "members.jsonl"
BACKUPS = ".cleanup-backups"  # Where a clean-up keeps its copies, in any folder.

_LITTER = {".ds_store", "thumbs.db", "desktop.ini", "__macosx", ".gitkeep"}


def is_litter(name: str) -> bool:
    """Left by an operating system or a tool. Inside an owner's folder it is the owner's all the same."""
    return name.lower() in _LITTER or name.startswith("._")


def names_owner(folder: str) -> bool:
    """Whether a folder's name looks like an ID, as “day 2: sea” and “2026-03-01T09:00” do not."""
    return bool(re.match(r"(?![\dT_-]+:\d\d)[^\s:]+:\S", unquote(folder)))


def parse_owner(folder: str) -> str:
    """The external ID, `member:` key or `conv:` key that an owner's folder is named for."""
    try:
        name = unquote(folder, errors="strict")
    except UnicodeDecodeError:
        raise Invalid(f"The folder name “{folder}” is not percent-encoded UTF-8.") from None
    if name.startswith(identifiers.SLACK) and "/" not in name:
        raise Invalid("A Slack folder is named slack:<team>%2F<channel>, with the slash encoded.")
    owner = identifiers.parse_loose_id(name)
    # Case is compared apart because a UUID or an address, and nothing else, may be written in either.
    if name != owner and not (
        name.startswith((identifiers.MEMBER, identifiers.EMAIL)) and name.lower() == owner
    ):
        meant = owner.replace("%", "%25").replace("/", "%2F")
        raise Invalid(
            f"The folder name “{folder}” is not a full ID. "
            f"Rename it to {meant} (on Windows, {meant.replace(':', '%3A')})."
        )
    return owner


def parse_member(line: Mapping[str, object]) -> tuple[UUID, str | None]:
    """The UUID on one line of members.jsonl, and the external ID if that member has one."""
    uuid, external_id = line.get("id"), line.get("external_id")
    try:
        member = UUID(str(uuid).strip().removeprefix(identifiers.MEMBER))
    except ValueError:
        raise Invalid("“id” must be the member’s UUID.") from None
    if "external_id" not in line or not isinstance(external_id, str | None):
        raise Invalid("“external_id” must be an ID, such as user:cust-123, or null.")
    if external_id is None:
        return member, None
    external_id = identifiers.parse_loose_id(external_id)
    if not identifiers.is_external(external_id):
        raise Invalid(f"“{external_id}” is not an external ID. If a user ID is a UUID, put user: before it.")
    return member, external_id
