from console.audit.actors import Actor
from console.celery import app
from console.upkeep import retention_runs
from memory.models import Workspace


@app.task(expires=3600)
def apply_retention() -> None:
    for workspace in Workspace.objects.filter(deleted_at=None):
        retention_runs.run_all(Actor.system(workspace))
