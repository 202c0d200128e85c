"""Which account each row's address leads to, asking each link about all rows together.

The account is shown and remembered, but never becomes one of the request's IDs. Once the address is confirmed the links
are asked again, so an address that has changed hands in between leads to nobody else's data.
"""

from collections import defaultdict
from collections.abc import Sequence

from console.desk.tickets.rows import Status, Ticket
from memory.identity import identifiers, links, uuids
from memory.identity.links import Link, LinkFailed
from memory.models import Workspace
from memory.sources.linking import links_of

_NO_ACCOUNT = {links.EMAIL, links.CONV, links.NAME, links.PHONE}
_CAUSES = {
    "several": "Several accounts have this address.",
    "none": "No account has this address.",
    "unknown": "A link failed, so it is not known whose address this is.",
}


def resolve(workspace: Workspace, rows: Sequence[Ticket]) -> list[str]:
    """Fill in each row's `link` and `accounts`, and return warnings. No transaction may be open."""
    rows = [row for row in rows if row.email]
    usable = [
        link for link in links_of(workspace) if links.EMAIL in link.kinds and set(link.kinds) - _NO_ACCOUNT
    ]
    if not usable or not rows:
        return []
    accounts, addresses = defaultdict[str | None, dict[str, str]](dict), defaultdict[str, set[str]](set)
    warnings = []
    for link in usable:
        try:
            for address, account in _pairs(link, rows):
                accounts[address].setdefault(uuids.canonical(account), account)
                addresses[uuids.canonical(account)].add(address)
        except LinkFailed as failure:
            warnings.append(f"The link {link.name} could not be asked. {failure}")
    for row in rows:
        row.accounts = sorted(accounts[row.email].values())
        kinds = set(map(identifiers.kind_of, row.accounts))
        several = len(kinds) < len(row.accounts)
        row.link = "several" if several else "unknown" if warnings else "one" if kinds else "none"
        if row.status == Status.NEEDS_ID:
            row.status = Status.NEW if row.linked else row.status
            row.cause = f"{row.cause} {_CAUSES.get(row.link, '')}".strip()
        if (
            row.identifier
            and not warnings
            and (own := uuids.canonical(row.identifier)) not in accounts[row.email]
        ):
            if addresses[own]:
                row.cautions.append(
                    "A link gives the ticket’s ID to another address. Confirm each on its own."
                )
            elif identifiers.kind_of(own) in kinds:
                row.cautions.append(
                    "A link gives the ticket’s address to another ID. Confirm each on its own."
                )
    return warnings


def _pairs(link: Link, rows: Sequence[Ticket]) -> list[tuple[str, str]]:
    """Each address and account that go together, for the rows' addresses and for their IDs."""
    side = link.kinds.index(links.EMAIL)
    prefix = f"{link.kinds[1 - side]}:"
    found = list(link.rows(side, {row.email for row in rows if row.email}))
    if named := identifiers.suffixes((row.identifier for row in rows if row.identifier), prefix):
        found += link.rows(1 - side, {each for value in named for each in uuids.spellings(value)})
    return [(pair[side], prefix + pair[1 - side]) for pair in found]
