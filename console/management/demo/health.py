"""A mechanic's coding assistant, whose Hermes store needs tidying."""

import json
from datetime import timedelta
from uuid import uuid4

from django.conf import settings
from django.utils import timezone

from console.audit.actors import Actor
from console.upkeep import sources
from memory.health.entries import DELIMITER
from memory.sources.kinds.hermes import store

SNAPSHOTS = 14
# Each entry, with how many days ago it was written.
FILES = {
    f"{store.GLOBAL}/MEMORY.md": [
        (210, "The stock sheet is exported every night and kept in the workshop folder"),
        (180, "Repair tickets are printed on the label printer beside the counter"),
        (150, "The booking page should offer Saturday slots for wheel building"),
        (90, "The stock sheet is exported every night and kept in the workshop folder"),
        (
            40,
            "Repair tickets are printed on the label printer beside the counter, with a barcode for the frame",
        ),
        (12, "The booking page should not offer Saturday slots for wheel building"),
    ],
    f"{store.GLOBAL}/USER.md": [(200, "Prefers short answers, with metric units"), (60, "Runs the workshop")],
    f"{store.GLOBAL}/failures.md": [(2, "[correction] Spoke lengths are rounded down, never up")],
    "projects-memory/booking-site/MEMORY.md": [(30, "Opening hours are read from one settings file")],
}


def load(operator: Actor) -> None:
    root, now = settings.DATA_DIR / "assistant", timezone.now()
    for name, entries in FILES.items():
        days = [(now.date() - timedelta(days=ago), text) for ago, text in entries]
        written = DELIMITER.join(f"{text} <!-- created={day}, last={day} -->" for day, text in days)
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(written.encode())
    memory = root / store.GLOBAL
    (root / store.CONFIG).write_text(json.dumps({"memoryMode": "legacy-inject", "memoryCharLimit": 750}))
    (memory / store.STANDING).write_text("Ask before changing a price.\n")
    for ago in range(1, SNAPSHOTS + 1):
        stamp = int((now - timedelta(days=ago)).timestamp() * 1000)
        (memory / f".MEMORY.md.recovery-{stamp}-{uuid4()}").write_bytes((memory / "MEMORY.md").read_bytes())
    sources.add(
        actor=operator,
        name="assistant",
        kind="hermes",
        values={"path": str(root), "owner": "user:staff-robin", "label": "our workshop assistant"},
    )
