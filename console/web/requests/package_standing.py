"""The next action and the steps of a request that asks for a copy."""

from console.accounts.roles import May
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.models import ErasureRequest, Package, RequestKind, State
from console.desk.packages import access, contents

Next = tuple[str, str, str]  # Label, explanation and route.
Path = list[tuple[str, Event, bool]]


def next_action(actor: Actor, case: ErasureRequest) -> Next | None:
    """None where it is the same as for an erasure."""
    if case.kind == RequestKind.ERASURE or not case.verification:
        return None
    if case.kind == RequestKind.BOTH:
        undecided = case.state in (State.OPEN, State.AWAITING_APPROVAL)
        return _fetch(actor, case) if undecided and access.erasure_refusal(case) else None
    if case.state == State.OPEN:
        route = "request-plan" if actor.may(May.WORK_REQUESTS) else ""
        return "Review the package", "See what it would hold, and submit it to an officer.", route
    if case.state == State.AWAITING_APPROVAL:
        if not actor.may(May.APPROVE):
            return "Wait for an officer", "An officer approves what the person is sent.", ""
        if refusal := access.refusal(actor, case):
            return "Wait for another officer", refusal, ""
        return "Review and approve", "Check who it is, and what is in and out.", "request-approve"
    if case.state == State.RUNNING:
        return "Wait for the package", "", ""
    if case.state == State.COMPLETED:
        package = case.packages.last()
        if package and package.available and not package.collected_at:
            return "Download the package", "", "request" if actor.may(May.LOOK_UP) else ""
        if case.answered_on:
            return "View the request", "", "request"
    return None


def steps(case: ErasureRequest, path: Path) -> Path:
    """An erasure's steps, fitted to the request's kind."""
    opened, confirmed, submitted, approved, finished = path
    if case.kind == RequestKind.BOTH:
        done = approved[2] or not access.erasure_refusal(case)
        return [*path[:3], ("Package downloaded", Event.PACKAGE_COLLECTED, done), *path[3:]]
    if case.kind == RequestKind.ACCESS:
        return [
            opened,
            confirmed,
            (submitted[0], submitted[1], approved[2] or case.state == State.AWAITING_APPROVAL),
            (approved[0], Event.ACCESS_APPROVED, approved[2]),
            ("Package built", Event.COMPLETED, finished[2]),
        ]
    return path


def _fetch(actor: Actor, case: ErasureRequest) -> Next:
    package, may = contents.current(case), actor.may(May.LOOK_UP)
    if package and package.state == Package.State.BUILDING:
        return (
            "Wait for the package",
            "It is being built. Once it is downloaded, erasure can be approved.",
            "",
        )
    if package and package.available:
        why = "Download it below, and keep it for the person. Erasure can then be approved."
        return "Download the package", why, "request" if may else ""
    return "Build the package", access.UNCOLLECTED, "request-package" if may else ""
