"""Notices that follow from how things stand: a date is near, or a request waits for someone.

Each finder lists what is true now, in a fixed number of queries. The same finders say, when a notice's turn
comes, whether it is still true. A notice goes once for its occasion, and again if that ends and comes back.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from typing import Any, NamedTuple

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Lower

from console.audit.events import Event
from console.audit.models import Entry
from console.desk.laws import LAWS
from console.desk.mail import smtp
from console.desk.models import (
    UNFINISHED,
    Cause,
    Challenge,
    ErasureRequest,
    LinkedId,
    Mail,
    ManualTask,
    Notice,
    Package,
    RequestId,
    RequestKind,
    SentLetter,
    State,
)
from console.desk.notifications import outbox
from console.desk.notifications.audience import Audience
from console.desk.packages import owed
from console.desk.requests import deadlines, readiness
from memory.batching import batches
from memory.models import Workspace

Topic = Notice.Topic
Requests = QuerySet[ErasureRequest]

# Kinds of `Mail`. Any other is a final letter.
_ACKNOWLEDGEMENT, _EXTENSION, _PACKAGE = "acknowledgement", "extension", "package"
_SEALED = ("linked", "mentions", "known", "masks", "addresses")
# By which staff themselves leave a package or a reply to be sent. An erasure ends later, on a worker.
_LAST_STEPS = (
    Event.ACCESS_APPROVED,
    Event.WORK_APPROVED,
    Event.REJECTED,
    Event.PACKAGE_COLLECTED,
)


class Reminder(NamedTuple):
    request: ErasureRequest
    topic: str
    occasion: str
    told: set[int]
    task_id: int | None = None

    @property
    def key(self) -> tuple[int, str, str]:
        return self.request.pk, self.topic, self.occasion

    def confirmed(self) -> bool:
        """The check that takes queries of its own, so it is made only when someone is about to be told."""
        return self.topic not in (Topic.APPROVAL, Topic.NO_APPROVER) or not readiness.not_ready(self.request)


def queue(workspace: Workspace, topics: Iterable[str] = Topic) -> None:
    """Queue each reminder that is true and that its recipient has not had."""
    if smtp.missing_settings():
        return
    finders = _finders(topics)
    standing = outbox.of(workspace).filter(
        occasion__isnull=False, topic__in=[topic for finder in finders for topic in _FINDERS[finder]]
    )
    # Read first, so that what another worker queues meanwhile is not taken to have ended.
    had: dict[tuple[Any, ...], dict[int, int]] = defaultdict(dict)
    for pk, recipient, *key in standing.values_list("pk", "recipient", "request", "topic", "occasion"):
        had[tuple(key)][recipient] = pk
    audience, requests, rows = Audience(workspace), ErasureRequest.objects.filter(workspace=workspace), []
    for each in (each for finder in finders for each in finder(audience, requests)):
        if (untold := each.told.difference(had.pop(each.key, ()))) and each.confirmed():
            about = {"topic": each.topic, "occasion": each.occasion, "task_id": each.task_id}
            rows += [Notice(request_id=each.request.pk, recipient_id=pk, **about) for pk in untold]
    for ended in batches([pk for some in had.values() for pk in some.values()]):
        Notice.objects.filter(pk__in=ended).update(occasion=None)
    Notice.objects.bulk_create(rows, batch_size=500, ignore_conflicts=True)


def restart(request: ErasureRequest) -> None:
    """It has changed state, and may be back where it was before anyone looks again."""
    topics = (*_FINDERS[_approvals], *_FINDERS[_answers])
    Notice.objects.filter(request=request, topic__in=topics).update(occasion=None)


def still_true(rows: QuerySet[Notice], audience: Audience) -> set[int]:
    """Returns the keys of those of one recipient's rows that are reminders, and true."""
    standing = rows.filter(occasion__isnull=False)
    asked = {(row.request_id, row.topic, row.occasion): row for row in standing}
    requests = ErasureRequest.objects.filter(pk__in=standing.values("request"))
    return {
        row.pk
        for finder in _finders(row.topic for row in asked.values())
        for each in finder(audience, requests)
        if (row := asked.get(each.key)) and row.recipient_id in each.told and each.confirmed()
    }


def _deadlines(audience: Audience, requests: Requests) -> Iterator[Reminder]:
    """Of the three about a deadline, only the most urgent that applies."""
    today = audience.workspace.today()
    near = requests.filter(UNFINISHED, due__lte=today + timedelta(days=7))
    for request in near.only("due", "assignee"):
        left = (request.due - today).days
        topic = Topic.OVERDUE if left < 0 else Topic.DAY if left <= 1 else Topic.WEEK
        yield Reminder(request, topic, str(request.due), audience.first_of(request.assignee_id))


def _returned_data(audience: Audience, requests: Requests) -> Iterator[Reminder]:
    for request in requests.filter(cause=Cause.RETURNED, closed_at=None).only("received", "assignee"):
        told = audience.among(request.assignee_id) | audience.officers
        yield Reminder(request, Topic.RETURNED, str(request.received), told)


def _acknowledgements(audience: Audience, requests: Requests) -> Iterator[Reminder]:
    """A request that has a result gets its final reply instead."""
    today, regimes = audience.workspace.today(), [name for name, law in LAWS.items() if law.acknowledge_in]
    waiting = requests.filter(
        ~Exists(_mail(kind=_ACKNOWLEDGEMENT).filter(status__in=[Mail.Status.WAITING, Mail.Status.SENDING])),
        closed_at=None,
        cause="",
        regime__in=regimes,
        acknowledged_on=None,
        answered_on=None,
    )
    for request in waiting.only("regime", "received", "calendar", "assignee"):
        if (
            by := deadlines.acknowledge_by(request.regime, request.received, request.calendar)
        ) and by < today:
            yield Reminder(request, Topic.UNACKNOWLEDGED, str(by), audience.first_of(request.assignee_id))


def _tasks(audience: Audience, requests: Requests) -> Iterator[Reminder]:
    today = audience.workspace.today()
    near = ManualTask.objects.filter(
        workspace=audience.workspace, request__in=requests, closed_at=None, due__lte=today + timedelta(days=1)
    )
    for task in near.select_related("request").only("due", "owner", "request__assignee"):
        topic = Topic.TASK_LATE if task.due < today else Topic.TASK_DUE
        told = audience.first_of(task.owner_id, task.request.assignee_id)
        yield Reminder(task.request, topic, f"{task.pk} {task.due}", told, task.pk)


def _approvals(audience: Audience, requests: Requests) -> Iterator[Reminder]:
    """Passes over, in bulk, the requests for which `readiness.not_ready` would give a reason."""
    waiting = requests.filter(state=State.AWAITING_APPROVAL)
    packages, owed_to = _newest_packages(waiting), _people_owed_a_copy(audience.workspace)
    busy = set(waiting.filter(tasks__isnull=False, tasks__closed_at=None).values_list("pk", flat=True))
    rows = waiting.annotate(submitter=_last_actor(Event.SUBMITTED)).select_related("erasure")
    for request in rows.defer(*_SEALED, "erasure__plan", "erasure__target"):
        request.workspace = audience.workspace
        package, submitter = packages.get(request.pk), audience.key(request.submitter)
        copy_first = request.asks_for_copy and not request.erasure_started
        if request.by_hand:
            stage, ready = "work", request.pk not in busy
        elif copy_first and not (request.asks_for_erasure and package and package.collected_at):
            stage, ready = "package", bool(package and package.available and not package.approved_by)
        else:
            stage, ready = "erasure", not (request.erasure and owed_to & {*request.erasure.subjects.split()})
        if not ready:
            continue
        if (approvers := audience.approvers(request)) is not None:
            yield Reminder(request, Topic.APPROVAL, stage, approvers)
        else:  # An admin can appoint an officer, and whoever has the request can ask for one.
            told = audience.admins | audience.first_of(request.assignee_id, submitter)
            yield Reminder(request, Topic.NO_APPROVER, stage, told)


def _lost_packages(audience: Audience, requests: Requests) -> Iterator[Reminder]:
    """A copy is owed, but its package failed, expired or was removed."""
    owing = owed.requests(audience.workspace).filter(ids__value__isnull=False).exclude(state=State.OPEN)
    waiting = requests.filter(pk__in=owing.values("pk"))
    packages = _newest_packages(waiting)
    for request in waiting.only("assignee").annotate(submitter=_last_actor(Event.SUBMITTED)):
        package = packages.get(request.pk)
        if not (package and (package.available or package.state == Package.State.BUILDING)):
            told = audience.first_of(request.assignee_id, audience.key(request.submitter))
            yield Reminder(request, Topic.NO_PACKAGE, str(package.pk if package else 0), told)


def _answers(audience: Audience, requests: Requests) -> Iterator[Reminder]:
    """A package or a final reply that staff must send, because Expunge has not been asked to."""
    waiting = requests.filter(
        Q(reply_owed=True) | Q(kind=RequestKind.BOTH, state=State.AWAITING_APPROVAL), mail_for=""
    )
    packages = _newest_packages(waiting)
    links = _mail(kind=_PACKAGE).order_by("-pk").values("created_at")[:1]
    letters = _mail(created_at__gte=OuterRef("closed_at"))
    rows = waiting.only("kind", "state", "reply_owed", "assignee").annotate(
        submitter=_last_actor(Event.SUBMITTED),
        last_actor=_last_actor(*_LAST_STEPS),
        link_mailed_at=Subquery(links),
        reply_mailed=Exists(letters.exclude(kind__in=[Mail.CODE, _ACKNOWLEDGEMENT, _EXTENSION, _PACKAGE])),
    )
    for request in rows:
        package = packages.get(request.pk)
        mailed = bool(package and request.link_mailed_at and request.link_mailed_at >= package.created_at)
        told = audience.first_of(request.assignee_id, audience.key(request.submitter))
        others = told - {audience.key(request.last_actor)}
        erased = request.state == State.COMPLETED and request.asks_for_erasure
        if request.reply_mailed:
            continue
        if package and not erased and request.state != State.REJECTED:  # The package is the answer so far.
            if mailed:
                continue
            if not package.collected_at:
                if package.approved_by and package.available:
                    yield Reminder(request, Topic.PACKAGE, str(package.pk), others)
                continue
        if request.reply_owed:
            yield Reminder(request, Topic.REPLY, request.state, told if erased else others)


def _failed_mail(audience: Audience, requests: Requests) -> Iterator[Reminder]:
    same = {"request": OuterRef("request"), "kind": OuterRef("kind")}
    collected = Package.objects.filter(request=OuterRef("request"), collected_at__gt=OuterRef("created_at"))
    failed = Mail.objects.filter(
        ~Exists(Mail.objects.filter(**same, pk__gt=OuterRef("pk"))),
        ~Exists(SentLetter.objects.filter(**same, by_mail=False)),  # Staff sent it another way.
        ~(Q(kind__in=[_PACKAGE, Mail.CODE]) & Exists(collected)),
        request__in=requests.exclude(state=State.CANCELLED),
        status__in=[Mail.Status.FAILED, Mail.Status.UNSURE],
    )
    overtaken = Q(kind__in=[_ACKNOWLEDGEMENT, _EXTENSION], request__closed_at__isnull=False) | Q(
        challenge__purpose=Challenge.Purpose.CONFIRM, request__verified_at__gt=F("created_at")
    )
    rows = failed.exclude(pk__in=failed.filter(overtaken).values("pk")).select_related("request")
    for mail in rows.only("actor_name", "next_at", "request__assignee"):
        if request := mail.request:
            told = audience.among(request.assignee_id, audience.key(mail.actor_name)) or audience.officers
            yield Reminder(request, Topic.MAIL_FAILED, f"{mail.pk} {mail.next_at.timestamp():.0f}", told)


def _mail(**which: object) -> QuerySet[Mail]:
    return Mail.objects.filter(request=OuterRef("pk"), **which)


def _last_actor(*events: Event) -> Subquery:
    entries = Entry.objects.filter(workspace=OuterRef("workspace"), reference=OuterRef("reference"))
    # As an expression, the event cannot tempt the database to read by that index instead of the reference's.
    entries = entries.alias(what=Lower("event")).filter(what__in=events)
    return Subquery(entries.order_by("-id").values("actor_name")[:1])


def _newest_packages(requests: Requests) -> dict[int, Package]:
    packages = Package.objects.filter(request__in=requests).order_by("pk")
    wanted = ("request", "state", "approved_by", "created_at", "expires_at", "collected_at")
    return {package.request_id: package for package in packages.only(*wanted)}


def _people_owed_a_copy(workspace: Workspace) -> set[str]:
    """Their pseudonyms."""
    owing = owed.requests(workspace).filter(ids__value__isnull=False).values("pk")
    named = RequestId.objects.filter(request__in=owing).order_by().values_list("pseudonym")
    return {
        each for (each,) in named.union(LinkedId.objects.filter(request__in=owing).values_list("pseudonym"))
    }


Finder = Callable[[Audience, Requests], Iterator[Reminder]]
_FINDERS: dict[Finder, tuple[str, ...]] = {
    _deadlines: (Topic.OVERDUE, Topic.DAY, Topic.WEEK),
    _returned_data: (Topic.RETURNED,),
    _acknowledgements: (Topic.UNACKNOWLEDGED,),
    _tasks: (Topic.TASK_DUE, Topic.TASK_LATE),
    _approvals: (Topic.APPROVAL, Topic.NO_APPROVER),
    _lost_packages: (Topic.NO_PACKAGE,),
    _answers: (Topic.PACKAGE, Topic.REPLY),
    _failed_mail: (Topic.MAIL_FAILED,),
}


def _finders(topics: Iterable[str]) -> list[Finder]:
    wanted = set(topics)
    return [finder for finder, found in _FINDERS.items() if wanted.intersection(found)]
