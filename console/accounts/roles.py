"""What each role may do."""

from enum import StrEnum

from django.db.models import TextChoices


class Role(TextChoices):
    SUPPORT = "support"
    OFFICER = "officer"
    AUDITOR = "auditor"
    ADMIN = "admin"


class May(StrEnum):
    """Each value completes the sentence “Your role cannot …”."""

    READ_REQUESTS = "read requests"
    READ_RECEIPTS = "read receipts"
    LOOK_UP = "look people up"
    OPEN_REQUESTS = "open requests"
    CONFIRM_IDENTITY = "confirm who is asking"
    WORK_REQUESTS = "work on requests"
    APPROVE = "approve or reject requests"
    HOLD = "place or release holds"
    RETAIN = "set retention or clean up memory"
    ASSIST = "count, ask and collect approved copies as an AI assistant"
    USE_STORE = "read or write the store"
    ERASE = "delete without a second person"
    READ_LOG = "read the audit log"
    MANAGE = "manage staff and settings"
    REPLAY = "replay the ledger"
    OPERATE = "do what is kept for a server admin"


_DESK = frozenset(
    {May.READ_REQUESTS, May.READ_RECEIPTS, May.OPEN_REQUESTS, May.CONFIRM_IDENTITY, May.WORK_REQUESTS}
)
_SUPPORT = _DESK | {May.LOOK_UP}
_OFFICER = _SUPPORT | {May.APPROVE, May.HOLD, May.RETAIN, May.READ_LOG}

PERMISSIONS: dict[str, frozenset[May]] = {
    Role.SUPPORT: _SUPPORT,
    Role.OFFICER: _OFFICER,
    Role.AUDITOR: frozenset({May.READ_REQUESTS, May.READ_RECEIPTS, May.READ_LOG}),
    Role.ADMIN: _OFFICER | {May.MANAGE},
}

ASSISTANT = "assistant"  # A model can read this key, so it is never joined with another scope.

# What each scope of an API key allows. None of them approves.
SCOPES: dict[str, frozenset[May]] = {
    "store": frozenset({May.USE_STORE, May.LOOK_UP}),
    "erase": frozenset({May.ERASE, May.READ_RECEIPTS}),
    "requests": _DESK,
    "audit": frozenset({May.READ_LOG, May.READ_RECEIPTS}),
    ASSISTANT: frozenset({May.ASSIST, May.READ_RECEIPTS}),
}
