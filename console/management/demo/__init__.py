"""The demo: an invented bicycle shop, its staff, its agents' memory, and requests in each state."""

from django.conf import settings

from console.accounts import access, staff, workspaces
from console.accounts.models import Staff
from console.accounts.roles import Role
from console.management.demo import cases, health, people, website
from console.upkeep import retention
from memory.errors import Problem

CAST = {Role.SUPPORT: "sam", Role.OFFICER: "olivia", Role.AUDITOR: "audrey", Role.ADMIN: "adam"}


def prepare() -> list[tuple[str, str, str]]:
    """Load the demo on its first start. Gives each role's name and a new password."""
    operator = access.in_shell(workspaces.DEFAULT, None)
    loaded = settings.DATA_DIR / "demo-loaded"
    if Staff.objects.exists() and not loaded.exists():
        raise Problem(f"{settings.DATA_DIR} does not hold a whole demo. Delete that folder and start again.")
    sign_ins = [(role.value, name, staff.new_password()) for role, name in CAST.items()]
    for role, name, password in sign_ins:
        if loaded.exists():
            staff.reset_password(actor=operator, name=name, password=password)
        else:
            staff.add(actor=operator, name=name, role=role, password=password)
    if not loaded.exists():
        support = access.in_shell(workspaces.DEFAULT, CAST[Role.SUPPORT])
        officer = access.in_shell(workspaces.DEFAULT, CAST[Role.OFFICER])
        people.load(operator)
        cases.play(support, officer)
        people.load_old_chats(operator)
        retention.save(actor=officer, kind="conversations", days=365)
        health.load(operator)
        website.load(operator)
        cases.open_by_address(support)
        loaded.touch()
    return sign_ins
