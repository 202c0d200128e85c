from django.apps import AppConfig


class DeskConfig(AppConfig):
    name = "console.desk"

    def ready(self) -> None:
        from console.desk.packages import owed
        from console.erasure import holds

        holds.asking_for_owed.connect(owed.targets)
