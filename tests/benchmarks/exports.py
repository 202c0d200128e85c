"""Exports and packages on PostgreSQL, each beside its baseline. Run: pytest -q tests/benchmarks/exports.py"""

import os
from zipfile import ZIP_DEFLATED, ZipFile

from console.desk.models import Package
from console.desk.packages import building, contents, storage
from console.desk.requests import decisions
from console.people import content, imports, lookups
from memory.models import Conversation, MemoryFile
from tests.benchmarks import data
from tests.benchmarks.measuring import SCALE, best, copy_out, peak_megabytes, timed, url
from tests.support import only_on, sql

pytestmark = only_on("postgresql")

MESSAGES = int(200_000 * SCALE)


def test_export(operator, report, settings, tmp_path):
    def peak(owner):
        sql("VACUUM ANALYZE")
        return peak_megabytes(settings, "export", owner, "-o", os.devnull)

    def export():
        person = lookups.look_up(actor=operator, ids=["user:talker"])
        with (tmp_path / "out").open("wb") as file:
            file.writelines(content.export(actor=operator, person=person).lines)

    def copy_to():
        with (tmp_path / "rows").open("wb") as file:
            copy_out(url(), "SELECT key, owner_key, messages FROM memory_conversation", file.write)

    imports.load(actor=operator, paths=[data.conversations(tmp_path / "in", "talker", MESSAGES)])
    # An export commits log entries, which would otherwise wait for the other's file to reach the disk.
    small, times = peak("user:talker"), best(7, os.sync, export, os.sync, copy_to)[1::2]
    assert (tmp_path / "out").stat().st_size > 400 * MESSAGES
    data.members(operator.workspace, 1, 0, prefix="chatterer")
    data.insert(
        Conversation,
        "generate_series(1, 10) g, memory_conversation",
        key="g || '-' || key",
        owner="(SELECT max(id) FROM memory_owner)",
        workspace="workspace_id",
        **{name: name for name in ("owner_key", "messages", "message_count", "size")},
    )
    large = peak("user:chatterer-1")
    sql("TRUNCATE memory_conversation")
    each = (large - small) * 1024 / (9 * MESSAGES / data.MESSAGES_EACH)
    remark = f"{small} MB; {large} MB at ten times, or {each:.1f} KB for each further conversation"
    report(f"Export {MESSAGES:,} messages", *times, 2, remark)
    assert each < 1  # No message is kept, but every conversation is listed before the first is written.


def test_package(operator, submitted, no_worker, report, tmp_path):
    data.members(operator.workspace, 1, 2000)
    sql("ANALYZE")
    request = submitted("user:member-1", kind="access")

    def build():
        storage.discard(request.packages.all(), "replaced")
        package = building.order(operator, request)
        seconds.append(timed(building.build, package))
        assert (package.state, contents.counts(package)["files"]) == (Package.State.READY, 2000)

    def zip_them():
        with ZipFile(tmp_path / "zip", "w", ZIP_DEFLATED) as archive:
            for path, stored in MemoryFile.objects.values_list("path", "content"):
                archive.writestr(path, stored)

    seconds = []
    _, zipped = best(7, build, zip_them)
    report("A package of 2,000 small files", min(seconds), zipped, 5)


def test_erasure(operator, submitted, officer, report):
    """Its cost is its guarantees, so its target only catches a slowdown."""
    ours, raw = [], []
    for turn in range(5):
        data.members(operator.workspace, 2, 10_000, prefix=f"big{turn}")
        sql("ANALYZE")
        request = submitted(f"user:big{turn}-1")
        ours.append(timed(lambda request=request: decisions.approve(actor=officer, request=request)))
        assert request.erasure.receipts.count() == 1
        [(scope,)] = sql("SELECT max(id) FROM memory_memoryscope")
        raw.append(timed(sql, "DELETE FROM memory_memoryfile WHERE scope_id = %s", scope))
    report("Erase 10,000 files", min(ours), min(raw), 150)
