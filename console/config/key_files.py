"""Making the key files for a new database, and noticing when an existing one has lost them."""

from pathlib import Path

from django.db import DatabaseError, InterfaceError, connection

from memory import vault
from memory.errors import Problem
from memory.models import Workspace

NAMES = ("data", "signing", "session")


def make(**_: object) -> None:
    """Runs before every migration. A database that is in use has its keys somewhere, and gets no new ones."""
    if not _fingerprints():
        for name in NAMES:
            vault.create(name)
    require()


def require() -> None:
    if found := faults():
        raise Problem("\n".join(found), code="wrong_key")


def faults() -> list[str]:
    """Returns a sentence for each key that is missing or damaged or, if the database answers, not its own."""
    found = []
    for name in NAMES:
        try:
            vault.read(name)
        except Problem as problem:
            found.append(str(problem))
    try:
        known = set() if found else _fingerprints()
    except (DatabaseError, InterfaceError):
        return found
    return [str(vault.wrong_key())] if known and vault.fingerprint() not in known else found


def _fingerprints() -> set[str]:
    if connection.vendor == "sqlite" and not Path(connection.settings_dict["NAME"]).exists():
        return set()  # Connecting would create it.
    if Workspace._meta.db_table not in connection.introspection.table_names():
        return set()
    return set(Workspace.objects.values_list("key_fingerprint", flat=True))
