from django.apps import AppConfig
from django.db.models.signals import post_migrate


class ErasureConfig(AppConfig):
    name = "console.erasure"

    def ready(self) -> None:
        from console.erasure import kept_versions, scrub
        from memory.store import versions

        post_migrate.connect(scrub.keep_no_statistics, sender=self)
        versions.replacing.connect(kept_versions.keep)
