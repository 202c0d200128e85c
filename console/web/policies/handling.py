"""The “Data handling” page: how this workspace treats people's data, in words that a customer can be shown."""

from collections.abc import Iterator
from typing import NamedTuple

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk import monitoring, preferences
from console.desk.mail import smtp, submissions
from console.desk.notifications import webhooks
from console.erasure import watchlist
from console.upkeep import retention
from console.upkeep.models import RetentionRule
from console.web.frame import page
from console.web.policies.handling_setup import UNCONFIRMED_HOURS, Setup, count, people
from console.web.templatetags.ui import source_name
from memory.cleanup.site import BACKUPS_KEPT
from memory.models import Conversation, MemoryFile, Workspace
from memory.sources.abilities import HasPlaces, ListsByAge, WorkedByHand
from memory.sources.base import Kind, Source

_WHAT = {
    Kind.CONVERSATIONS: "Your conversations with our assistants",
    Kind.FILES: "Notes that our assistants make about you",
    Kind.RECORDS: "Other records about you",
}
_RULE_KINDS = {kind: data for data, kind in retention.KINDS.items()}


class System(NamedTuple):
    name: str
    kept: list[tuple[str, list[str]]]  # What it can hold, and sentences on for how long.
    by_hand: bool
    outside: bool


class Gap(NamedTuple):
    """Something that is not set up, which only staff are told."""

    text: str
    url: str = ""
    allowed: bool = False  # Whether this reader may open the address.


@page(May.READ_REQUESTS, "page.handling.show", "Read how data is handled")
def show(request: HttpRequest, actor: Actor) -> HttpResponse:
    setup, workspace = Setup(actor), actor.workspace
    sources = [each for each in setup.sources if not each.local or _keeps_data_itself(workspace)]
    systems = [_system(setup, source) for source in sources]
    readers = setup.staff_who(May.LOOK_UP)
    context = {
        "workspace": workspace,
        "now": timezone.now(),
        "systems": systems,
        "gaps": list(_gaps(actor, setup, sources)),
        "any_outside": any(system.outside for system in systems),
        "any_by_hand": any(system.by_hand for system in systems),
        "readers": readers and people(readers),
        "auditors": setup.staff_who(May.READ_REQUESTS) > readers,
        "programs": setup.keys_that(May.USE_STORE) and any(source.local for source in sources),
        "programs_erase": setup.keys_that(May.ERASE),
        "mail": not smtp.missing_settings(),
        "request_page": submissions.is_open(workspace) and preferences.page_url(workspace),
        "helpdesk": webhooks.of(workspace) is not None,
        "unconfirmed": count(UNCONFIRMED_HOURS, "hour"),
        "replies": count(settings.REPLY_DAYS, "day"),
        "copies": count(settings.PACKAGE_DAYS, "day"),
        "tidying": any(isinstance(each, HasPlaces) for each in sources) and count(BACKUPS_KEPT.days, "day"),
        "rechecks": watchlist.DAYS,
        "ledger": count(settings.BACKUP_DAYS, "day"),
        "backups": settings.BACKUP_DAYS_SET and count(settings.BACKUP_DAYS, "day"),
    }
    log.record(actor, Event.POLICY_VIEWED, policy="data_handling")
    return render(request, "handling/page.html", context)


def _keeps_data_itself(workspace: Workspace) -> bool:
    files = MemoryFile.objects.filter(scope__owner__workspace=workspace)
    return files.exists() or Conversation.objects.filter(workspace=workspace).exists()


def _system(setup: Setup, source: Source) -> System:
    kept = [
        (what, list(_periods(*setup.rules(_RULE_KINDS.get(kind, ""), source.name))))
        for kind, what in _WHAT.items()
        if kind in source.holds
    ]
    name = "Our store for assistants’ memory" if source.local else source.label
    return System(name, kept, isinstance(source, WorkedByHand), not source.local)


def _periods(rules: list[RetentionRule], sparing: list[RetentionRule]) -> Iterator[str]:
    for rule in rules:
        yield f"Deleted {rule.period} after the last change{_where(rule)}."
    for rule in sparing:
        yield f"No period applies{_where(rule)}."
    if any(one.days != other.days and one.overlaps(other) for one in rules for other in rules):
        yield "Where two periods fit, the more specific one applies, or else the longer."


def _everywhere(rule: RetentionRule) -> bool:
    return not (rule.project or rule.environment)


def _where(rule: RetentionRule) -> str:
    service = f" for our “{rule.project}” service" if rule.project else ""
    return service + (f" in our “{rule.environment}” systems" if rule.environment else "")


def _gaps(actor: Actor, setup: Setup, sources: list[Source]) -> Iterator[Gap]:
    workspace, admin = actor.workspace, actor.may(May.MANAGE)
    blank = {
        "your organisation’s name": workspace.organisation,
        "a contact": workspace.contact,
        "why you keep the data": workspace.purposes,
        "who else receives it": workspace.recipients,
    }
    if missing := [what for what, value in blank.items() if not value]:
        yield Gap(f"An admin has not filled in: {', '.join(missing)}.", "/settings/workspace/", admin)
    if not sources:
        yield Gap("No source is connected, so the page lists no data.", "/settings/sources/", admin)
    if unnamed := [each.name for each in sources if not each.local and not each.settings.label]:
        text = f"These have no name for customers, so yours is shown: {', '.join(unnamed)}."
        yield Gap(text, "/settings/sources/", admin)
    if endless := [each.name for each in sources if _lacks_a_rule(setup, each)]:
        text = f"Some data has no time limit in: {', '.join(map(source_name, endless))}."
        yield Gap(text, "/policies/retention/", actor.may(May.RETAIN))
    if beyond := [each.name for each in sources if _is_beyond_rules(each)]:
        names = ", ".join(map(source_name, beyond))
        yield Gap(
            f"Expunge cannot set a time limit for some data in: {names}. Set one in that system itself."
        )
    if not all(monitoring.alive().values()):
        yield Gap("Expunge’s background work has stopped, so nothing is being deleted when the page says.")
    counted = workspace.sources.values_list("name", "coverage")
    if untied := [name for name, totals in counted if totals and totals.get("unattributed")]:
        text = f"Some data is tied to nobody, so no erasure is complete in: {', '.join(untied)}."
        yield Gap(text, "/policies/coverage/", actor.may(May.APPROVE))
    if not settings.BACKUP_DAYS_SET:
        yield Gap(
            "Nobody has said how long backups are kept. Ask your server admin (whoever runs Expunge for you) "
            "to set EXPUNGE_BACKUP_DAYS to that number of days."
        )
    if smtp.missing_settings():
        yield Gap("E-mail is not set up, so the page says nothing of codes, links or a public request page.")


def _lacks_a_rule(setup: Setup, source: Source) -> bool:
    """Whether a retention rule could set a time limit that is missing."""
    kinds = [_RULE_KINDS[kind] for kind in source.holds if kind in _RULE_KINDS]
    rules = (setup.rules(kind, source.name) for kind in kinds if isinstance(source, ListsByAge))
    return any(sparing or not any(map(_everywhere, on)) for on, sparing in rules)


def _is_beyond_rules(source: Source) -> bool:
    """Whether the page shows data of it to which no retention rule could give a time limit."""
    shown = [kind for kind in _WHAT if kind in source.holds]
    return not (isinstance(source, ListsByAge) and shown and all(kind in _RULE_KINDS for kind in shown))
