"""All that an AI assistant's key can do: count, open unconfirmed requests, follow them, and collect approved copies.

An agent can read its own key, so the key has none of the staff's permissions, and every other route refuses it. Each
function here borrows the one permission that it needs, and the log still names the key.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date, timedelta

from django.db import transaction
from django.db.models import QuerySet

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.models import UNFINISHED, ErasureRequest, Package
from console.desk.packages import contents, handling, owed
from console.desk.requests import actions, intake, queries, workflow
from console.people import content, lookups
from memory.errors import Forbidden, Refused
from memory.identity import identifiers
from memory.sources.holdings import Holding


@action(May.ASSIST, "assistants.count", "Count a person’s data")
def count(*, actor: Actor, ids: Iterable[str]) -> tuple[list[Holding], int]:
    """Returns what each source holds, and how many accounts an address may belong to. Show only counts."""
    actor = _with(actor, May.LOOK_UP)
    found, likely = content.identified(actor=actor, person=lookups.look_up(actor=actor, ids=ids))
    return found, len(likely)


@action(May.ASSIST, "assistants.open_request", "Open a request")
def open_request(
    *, actor: Actor, ids: Iterable[str], kind: str, received: date | None = None
) -> tuple[ErasureRequest, bool]:
    """Returns the request, and whether this key had opened it already."""
    ids = identifiers.parse_ids(ids)
    with transaction.atomic():
        actor.workspace.lock()  # Of two calls at once, the second sees what the first has opened.
        if earlier := _still_open(actor, ids, kind):
            return view(actor=actor, reference=earlier.reference), True
        opener = _with(actor, May.OPEN_REQUESTS)
        return intake.open_request(actor=opener, ids=ids, kind=kind, received=received), False


def _still_open(actor: Actor, ids: Iterable[str], kind: str) -> ErasureRequest | None:
    asked = set(actor.workspace.pseudonyms(ids))
    own = actor.workspace.erasurerequest_set.filter(UNFINISHED, opened_by=actor.name, kind=kind)
    for request in own.filter(ids__pseudonym=min(asked)).order_by("-pk"):
        named = set(request.ids.values_list("pseudonym", flat=True))
        # Staff may have added an ID. But an agent that drops one is correcting itself, and needs a new request.
        same = asked == named or (asked < named and request.authors != [actor.name])
        if same and (not request.closed or owed.is_owed(request)):
            return request
    return None


@action(May.ASSIST, "assistants.view", "Read a request")
def view(*, actor: Actor, reference: str) -> ErasureRequest:
    return queries.view(actor=_with(actor, May.READ_REQUESTS), reference=reference)


@action(May.ASSIST, "assistants.due", "List requests")
def due(*, actor: Actor, within_days: int | None = None) -> QuerySet[ErasureRequest]:
    """The unfinished requests, soonest due first."""
    rows = queries.queue(actor=_with(actor, May.READ_REQUESTS)).filter(UNFINISHED)
    if within_days is None:
        return rows
    return rows.filter(due__lte=actor.workspace.today() + timedelta(days=within_days))


@action(May.ASSIST, "assistants.find", "Download a package")
def find(*, actor: Actor, reference: str) -> ErasureRequest:
    return queries.get(actor=_with(actor, May.READ_REQUESTS), reference=reference)


def may_collect(actor: Actor, request: ErasureRequest) -> bool:
    """Otherwise it could read anyone's approved copy, and clear the way for an erasure that is not its business."""
    return request.opened_by == actor.name


@action(May.ASSIST, "assistants.download", "Download a package")
def download(*, actor: Actor, request: ErasureRequest) -> tuple[Package, Iterator[bytes]]:
    """The approved package and its bytes. It is not collected until `note_saved` is called."""
    _require_own(actor, request)
    return handling.download(actor=_with(actor, May.LOOK_UP), request=request)


@action(May.ASSIST, "assistants.note_saved", "Download a package")
def note_saved(*, actor: Actor, request: ErasureRequest, sha256: str) -> None:
    """Record the package as collected. Only someone who has the whole file knows its hash."""
    _require_own(actor, request)
    with workflow.locked(actor, request, actions.DOWNLOAD_PACKAGE):
        package = contents.current(request)
        if not (
            package and package.settled and package.checksum == actor.workspace.hasher("checksum")(sha256)
        ):
            raise Refused(
                "That file is not the approved package, so it does not count as collected. Download it again.",
                code="other_package",
            )
        if not package.collected_at:
            handling.note_collected(actor=_with(actor, May.LOOK_UP), package=package)


def _require_own(actor: Actor, request: ErasureRequest) -> None:
    if not may_collect(actor, request):
        raise Forbidden(
            f"This key did not open {request.reference}, so staff must download its package in the console.",
            code="not_own",
        )


def _with(actor: Actor, permission: May) -> Actor:
    return replace(actor, permissions=actor.permissions | {permission})
