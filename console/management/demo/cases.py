"""The demo's requests, brought to their states by the same functions that the pages call."""

from datetime import timedelta
from typing import Any

from console.accounts import access, workspaces
from console.audit.actors import Actor
from console.desk.models import ErasureRequest, Refusal, Regime, Verification
from console.desk.requests import decisions, intake, manual_tasks, rechecks, running
from console.erasure import holds
from console.management.demo import people


def play(support: Actor, officer: Actor) -> None:
    operator = access.as_operator(support.workspace)

    workspaces.configure(actor=operator, organisation="Fernhill Cycles", contact="privacy@example.org")

    def opened(identifier: str, ticket: str, days_ago: int, **more: Any) -> ErasureRequest:
        received = support.workspace.today() - timedelta(days=days_ago)
        more.setdefault("verified", Verification.LOGIN)
        return intake.open_request(actor=support, ids=[identifier], ticket=ticket, received=received, **more)

    def approved(request: ErasureRequest) -> ErasureRequest:
        decisions.approve(actor=officer, request=request)
        return request

    finished = approved(opened("user:cust-310", "HELP-4790", 21))
    running.wait(finished)
    manual_tasks.add(actor=support, request=finished, kind="tell", description="Tell the rental partner.")
    running.wait(approved(opened("user:cust-999", "HELP-4795", 18, regime=Regime.CCPA)))  # Nothing is held.

    unproven = opened("user:cust-1234", "HELP-4801", 16, verified="")
    decisions.reject(
        actor=officer, request=unproven, reason=Refusal.IDENTITY, note="No reply to two e-mails."
    )
    decisions.cancel(
        actor=support, request=opened("user:cust-1234", "HELP-4803", 15), note="Taken back by phone."
    )

    opened("user:cust-415", "HELP-4702", 36, verified="")  # Overdue.
    opened(
        "user:cust-207",
        "HELP-4811",
        9,
        verified=Verification.EMAIL,
        regime=Regime.UK_GDPR,
        mentions=["Tomás Placeholder"],
    )

    opened("user:cust-1234", "HELP-4813", 7, kind="both")  # The erasure waits until the package is collected.

    # An agent starts a new scope between the approval and the run, so the run stops for a person.
    overtaken = approved(opened("user:cust-633", "HELP-4815", 5))
    people.add(
        operator, {"staging": {("user:cust-633", "MEMORY.md"): "- Priya Model is testing the new app\n"}}
    )
    running.wait(overtaken)

    holds.place(
        actor=officer,
        identifier="user:cust-520",
        reason="Invoice 9920 is in dispute.",
        environment="production",
    )
    running.wait(approved(opened("user:cust-520", "HELP-4808", 12)))  # Partial: only staging goes.

    people.add(
        operator, {"production": {("user:cust-310", "MEMORY.md"): "- Ines Specimen asked about July again\n"}}
    )
    rechecks.recheck(actor=officer, everything=True)  # An agent has written about someone who was erased.

    approved(opened("user:cust-748", "HELP-4820", 1))  # Running, until the worker takes it.


def open_by_address(support: Actor) -> None:
    """Links lead the first to one account, so it awaits approval. Two accounts share the second, so it stays open."""
    for address, ticket in (("greta@example.org", "HELP-4822"), ("standins@example.org", "HELP-4823")):
        intake.open_request(actor=support, ids=[address], ticket=ticket, verified=Verification.EMAIL)
