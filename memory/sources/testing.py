"""Working a request through the `expunge` command, for tests of a source."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple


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

    def coverage(self, source: str) -> tuple[int, int, int]:
        """How many items are owned, shared and unattributed."""
        counts = self.run("source", "check", source)["sources"][0]["coverage"]
        return counts["owned"], counts["shared"], counts["unattributed"]


def codes(answer: dict[str, Any]) -> set[str]:
    """Of the findings about every source, in a look-up or a finished request."""
    return {finding["code"] for source in answer["sources"] for finding in source["findings"]}
