"""Carrying data from one step of a form to the next, encrypted, so that the server keeps none of it."""

import json
import zlib
from datetime import timedelta
from typing import Any

from django.utils import timezone

from console.audit.actors import Actor
from memory import vault
from memory.errors import Problem

LIFETIME = timedelta(minutes=30)


def pack(actor: Actor, purpose: str, **content: Any) -> str:
    content |= {"holder": _holder(actor, purpose), "until": (timezone.now() + LIFETIME).timestamp()}
    return vault.encrypt(zlib.compress(json.dumps(content).encode(), 1))


def unpack(actor: Actor, purpose: str, token: str) -> dict[str, Any] | None:
    """Returns None if it is damaged, too old, or was packed for someone or something else."""
    try:
        content = json.loads(zlib.decompress(vault.decrypt(token)))
    except (Problem, zlib.error):
        return None
    fresh = content.pop("holder") == _holder(actor, purpose) and timezone.now().timestamp() < content.pop(
        "until"
    )
    return dict(content) if fresh else None


def _holder(actor: Actor, purpose: str) -> str:
    return f"{purpose}:{actor.workspace.uuid}:{actor.staff_id}"
