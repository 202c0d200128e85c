import re
from datetime import timedelta

import pytest

from console.desk.models import ErasureRequest
from console.erasure import holds
from console.erasure.models import Hold
from console.people import lookups
from tests.support import held, logged, remember
from tests.web.answers import notices

LIST, NEW = "/policies/holds/", "/policies/holds/new/"


@pytest.fixture
def olga(signed_in, officer):
    return signed_in(officer)


@pytest.fixture
def hold(workspace, officer):
    remember(workspace, "user:a")
    return holds.place(actor=officer, identifier="user:a", reason="A disputed invoice")


@pytest.fixture
def place(olga, workspace):
    remember(workspace, "user:a")
    usual = {"identifier": "user:a", "ground": "legal_duty", "reason": "Tax", "review_on": workspace.today()}
    return lambda **fields: olga.post(NEW, usual | fields, follow=True)


def test_placing_a_hold_says_what_it_covers(place):
    [(level, text)] = notices(place(environment="production"))
    assert (level, "1 file" in text) == ("success", True)
    assert (Hold.objects.get().environment, Hold.objects.get().owner) == ("production", "olga")


@pytest.mark.parametrize("typo", [{"identifier": "user:aa"}, {"environment": "prod"}, {"project": "x"}])
def test_a_hold_that_matches_nothing_says_so(place, typo):
    assert [level for level, _ in notices(place(**typo))] == ["warning"]


@pytest.mark.parametrize(
    "bad",
    [{"identifier": "a"}, {"reason": " "}, {"source": "x"}, {"ground": ""}, {"review_on": "2001-01-01"}],
)
def test_a_bad_field_is_named_and_no_hold_is_placed(place, bad):
    assert f'href="#id_{next(iter(bad))}' in place(**bad).text
    assert not Hold.objects.exists()


def test_the_person_page_shows_holds_and_offers_officers_a_prefilled_form(
    olga, signed_in, officer, support, hold
):
    token = lookups.look_up(actor=officer, ids=["user:a"]).token
    text = olga.get(f"/people/{token}/").text
    assert hold.reference in text
    assert 'value="user:a"' in olga.get(re.search(rf'href="({NEW}[^"]+)"', text)[1]).text
    token = lookups.look_up(actor=support, ids=["user:b"]).token
    assert not re.search("Place a hold|legal hold", signed_in(support).get(f"/people/{token}/").text)


def test_the_auditor_sees_holds_without_ids_or_reasons(signed_in, auditor, support, hold):
    shown = lambda actor: set(re.findall("H-\\w{8}|user:a|disputed", signed_in(actor).get(LIST).text))  # noqa: E731
    assert shown(auditor) == {hold.reference}
    assert shown(support) == {hold.reference, "user:a", "disputed"}


def test_a_passed_review_date_is_marked_until_the_hold_is_reviewed(olga, workspace, hold):
    Hold.objects.update(review_on=workspace.today() - timedelta(days=1))
    assert "Review overdue" in olga.get(LIST).text
    text = olga.post(f"{LIST}{hold.reference}/review/", {"review_on": workspace.today()}, follow=True).text
    assert Hold.objects.get().released_at is None
    assert "Review overdue" not in text


def test_releasing_links_to_the_request_it_raises_and_deletes_nothing(olga, workspace, hold, erased):
    original = erased("user:a")
    assert ">Legal hold<" in olga.get(f"/requests/{original.reference}/").text
    url = f"{LIST}{hold.reference}/release/"
    olga.get(url)
    assert not logged("hold.released")
    text = olga.post(url, follow=True).text
    assert f'href="/requests/{ErasureRequest.objects.get(follows=original).reference}/"' in text
    assert held(workspace, "user:a") == (1, 0)
    assert olga.post(url, follow=True).redirect_chain == [(f"{LIST}?reference={hold.reference}", 302)]
    assert len(logged("hold.released")) == 1
    assert hold.reference not in olga.get(LIST).text
    assert hold.reference in olga.get(LIST, {"show": "released"}).text
    assert ">Held<" not in olga.get(f"/requests/{original.reference}/").text


def test_the_log_links_a_hold_to_the_holds_page(olga, hold):
    url = re.search(f'href="([^"]+)">{hold.reference}', olga.get("/audit/").text)[1]
    assert url.startswith(LIST)
    assert "A disputed invoice" in olga.get(url).text
