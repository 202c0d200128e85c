"""Which addresses may be written to about a request, and for how long they are kept."""

import re
from collections.abc import Iterable
from datetime import date, timedelta

import idna
from django.conf import settings

from console.desk.models import ErasureRequest
from memory.errors import Invalid, Refused
from memory.identity import identifiers
from memory.store.subjects import resolve

MAX_LENGTH = 254
# No quotes, routes (% and !) or encoded words, any of which a mail program may read as another address.
_LOCAL_PART = re.compile(
    r"(?!.*=\?)[a-z0-9#$&'*+/=?^_`{|}~-]+(\.[a-z0-9#$&'*+/=?^_`{|}~-]+)*", re.IGNORECASE | re.ASCII
)


def on_the_wire(address: str) -> str:
    """Returns the form that a mail server is given. Raises Invalid unless that is surely the same mailbox."""
    local, _, domain = address.rpartition("@")
    try:
        if len(address) <= MAX_LENGTH and _LOCAL_PART.fullmatch(local) and "." in domain.strip("."):
            # Python's own codec would turn straße.example into strasse.example, which is someone else's.
            return f"{local}@{idna.encode(domain).decode()}"
    except idna.IDNAError:
        pass
    raise Invalid("That is not an address that e-mail can be sent to.", code="bad_address", field="address")


def among(ids: Iterable[str]) -> list[str]:
    """The addresses that are `email:` IDs. An account that is named like an address may be anyone's."""
    return list(dict.fromkeys(each.removeprefix(identifiers.EMAIL) for each in ids if is_email_id(each)))


def is_email_id(value: str) -> bool:
    return value.startswith(identifiers.EMAIL) and bool(identifiers.address_in(value))


def confirmed(request: ErasureRequest) -> list[str]:
    """Those that were confirmed as the requester's, and then those on record for their confirmed accounts."""
    if request.addresses is not None:
        return list(request.addresses)
    own = request.confirmed_ids()
    links = (request.known or {}).get("links", {})
    if request.at_odds:  # The copy may hold one person's data, and the mailbox be another's.
        return []
    reached = (*own, *links.get("ids", ()))
    people = [each for each in reached if not identifiers.is_shared(each)]
    on_record = among((*reached, *(resolve(request.workspace, people).ids if people else ())))
    return [each for each in on_record if each in among(own) or each not in links.get("shared", ())]


def last_day(request: ErasureRequest) -> date:
    """The day on which they go, if the request is finished today."""
    return request.workspace.today() + timedelta(days=settings.REPLY_DAYS)


def keep(request: ErasureRequest) -> None:
    """Set them aside for the reply, since an erasure takes the IDs and records that they come from."""
    if found := confirmed(request):
        request.addresses = found
        request.save(update_fields=["addresses"])


def chosen(offered: list[str], typed: str, none: str) -> str:
    """The typed one of those offered or, with none typed, the first. `none` says why none may be offered."""
    if not offered:
        raise Refused(none, code="no_address")
    address = typed.strip().lower().removeprefix(identifiers.EMAIL) or offered[0]
    if address not in offered:
        raise Refused("That is not one of this request’s addresses.", code="no_address", field="address")
    on_the_wire(address)
    return address
