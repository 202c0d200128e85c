from django.apps import AppConfig


class UpkeepConfig(AppConfig):
    name = "console.upkeep"

    def ready(self) -> None:
        from console.audit import log
        from console.upkeep.models import RetentionRule

        log.track(RetentionRule, [*RetentionRule.TERMS, "enabled"])
