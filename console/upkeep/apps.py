from django.apps import AppConfig


class UpkeepConfig(AppConfig):
    name = "console.upkeep"

    def ready(self) -> None:
        from console.audit import log
        from console.erasure import finishing
        from console.upkeep import backups
        from console.upkeep.models import RetentionRule

        finishing.clearing.connect(backups.forget)
        log.track(RetentionRule, [*RetentionRule.TERMS, "enabled"])
