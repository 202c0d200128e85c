"""Noticing that the checkpoints and the ledger are not where the settings say.

A wrong folder or prefix looks empty. A restore would then go unnoticed, and a replay would find nothing to do.
"""

from contextlib import suppress
from typing import Any, cast

from django.conf import settings
from django.core.files.storage import storages
from django.db import DatabaseError, InterfaceError

from console.erasure.models import LedgerRecord
from console.storage import StorageError
from memory.errors import Refused
from memory.models import Workspace


def require(workspace: Workspace) -> None:
    if _missing(workspace.pk, str(workspace.uuid)):
        raise Refused(_explanation(workspace.name), code="ledger_lost")


def faults() -> list[str]:
    """For a server that is starting, which must outlast an outage of the database or the bucket."""
    with suppress(DatabaseError, InterfaceError, StorageError):
        workspaces = Workspace.objects.values_list("pk", "uuid", "name")
        return [_explanation(name) for pk, uuid, name in workspaces if _missing(pk, str(uuid))]
    return []


def _missing(workspace_pk: int, uuid: str) -> bool:
    # A record counts as written only once a checkpoint has been stored after it.
    if not LedgerRecord.objects.filter(workspace=workspace_pk, unwritten=None).exists():
        return False
    # Not the shared storage, whose open connection a server that forks would hand to every child.
    storage = storages.create_storage(cast("dict[str, Any]", settings.STORAGES["records"]))
    return not storage.exists(f"checkpoints/{uuid}/latest.checkpoint")


def _explanation(workspace: str) -> str:
    return (
        f"The checkpoints and ledger of the workspace {workspace} are not in "
        f"{settings.STORAGE_URL or settings.RECORDS_DIR}. Put checkpoints/ and ledger/ there, or correct the "
        f"setting. If they are gone for good, run `expunge replay --workspace {workspace} --accept-lost --confirm`."
    )
