"""The desk's tables."""

from console.desk.laws import Regime
from console.desk.models.mail import Challenge, Mail, SentLetter
from console.desk.models.manual_tasks import WORK, Attachment, ManualTask, TaskKind
from console.desk.models.notices import Notice, Pulse, Webhook
from console.desk.models.packages import Package
from console.desk.models.requests import (
    BY_CODE,
    BY_HAND,
    CLOSED,
    UNDECIDED,
    UNFINISHED,
    VERIFICATIONS,
    Cause,
    ErasureRequest,
    Extension,
    LinkedId,
    Note,
    Planning,
    Refusal,
    RequestId,
    RequestKind,
    State,
    Verification,
)

__all__ = [
    "BY_CODE",
    "BY_HAND",
    "CLOSED",
    "UNDECIDED",
    "UNFINISHED",
    "VERIFICATIONS",
    "WORK",
    "Attachment",
    "Cause",
    "Challenge",
    "ErasureRequest",
    "Extension",
    "LinkedId",
    "Mail",
    "ManualTask",
    "Note",
    "Notice",
    "Package",
    "Planning",
    "Pulse",
    "Refusal",
    "Regime",
    "RequestId",
    "RequestKind",
    "SentLetter",
    "State",
    "TaskKind",
    "Verification",
    "Webhook",
]
