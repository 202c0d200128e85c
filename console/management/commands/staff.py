"""Add staff, and change their roles and passwords."""

import sys
from typing import Annotated

import typer
from django_typer.management import command

from console.accounts import staff
from console.accounts.models import Staff
from console.accounts.roles import Role
from console.accounts.workspaces import DEFAULT
from console.management import shell

PasswordStdin = Annotated[
    bool,
    typer.Option("--password-stdin", help="Read the password from standard input. Otherwise one is made."),
]


class Command(shell.Base):
    help = __doc__

    @command()
    def add(
        self,
        name: str,
        role: Annotated[Role, typer.Option(case_sensitive=False)],
        password_stdin: PasswordStdin = False,
        email: Annotated[str, typer.Option(help="Where notices go.")] = "",
        operator: Annotated[bool, typer.Option("--operator", help="Make them a superuser too.")] = False,
        workspace: shell.InWorkspace = DEFAULT,
        acting_as: shell.As = None,
        as_json: shell.Json = False,
    ) -> None:
        """Add someone to a workspace. A name from another workspace keeps its password."""
        actor = shell.actor(workspace, acting_as)
        known = Staff.objects.filter(username__iexact=name).exists()
        made = None if password_stdin or known else staff.new_password()
        password = _typed_password() if password_stdin else made
        added = staff.add(
            actor=actor, name=name, role=role.value, password=password, email=email, operator=operator
        )
        shell.report(
            as_json,
            {"name": added.staff.username, "role": added.role, "password": made},
            f"Added {added.staff.username} to {workspace} as {added.role}.",
            f"Password, shown only now: {made}" if made else "",
        )

    @command("list")
    def list_all(
        self, workspace: shell.InWorkspace = DEFAULT, acting_as: shell.As = None, as_json: shell.Json = False
    ) -> None:
        """List a workspace's staff."""
        rows = [
            {"name": each.staff.username, "role": each.role, "active": each.active}
            for each in staff.listed(actor=shell.actor(workspace, acting_as))
        ]
        cells = [(row["name"], row["role"], "active" if row["active"] else "disabled") for row in rows]
        shell.report(as_json, {"staff": rows}, shell.table(["Name", "Role", "Access"], cells))

    @command("set")
    def change(
        self,
        name: str,
        role: Annotated[Role | None, typer.Option(case_sensitive=False)] = None,
        active: Annotated[bool | None, typer.Option("--enable/--disable")] = None,
        workspace: shell.InWorkspace = DEFAULT,
        acting_as: shell.As = None,
        as_json: shell.Json = False,
    ) -> None:
        """Change someone's role, or turn their access off or on."""
        actor = shell.actor(workspace, acting_as)
        now = staff.change(actor=actor, name=name, role=role.value if role else None, active=active)
        state = "active" if now.active else "disabled"
        shell.report(
            as_json, {"name": name, "role": now.role, "active": now.active}, f"{name}: {now.role}, {state}."
        )

    @command()
    def password(
        self,
        name: str,
        password_stdin: PasswordStdin = False,
        workspace: shell.InWorkspace = DEFAULT,
        acting_as: shell.As = None,
        as_json: shell.Json = False,
    ) -> None:
        """Reset someone's password, which also signs them out."""
        made = None if password_stdin else staff.new_password()
        staff.reset_password(
            actor=shell.actor(workspace, acting_as), name=name, password=made or _typed_password()
        )
        said = f"New password, shown only now: {made}" if made else "The password is changed."
        shell.report(as_json, {"name": name, "password": made}, said)


def _typed_password() -> str:
    return sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")
