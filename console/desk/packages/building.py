"""Ordering a package, and the worker's part in building it. Every step is safe to repeat."""

import io
import logging
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.core.files import File
from django.db import DatabaseError, InterfaceError
from django.utils import timezone

from console.audit import checkpoints
from console.audit.actors import Actor
from console.audit.events import Event
from console.celery import wake
from console.desk.models import ErasureRequest, Package, State
from console.desk.packages import contents, encryption, storage
from console.desk.packages.archive import Archive, Stream
from console.desk.requests import workflow
from console.erasure import leases
from console.erasure.models import Erasure
from console.storage import StorageError
from memory.errors import Refused

logger = logging.getLogger(__name__)

BUILD = "console.desk.tasks.build_package"


def order(actor: Actor, request: ErasureRequest) -> Package:
    """Replace the request's package, unless the same one is being built. The caller holds the lock."""
    if (package := contents.current(request)) and package.state == Package.State.BUILDING:
        return package
    person = contents.subject(request)
    storage.discard(request.packages.all(), "replaced")
    package = request.packages.create(
        digest=contents.digest(request, person),
        subjects=" ".join(request.workspace.pseudonyms(person.owners)),
    )
    workflow.record(actor, request, Event.PACKAGE_ORDERED, basis=request.basis)
    return package


def order_and_wake(actor: Actor, request: ErasureRequest) -> None:
    wake(BUILD, order(actor, request).pk)


def keep_current(actor: Actor, request: ErasureRequest) -> None:
    """A package that awaits approval follows a change of choices. The caller holds the lock."""
    waiting = request.state == State.AWAITING_APPROVAL and not request.erasure_started
    if waiting and request.asks_for_copy and not contents.current(request):
        order_and_wake(actor, request)


def build(package: Package) -> None:
    """Take it to `ready` or `failed`, unless another worker is doing so or it is removed meanwhile."""
    with leases.take(Package.objects.filter(pk=package.pk), state=Package.State.BUILDING) as lease:
        if lease:
            name = f"{package.folder}/{lease.token}.zip{encryption.SUFFIX}"
            try:
                values = _attempt(package, lease, name)
                with lease.step():
                    _conclude(package, values)
            except leases.Lost:
                storage.storage().delete(name)
    package.refresh_from_db()
    storage.discard_if_overtaken(package)


def wait(request: ErasureRequest) -> None:
    """Build the package that is on order here, or wait for the worker that has it."""
    while package := request.packages.filter(state=Package.State.BUILDING).first():
        build(package)
        time.sleep(0.25 * (package.state == Package.State.BUILDING))


def _attempt(package: Package, lease: leases.Lease, name: str) -> dict[str, Any]:
    """Gives the row's new values."""
    try:
        return _write(package, lease, name)
    except (leases.Lost, DatabaseError, InterfaceError):
        raise
    except (Refused, StorageError) as refusal:
        cause = str(refusal)
    except OSError as error:
        cause = (
            f"The package could not be written: {error.strerror or 'storage fault'}. No part of it was kept."
        )
    except Exception as error:
        logger.exception("The package for %s failed", package.request.reference)
        cause = f"An unexpected fault ({type(error).__name__}). See the server’s log."
    return {"state": Package.State.FAILED, "error": cause[:300]}


def _write(package: Package, lease: leases.Lease, name: str) -> dict[str, Any]:
    request = ErasureRequest.objects.get(pk=package.request_id)
    checkpoints.refuse_if_restored(request.workspace)
    person = contents.subject(request)
    if contents.digest(request, person) != package.digest:
        raise Refused("The IDs or the choices changed before the package was built.")
    with lease.step():
        package.subjects = " ".join(request.workspace.pseudonyms(person.owners))
        package.save(update_fields=["subjects"])
    if storage.deleted_through_api(package, state=Erasure.State.RUNNING):
        raise Refused("Some of the person’s data was being deleted through the API just then.")
    storage.empty(str(package.folder))  # What a worker that died left.
    archive = Archive(request, person, contents.survey(request, person))
    with closing(archive.chunks()) as chunks:
        stream = Stream(_while_ours(chunks, lease))
        encrypted = Stream(encryption.sealed(io.BufferedReader(stream)))
        storage.storage().save(name, File(io.BufferedReader(encrypted), name))
    return {
        "state": Package.State.READY,
        "file": name,
        "size": stream.length,
        "checksum": request.workspace.hasher("checksum")(stream.sha256.hexdigest()),
        "sources": archive.sources,
        "left_out": +archive.left_out,
        "partial": archive.partial,
        "not_set": archive.not_set,
        "listed": " ".join(entry.version for share in archive.shares for entry in share.entries),
        "expires_at": timezone.now() + timedelta(days=settings.PACKAGE_DAYS),
    }


def _while_ours(chunks: Iterator[bytes], lease: leases.Lease) -> Iterator[bytes]:
    """Stops within a second of the person's erasure."""
    checked = 0.0
    for chunk in chunks:
        if time.monotonic() - checked > 1:
            if not lease.renew():
                raise leases.Lost
            checked = time.monotonic()
        yield chunk


def _conclude(package: Package, values: dict[str, Any]) -> None:
    Package.objects.filter(pk=package.pk).update(**values)
    request, system = package.request, Actor.system(package.request.workspace)
    if values["state"] == Package.State.FAILED:
        workflow.record(system, request, Event.PACKAGE_FAILED)
        return
    counts = {kind: sum(each[kind] for each in values["sources"]) for kind in ("files", "conversations")}
    counts |= {"left_out": values["left_out"].total(), "partial": values["partial"]}
    workflow.record(system, request, Event.PACKAGE_BUILT, **counts)
