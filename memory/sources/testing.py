"""The contract suite: what every kind of source must do. It needs pytest.

A plug-in fills in a `World`, and runs the suite with:

    class TestContract(SourceContract):
        world_class = MyWorld

The suite goes through the `expunge` command, and judges each result by what the world sees in its own store.
To see the values in a failed assertion, call `pytest.register_assert_rewrite("memory.sources.testing")` first.
"""

import json
import os
import subprocess
import sysconfig
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, get_type_hints

import pytest

from memory.identity.subject import Subject
from memory.sources.abilities import ListsByAge, RemovesMentions
from memory.sources.base import CONTENT, Kind, Source

PERSON, NEIGHBOUR = "user:user-1", "user:user-10"
NEIGHBOURS = [NEIGHBOUR, "user:USER-1", "user:user_1", "user:user%", "user:*"]


class Ran(NamedTuple):
    """What one run of the command gave."""

    status: int
    out: str
    err: str


class Desk:
    """Two members of staff at the shell: one works a request, and the other approves it."""

    def __init__(self, expunge: Callable[..., Ran]) -> None:
        self._expunge = expunge
        self.run("staff", "add", "wendy", "--role", "support")
        self.run("staff", "add", "oscar", "--role", "officer")

    def run(self, *arguments: object) -> dict[str, Any]:
        """The JSON answer of a command that did all or part of its job, with its exit status as `status`."""
        ran = self._expunge(*arguments, "--json")
        assert ran.status in (0, 3), ran
        return json.loads(ran.out) | {"status": ran.status}

    def open(self, *arguments: object) -> dict[str, Any]:
        """Open a confirmed request, and submit it even if nobody knows whose address it has."""
        request = self.run("request", "open", *arguments, "--verified", "login", "--as", "wendy")
        return self.act("submit", request) if request["state"] == "open" else request

    def act(self, verb: str, request: dict[str, Any], *more: object) -> dict[str, Any]:
        """Such as `claim`, `strike` or `retry`."""
        return self.run("request", verb, request["reference"], *more, "--as", "wendy")

    def decide(self, verb: str, request: dict[str, Any]) -> dict[str, Any]:
        """Claim or strike out every possible match."""
        return self.act(verb, request, *(match["key"] for match in request["matches"]))

    def approve(self, request: dict[str, Any], *, wait: bool = True) -> dict[str, Any]:
        return self.run("request", "approve", request["reference"], "--as", "oscar", *["--wait"] * wait)

    def erase(self, *arguments: object) -> dict[str, Any]:
        return self.approve(self.open(*arguments))

    def purge(self, source: str) -> dict[str, Any]:
        return self.approve(self.run("source", "purge", source, "--as", "wendy"))

    def share(self, source: str, *more: object) -> dict[str, Any]:
        return self.run("source", "share", source, *more, "--reason", "Help pages", "--as", "oscar")

    def hold(self, identifier: str) -> dict[str, Any]:
        return self.run("hold", "place", identifier, "--reason", "A claim", "--as", "oscar")

    def keep_for_a_month(self, source: str, *kinds: str) -> None:
        """Turn on a retention rule for `memory`, `conversations` or both."""
        for kind in kinds:
            rule = ("--days", 30, "--kind", kind, "--source", source)
            self.run("retention", "set", *rule, "--confirm", "--as", "oscar")

    def coverage(self, source: str) -> tuple[int, int, int]:
        """How many items are owned, shared and unattributed."""
        counts = self.run("source", "check", source)["sources"][0]["coverage"]
        return counts["owned"], counts["shared"], counts["unattributed"]


def codes(answer: dict[str, Any]) -> set[str]:
    """Of the findings about every source, in a look-up or a finished request."""
    return {finding["code"] for source in answer["sources"] for finding in source["findings"]}


class World:
    """One real store of a kind, which a test fills and inspects without going through Expunge."""

    kind: ClassVar[str]  # The name of its entry point.
    source_name = "outside"
    result = "verified"  # The best that an erasure can end as.
    many = 130  # More items than the store lists in one page, or deletes in one batch.
    readable = True  # Whether staff can preview or export the text.

    def __init__(self, folder: Path, expunge: Callable[..., Ran]) -> None:
        """`folder` is empty, and is the world's own."""
        self.folder, self._expunge = folder, expunge
        self.connected: dict[str, dict[str, str]] = {}  # Each source's settings, by its name.
        self._numbered: Counter[str] = Counter()
        self.start()

    def start(self) -> None:
        """Make an empty store, and `connect` it. A store that has one owner is connected by `put`."""
        raise NotImplementedError

    def put(self, identifier: str, text: str, count: int) -> None:
        """Store `count` more files, conversations or records that hold `text`, for this external ID."""
        raise NotImplementedError

    def count(self, identifier: str) -> int:
        """How many of them are there now."""
        raise NotImplementedError

    def holds(self, text: str) -> bool:
        """Whether the text is anywhere in the store, its histories and indexes included."""
        raise NotImplementedError

    def break_down(self) -> Callable[[], object]:
        """Make the store unreachable. Returns a function that brings it back."""
        raise NotImplementedError

    def put_unowned(self, name: str, text: str) -> None:
        """Store one item that nothing ties to anyone. Not needed for a source that is `all_owned`."""
        raise NotImplementedError

    def backdate(self, identifier: str, moment: datetime) -> None:
        """Make this the time when their items were last updated. Needed only for one that `ListsByAge`."""
        raise NotImplementedError

    def stop(self) -> None:
        pass

    def connect(self, **settings: object) -> None:
        """Add a source. The second has `-2` after `source_name`."""
        name = f"{self.source_name}-{len(self.connected) + 1}".removesuffix("-1")
        self.connected[name] = {key: str(value) for key, value in settings.items()}
        pairs = (f"--set={key}={value}" for key, value in settings.items())
        ran = self._expunge("source", "add", name, "--kind", self.kind, *pairs)
        assert ran.status == 0, ran

    def numbers(self, identifier: str, count: int) -> range:
        """For naming their next `count` items."""
        self._numbered[identifier] += count
        return range(self._numbered[identifier] - count, self._numbered[identifier])

    def sources(self) -> list[Source]:
        kind = entry_points(group="expunge.sources")[self.kind].load()
        settings = get_type_hints(kind)["settings"]
        return [kind(name, settings.model_validate(values)) for name, values in self.connected.items()]


class SourceContract:
    world_class: ClassVar[type[World]]

    @pytest.fixture
    def expunge(self, tmp_path: Path) -> Callable[..., Ran]:
        """The installed command, on an empty data folder. With no server, it erases only on `--wait`."""
        own = {
            name: value for name, value in os.environ.items() if not name.startswith(("EXPUNGE_", "DJANGO_"))
        }
        own.update(EXPUNGE_DATA_DIR=str(tmp_path / "expunge"), DATABASE_URL="", CELERY_BROKER_URL="")
        program = Path(sysconfig.get_path("scripts"), "expunge")

        def run(*arguments: object) -> Ran:
            done = subprocess.run([program, *map(str, arguments)], env=own, capture_output=True, text=True)
            return Ran(done.returncode, done.stdout, done.stderr)

        return run

    @pytest.fixture
    def desk(self, expunge: Callable[..., Ran]) -> Desk:
        return Desk(expunge)

    @pytest.fixture
    def world(self, expunge: Callable[..., Ran], tmp_path: Path) -> Iterator[World]:
        (tmp_path / "world").mkdir()
        world = self.world_class(tmp_path / "world", expunge)
        yield world
        world.stop()

    def test_every_page_is_erased_for_the_exact_id_and_the_neighbours_are_whole(
        self, world: World, desk: Desk
    ) -> None:
        world.put(PERSON, "their secret", world.many)
        for each in NEIGHBOURS:
            world.put(each, "a neighbour", 2)
        everyone, whole = [PERSON, *NEIGHBOURS], [2] * len(NEIGHBOURS)
        assert [_found(desk, each) for each in everyone] == [world.many, *whole]

        done = desk.erase(PERSON)
        assert (done["state"], _worst(done)) == ("completed", world.result)
        assert sum(each["deleted"] for each in done["sources"]) == world.many
        assert ([world.count(each) for each in everyone], world.holds("their secret")) == ([0, *whole], False)

    def test_a_wildcard_is_an_ordinary_character(self, world: World, desk: Desk) -> None:
        world.put(PERSON, "their secret", 2)
        wildcards = ["user:user%", "user:user_1", "user:*"]
        assert _found(desk, *wildcards) == 0
        assert (desk.erase(*wildcards)["state"], world.count(PERSON)) == ("completed", 2)

    @pytest.mark.parametrize("spell", [str.lower, str.upper])
    def test_a_uuid_typed_without_its_prefix_is_not_nothing_held(
        self, world: World, desk: Desk, spell: Callable[[str], str]
    ) -> None:
        uuid = spell("abcdef11-1111-4111-8111-111111111111")
        world.put(f"user:{uuid}", "their secret", 2)
        assert (_worst(desk.erase(uuid)), world.count(f"user:{uuid}")) == ("unsupported", 2)

    def test_a_repeated_delete_does_no_harm(self, world: World) -> None:
        world.put(PERSON, "their secret", 2)
        world.put(NEIGHBOUR, "a neighbour", 2)
        for source in world.sources():
            items = source.find(Subject((PERSON,))).items
            for kind in filter(source.can_delete, Kind):
                if alike := [item for item in items if item.kind == kind]:
                    assert [source.delete(alike), source.delete(alike)] == [len(alike), 0]
        assert (world.count(PERSON), world.count(NEIGHBOUR)) == (0, 2)

    def test_a_copy_has_their_text_and_nobody_elses(self, world: World, desk: Desk, tmp_path: Path) -> None:
        world.put(PERSON, "their secret", 2)
        world.put(NEIGHBOUR, "a neighbour", 2)
        desk.run("export", PERSON, "--output", tmp_path / "export")
        desk.act("package", desk.erase(PERSON, "--kind", "access"), "--output", tmp_path / "copy.zip")
        with zipfile.ZipFile(tmp_path / "copy.zip") as package:
            packed = b"".join(map(package.read, package.namelist()))
        assert b"a neighbour" not in packed + (tmp_path / "export").read_bytes()
        if world.readable:
            listed = (
                (each, item) for each in world.sources() for item in each.find(Subject((PERSON,))).items
            )
            read = [source.read(item) for source, item in listed if item.kind in CONTENT]
            assert [b"their secret" in each for each in [*read, packed]] == [True] * 3

    def test_unreachable_is_unknown_and_a_retry_resumes(self, world: World, desk: Desk) -> None:
        world.put(PERSON, "their secret", 2)
        request = desk.approve(desk.open(PERSON), wait=False)
        mend = world.break_down()
        found = desk.run("lookup", PERSON)
        assert (found["status"], found["sources"][-1]["status"]) == (3, "unknown")
        stalled = desk.act("show", request, "--wait")
        assert (stalled["state"], _worst(stalled)) == ("needs_attention", "failed")
        assert "user-1" not in str([each["notes"] for each in stalled["sources"]])

        mend()
        done = desk.act("retry", request, "--wait")
        assert (done["state"], _worst(done), world.count(PERSON)) == ("completed", world.result, 0)

    def test_every_item_is_accounted_for(self, world: World, desk: Desk) -> None:
        before = sum(desk.coverage(name)[0] for name in world.connected)  # An agent may own something itself.
        world.put(PERSON, "their secret", 2)
        world.put(NEIGHBOUR, "a neighbour", 3)
        source = world.sources()[0]
        counts = [desk.coverage(name) for name in world.connected]
        if counts and source.searchable:
            assert [sum(each) for each in zip(*counts, strict=True)] == [before + 5, 0, 0]
        if source.all_owned:
            return
        world.put_unowned("opening-hours", "Nine to five")
        assert (desk.coverage(source.name)[1:], desk.run("source", "check")["status"]) == ((0, 1), 3)
        done = desk.erase(PERSON)
        assert (done["outcome"], "unattributed" in codes(done), world.count(PERSON)) == ("partial", True, 0)

        desk.share(source.name)
        done = desk.erase(PERSON)
        assert (desk.coverage(source.name), _worst(done)) == ((before + 3, 1, 0), world.result)
        assert ("shared" in codes(done), world.holds("Nine to five")) == (True, True)

    def test_a_mention_is_removed_or_reported_as_remaining(self, world: World, desk: Desk) -> None:
        world.put(NEIGHBOUR, "Ask Ana Lima first", 2)
        world.put(NEIGHBOUR, "Ask Diana Limanova, or user-100", 2)
        source, done = world.sources()[0], desk.erase(PERSON, "--mention", "Ana Lima")
        if not source.searchable:
            assert "not_searched" in codes(done)
        elif isinstance(source, RemovesMentions):
            assert (_worst(done), world.holds("Ask Ana Lima")) == (world.result, False)
        else:
            assert (_worst(done), done["sources"][-1]["remaining"]) == ("unsupported", {"mentions": 2})
        assert world.holds("Ask Diana Limanova, or user-100")

    def test_a_possible_match_goes_only_if_it_is_claimed(self, world: World, desk: Desk) -> None:
        world.put(NEIGHBOUR, "a neighbour", 1)
        if world.sources()[0].all_owned:
            pytest.skip("Everything in it has an owner")
        world.put_unowned("first", "I am user-1, and this is my secret")
        world.put_unowned("second", "A parcel for user-1 came to me")
        world.put_unowned("third", "I am user-10")
        request = desk.open(PERSON)
        previews = [desk.act("preview", request, match["key"]) for match in request["matches"]]
        keys = {"my secret" in str(each["items"]): each["key"] for each in previews}
        assert (len(previews), desk.approve(request)["outcome"]) == (2, "partial")
        assert world.holds("my secret")

        request = desk.act("claim", desk.open(PERSON), keys[True])
        done = desk.approve(desk.act("strike", request, keys[False]))
        assert "possible_match" not in codes(done)
        assert list(map(world.holds, ("my secret", "A parcel", "I am user-10"))) == [False, True, True]

    def test_a_hold_keeps_everything_until_it_is_released(self, world: World, desk: Desk) -> None:
        world.put(PERSON, "their secret", 2)
        world.put(NEIGHBOUR, "a neighbour", 2)
        request = desk.open(PERSON)
        hold = desk.hold(PERSON)
        assert (_worst(desk.approve(request)), world.count(PERSON)) == ("retained", 2)
        [raised] = desk.run("hold", "release", hold["reference"], "--as", "oscar")["requests"]
        done = desk.approve({"reference": raised})
        assert (_worst(done), world.count(PERSON), world.count(NEIGHBOUR)) == (world.result, 0, 2)

    def test_retention_takes_only_what_is_old_and_not_held_or_is_refused(
        self, world: World, desk: Desk, expunge: Callable[..., Ran]
    ) -> None:
        old, held, recent = PERSON, *NEIGHBOURS[:2]
        for each in (old, held, recent):
            world.put(each, "a note", 2)
        source = world.sources()[0]
        rule = ("retention", "set", "--days", 30, "--source", source.name, "--confirm", "--as", "oscar")
        if not isinstance(source, ListsByAge):
            assert (expunge(*rule, "--kind", "memory").status, world.count(old)) == (1, 2)
            return
        for each in (old, held):
            world.backdate(each, datetime.now(UTC) - timedelta(days=31))
        desk.hold(held)
        for kind in ("memory", "conversations"):
            expunge(*rule, "--kind", kind)
        desk.run("retention", "run", "--confirm", "--as", "oscar")
        assert [world.count(each) for each in (old, held, recent)] == [0, 2, 2]


def _found(desk: Desk, *ids: str) -> int:
    return sum(each[kind] for each in desk.run("lookup", *ids)["sources"] for kind in CONTENT)


def _worst(request: dict[str, Any]) -> str:
    results = {each["result"] for each in request["sources"]}
    return next(
        each for each in ("failed", "unsupported", "retained", "attested", "verified") if each in results
    )
