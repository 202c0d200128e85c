"""The demo's recent requests, brought to their states by the same functions that the pages call."""

from console.desk.models import ErasureRequest, Refusal, Regime, Verification
from console.desk.requests import assignment, decisions, manual_tasks, rechecks, running
from console.erasure import holds
from console.management.demo import people
from console.management.demo.team import Team
from console.management.demo.timeline import Story


def last_weeks(team: Team) -> Story:
    support, officer = team.support, team.officer
    yield 37
    people.load(team.operator)
    yield 36
    _give(team, team.open("user:cust-415", "HELP-4702", verified=""), "sam")  # Overdue.
    yield 21
    finished = team.open("user:cust-310", "HELP-4790")
    yield 19
    team.carry_out(finished)
    manual_tasks.add(actor=support, request=finished, kind="tell", description="Tell the rental partner.")
    team.reply(finished)
    yield 18
    nothing_held = team.open("user:cust-999", "HELP-4795", regime=Regime.CCPA)
    yield 16
    team.carry_out(nothing_held)
    team.reply(nothing_held)
    unproven = team.open("user:cust-1234", "HELP-4801", verified="")
    yield 15
    taken_back = team.open("user:cust-1234", "HELP-4803")
    decisions.cancel(actor=support, request=taken_back, note="Taken back by phone.")
    yield 12
    reason = "Invoice 9920 is in dispute."
    holds.place(actor=officer, identifier="user:cust-520", reason=reason, environment="production")
    partial = team.open("user:cust-520", "HELP-4808")  # Only staging goes.
    yield 10
    team.carry_out(partial)
    team.reply(partial)
    yield 9
    mentioned = team.open(
        "user:cust-207",
        "HELP-4811",
        verified=Verification.EMAIL,
        regime=Regime.UK_GDPR,
        mentions=["Tomás Placeholder"],
    )
    _give(team, mentioned, "olivia")
    yield 2
    decisions.reject(
        actor=officer, request=unproven, reason=Refusal.IDENTITY, note="No reply to two e-mails."
    )


def today(team: Team) -> None:
    team.open(
        "user:cust-1234", "HELP-4813", 7, kind="both"
    )  # The erasure waits for the package to be collected.

    # An agent starts a new scope between the approval and the run, so the run stops for a person.
    overtaken = team.open("user:cust-633", "HELP-4815", 5)
    team.approve(overtaken)
    written = {
        "staging": {("user:cust-633", "MEMORY.md"): "- Priya Model is testing the new app\n"},
        "production": {("user:cust-310", "MEMORY.md"): "- Ines Specimen asked about July again\n"},
    }
    people.add(team.operator, written)
    running.wait(overtaken)
    # One has also written about someone who was erased.
    rechecks.recheck(actor=team.officer, request=ErasureRequest.objects.get(ticket="HELP-4790"))

    team.approve(team.open("user:cust-748", "HELP-4820", 1))  # Running, until the worker takes it.


def by_address(team: Team) -> None:
    """The website's customers, whose addresses are known, so that codes and letters can be mailed."""

    def opened(address: str, ticket: str, waited: int = 0, **more: str) -> ErasureRequest:
        return team.open(address, ticket, waited, **{"verified": Verification.EMAIL} | more)

    opened("greta@example.org", "HELP-4822")  # Links lead to one account, so it awaits approval.
    opened("standins@example.org", "HELP-4823")  # Two accounts share it, so it stays open.

    team.carry_out(_give(team, opened("hana@example.org", "HELP-4817", 4), "sam"))  # Its reply is owed.

    sent_back = _give(team, opened("ivo@example.org", "HELP-4816", 5), "sam")
    note = "His ticket also asks what we hold. Please check whether he wants a copy before we erase it."
    decisions.send_back(actor=team.officer, request=sent_back, note=note)

    correction = opened("jana@example.org", "HELP-4760", 25, kind="correction", language="de")  # Due soon.
    assignment.add_note(actor=team.support, request=correction, text="Her frame is 54 cm, and not 45 cm.")
    _give(team, correction, "sam")

    unclear = opened("kofi@example.org", "HELP-4819", 2, kind="unclear", verified="")
    assignment.add_note(actor=team.support, request=unclear, text="He wrote only: “What about my data?”")

    for ticket, waited in ("HELP-4818", 3), ("HELP-4824", 0):  # She wrote twice.
        opened("lucie@example.org", ticket, waited, verified="", language="fr")


def _give(team: Team, request: ErasureRequest, name: str) -> ErasureRequest:
    assignment.assign(actor=team.officer, request=request, assignee=name)
    return request
