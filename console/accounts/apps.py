from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate


class AccountsConfig(AppConfig):
    name = "console.accounts"

    def ready(self) -> None:
        from console.accounts import mfa, sessions, sign_ins, workspaces  # noqa: F401  (for their receivers)
        from console.accounts.models import ApiKey, Membership
        from console.audit import log
        from memory.models import SourceConfig, Workspace

        log.track(SourceConfig, ["kind"])
        log.track(Workspace, ["name", *workspaces.SETTINGS, *workspaces.DESK_SETTINGS])
        log.track(Membership, ["role", "active"])
        log.track(ApiKey, ["scopes", "revoked"])
        post_migrate.connect(_make_default_workspace, sender=self)


def _make_default_workspace(**_: Any) -> None:
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    from console.accounts import workspaces
    from memory.models import Workspace

    executor = MigrationExecutor(connection)
    fully_migrated = not executor.migration_plan(executor.loader.graph.leaf_nodes())
    if fully_migrated and not Workspace.objects.exists():
        workspaces.add(name=workspaces.DEFAULT)
