"""An agent's reads and writes of its memory. Deleting is not here: that is an erasure."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db import IntegrityError, transaction
from django.db.models import QuerySet, Subquery
from django.utils import timezone

from memory import prompt
from memory.errors import Invalid, NotFound, TooLarge
from memory.identity import identifiers
from memory.models import Conversation, ExternalId, Member, MemoryFile, MemoryScope, Owner, Workspace
from memory.store import content, fences, limits, templates, versions


@dataclass(frozen=True)
class Scope:
    """A scope, which need not exist."""

    workspace: Workspace
    owner: str  # An external ID or an owner key.
    project: str = identifiers.DEFAULT_PROJECT
    environment: str = identifiers.DEFAULT_ENVIRONMENT
    agent: str = ""
    session: str = ""  # The conversation through which it was reached, if any.

    def owners(self) -> QuerySet[Owner]:
        """Its owner, if there is one.

        PostgreSQL has no statistics on IDs, names or paths, and would plan a join on them as a scan. So each
        step here is a subquery on a unique key.
        """
        if identifiers.is_external(self.owner):
            named = ExternalId.objects.filter(workspace=self.workspace.pk, value=self.owner)
            return Owner.objects.filter(member=Subquery(named.values("member")))
        keyed = Owner.objects.filter(workspace=self.workspace.pk, key=self.owner)
        return Owner.objects.filter(pk=Subquery(keyed.values("pk")))

    def files(self) -> QuerySet[MemoryFile]:
        here = {"project": self.project, "environment": self.environment}
        scope = MemoryScope.objects.filter(owner=Subquery(self.owners().values("pk")), **here)
        return MemoryFile.objects.filter(scope=Subquery(scope.values("pk")))


class FileVersion(NamedTuple):
    content: bytes
    sha256: str
    written_at: datetime


def read(place: Scope, path: str) -> FileVersion:
    """Raises NotFound for a missing file, and Invalid for an unsafe path."""
    found = place.files().filter(path=identifiers.check_path(path))
    for sha256, written_at, data in content.read_files(found, "sha256", "written_at"):
        return FileVersion(data, sha256, written_at)
    raise NotFound("There is no such file in this scope.")


@transaction.atomic
def write(
    place: Scope, path: str, data: bytes, began: datetime, expect: Callable[[str | None], None]
) -> tuple[MemoryFile, bool]:
    """Returns the file and whether it is new. `expect` sees the present SHA-256 under the lock, and may raise."""
    identifiers.check_path(path)
    owner = claim(place, began)
    file = content.deferred(place.files().filter(path=path)).first()
    expect(file.sha256 if file else None)
    created = file is None
    if file is None:
        file = MemoryFile(scope=open_scope(place, owner, seed=path != prompt.INDEX), path=path)
    elif file.sha256 != hashlib.sha256(data).hexdigest():
        versions.before_replacing(place.workspace, [file.pk])
    _fill(file, data).save()
    return file, created


def prompt_text(place: Scope, include: Sequence[str], began: datetime, seed: bool) -> str:
    """The head of the index, then each included file that exists. With `seed`, the template is stored too."""
    include = list(dict.fromkeys(map(identifiers.check_path, include)))
    if len(include) > limits.MAX_INCLUDES:
        raise Invalid(f"A prompt can include at most {limits.MAX_INCLUDES} files.", code="too_many")
    sizes = place.files().filter(path__in=include).values_list("size", flat=True) if include else ()
    if sum(sizes) > limits.MAX_INCLUDED:
        raise TooLarge(f"The included files come to more than {limits.MAX_INCLUDED:,} bytes.")
    scope = place.workspace, place.owner, place.project, place.environment
    index = content.read_index(*scope)
    if index is None and not place.files().exists():
        index = templates.text(place.workspace, place.agent).encode()
        if index and seed:
            with transaction.atomic():
                open_scope(place, claim(place, began))
            index = content.read_index(*scope)
    found = dict(content.read_files(place.files().filter(path__in=include), "path")) if include else {}
    # Decoded first, because a replacement character is longer than the byte that it stands for.
    head = prompt.head(_decode((index or b"")[: 3 * prompt.MAX_BYTES]).encode()).decode()
    return "\n".join([head, *(f"\n## {path}\n\n{_decode(found[path])}" for path in include if path in found)])


def claim(place: Scope, began: datetime) -> Owner:
    """Lock the place's owner for a write, making a user who is new. Call it first in the transaction."""
    fences.check(place.workspace, [place.owner], began)
    owners = place.owners().select_for_update()
    owner = owners.first()
    if owner is None and identifiers.is_external(place.owner):
        owner = _new_member(place) or owners.first()
    sessions = Conversation.objects.filter(workspace=place.workspace, key=place.session, owner=owner)
    if owner is None or (place.session and not sessions.exists()):
        raise NotFound("There is no such session or member.")
    return owner


def open_scope(place: Scope, owner: Owner, *, seed: bool = True) -> MemoryScope:
    """Returns the scope, made and seeded if it is new. The caller has locked the owner with `claim`."""
    scope, created = MemoryScope.objects.get_or_create(
        {"agent": place.agent}, owner=owner, project=place.project, environment=place.environment
    )
    if created and seed and (template := templates.text(place.workspace, place.agent)):
        index = _fill(MemoryFile(scope=scope, path=prompt.INDEX), template.encode())
        index.is_template = True
        index.save()
    return scope


def _new_member(place: Scope) -> Owner | None:
    """None if another request has just made them."""
    workspace = place.workspace
    try:
        with transaction.atomic():
            member = Member.objects.create(workspace=workspace, uuid=identifiers.made_up_uuid())
            ExternalId.objects.create(workspace=workspace, member=member, value=place.owner)
            return Owner.objects.create(workspace=workspace, member=member, key=member.key)
    except IntegrityError:
        return None


def _fill(file: MemoryFile, data: bytes) -> MemoryFile:
    before = file.sha256
    content.set_file(file, data)
    file.is_template &= file.sha256 == before
    file.updated_at = file.written_at = timezone.now()
    return file


def _decode(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), "replace")
