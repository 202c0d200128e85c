"""Bringing back, from the ledger, the holds and erasures that a restored database has forgotten."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from console.audit.actors import Actor
from console.audit.events import Event
from console.audit.models import Head
from console.erasure import holds, ledger
from console.erasure.models import Erasure, Hold, SourceResult
from console.erasure.plans import Plan
from console.erasure.run import record
from memory.models import Workspace

Record = dict[str, Any]


@dataclass(frozen=True)
class Forgotten:
    records: dict[str, Record]
    lost: list[str]

    @classmethod
    def read(cls, workspace: Workspace) -> "Forgotten":
        return cls(*ledger.forgotten(workspace))

    def of(self, kind: str) -> dict[str, list[Record]]:
        """The records of one kind, by reference, oldest first."""
        found = defaultdict(list)
        for each in self.records.values():
            if each["kind"] == kind:
                found[each["reference"]].append(each)
        return found


def apply(actor: Actor, forgotten: Forgotten) -> list[Erasure]:
    """In one transaction: restore the holds, queue the erasures and lift the pause on deleting."""
    workspace = actor.workspace
    for reference, records in forgotten.of("hold").items():
        hold = Hold.objects.update_or_create(records[-1]["fields"], workspace=workspace, reference=reference)[
            0
        ]
        holds.record(actor, hold, Event.HOLD_PLACED, ground=hold.ground, replayed=True)
    for reference, records in forgotten.of("release").items():
        for hold in holds.active(workspace).filter(reference=reference):
            holds.end(hold, records[-1]["by"])
            holds.record(actor, hold, Event.HOLD_RELEASED, replayed=True)
    erasures = [_queue(workspace, *pair) for pair in forgotten.of("erasure").items()]
    ledger.remember(workspace, [*forgotten.records, *forgotten.lost])
    Head.objects.filter(workspace=workspace).update(restored_at=None)
    return erasures


def _queue(workspace: Workspace, reference: str, records: list[Record]) -> Erasure:
    """The erasure again, allowed only the items that it deleted, and only if they have not changed since."""
    repeat: dict[str, dict[str, str]] = defaultdict(dict)
    for each in records:
        for source, refs in each["deleted"].items():
            repeat[source] = dict.fromkeys(refs, str(each["at"])) | repeat[source]
    last = records[-1]
    fields = last["fields"] | {
        "created_at": datetime.fromisoformat(last["fields"]["created_at"]),
        "plan": Plan(tuple(last["ids"]), tuple(last["sources"]), (), repeat=repeat).dump(),
        "state": Erasure.State.RUNNING,
        "replayed": True,
        "outcome": "",
        "needs_approval": False,
        "scrub": None,
        "lease": None,
        "lease_until": None,
    }
    erasure = Erasure.objects.update_or_create(fields, workspace=workspace, reference=reference)[0]
    for source in last["sources"]:
        planned = len(repeat.get(source, ()))
        SourceResult.objects.update_or_create(
            {"result": "", "planned": planned}, erasure=erasure, name=source
        )
    record(erasure, Event.ERASURE_REPLAYED)
    return erasure
