"""Every route, as each role, signed out, and from another workspace.

The cases come from the URL list, so a new route fails here until it has a line in WHO.
"""

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from console.accounts import access, keys
from console.accounts.models import Membership
from console.desk.models import ErasureRequest
from console.desk.requests import attachments, manual_tasks, matches
from console.erasure import holds
from console.people import content, lookups
from console.upkeep import cleanup, retention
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
PUBLIC = None
ONESELF = object()  # allauth's pages for one's own sign-in, which need no role.

WHO = {
    name: who
    for who, names in [
        (PUBLIC, "account_login account_logout"),
        (PUBLIC, "mfa_authenticate openid_connect_login openid_connect_callback"),
        (ONESELF, "account_reauthenticate mfa_index mfa_activate_totp mfa_deactivate_totp"),
        (ONESELF, "mfa_view_recovery_codes mfa_generate_recovery_codes mfa_download_recovery_codes"),
        (ADMINS, "staff-reset-mfa"),
        (EVERYONE, "account_change_password workspace-switch queue request request-progress"),
        (WORKERS, "people person person-purpose person-conversations person-export person-source"),
        (WORKERS, "person-files person-item request-new request-person request-plan request-add-id"),
        (WORKERS, "request-confirm request-remove-id request-cancel request-retry"),
        (WORKERS, "request-names request-mentions request-match request-account request-search-again"),
        (EVERYONE, "request-planning"),
        (WORKERS, "task-change task-cancel task-attach task-file person-candidates person-records"),
        (OFFICERS, "coverage-list coverage coverage-unshare"),
        (WORKERS, "coverage-purge"),
        (ADMINS, "link-list"),
        (OPERATOR_ONLY, "link-add link-check link-remove"),
        (
            OFFICERS,
            "request-package-read request-approve request-send-back request-reject request-close-partial",
        ),
        (EVERYONE, "receipt receipt-json holds"),
        (WORKERS, "request-recheck"),
        (WORKERS, "request-package request-package-basis request-package-build request-package-download"),
        (WORKERS, "request-package-redact request-package-masks"),
        (EVERYONE, "request-package-progress"),
        (WORKERS, "request-assign request-note task-add task"),
        (OFFICERS, "approve-together"),
        (ADMINS, "staff-own-ids"),
        (WORKERS, "request-import"),
        (EVERYONE, "request-reply request-letter"),
        (WORKERS, "request-acknowledge request-answered request-notified"),
        (OFFICERS, "request-extend request-start-later"),
        (EVERYONE, "retention data-handling"),
        (OFFICERS, "rule-new rule-preview rule-edit rule-off rule-remove"),
        (
            OFFICERS,
            "health health-report health-limits health-trim health-dedupe health-prune health-backups",
        ),
        (OFFICERS, "hold-new hold-review hold-release hold-export health-purpose"),
        (OVERSEERS, "audit-log audit-proof audit-export audit-export-csv audit-checkpoint"),
        (OVERSEERS, "audit-erasures audit-erasures-csv audit-history"),
        (ADMINS, "staff-list staff-add staff-change staff-disable staff-enable staff-reset-password"),
        (ADMINS, "notices notices-retry staff-email"),
        (OVERSEERS, "report report-csv report-requests-csv report-sample report-sample-csv"),
        (PUBLIC, "healthz metrics"),
        (ADMINS, "workspace-settings source-list source-check"),
        (OPERATOR_ONLY, "source-add source-change source-remove"),
        (ADMINS, "key-list key-add key-revoke agent-list agent-template agent-use-default"),
        (WORKERS, "person-basis person-restrict person-unrestrict"),
    ]
    for name in names.split()
}
SECRET = "only-in-the-first-workspace"


def flatten(patterns):
    for pattern in patterns:
        yield from flatten(pattern.url_patterns) if isinstance(pattern, URLResolver) else [pattern]


# tests/api/test_openapi.py does the same for the API.
ROUTES = list(flatten(top for top in get_resolver().url_patterns if not str(top.pattern).startswith("v1/")))
GUARDED = [route for route in ROUTES if WHO.get(route.name, EVERYONE) not in (PUBLIC, ONESELF)]
each_route = pytest.mark.parametrize("route", GUARDED, ids=lambda route: route.name)


def methods(route):
    return [method.lower() for method in route.callback.methods]


@pytest.fixture
def address(route, workspace, submitted, erased, officer, hire):
    """A route's URL, filled in with real things from the first workspace, as `viewer` would reach them."""
    remember(workspace, "user:a", content=SECRET)
    converse(workspace, "user:a", "c-1", SECRET)
    request = submitted("user:a", ticket=SECRET)
    colleague = hire(SECRET, "support")
    keys.add(actor=access.as_operator(workspace), name=SECRET, scopes=["store"])
    reference = request.reference
    if route.name.startswith(("receipt", "audit-erasures")):
        reference = erased("user:b", ticket=SECRET).reference
    elif route.name.startswith("hold"):
        reference = holds.place(actor=officer, identifier="user:a", reason=SECRET).reference

    def address(route, viewer=colleague):
        if route.name.startswith("rule") and route.pattern.converters:  # A new one: a POST may remove it.
            place = f"{SECRET}-{len(logged('retention.changed'))}"
            rule = retention.save(actor=officer, kind="memory", days=30, project=place)
            return reverse(route.name, args=[rule.reference])
        if route.name.startswith(("source", "coverage", "link")) and route.pattern.converters:
            source = SourceConfig.objects.get_or_create(
                {"values": {"path": "/no/such"}}, workspace=workspace, name=SECRET, kind="folder"
            )[0]
            if route.name == "coverage-unshare":
                return reverse(route.name, args=[SECRET, source.declarations.create(reason=SECRET).pk])
            return reverse(route.name, args=["folder" if route.name == "source-add" else SECRET])
        if route.name.startswith("health-"):
            [place] = cleanup.listed(actor=officer)[0].places[:1]
            return reverse(route.name, args=["builtin", place.label.key])
        if "task" in route.pattern.converters:
            task = manual_tasks.add(
                actor=officer, request=submitted("user:a", kind="both"), kind="supply", description=SECRET
            )
            attachments.add(actor=officer, task=task, name=SECRET, content=SECRET.encode())
            return reverse(
                route.name, args=[task.reference, task.attachments.get().pk][: len(route.pattern.converters)]
            )
        if route.name == "request-match":
            doubtful = submitted("user:A")
            return reverse(route.name, args=[doubtful.reference, matches.last_seen(doubtful).matches[0].key])
        viewer = viewer if viewer.may("look people up") else colleague
        person = lookups.look_up(actor=viewer, ids=["user:a"])
        lookups.give_reason(actor=viewer, person=person, reason="complaint")
        item = content.holdings(actor=viewer, person=person)[0].listing.items[0]
        values = {
            "reference": reference,
            "token": person.token,
            "source": "builtin",
            "kind": "acknowledgement",
            "key_name": SECRET,
            "ref": referrer(workspace, "builtin")(item),
            "pk": Membership.objects.get(staff=colleague.staff_id).pk,
        }
        return reverse(route.name, kwargs={name: values[name] for name in route.pattern.converters})

    return address


def test_every_route_is_accounted_for():
    assert sorted(route.name for route in ROUTES) == sorted(WHO)


@each_route
def test_signed_out(route, address):
    for method in methods(route):
        response = getattr(Client(), method)(address(route))
        assert (response.status_code, response.url.partition("?")[0]) == (302, "/accounts/login/")


@pytest.mark.parametrize("name", [name for name, who in WHO.items() if who is ONESELF])
def test_signed_out_of_ones_own_pages(name, database):
    for response in Client().get(reverse(name)), Client().post(reverse(name)):
        assert (response.status_code, response.url.partition("?")[0]) == (302, "/accounts/login/")
        assert response["Cache-Control"] == "no-store"


@each_route
def test_each_role(route, address, hire, signed_in):
    for role in ROLES:
        actor = hire(f"a-{role}", role)
        client = signed_in(actor)
        for method in methods(route):
            before = len(logged("action.refused"))
            response = getattr(client, method)(address(route, actor), {"workspace": "default"})
            if role in WHO[route.name]:
                assert response.status_code in (200, 302, 400), (role, method)
                assert not response.get("Location", "").startswith("/accounts/login/")
            else:
                assert response.status_code == 403, (role, method)
                assert len(logged("action.refused")) == before + 1
            assert response["Cache-Control"] == "no-store"


@each_route
def test_from_another_workspace(route, address, workspace, elsewhere, hire, signed_in):
    client = signed_in(hire("outsider", "admin", elsewhere))
    for method in methods(route):
        response = getattr(client, method)(address(route))
        assert SECRET.encode() not in response.getvalue() or SECRET in response.request["PATH_INFO"]
        if route.pattern.converters:
            assert response.status_code == (403 if WHO[route.name] is OPERATOR_ONLY else 404), method
    assert ErasureRequest.objects.earliest("pk").state == "awaiting_approval"
    assert not logged("hold.released")
    assert held(workspace, "user:a") == (1, 1)
    assert not Membership.objects.filter(active=False).exists()
