"""The steps from an empty workspace to its first receipt, each worked out from what is there now."""

from typing import NamedTuple

from django.urls import reverse

from console.accounts.models import Membership
from console.accounts.roles import Role
from console.desk.mail import smtp
from console.desk.models import ErasureRequest
from console.erasure.models import Receipt
from console.upkeep.sources import Checked
from memory.models import Conversation, MemoryFile, SourceConfig, Workspace


class Step(NamedTuple):
    key: str
    title: str
    done: bool
    state: str
    button: str
    url: str
    for_operator: bool = False  # Nobody else can use its button.


def steps(workspace: Workspace) -> list[Step]:
    return [each(workspace) for each in (_organisation, _colleagues, _source, _link, _mail, _receipt)]


def has_receipt(workspace: Workspace) -> bool:
    return Receipt.objects.filter(erasure__workspace=workspace).exists()


def _organisation(workspace: Workspace) -> Step:
    done = bool(workspace.organisation and workspace.contact)
    state = (
        f"Letters are signed by {workspace.organisation}."
        if done
        else "Letters to people need your organisation’s name, and a contact for replies."
    )
    button = "Change the details" if done else "Enter the details"
    return Step("organisation", "Name your organisation", done, state, button, reverse("workspace-settings"))


def _colleagues(workspace: Workspace) -> Step:
    roles = (Role.OFFICER, Role.ADMIN)
    count = Membership.objects.filter(workspace=workspace, active=True, role__in=roles).count()
    if count > 1:
        state = f"{count:,} people can approve an erasure."
    elif workspace.self_approval:
        state = "You may approve your own requests, so nobody checks an erasure but you."
    else:
        state = "Nobody can approve their own request, so add a second person as an officer or an admin."
    done = count > 1 or workspace.self_approval
    return Step(
        "colleagues", "Add a colleague who can approve", done, state, "Add a colleague", reverse("staff-add")
    )


def _source(workspace: Workspace) -> Step:
    rows = [Checked(row) for row in SourceConfig.objects.filter(workspace=workspace).order_by("name")]
    faulty = next((each for each in rows if not each.ok), None)
    done, button, url = not faulty, "Connect a source", reverse("source-list")
    if faulty and faulty.row.problem:
        state, button = f"{faulty.row.name} does not work. {faulty.row.problem}", "See the sources"
    elif faulty:
        state = f"{faulty.row.name}: {faulty.health}. Until that is mended, no erasure is complete."
        button, url = "Mend this", reverse("coverage", args=[faulty.row.name])
    elif rows:
        state = f"Connected, with no gaps found: {', '.join(each.row.name for each in rows)}."
    elif (
        Conversation.objects.filter(workspace=workspace).exists()
        or MemoryFile.objects.filter(scope__owner__workspace=workspace).exists()
    ):
        state = "Expunge’s own store has data. If your agents keep any elsewhere, connect that too."
    else:
        done, state = (
            False,
            "A source is a place where your agents keep memory. An erasure reaches only those that are connected.",
        )
    return Step("source", "Connect your agents’ data", done, state, button, url, for_operator=not faulty)


def _link(workspace: Workspace) -> Step:
    problems = dict(workspace.links.values_list("name", "problem"))
    broken = next((name for name, problem in problems.items() if problem), None)
    if broken:
        state = f"{broken} does not work. {problems[broken]}"
    elif problems:
        state = f"Working: {', '.join(sorted(problems))}."
    else:
        state = (
            "A link looks in your app’s database for the account behind an e-mail address. "
            "Without one, staff need each person’s ID."
        )
    button, route = ("See the links", "link-list") if problems else ("Add a link", "link-add")
    return Step(
        "link",
        "Link addresses to accounts",
        bool(problems) and not broken,
        state,
        button,
        reverse(route),
        for_operator=not problems,
    )


def _mail(workspace: Workspace) -> Step:
    done = not smtp.missing_settings()
    state = (
        "E-mail is on."
        if done
        else "E-mail is off, so staff get no reminders and must send each reply themselves."
    )
    return Step("mail", "Turn on e-mail", done, state, "", "")


def _receipt(workspace: Workspace) -> Step:
    done = has_receipt(workspace)
    if done:
        state, button, route = (
            "An erasure has finished, and has its signed receipt.",
            "See the receipts",
            "audit-erasures",
        )
    elif ErasureRequest.objects.filter(workspace=workspace).exists():
        state, button, route = (
            "The receipt comes once an erasure has been approved and has run.",
            "See the requests",
            "queue",
        )
    else:
        state = "Open a request for a test account, and have your colleague approve it. It cannot be undone."
        button, route = "Open a request", "request-new"
    return Step("receipt", "Get your first receipt", done, state, button, reverse(route))
