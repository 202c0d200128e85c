from console.celery import app
from console.people import lookups


@app.task
def expire_lookups() -> None:
    lookups.expire()
