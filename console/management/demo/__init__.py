"""The demo: an invented bicycle shop, its staff, its agents' memory, a year of requests, and today's work."""

import gc

from django.conf import settings

from console.accounts import access, staff, workspaces
from console.accounts.models import Staff
from console.accounts.roles import Role
from console.desk import preferences
from console.desk.mail import smtp
from console.management import shell
from console.management.demo import cases, health, history, people, timeline, website
from console.management.demo.team import Team
from console.upkeep import retention
from memory.errors import Problem

CAST = {Role.SUPPORT: "sam", Role.OFFICER: "olivia", Role.AUDITOR: "audrey", Role.ADMIN: "adam"}
SHOP = {
    "organisation": "Fernhill Cycles",
    "contact": "privacy@example.org",
    "purposes": "To answer your questions, and to arrange your orders, rentals and repairs.",
    "recipients": "Our workshop staff, our rental partner, and the company that runs our assistant’s model.",
    "automated_decisions": "None. Our assistant suggests, and a person decides.",
    "safeguards": "Your data stays in the European Union.",
}


def prepare() -> list[tuple[str, str, str]]:
    """Load the demo on its first start. Gives each role's name and a new password."""
    sign_ins = [(role.value, name, staff.new_password()) for role, name in CAST.items()]
    loaded = settings.DATA_DIR / "demo-loaded"
    if loaded.exists():
        shell.prepare_database()
        operator = access.in_shell(workspaces.DEFAULT, None)
        for _, name, password in sign_ins:
            staff.reset_password(actor=operator, name=name, password=password)
        return sign_ins
    usual = gc.get_threshold()
    gc.set_threshold(200_000)  # Migrating makes so many objects that collecting them slows the start.
    try:
        _load(sign_ins)
    finally:
        gc.set_threshold(*usual)
    loaded.touch()
    return sign_ins


def _load(sign_ins: list[tuple[str, str, str]]) -> None:
    with timeline.in_the_past() as clock:
        shell.prepare_database()  # In the past too, since it makes the workspace.
        if Staff.objects.exists():
            raise Problem(
                f"{settings.DATA_DIR} does not hold a whole demo. Delete that folder and start again."
            )
        team = _hire(sign_ins)
        timeline.play(clock, [*history.stories(team), cases.last_weeks(team)])
    cases.today(team)
    people.load_old_chats(team.operator)
    retention.save(actor=team.officer, kind="conversations", days=365)
    health.load(team.operator)
    website.load(team.operator)
    cases.by_address(team)
    if not smtp.missing_settings():
        preferences.configure(actor=team.operator, request_page=True)


def _hire(sign_ins: list[tuple[str, str, str]]) -> Team:
    operator = access.in_shell(workspaces.DEFAULT, None)
    workspaces.configure(actor=operator, **SHOP)
    for role, name, password in sign_ins:
        email = f"{name}@fernhill.example"
        staff.add(
            actor=operator, name=name, role=role, password=password, email=email, operator=role == Role.ADMIN
        )
    support, officer = (
        access.in_shell(workspaces.DEFAULT, CAST[role]) for role in (Role.SUPPORT, Role.OFFICER)
    )
    return Team(operator, support, officer)
