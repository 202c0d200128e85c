"""Plans, results and the log, arranged and worded for someone who is not an engineer."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from typing import Any

from django.template.defaultfilters import pluralize

from console.audit.actors import SYSTEM
from console.audit.events import Event
from console.audit.models import Entry
from console.desk.models import VERIFICATIONS, Cause, ErasureRequest, Refusal
from console.desk.requests import deadlines
from console.desk.requests.erasure_flow import Review
from console.erasure.models import Result, SourceResult
from console.erasure.plans import Changes, Line, Plan
from console.web.requests import mention_cards, whereabouts
from console.web.templatetags.entries import facts
from console.web.templatetags.ui import meaning, source_name
from memory.identity import identifiers
from memory.sources.base import Kind
from memory.sources.findings import Code, in_words

# Of all that Expunge logs by itself, these matter to a reader of the request.
_OWN_MILESTONES = {
    Event.REQUEST_OPENED,
    Event.SUBMITTED,
    Event.COMPLETED,
    Event.NEEDS_ATTENTION,
    Event.PACKAGE_FAILED,
    Event.ACKNOWLEDGED,
    Event.MAIL_FAILED,
    Event.REQUEST_RESTORED,
    Event.ERASURE_REPLAYED,
}
_LOOKING = {
    Event.REFUSED,
    Event.PLAN_VIEWED,
    Event.LETTER_VIEWED,
    Event.TASK_VIEWED,
    Event.PURPOSE_GIVEN,
    Event.FILE_PREVIEWED,
    Event.CONVERSATION_PREVIEWED,
    Event.MATCH_PREVIEWED,
    Event.PACKAGE_ORDERED,
    Event.PACKAGE_SEARCHED,
    Event.PACKAGE_READ,
    Event.PACKAGE_DOWNLOADED,
    Event.RECEIPT_TAKEN,
}


@dataclass(frozen=True)
class PlanRow:
    """A row of a plan: one owner's data in one place, or all the `conv:` memory there."""

    line: Line  # The first of its lines.
    what: str
    owners: list[tuple[str, str]]  # Each with its share.

    @property
    def conversation_memory(self) -> bool:
        return self.line.owner.startswith(identifiers.CONVERSATION)


def places(lines: Iterable[Line], name_of: Callable[[str], str] = str) -> list[PlanRow]:
    """A person can have thousands of `conv:` owners, which would bury the other rows."""
    groups: defaultdict[Line, list[Line]] = defaultdict(list)
    for line in lines:
        owner = identifiers.CONVERSATION if line.owner.startswith(identifiers.CONVERSATION) else line.owner
        groups[line._replace(owner=owner, kind="", total=0)].append(line)
    return [
        PlanRow(
            group[0],
            _count(group),
            [(name_of(key), _count(own)) for key, own in groupby(group, lambda x: x.owner)],
        )
        for group in groups.values()
    ]


def who(case: ErasureRequest, reached: Sequence[str], origins: Mapping[str, str]) -> dict[str, Any]:
    """For `requests/_who.html`. `reached` are all the IDs that the confirmed ones lead to, some by a link."""
    rows = [row for row in case.ids.all() if row.value]
    confirmed = {row.value: row for row in rows if row.confirmed}
    return {
        "confirmed": list(confirmed.values()),
        "linked": [
            (value, origins.get(value))
            for value in reached
            if value not in confirmed and not value.startswith(identifiers.MEMBER)
        ],
        "left_out": [row.value for row in rows if row.value not in reached],
    }


def review(case: ErasureRequest, review: Review) -> dict[str, Any]:
    """All that someone reads before they submit or approve a plan."""
    fresh = review.draft.plan
    return {
        "case": case,
        "who": who(case, fresh.ids, fresh.origins),
        "notes": list(case.notes.all()),
        "plan": plan(fresh),
        "picture": whereabouts.of_plan(case, fresh),
        "changes": _changes(review.changes, fresh.name_of),
        "digest": review.draft.digest,
        "refusal": review.refusal,
        "cautions": review.cautions,
        "button": _button(fresh),
    }


def plan(plan: Plan) -> dict[str, Any]:
    return {
        "summary": plan.summary,
        "going": places(_whole(plan.going), plan.name_of),
        "staying": places(_whole(plan.staying), plan.name_of),
        "hits": mention_cards.cards(plan),
        "matches": [
            (
                match,
                _showable(match.name),
                _excerpt(match.excerpt),
                mention_cards.previews(match.changes, match.words),
            )
            for match in plan.matches
        ],
        "undecided": len(plan.undecided),
        "missing": plan.missing,
        "made_at": plan.made_at,
        "warnings": plan.warnings,
        "remarks": plan.remarks,
        "sources": list(map(source_name, plan.sources)),
        "unknown": list(plan.unknown.items()),
        "doubts": list(plan.doubts.items()),
        "nothing_held": _nothing_held(plan),
        "member_goes": bool(plan.totals[Kind.IDENTITY]),
    }


def _changes(changes: Changes | None, name_of: Callable[[str], str]) -> dict[str, Any] | None:
    if not changes:
        return None
    # A line whose reason for staying has changed is among both the added and the removed.
    moved = {line[:5] for line in changes.added} & {line[:5] for line in changes.removed}
    gone = [line for line in changes.removed if line[:5] not in moved]

    def label(line: Line) -> str:
        if line.stays:
            return f"Now stays ({line.why.lower()})"
        return "Now goes" if line[:5] in moved else "New"

    now = places((line for line, _ in changes.recounted), name_of)
    before = places(line._replace(total=total) for line, total in changes.recounted)
    return {
        "new_ids": changes.new_ids,
        "lost_ids": changes.lost_ids,
        "new_hits": changes.new_hits,
        "places": [
            *((label(place.line), place, "") for place in places(changes.added, name_of)),
            *(("No longer there", place, "") for place in places(gone, name_of)),
            *(("Now", place, earlier.what) for place, earlier in zip(now, before, strict=True)),
        ],
    }


def _button(plan: Plan) -> str:
    content = in_words({kind: total for kind, total in plan.totals.items() if kind != Kind.IDENTITY})
    if content or plan.summary:
        return f"Erase {content or plan.summary}"
    return "Record that nothing is held" if _nothing_held(plan) else "Check again and record what remains"


def passage(part: Any) -> str:
    """A file's line or a conversation's message, with nothing in it hidden."""
    match part:
        case str():
            return _showable(part)
        case {"role": role, "content": str(text)} if len(part) == 2:
            return _showable(f"{role}: {text}")
    return _showable(json.dumps(part, ensure_ascii=False))


def results(rows: list[SourceResult]) -> dict[str, Any]:
    deleted = sum((Counter(row.counts) for row in rows), Counter())
    return {
        "rows": [(row, in_words(row.counts)) for row in rows],
        "failed": [row for row in rows if row.result == Result.FAILED or row.has(Code.COPY_OWED)],
        "deleted": in_words(deleted),
        "done": deleted.total(),
        # A run also sweeps up what was written after the plan.
        "planned": max(deleted.total(), sum(row.planned for row in rows)),
    }


def timeline(entries: list[Entry]) -> list[tuple[Entry, str]]:
    """Each entry with a line about it. A run of like ones, such as an erasure's batches, becomes one."""

    def likeness(entry: Entry) -> tuple[object, ...]:
        details = {name: value for name, value in entry.details.items() if name not in ("count", "size")}
        return entry.event, entry.actor_name, details

    runs = [list(run) for _, run in groupby(entries, likeness)]
    return [(run[-1], _describe(run)) for run in runs]


def is_milestone(entry: Entry) -> bool:
    return entry.event in _OWN_MILESTONES if entry.actor_name == SYSTEM else entry.event not in _LOOKING


def _describe(run: list[Entry]) -> str:
    details = run[-1].details
    match run[-1].event:
        case Event.MEMORY_ERASED:
            total = sum(entry.details["count"] for entry in run)
            return f"{in_words({details['kind']: total})} in {source_name(details['source'])}"
        case Event.ASSIGNED:
            return f"To {details['staff'] or 'nobody'}"
        case _ if "task" in details and "result" not in details:
            return str(details["task"])
        case Event.READ_BACK | Event.ATTESTED:
            return f"{source_name(details['source'])}: {meaning(details['result']).lower()}"
        case Event.IDENTITY_CONFIRMED:
            return str(VERIFICATIONS[details["method"]])
        case Event.EXTENDED | Event.NOTIFIED | Event.CLOCK_STARTED | Event.ACKNOWLEDGED | Event.ANSWERED if (
            "on" in details
        ):
            day = deadlines.written(date.fromisoformat(details["on"]))
            return (
                f"{'Told' if 'reason' in details else 'Dated'} {day}{', late' if details.get('late') else ''}"
            )
        case Event.MAIL_SENT | Event.MAIL_FAILED | Event.REQUEST_EDITED:
            return "; ".join(f"{label}: {value}" for label, value in facts(run[-1]))
        case Event.REJECTED:
            return Refusal(details["reason"]).label
        case Event.APPROVED | Event.ACCESS_APPROVED | Event.WORK_APPROVED if details.get("self_approved"):
            return "Self-approved, with no second person"
        case Event.REQUEST_OPENED if "cause" in details:
            after = f", after {details['follows']}" if details.get("follows") else ""
            return Cause(details["cause"]).label + after
        case Event.ERASURE_FINISHED:
            return f"The result is {details['outcome']}"
        case Event.RECHECKED:
            return _rechecked(details) + (f" ({len(run):,} checks)" if len(run) > 1 else "")
        case Event.ERASURE_REPLAYED:
            return "Only what was deleted the first time is deleted again"
        case Event.REQUEST_RESTORED:
            return "What happened between the backup and the restore is missing here"
    return f"{len(run):,} times" if len(run) > 1 else ""


def _rechecked(details: dict[str, Any]) -> str:
    found = details["found"]
    parts = (
        [f"{found:,} item{pluralize(found)} {'that a hold kept' if details.get('kept_by_hold') else 'found'}"]
        if found
        else []
    )
    if details["unknown"]:
        parts.append("A source could not be checked")
    if typed := details.get("ids"):
        searched = f"IDs searched: {typed} of the {details['covered']} that the erasure covered"
        return ". ".join([*(parts or ["Nothing found"]), searched])
    line = ". ".join(parts) or "Nothing has come back"
    return f"{line}. This was the last check" if details["last"] else line


def _whole(lines: list[Line]) -> list[Line]:
    """Mentions are shown one by one instead."""
    return [line for line in lines if line.kind != Kind.MENTIONS]


def _excerpt(text: str) -> str:
    try:
        return passage(json.loads(text, parse_int=str))
    except (ValueError, RecursionError):  # It is no message, or only the start of one.
        return _showable(text)


def _showable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")


def _nothing_held(plan: Plan) -> bool:
    return not (plan.lines or plan.unsettled or plan.unidentified)


def _count(lines: Iterable[Line]) -> str:
    totals: Counter[str] = Counter()
    for line in lines:
        totals[line.kind] += line.total
    return in_words(totals)
