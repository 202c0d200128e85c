"""What staff do with a package: choose its contents, have it built, and collect it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

from django.db import transaction
from django.utils import timezone

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import checkpoints
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.models import ErasureRequest, Package, State
from console.desk.packages import building, contents, cover, owed, redaction, storage
from console.desk.packages.contents import SourceContents
from console.desk.packages.readable import CHUNK
from console.desk.requests import access_flow, actions, planning, queries, readiness, requester, workflow
from console.desk.requests.workflow import changes, performs
from console.people import content, lookups
from console.people.lookups import Person
from memory.errors import Invalid, Refused
from memory.identity.subject import Subject
from memory.search import passages
from memory.sources.base import CONTENT, Item

_HASH = re.compile(r"[0-9a-f]{32}")
_REF = re.compile(rf"{_HASH.pattern}(\.{_HASH.pattern})?")


@dataclass(frozen=True)
class PackageReview:
    person: Person
    subject: Subject
    shares: list[SourceContents]
    package: Package | None  # The one that is built for the present IDs and choices.


@performs(actions.EDIT_PACKAGE, "handling.review")
def review(*, actor: Actor, request: ErasureRequest) -> PackageReview:
    """What a package built now would hold, and what it would not."""
    requester.follow_links(request)
    subject = contents.subject(request)
    person = queries.requester(actor=actor, request=request)
    workflow.record(actor, request, Event.PLAN_VIEWED, plan=contents.digest(request, subject))
    return PackageReview(person, subject, contents.survey(request, subject), _checked(request))


@changes(actions.EDIT_PACKAGE, "handling.choose")
def choose(
    *, actor: Actor, request: ErasureRequest, among: Collection[str], include: Collection[str]
) -> None:
    """Of the items `among`, put in those in `include` and leave out the rest.

    An item is named by its entry's `shared` if it has one, and otherwise by its `ref`.
    """
    if not all(map(_REF.fullmatch, among)):
        raise Invalid("Those are not items of this package. Reload the page and choose again.")
    wanted, refs = set(include) & set(among), {key.partition(".")[0] for key in among}
    request.left_out = sorted(
        {*request.left_out} - refs | {key for key in among if "." not in key and key not in wanted}
    )
    request.reviewed = sorted(
        {key for key in request.reviewed if key.partition(".")[0] not in refs}
        | {key for key in wanted if "." in key}
    )
    save_choices(actor, request)


@performs(actions.EDIT_PACKAGE, "handling.passages")
def redactable(
    *, actor: Actor, request: ErasureRequest, source: str, ref: str
) -> tuple[Item, list[tuple[str, Any]]]:
    """An item, and its lines or messages, each after its mark. Reading them is logged as a preview."""
    person = queries.requester(actor=actor, request=request)
    theirs = {"subject": contents.subject(request), "claimed": tuple(request.claimed)}
    person = replace(person, basis=person.basis or request.basis, **theirs)  # type: ignore[arg-type]
    preview = content.preview(actor=actor, person=person, source=source, ref=ref)
    parts = preview.messages or [
        line.text for line in passages.lines(preview.content, delimited=False) if line.text.strip()
    ]
    return preview.item, list(zip(redaction.marks(request, parts), parts, strict=True))


@changes(actions.EDIT_PACKAGE, "handling.redact")
def redact(*, actor: Actor, request: ErasureRequest, ref: str, marks: Collection[str]) -> None:
    """Of one item's passages, blank these in the package. The source is not changed."""
    if not all(map(_HASH.fullmatch, [ref, *marks])):
        raise Invalid("Those are not passages of this item. Reload the page and choose again.")
    others = {key for key in request.left_out if not key.startswith(f"{ref}:")}
    request.left_out = sorted(others | {f"{ref}:{mark}" for mark in marks})
    save_choices(actor, request)


def save_choices(actor: Actor, request: ErasureRequest) -> None:
    """The caller holds the lock."""
    request.save(update_fields=["left_out", "reviewed", "masks"])
    redacted = sum(map(len, redaction.chosen(request).values()))
    counts = {"left_out": len(request.left_out) - redacted, "reviewed": len(request.reviewed)}
    counts["masks"] = len(request.masks or ())
    workflow.record(actor, request, Event.PACKAGE_CHOSEN, redacted=redacted, **counts)
    building.keep_current(actor, request)


@performs(actions.EDIT_PACKAGE, "handling.record_basis")
def record_basis(*, actor: Actor, request: ErasureRequest, basis: str) -> None:
    """Let the person's restricted conversations into the package."""
    requester.confirmed_ids(request)
    person = queries.requester(actor=actor, request=request)
    with workflow.locked(actor, request, actions.EDIT_PACKAGE):
        lookups.record_basis(actor=actor, person=person, basis=basis)
        request.basis = basis
        request.save(update_fields=["basis"])
        building.keep_current(actor, request)


@performs(actions.VIEW_DATA, "handling.not_set")
def not_set(
    *, actor: Actor, request: ErasureRequest, shares: list[SourceContents] | None = None
) -> list[str]:
    """The parts of the cover sheet that would say “not set” in a package that submitting builds now."""
    if not readiness.waits_for_copy(request):
        return []
    shares = contents.survey(request, contents.subject(request)) if shares is None else shares
    tallies = [
        {"name": share.source.name, **{kind.value: len(share.going(kind)) for kind in CONTENT}}
        for share in shares
    ]
    return cover.not_set(actor.workspace, tallies)


@action(actions.BUILD_PACKAGE.permission, "handling.build", actions.BUILD_PACKAGE.label)
def build(*, actor: Actor, request: ErasureRequest) -> None:
    """Replace the package with a fresh one, which needs an approval of its own."""
    actions.expect(actor, request)
    checkpoints.refuse_if_restored(actor.workspace)
    requester.follow_links(request)
    _checked(request)  # Before the guard, which asks whether the file is lost.
    with workflow.locked(actor, request, actions.BUILD_PACKAGE):
        access_flow.build_again(actor, request)
    if planning.runs_here(actor):
        building.wait(request)


@performs(actions.READ_PACKAGE, "handling.read")
def read(*, actor: Actor, request: ErasureRequest) -> Iterator[bytes]:
    """The readable copy of the package that awaits approval, as HTML."""
    package = _ready(actor, request)
    workflow.record(actor, request, Event.PACKAGE_READ)

    def pieces() -> Iterator[bytes]:
        with storage.unzipped(package) as archive, archive.open("your-data.html") as page:
            yield from iter(lambda: page.read(CHUNK), b"")

    return pieces()


@performs(actions.DOWNLOAD_PACKAGE, "handling.download")
def download(*, actor: Actor, request: ErasureRequest) -> tuple[Package, Iterator[bytes]]:
    """The approved package and its bytes. Call `note_collected` once they have all been handed over."""
    checkpoints.refuse_if_restored(actor.workspace)
    package = _ready(actor, request)
    if not package.approved_by:
        raise Refused(actions.UNAPPROVED, code="not_approved")
    workflow.record(actor, request, Event.PACKAGE_DOWNLOADED, size=package.size)
    return package, storage.read(package)


@action(May.LOOK_UP, "handling.note_collected", "Download a package")
@transaction.atomic
def note_collected(*, actor: Actor, package: Package) -> None:
    Package.objects.filter(pk=package.pk, collected_at=None).update(collected_at=timezone.now())
    # No other package can follow this one, so other people's names need not be kept.
    answered = ErasureRequest.objects.filter(pk=package.request_id, state=State.COMPLETED)
    if not owed.is_owed(package.request):
        answered.update(masks=None)
    workflow.record(actor, package.request, Event.PACKAGE_COLLECTED)


def _ready(actor: Actor, request: ErasureRequest) -> Package:
    package = _checked(request)
    if not (package and package.available):
        again = " Build it again, for a new approval." * actions.BUILD_PACKAGE.allows(actor, request)
        raise Refused(
            f"{(package and package.error) or 'There is no up-to-date package.'}{again}", code="no_package"
        )
    return package


def _checked(request: ErasureRequest) -> Package | None:
    """The current package, once it has been marked as removed if it should be or its file is gone."""
    if package := contents.current(request):
        storage.discard_if_overtaken(package)
        if package.available and not storage.storage().exists(package.file):
            storage.discard(request.packages.filter(pk=package.pk), "missing")
            package.refresh_from_db()
    return package
