"""A year of finished requests, so that reports and people's histories have something to show."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from console.desk.letters import recording
from console.desk.models import ErasureRequest, Extension, Refusal, Verification
from console.desk.packages import handling
from console.desk.requests import assignment, clock, decisions, manual_tasks, rechecks
from console.erasure import holds
from console.management.demo import people
from console.management.demo.team import Team
from console.management.demo.timeline import FIRST_DAY, Story
from console.people import content, lookups
from console.people.models import Reason
from memory.sources.holdings import referrer


@dataclass(frozen=True)
class Past:
    received: int  # Days ago.
    took: int  # Days, until the reply.
    story: Callable[[Team, "Past"], Story]
    kind: str
    name: str
    regime: str = "gdpr"
    language: str = "en"

    @property
    def id(self) -> str:
        return f"user:cust-{6000 - self.received}"

    @property
    def chat(self) -> str:
        return f"chat-{6000 - self.received}"

    @property
    def answered(self) -> int:
        return self.received - self.took


def granted(team: Team, past: Past) -> Story:
    request = _open(team, past)
    yield from _grant(team, past, request)


def extended(team: Team, past: Past) -> Story:
    request = _open(team, past)
    yield past.received - 20
    clock.extend(actor=team.officer, request=request, reason=Extension.COMPLEX)
    recording.notified(actor=team.support, request=request)
    yield from _grant(team, past, request)


def looked_into(team: Team, past: Past) -> Story:
    """Support reads and downloads their data first, which their history then shows."""
    actor = team.support
    person = lookups.look_up(actor=actor, ids=[past.id])
    person = lookups.give_reason(actor=actor, person=person, reason=Reason.SUPPORT)
    for holding in content.holdings(actor=actor, person=person):
        for item in holding.listing.items[:2]:
            source = holding.source.name
            content.preview(
                actor=actor, person=person, source=source, ref=referrer(actor.workspace, source)(item)
            )
    list(content.export(actor=actor, person=person).lines)
    yield from granted(team, past)


def held(team: Team, past: Past) -> Story:
    """A hold makes the erasure partial. Its release opens a second request, for what it kept."""
    hold = holds.place(
        actor=team.officer, identifier=past.id, reason="A claim about a cracked frame is open."
    )
    yield from looked_into(team, past)
    yield past.answered - 40
    [reference] = rechecks.release_hold(actor=team.officer, reference=hold.reference)
    yield past.answered - 42
    rest = ErasureRequest.objects.get(reference=reference)
    team.carry_out(rest)
    team.reply(rest)


def in_part(team: Team, past: Past) -> Story:
    """Their conversation is restricted, so the copy goes without it."""
    person = lookups.look_up(actor=team.support, ids=[past.id])
    content.restrict(actor=team.support, person=person, conversation_id=past.chat, restricted=True)
    yield from granted(team, past)


def unproven(team: Team, past: Past) -> Story:
    yield from _refuse(team, past, _open(team, past, verified=""), Refusal.IDENTITY)


def out_of_scope(team: Team, past: Past) -> Story:
    yield from _refuse(team, past, _open(team, past, verified=""), Refusal.OUT_OF_SCOPE)


def taken_back(team: Team, past: Past) -> Story:
    request = _open(team, past, verified="")
    yield past.answered
    decisions.cancel(actor=team.support, request=request, note="They wrote again to take it back.")


# A newsletter about the shop's assistant, five months ago, brought a rush, and some replies went late.
YEAR = [
    Past(352, 6, granted, "erasure", "Alba Ejemplo", language="es"),
    Past(338, 12, granted, "access", "Bruno Beispiel", language="de"),
    Past(309, 17, unproven, "erasure", "Cleo Madeup"),
    Past(296, 4, granted, "objection", "Dara Notreal", "uk-gdpr"),
    Past(288, 9, looked_into, "access", "Emil Muster", "fadp", "de"),
    Past(281, 2, taken_back, "unclear", "Faye Pretend"),
    Past(259, 14, granted, "correction", "Gino Esempio", language="it"),
    Past(243, 11, held, "erasure", "Hugo Exemple", language="fr"),
    Past(236, 21, granted, "access", "Iris Imaginary", "ccpa"),
    Past(228, 8, out_of_scope, "erasure", "Joel Invented", "us-co"),
    Past(204, 5, granted, "restriction", "Kees Voorbeeld", language="nl"),
    Past(181, 3, taken_back, "erasure", "Lena Attrappe", language="de"),
    Past(172, 13, granted, "access", "Mateus Exemplo", "lgpd", "pt"),
    Past(158, 19, granted, "objection", "Nell Fable"),
    Past(156, 37, granted, "erasure", "Otto Platzhalter", language="de"),
    Past(155, 52, extended, "both", "Pia Fictif", language="fr"),
    Past(153, 26, unproven, "access", "Quinn Nobody", "uk-gdpr"),
    Past(151, 35, granted, "access", "Rosa Ficticia", language="es"),
    Past(149, 6, taken_back, "erasure", "Sven Provsson"),
    Past(146, 24, in_part, "access", "Tess Template", "uk-gdpr"),
    Past(143, 34, unproven, "erasure", "Ugo Fittizio", language="it"),
    Past(134, 28, granted, "erasure", "Vera Makebelieve", "ccpa"),
    Past(121, 44, extended, "access", "Wim Verzonnen", language="nl"),
    Past(112, 10, granted, "objection", "Xenia Erfunden", language="de"),
    Past(97, 15, unproven, "both", "Yann Factice", "pipeda", "fr"),
    Past(88, 7, looked_into, "erasure", "Zoe Storybook", "uk-gdpr"),
    Past(79, 1, taken_back, "access", "Abel Suppose"),
    Past(66, 9, granted, "correction", "Bea Inventada", "lgpd", "pt"),
    Past(58, 3, granted, "erasure", "Carl Fiktiv", language="de"),
    Past(47, 8, looked_into, "access", "Dina Daydream"),
]
REMEMBERED = ["rides to work all year", "is saving for a tandem", "wants a wider saddle", "tours each May"]


def stories(team: Team) -> Iterator[Story]:
    yield _customers(team)
    for past in YEAR:
        yield _from_its_day(team, past)


def _customers(team: Team) -> Story:
    yield FIRST_DAY
    files = {
        (past.id, "MEMORY.md"): f"- {past.name} {REMEMBERED[number % len(REMEMBERED)]}\n"
        for number, past in enumerate(YEAR)
    }
    chats = [
        people.conversation(past.chat, past.id, 0, "Is my bike ready?", "It is.")
        for past in YEAR
        if past.story in (looked_into, held) or past.kind in ("access", "both")
    ]
    people.add(team.operator, {"production": files}, conversations=chats)


def _from_its_day(team: Team, past: Past) -> Story:
    yield past.received
    yield from past.story(team, past)


def _open(team: Team, past: Past, **more: Any) -> ErasureRequest:
    more.setdefault("verified", Verification.LOGIN if past.received % 3 else Verification.EMAIL)
    more["review_copy"] = True  # A package that was built at once would expire before its approval.
    ticket = f"HELP-{4780 - 3 * past.received}"
    request = team.open(past.id, ticket, kind=past.kind, regime=past.regime, language=past.language, **more)
    assignment.assign(actor=team.support, request=request, assignee=assignment.ME)
    if past.took > 10:
        recording.acknowledge(actor=team.support, request=request)
    return request


def _grant(team: Team, past: Past, request: ErasureRequest) -> Story:
    yield past.answered + 1
    for task in request.tasks.filter(closed_at=None):
        manual_tasks.close(actor=team.support, task=task, vendor_reference=request.ticket)
    if request.asks_for_copy:
        decisions.submit(actor=team.support, request=request)
        team.approve(request)
        package, pieces = handling.download(actor=team.support, request=request)
        list(pieces)
        handling.note_collected(actor=team.support, package=package)
    if request.kind != "access":
        team.carry_out(request)
    yield past.answered
    team.reply(request)


def _refuse(team: Team, past: Past, request: ErasureRequest, reason: str) -> Story:
    yield past.answered
    decisions.reject(actor=team.officer, request=request, reason=reason)
    team.reply(request)
