"""Every route, as each role, signed out, and from another workspace.

The cases come from the URL list, so a new route fails here until it has a line in TABLE.
"""

import re
from urllib.parse import urlsplit
from uuid import uuid4

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver, resolve, reverse
from django.urls.converters import UUIDConverter
from django.utils.html import strip_tags

from console.accounts import access, keys
from console.accounts.models import Membership
from console.desk.models import ErasureRequest
from console.desk.requests import attachments, manual_tasks, matches
from console.erasure import holds
from console.people import content, lookups
from console.upkeep import cleanup_sites, retention
from memory.models import SourceConfig
from memory.sources.holdings import referrer
from tests.support import converse, held, logged, remember

ROLES = ["support", "officer", "auditor", "admin"]
EVERYONE = set(ROLES)
WORKERS = {"support", "officer", "admin"}
OFFICERS = {"officer", "admin"}
OVERSEERS = {"officer", "auditor", "admin"}
ADMINS = {"admin"}
OPERATOR_ONLY = set()

PUBLIC = ["account_login", "account_logout", "mfa_authenticate", "healthz", "metrics"]
PUBLIC += ["openid_connect_login", "openid_connect_callback", "public-style", "public-ask", "public-code"]
# allauth's pages for one's own sign-in, which need no role.
ONESELF = ["account_reauthenticate", "mfa_index", "mfa_activate_totp", "mfa_deactivate_totp"]
ONESELF += ["mfa_view_recovery_codes", "mfa_generate_recovery_codes", "mfa_download_recovery_codes"]

# Who may open these routes, and what they get. Any other role gets 403. The request awaits approval, so an
# action for another state redirects to it. Forms are sent empty, so most come back with 200 and their errors.
TABLE = [
    (EVERYONE, "GET 200", "queue request request-reply request-letter receipt receipt-json holds retention"),
    (EVERYONE, "POST 200", "request-case-file"),
    (EVERYONE, "GET 200", "holds-csv"),
    (EVERYONE, "GET 200", "data-handling data-inventory"),
    (EVERYONE, "GET 302 retention", "retention-progress"),
    (EVERYONE, "GET 200, POST 200", "account_change_password"),
    (EVERYONE, "GET 302 request", "request-progress request-planning request-package-progress"),
    (EVERYONE, "GET 302 request", "request-mail-progress"),
    (EVERYONE, "GET 200", "queue-csv"),
    (EVERYONE, "GET 200, POST 200", "find"),
    (WORKERS, "POST 302 queue", "queue-several"),
    (WORKERS, "GET 302 request", "request-came-back"),
    (WORKERS, "GET 200, POST 200", "request-edit request-enter-code request-send send-together"),
    (WORKERS, "GET 302 request, POST 302 request", "request-send-code request-package-send"),
    (ADMINS, "GET 200, POST 200", "replies"),
    (ADMINS, "GET 200, POST 302 replies", "replies-words"),
    (EVERYONE, "POST 302 queue", "workspace-switch"),
    (WORKERS, "GET 200", "request-match person person-candidates person-conversations person-source"),
    (WORKERS, "GET 200", "person-files person-item"),
    (WORKERS, "GET 200, POST 200", "request-new request-import request-account task-add task-change"),
    (WORKERS, "GET 200, POST 200", "task-attach request-add-id request-remove-id"),
    (WORKERS, "GET 200, POST 200", "request-acknowledge request-assign request-note people person-purpose"),
    (WORKERS, "GET 200, POST 200", "person-basis"),
    (WORKERS, "GET 200, POST 302 request", "request-names task request-cancel request-keep"),
    (WORKERS, "GET 200, POST 302 request-approve", "request-mentions"),
    (WORKERS, "GET 200, POST 302 task", "task-cancel"),
    (WORKERS, "GET 302 request, POST 302 request", "request-notified"),
    (WORKERS, "GET 302 request, POST 302 request", "request-recheck request-plan request-package"),
    (WORKERS, "GET 302 request, POST 302 request", "request-package-masks request-confirm request-retry"),
    (WORKERS, "GET 302 request, POST 302 request", "request-answered request-package-redact"),
    (WORKERS, "POST 200", "task-file person-records"),
    (WORKERS, "POST 302 person", "request-person"),
    (WORKERS, "POST 302 person-conversations", "person-export"),
    (WORKERS, "POST 302 request", "request-package-basis request-package-build request-package-download"),
    (WORKERS, "POST 302 request-approve", "request-search-again"),
    (WORKERS, "POST 400", "person-restrict person-unrestrict coverage-purge"),
    (OFFICERS, "GET 200", "health coverage-list"),
    (OFFICERS, "GET 200, POST 200", "request-approve approve-together request-reject"),
    (OFFICERS, "GET 200, POST 200", "request-extend health-purpose hold-new hold-review"),
    (OFFICERS, "GET 200, POST 200", "rule-new rule-preview rule-edit retention-run coverage"),
    (OFFICERS, "GET 200, POST 302 holds", "hold-release"),
    (OFFICERS, "GET 200, POST 200", "request-send-back"),
    (OFFICERS, "GET 200, POST 302 retention", "rule-remove"),
    (OFFICERS, "GET 302 health-purpose", "health-report health-limits"),
    (OFFICERS, "GET 302 health-purpose, POST 302 health-purpose", "health-trim health-dedupe health-prune"),
    (OFFICERS, "GET 302 health-purpose, POST 302 health-purpose", "health-backups"),
    (OFFICERS, "GET 302 request, POST 302 request", "request-close-partial request-start-later"),
    (OFFICERS, "GET 302 request", "request-package-read"),
    (OFFICERS, "POST 200", "hold-export"),
    (OFFICERS, "POST 302 coverage", "coverage-unshare"),
    (OFFICERS, "POST 302 retention", "rule-off"),
    (OVERSEERS, "GET 200", "audit-log audit-erasures audit-erasures-csv report report-csv"),
    (
        OVERSEERS,
        "GET 200",
        "report-requests report-requests-csv report-sample report-sample-csv audit-log-csv",
    ),
    (OVERSEERS, "GET 200, POST 200", "audit-proof audit-history audit-check"),
    (OVERSEERS, "POST 200", "audit-export audit-export-csv audit-checkpoint"),
    (ADMINS, "GET 200", "notices source-list link-list staff-list key-list"),
    (ADMINS, "GET 200, POST 200", "staff-add staff-change staff-own-ids key-add agent-list"),
    (ADMINS, "GET 200, POST 200", "workspace-settings"),
    (ADMINS, "GET 200, POST 302 key-list", "key-revoke"),
    (ADMINS, "GET 200, POST 302 staff-change", "staff-email"),
    (ADMINS, "GET 400, POST 400", "agent-template"),
    (ADMINS, "POST 302 notices", "notices-retry"),
    (ADMINS, "POST 302 source-list", "source-check"),
    (ADMINS, "GET 200", "setup"),
    (ADMINS, "GET 200, POST 200", "upload"),
    (ADMINS, "POST 302 queue", "setup-hide"),
    (ADMINS, "POST 302 setup", "setup-test-mail"),
    (EVERYONE, "GET 302 mfa_activate_totp, POST 302 mfa_activate_totp", "mfa-move"),
    (OPERATOR_ONLY, "", "staff-make-operator staff-unmake-operator webhook-set webhook-test webhook-off"),
    (ADMINS, "GET 200, POST 302 staff-change", "staff-reset-password"),
    (ADMINS, "GET 200, POST 302 staff-list", "staff-disable staff-enable staff-reset-mfa"),
    (ADMINS, "POST 400", "agent-use-default"),
    (
        OPERATOR_ONLY,
        "",
        "link-add link-check link-remove source-discover source-add source-change source-remove",
    ),
]
EXPECTED = {name: (who, outcomes) for who, outcomes, names in TABLE for name in names.split()}
# Support cannot approve, so these lead elsewhere.
FOR_SUPPORT = {
    "request-mentions": "GET 200, POST 302 request",
    "request-search-again": "POST 302 request-plan",
}
JARGON = re.compile(
    r"(?i)(?<!--)\b(?:builtin|member records?|read[- ]back|scopes?|keyed hash\w*|operators?)\b|member:\w"
)
FOLDED = re.compile(r"<details.*?</details>|<pre.*?</pre>", re.S)
SECRET = "only-in-the-first-workspace"


def flatten(patterns):
    for pattern in patterns:
        yield from flatten(pattern.url_patterns) if isinstance(pattern, URLResolver) else [pattern]


# tests/api/test_openapi.py does the same for the API.
ROUTES = list(flatten(top for top in get_resolver().url_patterns if not str(top.pattern).startswith("v1/")))


def outcome(method, response):
    """Such as `GET 200`, or `POST 302 holds` with the name of the route that it redirects to."""
    assert response["Cache-Control"] == "no-store"
    if not response.streaming and "html" in response["Content-Type"]:
        assert not JARGON.findall(strip_tags(FOLDED.sub("", response.text))), "Say what these mean"
    target = resolve(urlsplit(response.url).path).url_name if response.status_code == 302 else ""
    return f"{method} {response.status_code} {target}".strip()


def send(client, method, url):
    """A POST names the workspace, which only `workspace-switch` reads. To any other form it is empty."""
    return client.post(url, {"workspace": "default"}) if method == "POST" else client.get(url)


@pytest.fixture
def address(route, workspace, submitted, erased, officer, hire):
    """Gives the route's URL, filled in with real things from the first workspace, as `viewer` would reach them."""
    remember(workspace, "user:a", content=SECRET)
    converse(workspace, "user:a", "c-1", SECRET)
    reference = submitted("user:a", ticket=SECRET).reference
    colleague = hire(SECRET, "support")
    keys.add(actor=access.as_operator(workspace), name=SECRET, scopes=["store"])
    if route.name.startswith(("receipt", "audit-erasures")):
        reference = erased("user:b", ticket=SECRET).reference
    elif route.name == "holds":
        holds.place(actor=officer, identifier="user:a", reason=SECRET)
    wanted = route.pattern.converters

    def arguments(viewer):
        """What a POST may use up is made anew for each call."""
        if route.name in ("request-cancel", "request-keep"):
            return [submitted(f"user:{uuid4()}").reference]
        if route.name.startswith("hold"):
            return [holds.place(actor=officer, identifier="user:a", reason=SECRET).reference]
        if route.name.startswith("rule"):
            project = f"{SECRET}-{len(logged('retention.changed'))}"
            return [retention.save(actor=officer, kind="memory", days=30, project=project).reference]
        if route.name.startswith(("source", "coverage", "link")):
            source = SourceConfig.objects.get_or_create(
                {"values": {"path": "/no/such"}}, workspace=workspace, name=SECRET, kind="folder"
            )[0]
            if route.name == "coverage-unshare":
                return [SECRET, source.declarations.create(reason=SECRET).pk]
            return ["folder" if route.name == "source-add" else SECRET]
        if route.name.startswith("health-"):
            return ["builtin", cleanup_sites.listed(actor=officer)[0].places[0].label.key]
        if "task" in wanted:
            request = submitted("user:a", kind="both")
            task = manual_tasks.add(actor=officer, request=request, kind="supply", description=SECRET)
            attachments.add(actor=officer, task=task, name=SECRET, content=SECRET.encode())
            return [task.reference, task.attachments.get().pk][: len(wanted)]
        if route.name == "request-match":
            doubtful = submitted("user:A")
            return [doubtful.reference, matches.last_seen(doubtful).matches[0].key]
        values = {
            "reference": reference,
            "kind": "acknowledgement",
            "language": "de",
            "key_name": SECRET,
            "pk": Membership.objects.get(staff=colleague.staff_id).pk,
        }
        if "token" in wanted or "ref" in wanted:
            viewer = viewer if viewer.may("look people up") else colleague
            person = lookups.look_up(actor=viewer, ids=["user:a"])
            lookups.give_reason(actor=viewer, person=person, reason="complaint")
            item = content.holdings(actor=viewer, person=person)[0].listing.items[0]
            values |= {
                "token": person.token,
                "source": "builtin",
                "ref": referrer(workspace, "builtin")(item),
            }
        return [values[name] for name in wanted]

    return lambda viewer=colleague: reverse(route.name, args=arguments(viewer) if wanted else [])


def test_every_route_is_accounted_for():
    assert sorted(route.name for route in ROUTES) == sorted([*PUBLIC, *ONESELF, *EXPECTED])


def test_the_signed_out_are_sent_to_sign_in(database):
    for route in (route for route in ROUTES if route.name not in PUBLIC):
        converters = route.pattern.converters.values()
        url = reverse(
            route.name, args=[uuid4() if isinstance(each, UUIDConverter) else 1 for each in converters]
        )
        for method in "GET", "POST":
            assert outcome(method, send(Client(), method, url)) == f"{method} 302 account_login", route.name


@pytest.mark.parametrize(
    "route", [each for each in ROUTES if each.name in EXPECTED], ids=lambda each: each.name
)
def test_an_outsider_and_then_each_role(route, address, workspace, elsewhere, hire, signed_in):
    allowed, expected = EXPECTED[route.name]
    outsider = signed_in(hire("outsider", "admin", elsewhere))
    for method in route.callback.methods:
        url = address()
        response = getattr(outsider, method.lower())(url)
        assert SECRET.encode() not in response.getvalue() or SECRET in url
        if route.pattern.converters and route.name != "replies-words":
            assert response.status_code == (404 if allowed else 403), method
    assert ErasureRequest.objects.earliest("pk").state == "awaiting_approval"
    assert not logged("hold.released")
    assert held(workspace, "user:a") == (1, 1)
    assert not Membership.objects.filter(active=False).exists()

    for role in ROLES:
        actor = hire(f"a-{role}", role)
        client, methods, refusals = signed_in(actor), route.callback.methods, len(logged("action.refused"))
        outcomes = ", ".join(outcome(method, send(client, method, address(actor))) for method in methods)
        if role in allowed:
            assert outcomes == (FOR_SUPPORT.get(route.name, expected) if role == "support" else expected), (
                role
            )
        else:
            assert outcomes == ", ".join(f"{method} 403" for method in methods), role
            assert len(logged("action.refused")) == refusals + len(methods)
