import re
from datetime import UTC, datetime

import pytest
from django import forms
from django.http import HttpResponse
from django.template import Context, Template
from django.test import Client
from django.urls import path

from console import urls
from console.accounts import access, staff, workspaces
from console.accounts.models import Staff
from console.accounts.roles import May
from console.audit.events import Event
from console.urls import handler400, handler403, handler404, handler500  # noqa: F401  (this is a URLconf)
from console.web.forms import errors_on, form_page, posted
from console.web.frame import page
from memory import errors
from tests.support import ROOT, logged

pytestmark = pytest.mark.urls(__name__)
HTMX = {"HX-Request": "true"}


class NoteForm(forms.Form):
    note = forms.CharField()


@page(None, "page.test", "Open a test page")
def fail(request, actor, kind):
    raise getattr(errors, kind, RuntimeError)("No <b>luck</b>.")


@page(None, "page.test", "Open a test page", methods=("POST",))
def object_to(request, actor, kind, field):
    form = NoteForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            raise getattr(errors, kind)("Not that.", field=field)
    return form_page(request, form, back=("Home", "/"), title="Note", button="Save")


@page(May.READ_REQUESTS, "page.test", "Open a test page")
def overreach(request, actor):
    staff.listed(actor=actor)


@page(None, "page.test", "Open a test page")
def clock(request, actor):
    moment = datetime(2026, 7, 1, 22, 30, tzinfo=UTC)
    return HttpResponse(Template("{% load ui %}{{ at|when }} {{ at|day }}").render(Context({"at": moment})))


urlpatterns = [
    path("fail/<kind>/", fail),
    path("object/<kind>/<field>/", object_to),
    path("overreach/", overreach),
    path("clock/", clock),
    *urls.urlpatterns,
]


def sections(response):
    menu = re.search(r'<nav aria-label="Main">.*?</nav>', response.text, re.S)[0]
    return re.findall(r">(\w[^<]*)</a>", menu)


def test_the_signed_out_are_sent_to_sign_in(database):
    assert Client().get("/audit/?event=x").url == "/accounts/login/?next=/audit/%3Fevent%3Dx"


def test_htmx_is_sent_to_sign_in_and_back_to_the_whole_page(database):
    response = Client().get("/clock/", headers=HTMX | {"HX-Current-URL": "http://testserver/audit/"})
    assert response["HX-Redirect"] == "/accounts/login/?next=/audit/"


def test_navigation_offers_only_what_the_role_may_open(signed_in, support, auditor, admin):
    seen = lambda actor: sections(signed_in(actor).get("/accounts/password/change/"))  # noqa: E731
    assert seen(support) == ["Requests", "People", "Policies"]
    assert seen(auditor) == ["Requests", "Policies", "Audit"]
    assert seen(admin) == ["Requests", "People", "Memory health", "Policies", "Audit", "Settings"]


def test_the_current_section_and_tab_are_marked(signed_in, admin):
    text = signed_in(admin).get("/settings/workspace/").text
    assert re.findall(r'aria-current="(\w+)">(\w+)', text) == [("true", "Settings"), ("page", "Workspace")]


@pytest.mark.parametrize("url", ["/audit/", "/overreach/"])
def test_a_refusal_is_explained_and_logged_once(signed_in, support, url):
    response = signed_in(support).get(url)
    assert response.status_code == 403
    assert "Your role (support) cannot" in response.text
    assert len(logged(Event.REFUSED)) == 1


def test_disabling_someone_shuts_them_out_at_once(signed_in, officer, operator):
    client = signed_in(officer)
    staff.change(actor=operator, name="olga", active=False)
    assert client.get("/audit/").status_code == 302
    response = signed_in(officer).get("/audit/")
    assert response.status_code == 403
    assert "You have no workspace" in response.text


def test_switching_workspace_changes_the_role_and_expires_open_forms(signed_in, admin, elsewhere):
    staff.add(actor=access.as_operator(elsewhere), name="ada", role="support", password=None)
    client = signed_in(admin)
    assert "Switch to elsewhere" in client.get("/audit/").text
    token = client.cookies["expunge_csrf"].value
    client.post("/accounts/workspace/", {"workspace": "elsewhere"})
    assert client.cookies["expunge_csrf"].value != token
    assert client.get("/audit/").status_code == 403


def test_nobody_switches_to_a_workspace_where_they_have_no_role(signed_in, admin, elsewhere):
    assert signed_in(admin).post("/accounts/workspace/", {"workspace": "elsewhere"}).status_code == 404


@pytest.mark.parametrize("url", ["/audit/", "/fail/Invalid/", "/nowhere/"])
def test_pages_are_never_cached(signed_in, officer, url):
    response = signed_in(officer).get(url)
    assert response["Cache-Control"] == "no-store"
    assert "HX-Request" in response["Vary"]


def test_times_are_in_the_workspace_zone(signed_in, officer, operator):
    workspaces.configure(actor=operator, time_zone="Europe/Berlin")
    assert signed_in(officer).get("/clock/").text == (
        '<time datetime="2026-07-02T00:30:00+02:00">2 Jul 2026, 00:30 CEST</time> '
        '<time datetime="2026-07-02">2 Jul 2026</time>'
    )


@pytest.mark.parametrize(
    ("kind", "status"), [("Forbidden", 403), ("NotFound", 404), ("Refused", 409), ("Invalid", 400)]
)
def test_a_problem_becomes_a_page_or_a_fragment(signed_in, support, kind, status):
    client = signed_in(support)
    whole, fragment = client.get(f"/fail/{kind}/"), client.get(f"/fail/{kind}/", headers=HTMX)
    for response in whole, fragment:
        assert response.status_code == status
        assert "No &lt;b&gt;luck&lt;/b&gt;." in response.text
    assert "<h1>" in whole.text
    assert fragment.text.startswith('<div class="notice')


def test_a_fault_gets_a_styled_page_that_gives_nothing_away(signed_in, support):
    client = signed_in(support)
    client.raise_request_exception = False
    response = client.get("/fail/Fault/")
    assert response.status_code == 500
    assert "expunge.css" in response.text
    assert "luck" not in response.text
    assert response["X-Request-ID"] in response.text


def test_an_unknown_host_gets_a_styled_page(database):
    response = Client().get("/accounts/login/", headers={"Host": "other.invalid"})
    assert response.status_code == 400
    assert "expunge.css" in response.text


def test_a_form_with_no_token_is_explained(admin):
    client = Client(enforce_csrf_checks=True)
    client.force_login(Staff.objects.get())
    response = client.post("/settings/workspace/", {"time_zone": "UTC"})
    assert response.status_code == 403
    assert "This form has expired" in response.text


def test_a_page_answers_only_its_methods(signed_in, officer):
    response = signed_in(officer).post("/audit/")
    assert (response.status_code, response["Allow"]) == (405, "GET")


def test_an_objection_lands_on_its_field_above_the_heading(signed_in, support):
    text = signed_in(support).post("/object/Invalid/note/", {"note": "kept"}).text
    assert text.index('<a href="#id_note">Not that.</a>') < text.index("<h1>")
    assert 'value="kept"' in text


def test_an_objection_to_no_field_lands_on_the_form(signed_in, support):
    assert "<li>Not that.</li>" in signed_in(support).post("/object/Refused/other/", {"note": "x"}).text


def test_a_forbidden_action_is_not_a_form_error(signed_in, support):
    assert signed_in(support).post("/object/Forbidden/note/", {"note": "x"}).status_code == 403


def test_no_template_has_inline_script_or_style():
    inline = re.compile(r"<style|<script(?![^>]*\bsrc=)|\s(style|on[a-z]+|hx-on[\w:-]*)=[\"']|javascript:")
    assert [
        file.name for file in (ROOT / "templates").rglob("*.html") if inline.search(file.read_text("utf-8"))
    ] == []
