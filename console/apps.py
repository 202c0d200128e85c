from celery import signals
from django.apps import AppConfig, apps
from django.core import checks
from django.db.models.signals import pre_migrate


class ConsoleConfig(AppConfig):
    name = "console"

    def ready(self) -> None:
        from console.config import key_files, production

        # Only with --deploy: `migrate` runs the other checks, and it is what makes the keys.
        checks.register(production.check, checks.Tags.security, deploy=True)
        # Django sends this only for an app that has models.
        pre_migrate.connect(key_files.make, sender=apps.get_app_config("memory"))
        signals.worker_init.connect(production.refuse_if_unsafe)
        signals.beat_init.connect(production.refuse_if_unsafe)
