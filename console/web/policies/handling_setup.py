"""This installation's places, periods and readers, in words. Only the operator gets paths and hosts."""

from collections import Counter
from datetime import timedelta

from django.conf import settings
from django.db import connection
from django.template.defaultfilters import pluralize

from console.accounts.models import Membership
from console.accounts.roles import PERMISSIONS, SCOPES, May
from console.audit.actors import Actor
from console.desk.mail import challenges
from console.desk.models import Challenge
from console.upkeep import retention
from console.upkeep.models import RetentionRule
from console.web.templatetags.ui import source_name
from memory.sources import registry

NOT_SET = "not set"
DATABASE = "The database"
RECORDS = "The records folder"
KEYS = "The keys folder"
UNCONFIRMED_HOURS = challenges.LIFE[Challenge.Purpose.ASK] // timedelta(hours=1)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{pluralize(number)}"


def people(number: int) -> str:
    return "1 person" if number == 1 else f"{number:,} people"


class Setup:
    def __init__(self, actor: Actor) -> None:
        workspace = actor.workspace
        self._operates = actor.may(May.OPERATE)
        staff = Membership.objects.filter(workspace=workspace, active=True, staff__is_active=True)
        self._roles = Counter(staff.values_list("role", flat=True))
        self._keys = [set(key.scopes.split()) for key in workspace.apikey_set.filter(revoked=False)]
        self._rules = list(retention.rules(workspace))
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
                (source_name(each.name), "In the database" if each.local else "Outside Expunge", "")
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
        return [f"{people(self.staff_who(*permissions))} ({', '.join(roles)})"] if roles else []

    def staff_who(self, *permissions: May) -> int:
        return sum(each for role, each in self._roles.items() if PERMISSIONS[role].intersection(permissions))

    def keys_that(self, permission: May) -> int:
        return sum(any(permission in SCOPES.get(scope, ()) for scope in key) for key in self._keys)

    def readers(self, *permissions: May, keys: bool = True) -> list[str]:
        """The line for staff, then one for the API keys with any of these permissions."""
        scopes = [scope for scope, allowed in SCOPES.items() if keys and allowed.intersection(permissions)]
        programs = count(sum(bool(key.intersection(scopes)) for key in self._keys), "API key")
        return self.staff(*permissions) + ([f"{programs} (allowed: {' or '.join(scopes)})"] if scopes else [])

    def rules(self, kind: str, source: str) -> tuple[list[RetentionRule], list[RetentionRule]]:
        """Those that are on, and those that are off but still keep their place's data from one of them."""
        every = [rule for rule in self._rules if (rule.kind, rule.source) == (kind, source)]
        on = [rule for rule in every if rule.enabled]
        return on, [off for off in every if not off.enabled and any(rule.gives_way_to(off) for rule in on)]

    def periods(self, kind: str, source: str) -> list[str]:
        rules, sparing = self.rules(kind, source)
        lines = [f"{rule.period} after the last update: {rule.place} ({rule.reference})" for rule in rules]
        lines += [f"Not deleted while {rule.reference} is off: {rule.place}" for rule in sparing]
        if any(one.days != other.days and one.overlaps(other) for one in rules for other in rules):
            lines.append("Where rules overlap, that for the narrower place applies")
        if all(rule.project or rule.environment for rule in rules):
            lines.append(f"Everywhere else: {NOT_SET}" if rules else NOT_SET)
        return lines


def _listed(allowed: frozenset[May]) -> str:
    return "; ".join(permission for permission in May if permission in allowed)
