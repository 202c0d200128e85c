"""Sending acknowledgements, or codes, for several requests at once. Each goes or is refused on its own."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from console.audit.actors import Actor
from console.desk.letters import sending
from console.desk.letters.writing import LetterKind
from console.desk.mail import addresses, identity_codes, smtp
from console.desk.models import ErasureRequest
from console.desk.requests import actions
from memory.errors import Problem, Refused


class Planned(NamedTuple):
    request: ErasureRequest
    address: str
    refusal: str


def acknowledgements(actor: Actor, requests: Iterable[ErasureRequest], *, confirm: bool) -> list[Planned]:
    """Says where each would go and, with `confirm`, sends it."""

    def one(request: ErasureRequest) -> str:
        if confirm:
            return sending.send(actor=actor, request=request, kind=LetterKind.ACKNOWLEDGEMENT).address
        if request.closed:
            raise Refused("It has a result, so the reply is due instead.")
        if why := sending.unsendable(request, LetterKind.ACKNOWLEDGEMENT):
            raise Refused(why)
        return addresses.chosen(addresses.confirmed(request), "", sending.NO_ADDRESS)

    return _each(requests, one)


def codes(actor: Actor, requests: Iterable[ErasureRequest], *, confirm: bool) -> list[Planned]:
    """As `acknowledgements`, for those whose identity is not confirmed and who have no code yet."""

    def one(request: ErasureRequest) -> str:
        actions.SEND_CODE.check(actor, request)
        if request.verification or identity_codes.outstanding(request):
            raise Refused(
                "Their identity is confirmed." if request.verification else "They have a code already."
            )
        address = addresses.chosen(identity_codes.offered(request), "", identity_codes.NO_ADDRESS)
        if (first := asked.setdefault(address, request.reference)) != request.reference:
            raise Refused(
                f"The same person gets a code for {first}. Check whether this repeats that request."
            )
        return identity_codes.send(actor=actor, request=request).address if confirm else address

    asked: dict[str, str] = {}
    return _each(requests, one)


def _each(requests: Iterable[ErasureRequest], one: Callable[[ErasureRequest], str]) -> list[Planned]:
    smtp.require()
    planned = []
    for request in requests:
        try:
            planned.append(Planned(request, one(request), ""))
        except Problem as problem:
            planned.append(Planned(request, "", str(problem)))
    return sorted(planned, key=lambda each: bool(each.refusal))
