"""Carrying out an approved erasure. This module holds the product's only call to a source's delete.

Invariants:
- Nothing is deleted outside the approved scopes, or under an ID that the approver did not see.
- Holds are checked just before each batch, and none can be placed between the check and the delete.
- A result comes from a listing, and for a person a search, made after the last delete.
- A delete is counted and logged exactly once, wherever the worker dies.
- A source has no result while a delete that it accepted is pending, unless it has failed.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from datetime import datetime
from itertools import groupby

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection, transaction
from django.db.models import QuerySet
from django.utils import timezone
from filelock import FileLock

from console.audit import checkpoints, log
from console.audit.actors import Actor
from console.audit.events import Event
from console.erasure import blockers, holds, leases, ledger, verdicts, waiting
from console.erasure.blockers import Blocker
from console.erasure.looks import Look, NewId, Question
from console.erasure.models import Batch, Erasure, Origin, Outcome, Result, SourceResult
from console.erasure.plans import Plan
from console.erasure.targets import Target
from console.erasure.team import Steps, Team, turn
from console.erasure.verdicts import Verdict
from console.people import ownership
from memory.batching import batches
from memory.identity import identifiers
from memory.sources.abilities import Relational, RemovesMentions, Scrub, Scrubs
from memory.sources.base import CLAIMED, Item, Kind, Listing, NotYet, Source, SourceError
from memory.sources.findings import Code, Finding
from memory.sources.holdings import Holding, referrer, unexpected
from memory.sources.mention_choices import Choices
from memory.sources.support import kept_connections, sqlite
from memory.store import fences

# Content, then the member's row, with room to sweep up after an agent that is still writing.
PASSES = 5
_LEDGERED = [
    "origin",
    "context",
    "target",
    "subjects",
    "asked_by",
    "asked_via",
    "authors",
    "approvals",
    "created_at",
    "stored_findings",
]
NEW_ID = "The person has an ID that the approver did not see. Nothing more was deleted."


def erase(erasure: Erasure) -> None:
    """Take a running erasure to `erased` or `stalled`, unless another worker is doing so.

    It stays `running` while a source has asked it to wait.
    """
    fault = erase_together(Erasure.objects.filter(pk=erasure.pk)).get(erasure.pk)
    if fault:
        raise fault
    erasure.refresh_from_db()


@kept_connections.for_a_job()
def erase_together(erasures: QuerySet[Erasure]) -> dict[int, Exception | None]:
    """As `erase`, for the first of these, which are of one workspace. They share each look at a source.

    Returns the keys of those that it took on, each with the fault that stopped it, if any.
    """
    with leases.take_each(erasures.filter(state=Erasure.State.RUNNING)) as held:
        taken = list(Erasure.objects.filter(pk__in=list(held)).select_related("workspace").order_by("pk"))
        team = Team(held)
        for erasure in taken:
            team.advance(erasure.pk, _work(erasure, held[erasure.pk]))
        while team.waiting:
            team.look(taken[0].workspace)
        if taken:
            ledger.flush(taken[0].workspace)
    return {erasure.pk: team.faults.get(erasure.pk) for erasure in taken}


def record(erasure: Erasure, event: Event, owners: Iterable[str] = (), **details: int | str) -> None:
    """`owners` are the pseudonyms of further people whose data it touched."""
    actor = Actor.system(erasure.workspace)
    if event == Event.MEMORY_ERASED and erasure.origin == Origin.API:
        actor = Actor(erasure.workspace, erasure.asked_by, erasure.asked_via)
    first, *more = [*batches(dict.fromkeys([*erasure.subjects.split(), *owners]), log.MAX_SUBJECTS)] or [[]]
    log.record(actor, event, reference=erasure.reference, subjects=first, **details)
    for subjects in more if owners else ():
        log.record(actor, Event.MORE_OWNERS, reference=erasure.reference, subjects=subjects)


def _work(erasure: Erasure, lease: leases.Lease) -> Steps[None]:
    """Even loading it is a step, so that a fault there is that erasure's alone."""
    yield from _Run(erasure, lease).run()


class _Run:
    def __init__(self, erasure: Erasure, lease: leases.Lease) -> None:
        self.erasure, self.lease, self.workspace = erasure, lease, erasure.workspace
        self.plan = Plan.load(erasure.plan)
        self.target = Target.load(erasure.target)

    def run(self) -> Steps[None]:
        erasure = self.erasure
        sources = {source.name: source for source in self.target.sources(self.workspace)}
        with self.lease.step():
            if self.target.fenced:
                fences.put_up(self.workspace, erasure.reference, self.target.fenced)
            # One connected since the approval must be read back too.
            SourceResult.objects.bulk_create(
                [
                    SourceResult(erasure=erasure, name=name, label=each.label)
                    for name, each in sources.items()
                ],
                update_conflicts=True,
                unique_fields=["erasure", "name"],
                update_fields=["label"],
            )
        turns = {name: turn(source) for name, source in sources.items()}
        for row in sorted(erasure.results.filter(waiting.due()), key=lambda row: turns.get(row.name, ())):
            if verdict := (yield from self._attempt(row, sources.get(row.name))):
                self._conclude(row, verdict)
        with self.lease.step():
            if erasure.results.filter(result="").exists():
                if Batch.objects.filter(result__erasure=erasure, done=True).exists():
                    self._ledger()
                return
            results = [*erasure.results.values_list("result", flat=True), verdicts.result(erasure.findings)]
            if erasure.origin == Origin.REQUEST and any(
                row.has(Code.COPY_OWED) for row in erasure.results.all()
            ):
                results.append(Result.FAILED)  # It can go on once the copy is delivered.
            erasure.needs_approval |= erasure.has(
                Code.LINK_FAILED
            )  # Only a new plan follows the links again.
            erasure.move(Erasure.State.STALLED if Result.FAILED in results else Erasure.State.ERASED)
            erasure.outcome = Outcome.PARTIAL if Result.FAILED in results else ""
            erasure.save(update_fields=["state", "outcome", "needs_approval"])
            fences.lift(self.workspace, erasure.reference)
            self._ledger()

    def _ledger(self) -> None:
        """Move the finished batches into the ledger."""
        erasure = self.erasure
        finished = Batch.objects.filter(result__erasure=erasure, done=True)
        deleted: dict[str, list[str]] = defaultdict(list)
        for source, refs in finished.values_list("result__name", "refs"):
            deleted[source] += refs.split()
        facts = {
            "deleted": deleted,
            "ids": self.plan.ids,
            "sources": list(erasure.results.values_list("name", flat=True)),
            "fields": {name: getattr(erasure, name) for name in _LEDGERED},
        }
        ledger.add(self.workspace, "erasure", erasure.reference, facts)
        finished.delete()

    def _attempt(self, row: SourceResult, source: Source | None) -> Steps[Verdict | None]:
        """None if it is to be looked at again later."""
        if source is None:
            return Verdict.failed("The source was removed before it could be read back.")
        if checkpoints.restored(self.workspace):
            return Verdict.failed(checkpoints.RESTORED)
        try:
            return (yield from self._clear(row, source))
        except NewId:
            return Verdict.failed(NEW_ID, needs_approval=True)
        except NotYet as wait:
            with self.lease.step():
                return waiting.put_off(row, wait, source.max_wait)
        except SourceError as error:
            return Verdict.failed(str(error))
        except (leases.Lost, DatabaseError, InterfaceError):
            raise  # The console's own trouble: the sweep will try again.
        except Exception as error:
            return Verdict.failed(unexpected(row.name, error))

    def _clear(self, row: SourceResult, source: Source) -> Steps[Verdict]:
        refer = referrer(self.workspace, source.name)
        approved = self._approval(source, refer)
        searched = self._needs_search_first(source)
        lingering = waiting.lingering(row, source)
        holding, look = yield from self._look(source, search=searched)
        self._settle(row, holding.listing, refer, lingering)
        waiting.for_own_deletes(row)
        tried: set[Item] = set()
        passes = max(PASSES - row.passes, 0)
        while True:
            in_force = holds.ActiveHolds(self.workspace, source, copies=self.plan.repeat is None)
            sorted_out = blockers.sort_out(source, holding.listing.items, in_force, approved)
            sorted_out = (
                [(item, why) for item, why in sorted_out if item not in tried] if tried else sorted_out
            )
            free = [item for item, why in sorted_out if why == Blocker.NONE]
            # The member's row is how the rest is found, so it goes only after a listing shows nothing else.
            due = [item for item in free if item.kind != Kind.IDENTITY] or free
            if due and passes:
                passes, searched = passes - 1, self.target.whole_person and len(due) == len(free)
                self._remember(holding, due)
                waiting.for_other_erasures(row, due, source.max_wait)
                tried.update(self._pass(row, holding, due, refer, in_force))
            elif searched or not self.target.whole_person:
                return self._judge(row, holding, sorted_out, look)
            else:
                searched = True
            holding, look = yield from self._look(source, search=searched)

    def _pass(
        self,
        row: SourceResult,
        holding: Holding,
        due: list[Item],
        refer: Callable[[Item], str],
        in_force: holds.ActiveHolds,
    ) -> list[Item]:
        """Delete them in batches. Returns the unconfirmed ones that were sent, or raises NotYet."""
        sent: list[Item] = []
        later: NotYet | None = None
        for items in _batches(due, holding.source.batch_size):
            if later and later.accepted[0].kind != items[0].kind:
                break  # What is pending may be found through these.
            try:
                if not self._delete(row, holding, items, refer, in_force):
                    break
            except NotYet as wait:
                if len(wait.accepted) < len(items):
                    raise
                later = wait
            sent += (item for item in items if item.unconfirmed)
        if later:
            with self.lease.step():
                row.passes += 1
                row.save(update_fields=["passes"])
            raise later
        return sent

    def _judge(
        self, row: SourceResult, holding: Holding, sorted_out: list[tuple[Item, Blocker]], look: Look
    ) -> Verdict:
        source, found = holding.source, holding.findings
        if self.erasure.origin != Origin.REQUEST:  # After a restore, newer data is none of its business.
            sorted_out = [(item, why) for item, why in sorted_out if why != Blocker.UNAPPROVED]
        key_of = Choices(self.workspace, source.name, self.target.struck, self.target.claimed).key_of
        fixed = (key_of(item) for item, why in sorted_out if item.mention and why == Blocker.UNSUPPORTED)
        self._keep(self.target.having_seen([*fixed, *(doubt.key for doubt in holding.undecided)]))
        scrub = self._scrub(row, source, look) if isinstance(source, Scrubs) else None
        if scrub:
            found.append(Finding(Code.UNCHECKABLE if scrub.readable else Code.SCRUBBED, detail=scrub.note))
        left = [(item.kind, why) for item, why in sorted_out]
        if any(why == Blocker.HELD for _, why in left):
            found += self._holds_on(source)
        found += holds.by_hand(self.workspace, [source], self.target.names).get(source.name, ())
        verdict = verdicts.judge(source, row.counts, left, found, self.target.kinds)
        verdict.kinds.update({"bytes": Result.VERIFIED} if scrub and scrub.clean else {})
        return verdict

    def _scrub(self, row: SourceResult, source: Scrubs, look: Look) -> Scrub | None:
        """A rewrite locks the agent out, so it is done only where some of the person's bytes may be."""
        subject = self.target.subject(self.workspace)
        conversations = subject.named_conversations.union(subject.linked.conversations_in(row.name))
        traces = {*subject.names.fragments, *conversations, *self.target.mentions}
        if any(row.counts.values()) or not (files := source.sqlite_files()) or sqlite.hold_any(files, traces):
            return look.scrub(source)
        return Scrub(True, "Its files hold none of the person’s IDs, so they were left as they are.")

    def _needs_search_first(self, source: Source) -> bool:
        """Whether the plan has something there that only the search finds."""
        planned = {match.source for match in self.plan.matches if match.decision == CLAIMED}
        planned.update(hit.source for hit in self.plan.hits)
        return self.target.whole_person and (self.plan.repeat is not None or source.name in planned)

    def _holds_on(self, source: Source) -> list[Finding]:
        here = holds.active(self.workspace).filter(source__in=["", source.name])
        return [
            Finding(Code.HOLD, hold=hold.reference, detail=hold.get_ground_display().lower())
            for hold in holds.concerning(here, self.target.pseudonyms(self.workspace))
        ]

    def _approval(self, source: Source, refer: Callable[[Item], str]) -> Callable[[Item], bool]:
        if self.plan.repeat is None and self.erasure.origin != Origin.REQUEST:
            return lambda item: True  # What was asked for is the target itself, not a plan that someone read.
        if self.plan.repeat is None:
            scopes, cuts = self.plan.scopes, self.plan.cuts
            return lambda item: (
                refer(item) in cuts
                if item.mention
                else (source.name, *item.scope) in scopes or self._begun(source, item)
            )
        went = {ref: datetime.fromisoformat(at) for ref, at in self.plan.repeat.get(source.name, {}).items()}
        return lambda item: (at := went.get(refer(item))) is not None and not item.changed_since(at)

    def _begun(self, source: Source, item: Item) -> bool:
        """Whether it is what a crash or a late write has left of a conversation that was approved."""
        return item.conversation in self.target.erased.get(source.name, ())

    def _look(self, source: Source, *, search: bool) -> Steps[tuple[Holding, Look]]:
        approved = self.plan.ids if self.erasure.origin == Origin.REQUEST else None
        holding, owners, look = yield Question(self.target, source, search, approved)
        if holding.error:
            raise SourceError(holding.error)
        self._keep(self.target.remembering(owners))
        return holding, look

    def _remember(self, holding: Holding, due: list[Item]) -> None:
        """Before they go, since what a crash or a late write leaves of them may name nobody."""
        source = holding.source
        if isinstance(source, Relational) and not self.target.everyone:
            in_doubt = (item for doubt in holding.undecided for item in doubt.items)
            keys = {key for item in (*holding.listing.items, *in_doubt) for key in item.keys}
            keys.update(self.target.keys.get(source.name, ()))
            self._keep(replace(self.target, keys=self.target.keys | {source.name: sorted(keys)}))
        if self.target.whole_person and not source.local:
            names = {item.conversation for item in due if not item.mention} - {""}
            if isinstance(source, Relational):  # Its keys lead to the rest.
                names.intersection_update(identifiers.suffixes(self.target.ids, identifiers.CONVERSATION))
            else:
                names.update(*(item.keys for item in due))
            names.update(self.target.erased.get(source.name, ()))
            self._keep(replace(self.target, erased=self.target.erased | {source.name: sorted(names)}))

    def _keep(self, target: Target) -> None:
        if target != self.target:
            self.target = target
            with self.lease.step():
                self.erasure.target = target.dump()
                self.erasure.save(update_fields=["target"])

    def _delete(
        self,
        row: SourceResult,
        holding: Holding,
        items: list[Item],
        refer: Callable[[Item], str],
        in_force: holds.ActiveHolds,
    ) -> bool:
        """False, with nothing deleted, if a hold was placed or an item changed since they were sorted."""
        batch = Batch(result=row, kind=items[0].kind, refs=" ".join(map(refer, items)))
        named = any(each.startswith(identifiers.CONVERSATION) for each in self.target.ids)
        batch.subjects = " ".join(
            ownership.pseudonyms(
                self.workspace, holding.source, items, follow_links=named or not self.target.ids
            )
        )
        with self.lease.step():
            if not in_force.unchanged():
                return False
            if (
                self.erasure.origin == Origin.RETENTION
                and Erasure.objects.filter(pk=self.erasure.pk, needs_approval=True).exists()
            ):
                raise SourceError("The rules were changed during this run, so the rest was left.")
            if holding.source.local:
                if _remove(holding, items) != len(items):
                    transaction.set_rollback(True)  # So that the ledger names exactly what went.
                    return False
                self._count(row, batch, len(items))
                return True
            batch.save()
            record(self.erasure, Event.DELETE_INTENDED, source=row.name, kind=batch.kind, count=len(items))
        try:
            with _in_turn() if batch.kind in (Kind.MENTIONS, Kind.IDENTITY) else nullcontext():
                deleted = _remove(holding, items)
        except NotYet as wait:
            with self.lease.step():
                waiting.note_accepted(batch, wait, refer)
            raise
        with self.lease.step():
            self._count(row, batch, deleted)
        return True

    def _settle(
        self, row: SourceResult, listing: Listing, refer: Callable[[Item], str], lingering: set[str]
    ) -> None:
        """Count what an interrupted or accepted call did delete: whatever it named that is no longer there."""
        for batch in row.batches.filter(done=False):
            in_doubt = (item for doubt in listing.doubts for item in doubt.items)
            present = {*map(refer, listing.items), *map(refer, in_doubt), *lingering}
            gone = [ref for ref in batch.refs.split() if ref not in present]
            if batch.pending and not gone:
                continue
            batch.refs = " ".join(gone)
            with self.lease.step():
                waiting.carry_over(batch, present)
                self._count(row, batch, len(gone))

    def _count(self, row: SourceResult, batch: Batch, deleted: int) -> None:
        batch.done = True
        batch.save()
        if deleted:
            row.counts = row.counts | {batch.kind: row.counts.get(batch.kind, 0) + deleted}
            row.save(update_fields=["counts"])
            event = Event.MEMBER_ERASED if batch.kind == Kind.IDENTITY else Event.MEMORY_ERASED
            record(
                self.erasure,
                event,
                batch.subjects.split(),
                scope=self.erasure.scope,
                source=row.name,
                kind=batch.kind,
                count=deleted,
            )

    def _conclude(self, row: SourceResult, verdict: Verdict) -> None:
        with self.lease.step():
            row.refresh_from_db()
            row.result, row.findings = verdicts.result(verdict.findings), verdict.findings
            row.kinds, row.remaining = verdict.kinds, verdict.remaining
            row.read_back_at = timezone.now() if verdict.kinds else None
            row.look_again_at, row.give_up_at, row.passes = None, None, 0
            row.save()
            if verdict.needs_approval:
                self.erasure.needs_approval = True
                self.erasure.save(update_fields=["needs_approval"])
            record(self.erasure, Event.READ_BACK, source=row.name, result=row.result, deleted=row.deleted)


def _batches(items: list[Item], size: int) -> Iterator[list[Item]]:
    """`items` are in the order of their kinds. A batch has only one, and its mentions need only one matcher."""
    for _, alike in groupby(items, lambda item: (item.kind, item.mention and item.mention.claimed)):
        yield from batches(alike, size)


def _remove(holding: Holding, items: list[Item]) -> int:
    source, terms, mention = holding.source, holding.terms, items[0].mention
    if mention is None:
        return source.delete(items)
    assert isinstance(source, RemovesMentions)
    assert terms is not None
    return source.remove_mentions(items, terms.any_hint if mention.claimed else terms.mentions)


@contextmanager
def _in_turn() -> Iterator[None]:
    """Keep other workers, on any host, out while a shared file is read and replaced. They would undo the change."""
    if connection.vendor != "postgresql":
        with FileLock(settings.DATA_DIR / "rewrite.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(hashtext('expunge:rewrite'))")
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(hashtext('expunge:rewrite'))")
