"""People who wait together share each pass over a source, and each keeps every guarantee."""

import sqlite3
import threading
from collections import Counter
from contextlib import closing

import pytest
from django.utils import timezone

from console.audit.actors import Via
from console.desk import monitoring, tasks
from console.desk.models import ErasureRequest
from console.desk.requests import decisions, planning, requester
from console.erasure import drafts, holds, leases
from console.erasure.drafts import Draft
from console.erasure.models import Erasure
from memory.models import MemoryFile
from memory.sources.base import SourceError
from memory.sources.kinds.builtin import Builtin
from memory.sources.kinds.files.source import Files
from memory.sources.kinds.sql.source import Sql
from tests.support import held, logged, remember

pytestmark = pytest.mark.usefixtures("no_worker")

ANA, BEN, CLEO = PEOPLE = "cust-111", "cust-222", "cust-333"
STAYING = "cust-1110"
MAP = """
format: expunge-map/1
tables:
  notes: {ties: [{column: account}]}
"""


class Shop:
    def __init__(self, path):
        self.path = path
        self.run("CREATE TABLE notes (id INTEGER PRIMARY KEY AUTOINCREMENT, account TEXT, body TEXT)")

    def run(self, statement, *values):
        with closing(sqlite3.connect(self.path)) as app, app:
            return app.execute(statement, values).fetchall()

    def note(self, account, body="Likes tea"):
        self.run("INSERT INTO notes (account, body) VALUES (?, ?)", account, body)

    @property
    def accounts(self):
        return {account for [account] in self.run("SELECT account FROM notes")}


@pytest.fixture
def shop(workspace, expunge, tmp_path):
    """The first person has one note and one file, the second has two notes, and so on."""
    shop = Shop(tmp_path / "shop.db")
    for count, account in enumerate([*PEOPLE, STAYING], 1):
        remember(workspace, f"user:{account}")
        for _ in range(count):
            shop.note(account)
    settings = f"--set=url=sqlite:///{shop.path}", f"--set=map={MAP}"
    assert expunge("source", "add", "shop", "--kind", "sql", *settings).status == 0
    return shop


@pytest.fixture
def waiting(shop, submitted, monkeypatch):
    """Opens requests whose plans are left to a worker."""

    def waiting(*accounts):
        monitoring.beat("worker")
        monkeypatch.setitem(planning.PATIENCE, Via.WEB, 0)
        return [submitted(f"user:{account}") for account in accounts or PEOPLE]

    return waiting


@pytest.fixture
def approved(waiting, workspace, officer):
    def approved(*accounts):
        requests = waiting(*accounts)
        tasks.plan(workspace.pk)
        for request in requests:
            request.refresh_from_db()
            decisions.approve(actor=officer, request=request)
        return requests

    return approved


@pytest.fixture
def after_delete(monkeypatch):
    """Has something happen once, just after this person's rows are deleted from the shop."""

    def after_delete(account, happen):
        real, pending = Sql.delete, [happen]

        def delete(self, items):
            deleted = real(self, items)
            if pending and items[0].owner == f"user:{account}":
                pending.pop()()
            return deleted

        monkeypatch.setattr(Sql, "delete", delete)

    return after_delete


def fail_for(monkeypatch, kind, method, account, fault):
    real = getattr(kind, method)

    def failing(self, about, *more):
        if account in repr(about):
            raise fault
        return real(self, about, *more)

    monkeypatch.setattr(kind, method, failing)


def endings(requests):
    for request in requests:
        request.refresh_from_db()
    return [each.outcome if each.state == "completed" else each.state for each in requests]


def deleted(requests):
    return [each.erasure.results.get(name="shop").deleted for each in requests]


def test_three_people_cost_as_many_passes_as_one(shop, approved, monkeypatch):
    passes = Counter()
    for name in ("inventory", "scan", "scrub"):
        real = getattr(Sql, name)
        monkeypatch.setattr(Sql, name, lambda *a, name=name, real=real: passes.update([name]) or real(*a))

    def serve(*accounts):
        passes.clear()
        requests = approved(*accounts)
        tasks.advance(requests[0].pk)
        assert endings(requests) == ["complete"] * len(accounts)
        Erasure.objects.filter(pk__in=[each.erasure_id for each in requests]).update(
            recheck_at=timezone.now()
        )
        tasks.recheck()
        return requests, dict(passes)

    requests, together = serve(*PEOPLE)
    assert (deleted(requests), shop.accounts) == ([1, 2, 3], {STAYING})
    assert [each.details["found"] for each in logged("erasure.rechecked")] == [0] * 3
    assert not any(account.encode() in shop.path.read_bytes() for account in (BEN, CLEO))
    assert together == serve(STAYING)[1] == {"inventory": 4, "scan": 3, "scrub": 1}


def test_a_plan_made_with_others_is_the_plan_made_alone(shop, waiting, workspace):
    accounts = [*PEOPLE, *(f"guest-{n}00" for n in range(9))]
    shop.note(STAYING, f"Met {ANA} and guest-800")
    shop.note(None, f"Ask {BEN}")
    shop.note("CUST-333")
    shop.note("user_guest-100")
    remember(workspace, f"user:{ANA}", "friends.md", f"- Knows {CLEO}\n- Knows guest-700\n")
    targets = [requester.target(each) for each in waiting(*accounts)]

    def said(draft):
        return draft.digest, draft.plan.dump() | {"made_at": ""}, draft.target

    together = drafts.of_each(workspace, targets)
    assert list(map(said, together)) == [said(Draft.of(workspace, each)) for each in targets]
    named = [
        account
        for account, each in zip(accounts, together, strict=True)
        if each.plan.hits or each.plan.matches
    ]
    assert named == [*PEOPLE, "guest-100", "guest-700", "guest-800"]


@pytest.mark.parametrize("account", [ANA, CLEO])
@pytest.mark.parametrize("owner", [STAYING, None])
def test_each_persons_search_comes_after_their_deletes(shop, approved, after_delete, account, owner):
    requests = approved()
    after_delete(account, lambda: shop.note(owner, f"Met {account}"))
    tasks.advance(requests[0].pk)
    ended = dict(zip(PEOPLE, endings(requests), strict=True))
    assert ended.pop(account) != "complete"
    assert owner is None or set(ended.values()) == {"complete"}


def test_a_row_written_after_a_delete_is_swept_and_scrubbed(shop, approved, after_delete):
    requests = approved()
    after_delete(CLEO, lambda: shop.note(CLEO, "zq7late"))
    tasks.advance(requests[0].pk)
    assert (endings(requests), deleted(requests)) == (["complete"] * 3, [1, 2, 4])
    assert b"zq7late" not in shop.path.read_bytes()


def test_a_hold_placed_after_the_shared_look_stops_that_delete(shop, approved, after_delete, officer):
    requests = approved()
    after_delete(ANA, lambda: holds.place(actor=officer, identifier=f"user:{BEN}", reason="A claim"))
    tasks.advance(requests[0].pk)
    assert (endings(requests), deleted(requests)) == (["complete", "partial", "complete"], [1, 0, 3])
    assert shop.accounts == {BEN, STAYING}


@pytest.mark.parametrize("method", ["find", "delete"])
@pytest.mark.parametrize("fault", [SourceError("It is down."), KeyError(BEN)])
def test_a_source_that_fails_for_one_person_stalls_only_them(shop, approved, monkeypatch, method, fault):
    requests = approved()
    fail_for(monkeypatch, Sql, method, BEN, fault)
    tasks.advance(requests[0].pk)
    assert endings(requests) == ["complete", "needs_attention", "complete"]
    assert shop.accounts == {BEN, STAYING}


def test_a_source_that_cannot_be_searched_completes_nobody(approved, monkeypatch):
    requests = approved()
    monkeypatch.setattr(Sql, "scan", lambda *_: 1 / 0)
    tasks.advance(requests[0].pk)
    assert endings(requests) == ["needs_attention"] * 3


def test_a_plan_that_cannot_be_made_holds_up_no_other(waiting, workspace, monkeypatch):
    requests = waiting()
    fail_for(monkeypatch, Builtin, "find", ANA, KeyError())
    with pytest.raises(KeyError):
        tasks.plan(workspace.pk)
    assert endings(requests) == ["open", "awaiting_approval", "awaiting_approval"]


def test_a_search_that_cannot_begin_leaves_the_source_unknown_for_one_person(waiting, workspace, monkeypatch):
    requests = waiting()
    fail_for(monkeypatch, Sql, "ids_like", ANA, KeyError())
    tasks.plan(workspace.pk)
    assert [list(planning.latest(each).plan.unknown) for each in requests] == [["shop"], [], []]


def test_a_silent_source_is_waited_for_once(waiting, workspace, expunge, tmp_path, settings, monkeypatch):
    (volume := tmp_path / "volume").mkdir()
    given = f"--set=url={volume}", "--set=pattern={id}/**"
    assert expunge("source", "add", "silent", "--kind", "files", *given).status == 0
    requests, over, asked = waiting(), threading.Event(), []
    settings.SOURCE_TIMEOUT = 0.1
    monkeypatch.setattr(Files, "inventory", lambda self: asked.append(1) or (over.wait(30) and []))
    tasks.plan(workspace.pk)
    over.set()
    causes = [planning.latest(each).plan.unknown["silent"] for each in requests]
    assert (causes, len(asked)) == (["It did not answer within 0.1 seconds."] * 3, 1)


def test_more_people_than_passes_can_be_cut_from_one_file(approved, workspace):
    accounts = [f"guest-{n}00" for n in range(7)]
    lines = "".join(f"- Knows {account}\n" for account in accounts)
    file = remember(workspace, "slack:T/C", content=f"- Tea\n{lines}")
    requests = approved(*accounts)
    tasks.advance(requests[0].pk)
    assert endings(requests) == ["complete"] * 7
    assert bytes(MemoryFile.objects.get(pk=file.pk).content) == b"- Tea\n" + b"- Knows [erased]\n" * 7


def test_two_requests_for_one_person_count_each_row_once(approved):
    requests = approved(BEN, BEN)
    tasks.advance(requests[0].pk)
    assert (endings(requests), sorted(deleted(requests))) == (["complete"] * 2, [0, 2])


def test_everyone_resumes_after_a_crash(shop, approved, after_delete, workspace, travel):
    def die():
        raise SystemExit

    requests = approved()
    after_delete(BEN, die)
    with pytest.raises(SystemExit):
        tasks.advance(requests[0].pk)
    left = shop.accounts
    tasks.advance(requests[2].pk)
    assert (endings(requests), shop.accounts, BEN in left) == (["running"] * 3, left, False)
    travel(seconds=leases.TERM.total_seconds() + 1)
    tasks.advance(requests[2].pk)
    assert (endings(requests), deleted(requests)) == (["complete"] * 3, [1, 2, 3])
    assert (shop.accounts, held(workspace, f"user:{STAYING}")) == ({STAYING}, (1, 0))


def test_a_recheck_raises_only_who_came_back_and_leaves_a_failed_one_due(shop, approved, monkeypatch, travel):
    ana, ben, cleo = approved()
    tasks.advance(ana.pk)
    shop.note(BEN)
    travel(days=2)
    with monkeypatch.context() as patch:
        fail_for(patch, Builtin, "find", ANA, KeyError())
        with pytest.raises(KeyError):
            tasks.recheck()
    assert ErasureRequest.objects.get(follows__isnull=False).follows == ben
    tasks.recheck()
    checks = [(each.reference, each.details["found"]) for each in logged("erasure.rechecked")]
    assert checks == [(ben.reference, 1), (cleo.reference, 0), (ana.reference, 0)]


def test_the_samples_that_analyze_keeps_of_an_index_go_too(shop, approved):
    """Only some builds of SQLite write them, such as conda's and better-sqlite3's, so this one is put there."""
    with closing(sqlite3.connect(shop.path)) as app, app:
        app.execute("PRAGMA writable_schema = ON")
        app.execute("CREATE TABLE sqlite_stat4 (tbl, idx, neq, nlt, ndlt, sample)")
        app.execute(
            "INSERT INTO sqlite_stat4 VALUES ('notes', 'by_account', '1', '0', '0', ?)", [BEN.encode()]
        )
    requests = approved(BEN)
    tasks.advance(requests[0].pk)
    assert (endings(requests), BEN.encode() in shop.path.read_bytes()) == (["complete"], False)


def test_a_slow_plan_that_met_a_source_that_was_down_is_made_again_when_it_is_resubmitted(
    shop, waiting, workspace, support
):
    away = shop.path.rename(shop.path.with_suffix(".away"))
    [request] = waiting(ANA)
    tasks.plan(workspace.pk)
    away.rename(shop.path)
    request.refresh_from_db()
    assert list(decisions.review(actor=support, request=request).draft.plan.unknown) == ["shop"]
    decisions.submit(actor=support, request=request)
    tasks.plan(workspace.pk)
    assert Erasure.objects.get().plan["unknown"] == {}
