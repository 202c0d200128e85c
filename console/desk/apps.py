from django.apps import AppConfig


class DeskConfig(AppConfig):
    name = "console.desk"

    def ready(self) -> None:
        from console.accounts import staff
        from console.desk.packages import owed
        from console.desk.requests import assignment
        from console.erasure import holds

        holds.asking_for_owed.connect(owed.targets)
        staff.access_changed.connect(assignment.take_back)
