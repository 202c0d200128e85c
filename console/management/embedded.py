"""A Celery worker and scheduler inside the web process, for an installation with no broker."""

import threading

from celery import beat
from django.db import connection

from console.celery import app
from console.desk import monitoring
from memory.errors import Problem


def start() -> None:
    ready = threading.Event()
    worker = app.WorkController(
        pool_cls="threads",
        concurrency=3,
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
        ready_callback=lambda *_: ready.set(),
    )
    threading.Thread(target=worker.start, name="worker", daemon=True).start()
    # A worker thread that dies at start would leave a console that accepts approvals and erases nothing.
    if not ready.wait(60):
        raise Problem("The background worker did not start. See the log above.")
    scheduler = beat.Service(app, scheduler_cls="celery.beat:Scheduler")
    threading.Thread(target=scheduler.start, name="scheduler", daemon=True).start()
    for part in monitoring.PARTS:  # Their first heartbeat is some seconds away.
        monitoring.beat(part)
    connection.close()
