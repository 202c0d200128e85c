from contextlib import suppress

from celery.signals import before_task_publish
from django.db import DatabaseError, InterfaceError, connection

from console.celery import app, wake
from console.desk import monitoring
from console.desk.letters import sending
from console.desk.mail import challenges, outgoing, smtp
from console.desk.models import ErasureRequest, Package, Planning, State
from console.desk.notifications import digests, outbox, webhooks
from console.desk.packages import building, storage
from console.desk.requests import attachments, clearing, decisions, planning, rechecks, running
from console.erasure import leases, rewrites
from console.erasure.faults import Faults
from console.erasure.models import Erasure
from memory.models import Workspace


@app.task(name="console.desk.tasks.advance")
def advance(request_pk: int) -> None:
    for request in ErasureRequest.objects.filter(pk=request_pk):
        running.advance_with_others(request)


@app.task(name="console.desk.tasks.plan")
def plan(workspace_pk: int) -> None:
    jobs = Planning.objects.filter(request__workspace=workspace_pk)
    with Faults() as faults:
        for workspace in Workspace.objects.filter(pk=workspace_pk):
            with faults.caught():
                planning.work(workspace, jobs)
        ready = jobs.filter(finished_at__isnull=False).exclude(then="")
        for job in ready.select_related("request").defer("draft").order_by("pk"):
            with faults.caught():
                decisions.carry_on(job.request)


@app.task(name="console.desk.tasks.sweep", expires=60)
def sweep() -> None:
    """Pick up what a crash, a lost message or another process left."""
    running = ErasureRequest.objects.filter(state=State.RUNNING)
    idle = leases.to_wake(
        Erasure.objects.filter(pk__in=running.values("erasure")).exclude(rewrites.postponed()), 100
    )
    for pk in running.filter(erasure__in=idle).order_by("pk").values_list("pk", flat=True):
        wake(advance.name, pk)
    for pk in leases.to_wake(Package.objects.filter(state=Package.State.BUILDING), 100):
        wake(build_package.name, pk)
    plans = leases.to_wake(Planning.objects.exclude(finished_at__isnull=False, then=""), 100)
    for pk in set(Planning.objects.filter(pk__in=plans).values_list("request__workspace", flat=True)):
        wake(plan.name, pk)
    if not smtp.missing_settings() and (outgoing.due().exists() or sending.answerable().exists()):
        wake(mail_the_person.name)


@app.task(name="console.desk.tasks.build_package")
def build_package(package_pk: int) -> None:
    for package in Package.objects.filter(pk=package_pk):
        building.build(package)


@app.task(name="console.desk.tasks.tidy_packages", expires=60)
def tidy_packages() -> None:
    storage.tidy()
    planning.expire()
    attachments.expire()
    challenges.expire()
    clearing.forget_due()


@app.task(name="console.desk.tasks.recheck", expires=300)
def recheck() -> None:
    rechecks.check_due()


@app.task(name="console.desk.tasks.post_events")
def post_events(workspace_pk: int) -> None:
    webhooks.deliver(workspace_pk)


@app.task(name="console.desk.tasks.sweep_events", expires=60)
def sweep_events() -> None:
    for pk in list(webhooks.ready().values_list("request__workspace", flat=True).distinct()):
        wake(post_events.name, pk)


@app.task(name="console.desk.tasks.send_email", expires=60)
def send_email() -> None:
    digests.send_digests()


@app.task(name="console.desk.tasks.mail_the_person")
def mail_the_person() -> None:
    outgoing.send_all()


@app.task(name="console.desk.tasks.remind", expires=300)
def remind() -> None:
    for workspace in Workspace.objects.filter(deleted_at=None):
        digests.remind(workspace)
    outbox.expire()


@app.task(name="console.desk.heartbeat.heartbeat", expires=30)
def heartbeat() -> None:
    monitoring.beat("worker")


@before_task_publish.connect(sender=heartbeat.name)
def _scheduled(**_: object) -> None:
    with suppress(DatabaseError, InterfaceError):  # /healthz reports the database itself.
        monitoring.beat("scheduler")
    connection.close()
