"""The fault run: people arrive in groups and are erased under the storm, and each group is checked as it ends."""

import io
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass

from django.db import connection

from console.audit.models import Entry
from console.management import main
from memory.models import Workspace
from tests.faults import people, servers
from tests.faults.desk import Desk
from tests.faults.stores import REDIS_OPTIONS, Stores
from tests.faults.storm import Storm

WORKSPACE = "faults"
GROUP = 50  # The next arrives when no more than this many requests are unfinished.
PATIENCE = 600  # Seconds in which some request must end.


def expunge(*words):
    here = () if words[0] in ("migrate", "workspace", "verify") else ("--workspace", WORKSPACE)
    with redirect_stdout(io.StringIO()) as out:
        status = main.run([str(word) for word in (*words, *here)])
    assert status == 0, f"{words}: {out.getvalue()}"
    return out.getvalue()


def run(folder, database, redis_port, count, seed):
    """Gives the figures, having checked the result."""
    figures = Counter(erasures=count)
    expunge("migrate")
    expunge("workspace", "add", WORKSPACE)
    expunge("staff", "add", "sam", "--role", "support")
    expunge("staff", "add", "olga", "--role", "officer")
    workspace, cache_port = Workspace.objects.get(name=WORKSPACE), servers.free_port()
    with ExitStack() as stack:
        shop = stack.enter_context(servers.Postgres(folder / "shop"))
        stores = Stores(workspace, folder, shop.url, cache_port)
        cache = servers.redis(stores.redis_folder, cache_port, *REDIS_OPTIONS)
        storm = Storm(folder, (database, shop), redis_port, random.Random(f"faults {seed}"), figures)
        for process in (cache, *storm.processes):
            stack.callback(process.kill)
        cache.start()
        servers.until(lambda: servers.answers(stores.cache), "the shop's Redis")
        stores.connect(expunge)
        everyone = Run(stores, storm, Desk(WORKSPACE, figures), random.Random(seed), count).erase_everyone()
    people.check_console(workspace, everyone)
    people.check_proof(expunge, folder)
    return {
        **figures,
        "retries": sum(each.retries for each in everyone),
        "log entries": Entry.objects.count(),
    }


@dataclass
class Group:
    going: list
    theirs: set  # As `Stores.everything` gives it.
    neighbours: list
    kept: set


class Run:
    def __init__(self, stores, storm, desk, rng, count):
        self.stores, self.storm, self.desk, self.rng, self.count = stores, storm, desk, rng, count
        self.everyone, self.waiting, self.groups = [], [], []
        self.lasting = stores.everything()  # What must be there at the end.

    def erase_everyone(self):
        storm, figures = self.storm, self.storm.figures
        self.arrive()
        down, frozen = self.waiting[:2]
        figures["seconds to approve, Redis down"] = self.desk.approve_in_shell(down)
        storm.start_queue()
        with storm.frozen(storm.redis):
            figures["seconds to approve, Redis frozen"] = self.desk.approve_in_shell(frozen)
        for process in (storm.beat, *storm.workers):
            process.start()
        began = time.monotonic()
        with ThreadPoolExecutor(1) as pool:
            faults = pool.submit(storm.strike, self.count)
            try:
                self.work(faults, began)
            finally:
                storm.over.set()
            faults.result()
        figures["seconds"] = round(time.monotonic() - began)
        storm.note()
        with self.calm():
            people.compare(self.stores.everything(), self.lasting)
        return self.everyone

    def work(self, faults, began):
        storm, moved = self.storm, began
        while self.groups:
            time.sleep(0.3)
            if faults.done():
                faults.result()
            self.waiting = self.desk.step(self.waiting)
            if (ended := len(self.everyone) - len(self.waiting)) > storm.ended:
                storm.ended, moved = ended, time.monotonic()
            assert time.monotonic() < moved + PATIENCE, f"These do not end: {self.waiting}"
            storm.figures["longest queue"] = max(storm.figures["longest queue"], storm.queue.llen("celery"))
            for group in [each for each in self.groups if not any(one in self.waiting for one in each.going)]:
                self.check(group)
                print(f"{ended:,} ended after {time.monotonic() - began:.0f} s", flush=True)
            if len(self.waiting) <= GROUP and len(self.everyone) < self.count:
                self.arrive()

    def arrive(self):
        """Each neighbour's ID and address begin with the whole ID of someone who is erased."""
        names = [f"{people.GOING}-{n:06}" for n in range(self.count)[len(self.everyone) :][:GROUP]]
        with self.calm():
            neighbours = self.stores.add(
                [name + self.rng.choice(["0", "-b", "_b"]) for name in names[::2]], self.rng
            )
            group = Group(*self.stores.add(names, self.rng), *neighbours)
        self.groups.append(group)
        self.everyone += group.going
        self.waiting += group.going

    def check(self, group):
        with self.calm():
            there = self.stores.everything()
            people.compare(there & (group.theirs | group.kept), group.kept)
            assert not self.stores.in_redis_files(group.going), "Redis's files still hold erased data"
            for person in group.going:
                try:
                    people.check_record(person)
                except AssertionError as wrong:  # It fails the run at the end, once the others are known too.
                    print(f"Wrong: {wrong}", flush=True)
            if group.going[0] is self.everyone[0]:  # Its neighbours stay through the whole run.
                assert self.stores.in_redis_files(group.neighbours) == group.neighbours
                self.lasting |= group.kept
            else:
                self.stores.remove(group.neighbours)
        self.groups.remove(group)

    @contextmanager
    def calm(self):
        with self.storm.calm:
            connection.close()  # A fault may have ended it.
            yield
