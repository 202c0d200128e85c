"""Where packages are kept, and every way that one is removed.

Each package has a folder of its own, so removing it also catches a draft that is being written.
"""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from zipfile import ZipFile

from django.core.files.storage import Storage, storages
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.models import Package
from console.desk.packages import encryption
from console.erasure.models import Erasure, Origin
from console.storage import StorageError
from memory.models import Workspace

LIVE = (Package.State.BUILDING, Package.State.READY)


def storage() -> Storage:
    return storages["packages"]


def read(package: Package) -> Iterator[bytes]:
    """Its ZIP. One that is damaged is deleted, and raises StorageError after its last piece."""
    digest = hashlib.sha256()
    with storage().open(package.file) as file:
        for piece in encryption.opened(package.file, file):
            digest.update(piece)
            yield piece
    if package.request.workspace.hasher("checksum")(digest.hexdigest()) != package.checksum:
        discard(Package.objects.filter(pk=package.pk), "damaged")
        raise StorageError("The stored package was damaged, and has been deleted. Build it again.")


@contextmanager
def unzipped(package: Package) -> Iterator[ZipFile]:
    """A ZIP is read from its end, so it waits in a file that has no name."""
    with tempfile.TemporaryFile() as plain:
        plain.writelines(read(package))
        with ZipFile(plain) as archive:
            yield archive


@transaction.atomic
def discard(packages: QuerySet[Package], why: str) -> None:
    """Taking the lease away stops a build. The files go once the transaction commits."""
    for package in packages.exclude(subjects="").select_for_update():
        if package.state in LIVE:
            row = Package.objects.filter(pk=package.pk)
            row.update(state=Package.State.REMOVED, lease=None, lease_until=None)
            system = Actor.system(package.request.workspace)
            log.record(system, Event.PACKAGE_REMOVED, reference=package.request.reference, why=why)
        transaction.on_commit(partial(_forget, package))


def discard_person(workspace: Workspace, pseudonyms: Iterable[str]) -> None:
    wanted = set(pseudonyms)
    rows = Package.objects.filter(request__workspace=workspace).exclude(subjects="")
    theirs = [pk for pk, subjects in rows.values_list("pk", "subjects") if wanted & set(subjects.split())]
    discard(Package.objects.filter(pk__in=theirs), "erased")


def deleted_through_api(package: Package, **when: object) -> bool:
    """Such a delete knows nothing of the desk, so the desk has to look for it."""
    deletes = Erasure.objects.filter(
        workspace=package.request.workspace_id,
        origin=Origin.API,
        context__scope__in=["user", "session"],
        **when,
    )
    theirs = set(package.subjects.split())
    return any(theirs.intersection(each.split()) for each in deletes.values_list("subjects", flat=True))


def discard_if_overtaken(package: Package) -> None:
    if package.state in LIVE and deleted_through_api(package, created_at__gte=package.created_at):
        discard(Package.objects.filter(pk=package.pk), "erased")
        package.refresh_from_db()


def tidy() -> None:
    """Delete what has expired or been erased since, and any file that no row names."""
    discard(Package.objects.filter(state=Package.State.READY, expires_at__lte=timezone.now()), "expired")
    for package in Package.objects.filter(state__in=LIVE).select_related("request").iterator():
        discard_if_overtaken(package)
    # A row is committed before its file is begun, so listing first never takes a new file for a stray.
    folders, strays = _listing("")
    live = {str(row.folder): row for row in Package.objects.filter(state__in=LIVE).defer("subjects")}
    for name in strays:
        storage().delete(name)
    for folder in folders:
        if folder not in live:
            empty(folder)
        elif live[folder].state == Package.State.READY:
            empty(folder, but=live[folder].file)


def empty(folder: str, *, but: str = "") -> None:
    for name in _listing(folder)[1]:
        if f"{folder}/{name}" != but:
            storage().delete(f"{folder}/{name}")
    if not but:
        with suppress(OSError):  # A build has just put a draft there, and will take it away itself.
            storage().delete(folder)


def _forget(package: Package) -> None:
    empty(str(package.folder))
    Package.objects.filter(pk=package.pk).update(subjects="")


def _listing(folder: str) -> tuple[list[str], list[str]]:
    try:
        return storage().listdir(folder)
    except FileNotFoundError:
        return [], []
