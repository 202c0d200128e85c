from console.celery import app
from console.erasure import ledger
from memory.models import Workspace


@app.task(expires=60)
def tend_ledger() -> None:
    """Write out what a crash left queued, and drop what is older than any backup."""
    for workspace in Workspace.objects.all():
        ledger.flush(workspace)
        ledger.expire(workspace)
