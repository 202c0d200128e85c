"""For staff and auditors, everything that Expunge stores. A feature that stores something new adds its row here."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.notifications import outbox
from console.desk.requests import planning
from console.erasure import watchlist
from console.people import lookups
from console.upkeep import retention
from console.upkeep.models import Data
from console.web.frame import page
from console.web.policies.handling_setup import (
    DATABASE,
    KEYS,
    NOT_SET,
    RECORDS,
    UNCONFIRMED_HOURS,
    Setup,
    count,
)
from console.web.templatetags.ui import source_name
from memory.cleanup.site import BACKUPS_KEPT

NOBODY = ["Nobody, in the console"]


class StoredData(NamedTuple):
    name: str
    holds: str
    readers: Sequence[str]
    period: Sequence[str] = (NOT_SET,)
    note: str = ""  # What else ends it, or qualifies the period.
    where: str = DATABASE


def content(setup: Setup) -> Iterator[StoredData]:
    kinds = {Data.MEMORY: "Notes that agents keep on a person.", Data.CONVERSATIONS: "Whole transcripts."}
    for source in setup.sources:
        for kind, holds in (each for each in kinds.items() if retention.KINDS[each[0]] in source.holds):
            yield StoredData(
                kind.label,
                holds,
                setup.readers(May.LOOK_UP, May.USE_STORE, keys=source.local),
                setup.periods(kind, source.name),
                "Kept until a rule, a request or an API call deletes it. Held data stays."
                if source.local
                else "The source may have periods and readers of its own. Held data stays.",
                source_name(source.name),
            )
    yield StoredData(
        "Restricted conversations",
        "Transcripts that are marked as restricted.",
        [
            *setup.staff(May.LOOK_UP),
            "Staff must first record the person’s consent or a legal duty",
            *setup.readers(May.USE_STORE),
        ],
        ["As for other conversations"],
        where="With other conversations",
    )
    yield StoredData(
        "Clean-up backups",
        "Memory files as they were before a clean-up. Encrypted, unless they are in a Hermes store.",
        setup.staff(May.RETAIN),
        [count(BACKUPS_KEPT.days, "day")],
        "Erased sooner with their owner, or with a person whom they name. Held data stays.",
        f"{DATABASE}, or the Hermes store",
    )
    yield StoredData(
        "People’s IDs",
        "The IDs by which your apps know each person, and Expunge’s own ID for them.",
        setup.readers(May.LOOK_UP),
        note="Kept until the person is erased. Retention rules leave them.",
    )
    yield StoredData(
        "Templates", "The memory that each agent starts with.", setup.readers(May.MANAGE, May.USE_STORE)
    )


def casework(setup: Setup) -> Iterator[StoredData]:
    yield StoredData(
        "Requests",
        "Dates, decisions, extensions, ticket references, and which letters were sent and when.",
        setup.readers(May.READ_REQUESTS),
    )
    yield StoredData(
        "IDs and notes in requests",
        "Encrypted addresses, IDs, rows from links, evidence, notes and plans.",
        setup.readers(May.WORK_REQUESTS),
        note="Cleared when the person is erased and the request is closed.",
    )
    yield StoredData(
        "Replies",
        "The person’s address and the text of the letters and e-mail to them, encrypted.",
        setup.readers(May.WORK_REQUESTS),
        [f"{count(settings.REPLY_DAYS, 'day')} after the final reply"],
        "Deleted sooner if a later request erases the person. The mail server may keep copies.",
    )
    yield StoredData(
        "Unconfirmed requests from the public page",
        "The visitor’s encrypted address and remarks, and codes that stand for their mailbox and network.",
        NOBODY,
        [count(UNCONFIRMED_HOURS, "hour")],
    )
    yield StoredData(
        "Manual tasks",
        "The kind, owner, dates and the vendor’s reference, with an encrypted description.",
        [
            *setup.staff(May.READ_REQUESTS),
            *(f"The description: {line}" for line in setup.staff(May.LOOK_UP)),
        ],
        note="The description is cleared once the task is closed and the person is erased.",
    )
    yield StoredData(
        "Draft plans",
        "Encrypted results of a search, with passages from other people’s data.",
        setup.readers(May.WORK_REQUESTS),
        [count(planning.KEPT // timedelta(hours=1), "hour")],
        "Deleted sooner once the request is approved or closed.",
    )
    yield StoredData(
        "Files on tasks",
        "Encrypted copies of a person’s data that staff got by hand.",
        setup.staff(May.LOOK_UP),
        [f"{count(settings.PACKAGE_DAYS, 'day')} after the request closes"],
        "Deleted sooner if the person is erased.",
    )
    yield StoredData(
        "Access packages",
        "An encrypted ZIP of one person’s memory and conversations.",
        [*setup.staff(May.LOOK_UP), *setup.readers(May.ASSIST)],
        [count(settings.PACKAGE_DAYS, "day")],
        "Counted again when its link is e-mailed. Deleted sooner if the person, or anyone whom it names, is erased.",
        "The data folder",
    )
    yield StoredData(
        "IDs of erased people",
        "Encrypted, to check that their data has not come back.",
        [f"While a manual task is open: {line}" for line in setup.staff(May.LOOK_UP)] or NOBODY,
        [f"{count(max(watchlist.DAYS), 'day')} after the erasure"],
        f"Checked on days {', '.join(map(str, watchlist.DAYS))}. Kept longer while anything remains.",
    )
    yield StoredData(
        "Look-ups",
        "The encrypted IDs that were looked up, and the purpose.",
        ["The staff member who made it"],
        [count(lookups.LIFETIME // timedelta(hours=1), "hour")],
    )
    yield StoredData(
        "Notices",
        "Which request each e-mail or webhook event was about, and its result. The webhook also sends the ticket.",
        setup.readers(May.MANAGE),
        [f"{count(outbox.KEPT.days, 'day')} after the request closes"],
        "Undelivered ones stay. Copies in mailboxes and the helpdesk are outside Expunge.",
    )
    yield StoredData(
        "Legal holds",
        "The ground, owner and dates, with an encrypted ID and reason.",
        [
            *setup.staff(May.READ_REQUESTS),
            *(f"The ID and reason: {line}" for line in setup.staff(May.LOOK_UP)),
        ],
        note="The ID and reason are cleared on release.",
    )
    yield StoredData(
        "Held versions",
        "Encrypted copies of held files in Expunge’s own store, as they were before each change.",
        setup.staff(May.HOLD),
        ["As long as the hold"],
    )


def accounts(setup: Setup) -> Iterator[StoredData]:
    yield StoredData(
        "Staff",
        "Names, e-mail addresses, roles and sign-ins. Names also appear on requests, receipts and the log.",
        setup.readers(May.MANAGE),
        note="An account can be disabled, but not deleted.",
    )
    yield StoredData(
        "Staff’s own IDs",
        "Codes that stand for them, so that nobody approves a request about themselves.",
        NOBODY,
    )
    yield StoredData("Passwords and API keys", "Only their hashes.", NOBODY)
    yield StoredData(
        "Webhook", "Its address and signing secret, encrypted.", NOBODY, note="Kept until turned off."
    )
    yield StoredData(
        "Sources and links", "Their addresses, passwords and queries, encrypted.", ["Server admins"]
    )
    yield StoredData(
        "Secret keys", "For encrypting, signing, and making the codes that stand for IDs.", NOBODY, where=KEYS
    )


def proof(setup: Setup) -> Iterator[StoredData]:
    days, chosen = count(settings.BACKUP_DAYS, "day"), settings.BACKUP_DAYS_SET
    yield StoredData(
        "Audit log",
        "Who did what, with counts and codes that stand for IDs. "
        "A code can be matched to a known ID, so it is not anonymous.",
        setup.readers(May.READ_LOG),
        note="Nothing can be removed from it.",
    )
    yield StoredData(
        "Receipts", "What each erasure did, with codes that stand for IDs.", setup.readers(May.READ_RECEIPTS)
    )
    yield StoredData(
        "Checkpoints", "Signed fingerprints of the log.", setup.readers(May.READ_LOG), where=RECORDS
    )
    yield StoredData(
        "Ledger",
        "Encrypted records of erasures and holds, with their IDs and reasons, to repeat after a restore.",
        NOBODY,
        [days],
        "As long as the backups are kept."
        if chosen
        else "This is only the default: no server admin has said how long backups are kept.",
        RECORDS,
    )
    yield StoredData(
        "Backups",
        "Any copies that server admins make. Erased data stays in them until they expire.",
        ["Whoever the server admins allow"],
        [days if chosen else NOT_SET],
        "As a server admin has stated. Expunge cannot check it." if chosen else "",
        "Outside Expunge",
    )


SECTIONS = [
    ("What agents store", content),
    ("Requests and holds", casework),
    ("Accounts and keys", accounts),
    ("Proof and recovery", proof),
]


@page(May.READ_REQUESTS, "page.inventory.show", "Read what Expunge stores")
def show(request: HttpRequest, actor: Actor) -> HttpResponse:
    setup = Setup(actor)
    sections = [(title, list(rows(setup))) for title, rows in SECTIONS]
    log.record(actor, Event.POLICY_VIEWED, policy="data_handling")
    context = {"setup": setup, "sections": sections, "now": timezone.now()}
    return render(request, "handling/inventory.html", context)
