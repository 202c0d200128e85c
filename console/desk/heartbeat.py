"""The task whose sending shows that the scheduler is alive, and whose running shows that a worker is."""

from contextlib import suppress

from celery.signals import before_task_publish
from django.db import DatabaseError, InterfaceError, connection

from console.celery import app
from console.desk import pulse


@app.task(expires=30)
def heartbeat() -> None:
    pulse.beat("worker")


@before_task_publish.connect(sender=f"{__name__}.heartbeat")
def _scheduled(**_: object) -> None:
    with suppress(DatabaseError, InterfaceError):  # /healthz reports the database itself.
        pulse.beat("scheduler")
    connection.close()
