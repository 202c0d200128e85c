"""This installation's places, periods and readers, in words. Only the operator gets paths and hosts."""

from collections import Counter

from django.conf import settings
from django.db import connection
from django.template.defaultfilters import pluralize

from console.accounts.models import Membership
from console.accounts.roles import PERMISSIONS, SCOPES, May
from console.audit.actors import Actor
from console.upkeep import retention
from memory.sources import registry

NOT_SET = "not set"
DATABASE = "The database"
RECORDS = "The records folder"
KEYS = "The keys folder"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{pluralize(number)}"


class Setup:
    def __init__(self, actor: Actor) -> None:
        workspace = actor.workspace
        self._operates = actor.may(May.OPERATE)
        staff = Membership.objects.filter(workspace=workspace, active=True, staff__is_active=True)
        self._roles = Counter(staff.values_list("role", flat=True))
        self._keys = [set(key.scopes.split()) for key in workspace.apikey_set.filter(revoked=False)]
        self._rules = list(retention.rules(workspace).filter(enabled=True))
        self.operators = staff.filter(staff__is_superuser=True).count()
        self.sources = registry.connected(workspace)

    def places(self) -> list[tuple[str, str, str]]:
        """Each one's name, what it is and, for the operator, its address."""
        database = connection.settings_dict
        # The address was escaped before it was parsed, so no part of a password is in these fields.
        host = ":".join(str(database[key]) for key in ("HOST", "PORT") if database[key])
        places = [
            (DATABASE, connection.display_name, "/".join(filter(None, [host, str(database["NAME"])]))),
            (
                RECORDS,
                "Files outside the database, which a restore leaves alone",
                settings.STORAGE_URL or str(settings.RECORDS_DIR),
            ),
            (KEYS, "Files outside the database", str(settings.KEYS_DIR)),
            *(
                (f"Source {each.name}", "In the database" if each.local else "Outside Expunge", "")
                for each in self.sources
            ),
        ]
        return [(name, what, address if self._operates else "") for name, what, address in places]

    def roles(self) -> list[tuple[str, int, str]]:
        return [(role, self._roles[role], _listed(allowed)) for role, allowed in PERMISSIONS.items()]

    def scopes(self) -> list[tuple[str, int, str]]:
        return [
            (scope, sum(scope in key for key in self._keys), _listed(allowed))
            for scope, allowed in SCOPES.items()
        ]

    def staff(self, *permissions: May) -> list[str]:
        """A line that counts the staff with any of these permissions, or none if no role has one."""
        roles = [role for role, allowed in PERMISSIONS.items() if allowed.intersection(permissions)]
        people = count(sum(self._roles[role] for role in roles), "staff member")
        return [f"{people} ({', '.join(roles)})"] if roles else []

    def readers(self, *permissions: May, keys: bool = True) -> list[str]:
        """The line for staff, then one for the API keys with any of these permissions."""
        scopes = [scope for scope, allowed in SCOPES.items() if keys and allowed.intersection(permissions)]
        programs = count(sum(bool(key.intersection(scopes)) for key in self._keys), "API key")
        return self.staff(*permissions) + ([f"{programs} (scope {' or '.join(scopes)})"] if scopes else [])

    def periods(self, kind: str, source: str) -> list[str]:
        rules = [rule for rule in self._rules if (rule.kind, rule.source) == (kind, source)]
        lines = [f"{rule.period} after the last update: {rule.place} ({rule.reference})" for rule in rules]
        if any(one.days != other.days and one.overlaps(other) for one in rules for other in rules):
            lines.append("Where rules overlap, that for the narrower place applies")
        if all(rule.project or rule.environment for rule in rules):
            lines.append(f"Everywhere else: {NOT_SET}" if rules else NOT_SET)
        return lines


def _listed(allowed: frozenset[May]) -> str:
    return "; ".join(permission for permission in May if permission in allowed)
