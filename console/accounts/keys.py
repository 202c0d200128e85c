"""API keys. Only a hash is stored; a key has 256 random bits, so a fast hash is enough."""

import hashlib
import re
import secrets
from collections.abc import Iterable

from django.db.models import QuerySet

from console.accounts.guard import action
from console.accounts.models import ApiKey
from console.accounts.roles import ASSISTANT, SCOPES, May
from console.audit import log
from console.audit.actors import Actor, Via
from console.audit.events import Event
from memory.errors import Invalid, NotFound
from memory.models import Workspace
from memory.store import fast

PREFIX = "exp_"


@action(May.MANAGE, "keys.add", "Make an API key")
def add(*, actor: Actor, name: str, scopes: Iterable[str]) -> str:
    """Returns the key, which cannot be shown again."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,49}", name):
        raise Invalid(
            "A key’s name has letters, digits and . _ - only, and at most 50 of them.", field="name"
        )
    chosen = sorted({scope.strip().lower() for scope in scopes} - {""})
    if not chosen or not set(chosen) <= SCOPES.keys():
        raise Invalid(f"Choose one or more of the scopes {', '.join(SCOPES)}.", field="scopes")
    if ASSISTANT in chosen and len(chosen) > 1:
        raise Invalid(
            "An AI assistant can read its own key, so that key may do nothing else. Make a separate one.",
            field="scopes",
        )
    secret = PREFIX + secrets.token_urlsafe(32)
    with log.changing(actor, Event.KEY_ADDED):
        actor.workspace.lock()
        if listed(actor=actor).filter(name=name).exists():
            raise Invalid(
                f"The name “{name}” is taken. A revoked key keeps its name, for the log.", field="name"
            )
        ApiKey.objects.create(
            workspace=actor.workspace, name=name, scopes=" ".join(chosen), digest=digest(secret)
        )
    return secret


@action(May.MANAGE, "keys.listed", "List API keys")
def listed(*, actor: Actor) -> QuerySet[ApiKey]:
    return actor.workspace.apikey_set.order_by("revoked", "name")


@action(May.MANAGE, "keys.revoke", "Revoke an API key")
def revoke(*, actor: Actor, name: str) -> None:
    key = listed(actor=actor).filter(name=name).first()
    if key is None:
        raise NotFound(f"There is no key named “{name}” in this workspace.")
    key.revoked = True
    with log.changing(actor, Event.KEY_REVOKED):
        key.save()


def authenticate(secret: str) -> Actor | None:
    """Returns None if the key is unknown or revoked, or its workspace is deleted."""
    statement = (
        "SELECT w.id, k.name, k.scopes FROM accounts_apikey k "
        "JOIN memory_workspace w ON w.id = k.workspace_id "
        "WHERE k.digest = %s AND NOT k.revoked AND w.deleted_at IS NULL"
    )
    for pk, name, scopes in fast.prepared(statement, [digest(secret)]):
        workspace = Workspace.from_db("default", ["id"], [pk])  # Reading memory needs no other field.
        permissions = frozenset().union(*(SCOPES[scope] for scope in scopes.split()))
        return Actor(workspace, f"key:{name}", Via.API, f"a key with the scopes {scopes}", permissions)
    return None


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="surrogatepass")).hexdigest()
