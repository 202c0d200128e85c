"""The Celery application: `celery -A console.celery worker`.

Every task has an explicit name, which never changes: a queued message may outlive an upgrade.
"""

import logging
import os

from celery import Celery
from django.db import transaction
from django.utils.module_loading import autodiscover_modules
from kombu.exceptions import OperationalError

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "console.settings")

app = Celery("expunge")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()


def wake(task: str, *args: int) -> None:
    """Wake a worker once the transaction commits. If the broker is down, the sweep finds the job later."""

    def send() -> None:
        autodiscover_modules("tasks")
        try:
            app.tasks[task].apply_async(args, retry=False)
        except OperationalError:
            logging.getLogger(__name__).warning("The broker is unreachable; %s waits for the sweep", task)

    transaction.on_commit(send)
