from console.celery import app
from console.people import lookups


@app.task(name="console.people.tasks.expire_lookups")
def expire_lookups() -> None:
    lookups.expire()
