from console.audit.actors import Actor
from console.celery import app
from console.upkeep import cleanup_sites, retention_runs, sources
from memory.models import Workspace


@app.task(name="console.upkeep.tasks.apply_retention", expires=3600)
def apply_retention() -> None:
    for workspace in Workspace.objects.filter(deleted_at=None):
        retention_runs.run_all(Actor.system(workspace))


@app.task(name="console.upkeep.tasks.expire_backups", expires=3600)
def expire_backups() -> None:
    for workspace in Workspace.objects.all():
        cleanup_sites.expire_backups(workspace)


@app.task(name="console.upkeep.tasks.check_sources", expires=600)
def check_sources() -> None:
    for workspace in Workspace.objects.filter(deleted_at=None):
        sources.examine(Actor.system(workspace), list(workspace.sources.all()), quietly=True)
