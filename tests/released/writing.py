"""Filling an installation through a release's own commands, on SQLite and on PostgreSQL, and packing it."""

import json
import re
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests import databases
from tests.released import installation
from tests.released.installation import (
    BOTH,
    COPIED,
    COPYING,
    EVERYONE,
    GONE,
    HELD,
    KEPT,
    RUNNING,
    STAFF,
    WAITING,
    WAITING_NAME,
    Installation,
    said_by,
)
from tests.support import PASSWORD, ROOT

SETTINGS = {
    "EXPUNGE_PACKAGE_DAYS": "36500",  # So that the stored packages outlive the tests.
    "EMAIL_URL": "dummymail://",
    "EXPUNGE_EMAIL_FROM": "expunge@shop.example",
}
NAMES = """
from django.template import engines; engines["django"].from_string("{% load entries %}")
from django.urls import get_resolver; get_resolver().url_patterns
from django.utils.module_loading import autodiscover_modules; autodiscover_modules("tasks")
from console.accounts.guard import LABELS; from console.celery import app
print(*sorted(name for name in {*LABELS, *app.tasks} if not name.startswith("celery.")), sep="\\n")
"""


def set_up(expunge):
    expunge.run("migrate")
    for name, role in STAFF.items():
        expunge.run("staff", "add", name, "--role", role, "--password-stdin", typed=PASSWORD)
    expunge.run("staff", "set", "olivia", "--email", "olivia@shop.example")
    key = expunge.json("key", "add", "agent", "--scope", "store,requests")
    (expunge.data / "api-key.txt").write_text(key["key"])
    expunge.run("retention", "set", "--kind", "conversations", "--days", 36500, "--confirm", "--as", "olivia")
    lines = (
        {
            "conversation_id": f"c-{number}",
            "owner_key": person,
            "messages": [{"role": "user", "content": said_by(person)}],
        }
        for number, person in enumerate(EVERYONE)
    )
    (expunge.folder / "all.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    expunge.run("import", expunge.folder / "all.jsonl")
    expunge.run("export", KEPT, "--output", expunge.folder / "conversations.jsonl")


def work(expunge, release):
    """Leave a request in each state that an upgrade can meet. Its ticket says which."""

    def submit(ticket, person, *more):
        flags = ("--verified", "login", "--ticket", ticket, "--as", "sam")
        return expunge.json("request", "open", person, *flags, *more)["reference"]

    def approve(reference, *more):
        expunge.run("request", "approve", reference, "--as", "olivia", *more)

    approve(submit("GONE", GONE), "--wait")
    approve(copied := submit("COPIED", COPIED, "--kind", "access"), "--wait")
    expunge.run("request", "package", copied, "--output", expunge.data / "downloaded.zip")
    both = submit("BOTH", BOTH, "--kind", "both")
    if release != "1.0":  # Which handed the package over with no approval.
        approve(both, "--wait")
    expunge.run("request", "package", both, "--output", expunge.folder / "both.zip")
    expunge.run("hold", "place", HELD, "--reason", "An invented claim", "--as", "olivia")
    submit("HELD", HELD)
    overdue = f"{datetime.now(UTC) - timedelta(days=60):%F}"
    waiting = submit("WAITING", WAITING, "--mention", WAITING_NAME, "--received", overdue)
    expunge.run("request", "note", waiting, "An invented note", "--as", "sam")
    expunge.run("task", "add", waiting, "--kind", "other", "--description", "An invented task", "--as", "sam")
    expunge.run("shell", "--command", "from console.desk import tasks; tasks.remind()")
    # With no worker, these two stay as they would be if the servers had been stopped.
    copying, running = submit("COPYING", COPYING, "--kind", "access"), submit("RUNNING", RUNNING)
    approve(copying)
    approve(running)


def fill(expunge, release):
    def connect(*arguments):
        # In 1.0, a LangGraph namespace took in the deeper ones unasked.
        return expunge.run(*(each.removesuffix(".**") if release == "1.0" else each for each in arguments))

    set_up(expunge)
    with installation.stores(release, expunge.folder / "stores", connect):
        if release != "1.0":
            link = (f"--{key}={value}" for key, value in installation.accounts_link(expunge.folder).items())
            expunge.run("link", "add", "accounts", "--from", "email", "--to", "user", *link)
            expunge.run(
                "source", "add", "manual", "--kind", "manual", "--set", "instructions=Delete the contact"
            )
        work(expunge, release)
    expunge.move_sources({})
    (expunge.data / "key.txt").write_text(expunge.run("audit", "key").out)


def save_proofs(expunge, target):
    """What leaves an installation, and must open in another."""
    (target / "key.txt").write_text(expunge.run("audit", "key").out)
    expunge.run("receipt", expunge.references()["GONE"], "--output", target / "receipt.json")
    shutil.copy(expunge.folder / "conversations.jsonl", target)
    expunge.run("audit", "export", "--output", target / "audit.jsonl")
    (target / "names.txt").write_text(expunge.run("shell", "--no-imports", "--command", NAMES).out)


def pack(expunge, archive):
    def anonymous(member):
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return None if member.name.endswith("lock") else member

    if expunge.postgresql:
        flags = ["--inserts", "--no-owner", "--no-privileges"]
        dump = subprocess.check_output(["pg_dump", *flags, expunge.postgresql.url], text=True)
        # Only psql knows the lines with a backslash, and only newer servers this setting.
        portable = re.sub(r"(?m)^(\\(un)?restrict |SET transaction_timeout ).*", "", dump)
        (expunge.data / installation.DUMP).write_text(portable)
    with tarfile.open(archive, "x:xz") as opened:
        for path in sorted(expunge.data.iterdir()):
            opened.add(path, path.name, filter=anonymous)


def write(release, checkout=ROOT):
    target = installation.FOLDER / release
    target.mkdir(exist_ok=True)
    with databases.postgresql() as postgresql:
        for name, server in {"sqlite": None, "postgresql": postgresql}.items():
            with tempfile.TemporaryDirectory() as folder:
                with closing(Installation(Path(folder), server, checkout, **SETTINGS)) as expunge:
                    fill(expunge, release)
                    if not (target / "key.txt").exists():
                        save_proofs(expunge, target)
                pack(expunge, target / f"{name}.tar.xz")
