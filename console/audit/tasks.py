import logging

from console.audit import checkpoints
from console.celery import app
from memory.errors import Problem
from memory.models import Workspace


@app.task(name="console.audit.tasks.sign_checkpoints", expires=60)
def sign_checkpoints() -> None:
    """Sign each log that has grown. This is also how an idle console notices a restore."""
    for workspace in Workspace.objects.all():
        try:
            checkpoints.sign(workspace)
        except Problem as problem:
            logging.getLogger(__name__).error("No checkpoint for %s: %s", workspace.name, problem)
