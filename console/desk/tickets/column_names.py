"""What helpdesks call their columns."""

import re
from collections.abc import Iterable

# For each field, the best name first.
FIELDS = {
    "ticket": [
        "issuekey", "workitemkey", "ticketid", "ticket", "ticketnumber", "ticketno", "ticketreference", "key", "id",
    ],
    "identifier": [
        "requesterexternalid", "uniqueexternalid", "customfieldexternalid", "externalid", "externaluserid",
        "identifier",
    ],
    "received": [
        "received", "receivedat", "receivedon", "receiveddate", "datereceived", "createdat", "createdtime",
        "created", "createddate", "datecreated", "requested", "date",
    ],
}  # fmt: skip
# The helpdesk's own user numbers and deadlines. Only a person can choose one of these, and is warned.
THEIRS = {"requesterid", "submitterid", "contactid", "reporterid", "creatorid", "duedate", "duebytime", "due"}
OTHER = "other"
_SIGNS = {
    "jira": {"issuekey", "workitemkey", "issueid", "customfieldexternalid"},
    "zendesk": {"summationcolumn", "requesterexternalid", "requesterid", "requesterdomain"},
    "freshdesk": {"createdtime", "uniqueexternalid", "lastupdatetime"},
}


def key(name: str) -> str:
    """A column's name without its case, spacing and punctuation, or Zendesk's `[txt]`."""
    name = name[:200].casefold()
    return re.sub(r"\[\w+\]$|[\W_]", "", name) or name


def helpdesk(header: Iterable[str]) -> str:
    keys = set(map(key, header))
    return next((name for name, signs in _SIGNS.items() if keys & signs), OTHER)


def recognise(header: Iterable[str]) -> dict[str, str]:
    """The column for each field that has one."""
    columns = {key(name): name for name in header}
    found = {field: [columns[name] for name in known if name in columns] for field, known in FIELDS.items()}
    return {field: matches[0] for field, matches in found.items() if matches}
