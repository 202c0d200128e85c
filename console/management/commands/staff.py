"""Add staff, and change their roles and passwords."""

import sys
from typing import Annotated

import typer

from console.accounts import own_ids, staff
from console.accounts.models import Staff
from console.accounts.roles import Role
from console.audit.actors import Actor
from console.management import shell, terminal

_MUST_CHANGE = "They must choose their own password when they next sign in."

PasswordStdin = Annotated[
    bool,
    typer.Option("--password-stdin", help="Read the password from standard input. Otherwise one is made."),
]


Operator = Annotated[
    bool | None,
    typer.Option(
        "--operator/--no-operator", help="Whether they are a server admin, who connects sources and links."
    ),
]


class Command(shell.Base):
    help = __doc__

    @shell.subcommand()
    def add(
        self,
        actor: Actor,
        name: str,
        role: Annotated[Role, typer.Option(case_sensitive=False)],
        password_stdin: PasswordStdin = False,
        email: Annotated[str, typer.Option(help="Where notices go.")] = "",
        operator: Operator = None,
    ) -> terminal.Answer:
        """Add someone to a workspace. A first account that is an admin is a server admin too.

        A name from another workspace keeps its password.
        """
        # Whoever installs Expunge makes this one for themselves, so nobody else sees its password.
        founder = role == Role.ADMIN and not Staff.objects.exists()
        operator = founder if operator is None else operator
        known = Staff.objects.filter(username__iexact=name).exists()
        made = None if password_stdin or known else staff.new_password()
        password = _typed_password() if password_stdin else made
        added = staff.add(
            actor=actor,
            name=name,
            role=role.value,
            password=password,
            email=email,
            operator=operator,
            seen=bool(made) and not founder,
        )
        return terminal.Answer(
            {"name": added.staff.username, "role": added.role, "password": made},
            f"Added {added.staff.username} to {actor.workspace} as {added.role}.",
            "They are a server admin too, and can connect sources and links in the browser."
            if operator
            else "",
            _MUST_CHANGE if made and not founder else "",
            f"Password, shown only now: {made}" if made else "",
        )

    @shell.subcommand("list")
    def list_all(self, actor: Actor) -> terminal.Answer:
        """List a workspace's staff."""
        rows = [
            {"name": each.staff.username, "role": each.role, "active": each.active}
            for each in staff.listed(actor=actor)
        ]
        cells = [(row["name"], row["role"], "active" if row["active"] else "disabled") for row in rows]
        return terminal.Answer({"staff": rows}, terminal.table(["Name", "Role", "Access"], cells))

    @shell.subcommand("set")
    def change(
        self,
        actor: Actor,
        name: str,
        role: Annotated[Role | None, typer.Option(case_sensitive=False)] = None,
        active: Annotated[bool | None, typer.Option("--enable/--disable")] = None,
        own_id: Annotated[
            list[str] | None,
            typer.Option(metavar="ID", help="An ID of their own. They cannot approve a request about it."),
        ] = None,
        forget_own_ids: Annotated[
            bool, typer.Option("--forget-own-ids", help="Drop the earlier ones.")
        ] = False,
        email: Annotated[
            str | None, typer.Option(help="Where notices go. An empty value stops them.")
        ] = None,
        operator: Operator = None,
    ) -> terminal.Answer:
        """Change someone's role or e-mail address, make them a server admin, or turn their access off or on."""
        if operator is not None:
            staff.set_operator(actor=actor, name=name, operator=operator)
        if email is not None:
            staff.set_email(actor=actor, name=name, email=email)
        if own_id or forget_own_ids:
            own_ids.record(actor=actor, name=name, ids=own_id or (), forget=forget_own_ids)
        now = staff.change(actor=actor, name=name, role=role.value if role else None, active=active)
        state = "active" if now.active else "disabled"
        return terminal.Answer(
            {
                "name": name,
                "role": now.role,
                "active": now.active,
                "email": now.staff.email or None,
                "own_ids": len(now.own_ids),
                "operator": now.staff.is_superuser,
            },
            f"{name}: {now.role}, {state}.",
            "They are a server admin." if now.staff.is_superuser else "",
            f"Own IDs recorded: {len(now.own_ids)}." if now.own_ids or forget_own_ids else "",
            f"Notices go to {now.staff.email}." if now.staff.email else "",
        )

    @shell.subcommand()
    def password(self, actor: Actor, name: str, password_stdin: PasswordStdin = False) -> terminal.Answer:
        """Reset someone's password, which also signs them out."""
        made = None if password_stdin else staff.new_password()
        staff.reset_password(actor=actor, name=name, password=made or _typed_password(), seen=bool(made))
        said = f"New password, shown only now: {made}" if made else "The password is changed."
        return terminal.Answer({"name": name, "password": made}, _MUST_CHANGE if made else "", said)

    @shell.subcommand("reset-mfa")
    def reset_mfa(self, actor: Actor, name: str) -> terminal.Answer:
        """Drop someone's authenticator and recovery codes, which also signs them out."""
        staff.reset_mfa(actor=actor, name=name)
        return terminal.Answer({"name": name}, f"{name} now has no two-factor authentication.")


def _typed_password() -> str:
    return sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")
