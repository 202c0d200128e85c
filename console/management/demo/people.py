"""What the agents of Fernhill Cycles, an invented shop, remember about its invented customers."""

import json
import tempfile
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import quote

from django.utils import timezone

from console.audit.actors import Actor
from console.people import imports

MEMBERS = {
    "7d1c5a52-3b0e-4c8e-9a41-52f0c6d1e001": ["user:cust-123", "anon:f81d4fae", "okta-shop:00u7marta"],
    "7d1c5a52-3b0e-4c8e-9a41-52f0c6d1e002": ["user:cust-1234"],
}

# Each environment's files, by owner and path.
PRODUCTION = {
    ("user:cust-123", "MEMORY.md"): (
        "# Memory\n\n- Marta Example, customer since 2024: profile.md\n"
        "- Cargo bike order 58812: orders/58812.md\n- Prefers e-mail, never phone calls\n"
    ),
    ("user:cust-123", "profile.md"): (
        "Marta Example\nmarta@example.org\n14 Sample Street, Exampleton\n\n"
        "Cycles to work and takes two children to school.\n"
        "Has a sore left knee, so wants low gears.\n"
    ),
    ("user:cust-123", "orders/58812.md"): (
        "Longtail cargo bike, green, with two child seats.\nThe rear rack came bent. A new one was sent.\n"
    ),
    ("conv:chat-1003", "MEMORY.md"): "- Visitor is 168 cm tall and asked about frame sizes\n",
    ("user:cust-1234", "MEMORY.md"): "- Noor Sample races cyclocross\n- Tubeless tyres, 33 mm\n",
    ("user:cust-207", "MEMORY.md"): "- Tomás Placeholder is moving abroad\n- Warranty: warranty.md\n",
    ("user:cust-207", "warranty.md"): "Frame 4471-B is under warranty until 2029.\n",
    ("user:cust-1234", "friends.md"): (
        "- Rides on Sundays with Tomás Placeholder\n- Her dentist is another Tomás Placeholder\n"
        "- Likes gravel\n"
    ),
    ("user:cust-310", "MEMORY.md"): "- Ines Specimen rents a folding bike each summer\n",
    ("user:cust-415", "MEMORY.md"): "- 山田 見本 prefers replies in Japanese\n",
    ("user:cust-520", "MEMORY.md"): "- Owen Dummy has a dispute about invoice 9920\n",
    ("user:cust-633", "MEMORY.md"): "- Priya Model wants a reminder for a spring service\n",
    ("user:cust-748", "MEMORY.md"): "- Lars Testsson tours with a steel frame\n",
    ("slack:T0FERN/C0WORKSHOP", "MEMORY.md"): (
        "# Workshop channel\n\n- The truing stand is booked on Fridays\n"
        "- Marta Example collects her cargo bike after 5 pm\n- Noor Sample’s wheels are ready\n"
        "- TOMÁS PLACEHOLDER needs his bike boxed for a flight\n"
    ),
}
STAGING = {
    ("user:cust-123", "MEMORY.md"): "- Copied from production for a test: Marta Example, order 58812\n",
    ("user:cust-520", "MEMORY.md"): "- Owen Dummy tried the new checkout\n",
}

# Conversation, owner, days ago, then what each side said in turn.
CHATS = [
    (
        "chat-1001",
        "user:cust-123",
        90,
        "Where is order 58812?",
        "It left us today and should arrive on Friday.",
    ),
    (
        "chat-1002",
        "user:cust-123",
        84,
        "The rear rack is bent.",
        "I am sorry, Marta. A new one is on its way.",
    ),
    ("chat-1003", "anon:f81d4fae", 120, "I am 168 cm tall. Which frame fits?", "A medium should suit you."),
    ("chat-1004", "user:cust-1234", 40, "Are my wheels ready?", "Yes, Noor. Collect them any day this week."),
    ("chat-1005", "user:cust-207", 33, "Does my warranty hold abroad?", "It does, until 2029."),
    ("chat-1006", "user:cust-310", 200, "Can I rent a folding bike in July?", "Yes. I have reserved one."),
    ("chat-1007", "user:cust-415", 12, "営業時間を教えてください。", "平日は9時から18時までです。"),
    ("chat-1008", "user:cust-520", 25, "Invoice 9920 is wrong.", "I have passed it to our accounts team."),
    ("chat-1009", "slack:T0FERN/C0WORKSHOP", 6, "When does Marta Example collect?", "After 5 pm."),
    ("chat-1010", None, 3, "Do you sell bells?", "We do, in brass and in black."),
    (
        "chat-1011",
        "user:cust-1234",
        18,
        "I broke my wrist. Can I pause my payments?",
        "Yes, for three months.",
    ),
]
RESTRICTED = {"chat-1011"}
# Old enough for the demo's retention rule. Conversation, environment, days ago, question.
OLD_CHATS = [
    ("chat-0901", "production", 520, "Are you open on Sundays?"),
    ("chat-0902", "production", 410, "Do you repair tandems?"),
    ("chat-0903", "staging", 400, "Is this thing on?"),
]

_ORDER_CALL: list[dict[str, Any]] = [
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [
            {
                "id": "call-1",
                "type": "function",
                "function": {"name": "find_order", "arguments": '{"order":58812}'},
            }
        ],
    },
    {"role": "tool", "tool_call_id": "call-1", "name": "find_order", "content": '{"status":"shipped"}'},
]


def load(actor: Actor) -> None:
    members = [{"id": uuid, "external_id": value} for uuid, values in MEMBERS.items() for value in values]
    add(
        actor,
        {"production": PRODUCTION, "staging": STAGING},
        members=members,
        conversations=[conversation(*chat) for chat in CHATS],
    )


def load_old_chats(actor: Actor) -> None:
    conversations = [
        conversation(key, None, days_ago, asked, "Yes.") | {"environment": environment}
        for key, environment, days_ago, asked in OLD_CHATS
    ]
    add(actor, {}, conversations=conversations)


def add(actor: Actor, files: dict[str, dict[tuple[str, str], str]], **lists: list[dict[str, Any]]) -> None:
    """Go through the importer, as an operator's own data would."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for environment, texts in files.items():
            for (owner, path), text in texts.items():
                file = folder / "memory" / environment / quote(owner, safe="") / path
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(text.encode())
        for stem, rows in lists.items():
            (folder / f"{stem}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        imports.load(actor=actor, paths=[folder])


def conversation(key: str, owner: str | None, days_ago: int, asked: str, answered: str) -> dict[str, Any]:
    tools = _ORDER_CALL if "58812" in asked else []
    return {
        "conversation_id": key,
        "owner_key": owner,
        "agent": "workshop-bot" if owner and owner.startswith("slack:") else "shop-assistant",
        "restricted": key in RESTRICTED,
        "created_at": (timezone.now() - timedelta(days=days_ago)).isoformat(timespec="seconds"),
        "messages": [{"role": "user", "content": asked}, *tools, {"role": "assistant", "content": answered}],
    }
