"""A retention rule that is off, and conversations that are old enough for it."""

from datetime import timedelta

from django.utils import timezone

from console.audit.actors import Actor
from console.management.demo import people
from console.upkeep import retention
from console.upkeep.models import Data

# Conversation, environment, days ago, question.
OLD_CHATS = [
    ("chat-0901", "production", 520, "Are you open on Sundays?"),
    ("chat-0902", "production", 410, "Do you repair tandems?"),
    ("chat-0903", "staging", 400, "Is this thing on?"),
]


def load(operator: Actor, officer: Actor) -> None:
    conversations = [
        {
            "conversation_id": key,
            "environment": environment,
            "agent": "shop-assistant",
            "created_at": (timezone.now() - timedelta(days=days_ago)).isoformat(timespec="seconds"),
            "messages": [{"role": "user", "content": asked}, {"role": "assistant", "content": "Yes."}],
        }
        for key, environment, days_ago, asked in OLD_CHATS
    ]
    people.add(operator, {}, conversations=conversations)
    retention.save(actor=officer, kind=Data.CONVERSATIONS.value, days=365)
