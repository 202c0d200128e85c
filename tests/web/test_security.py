import re

import httpx
import pytest
from allauth.mfa.models import Authenticator
from django.contrib.sessions.models import Session
from django.test import Client

from console.accounts import access, staff
from console.accounts.models import Staff
from console.audit.events import Event
from tests.fakes import openid
from tests.fakes.authenticator import code_for
from tests.support import PASSWORD, logged
from tests.web.test_sign_in import SIGN_IN, sign_in

ENROL, CODE, CONFIRM = "/accounts/2fa/activate/", "/accounts/2fa/authenticate/", "/accounts/reauthenticate/"


def is_in(client):
    return client.get("/").status_code == 200


def enrol(client):
    secret = re.search(r'value="([A-Z2-7]{32})"', client.get(ENROL).text)[1]
    assert client.post(ENROL, {"code": code_for(secret)}).status_code == 302
    return secret


@pytest.fixture
def provider(settings, operator, officer):
    staff.set_email(actor=operator, name="olga", email="olga@example.com")
    with openid.running(sub="s-1", email="Olga@example.com", email_verified=True) as provider:
        app = {"provider_id": "sso", "client_id": openid.CLIENT_ID, "secret": openid.CLIENT_SECRET}
        app["settings"] = {"server_url": provider.url, "oauth_pkce_enabled": True}
        settings.OIDC_URL = provider.url
        settings.SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [app]}}
        yield provider


def through_provider(client=None, **fields):
    client = client or Client()
    there = client.post("/accounts/sso/login/", fields).url
    client.get(httpx.get(there, trust_env=False).headers["Location"])
    return client


@pytest.mark.parametrize("page", ["signup", "email", "password/reset", "3rdparty", "sso/callback"])
def test_there_is_no_other_way_in(database, page):
    assert Client().get(f"/accounts/{page}/").status_code == 404


@pytest.mark.parametrize("url", [SIGN_IN, "/", "/nowhere/", "/v1/docs"])
def test_every_page_has_a_strict_policy(database, url):
    policy = Client().get(url)["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_guessing_is_throttled_for_that_name_whatever_the_host(officer, admin):
    for port in range(1, 6):
        sign_in(Client(headers={"Host": f"localhost:{port}"}), "olga", "a-guess")
    assert sign_in(Client(), "olga").context["form"].has_error("__all__", "too_many_login_attempts")
    assert sign_in(Client(), "ada").status_code == 302


def test_guesses_at_sign_in_and_at_confirming_share_one_count(signed_in, officer, operator):
    staff.set_email(actor=operator, name="olga", email="olga@example.org")
    client = signed_in(officer)
    for _ in range(5):
        sign_in(Client(), "olga", "a-guess")
    form = client.post(CONFIRM, {"password": PASSWORD}).context["form"]
    assert form.has_error("password", "too_many_login_attempts")


def test_polling_does_not_keep_a_session_alive(signed_in, officer, submitted, travel):
    client, url = signed_in(officer), f"/requests/{submitted('user:a').reference}/progress/"
    travel(minutes=20)
    client.get(url, headers={"HX-Request": "true"})
    travel(minutes=11)
    assert not is_in(client)


def test_a_busy_session_ends_at_the_absolute_limit(signed_in, officer, travel, settings):
    settings.SESSION_COOKIE_AGE = 3600
    client, alive = signed_in(officer), []
    for _ in range(3):
        travel(minutes=25)
        alive.append(is_in(client))
    assert alive == [True, True, False]


def test_enabling_someone_again_revives_no_session(signed_in, officer, operator):
    client = signed_in(officer)
    for active in False, True:
        staff.change(actor=operator, name="olga", active=active)
    assert not is_in(client)


@pytest.mark.parametrize("url", ["/requests/{}/approve/", "/requests/approve/together/?reference={}"])
def test_approving_needs_a_recent_sign_in(signed_in, officer, submitted, travel, url):
    client, url = signed_in(officer), url.format(submitted("user:a").reference)
    travel(minutes=16)
    assert client.get(url).url.startswith(CONFIRM)
    assert client.post(url).url.startswith(CONFIRM)
    assert len(logged(Event.REFUSED)) == 1
    assert (
        client.post(CONFIRM, {"password": "a-guess"})
        .context["form"]
        .has_error("password", "incorrect_password")
    )
    assert client.get(url).status_code == 302
    assert client.post(CONFIRM, {"password": PASSWORD, "next": url}).url == url
    assert client.get(url).status_code == 200


@pytest.mark.parametrize("page", ["add", "1", "1/email", "1/own-ids", "1/password", "1/mfa", "1/enable"])
def test_an_old_session_cannot_make_an_approver(signed_in, hire, travel, page):
    client = signed_in(hire("ada", "admin"))
    travel(minutes=16)
    asked = client.post(f"/settings/staff/{page}/").url
    assert asked.startswith(CONFIRM)
    assert client.post(asked, {"password": PASSWORD}).url.startswith("/settings/staff/")
    assert len(logged(Event.REFUSED)) == 1


def test_enrolling_stores_no_clear_secret_and_ends_other_sessions(signed_in, officer):
    here, there = signed_in(officer), signed_in(officer)
    secret = enrol(here)
    stored = [row.data for row in Authenticator.objects.all()]
    assert secret not in str(stored + [row.get_decoded() for row in Session.objects.all()])
    assert (is_in(here), is_in(there)) == (True, False)
    here.post("/accounts/2fa/deactivate/")
    assert (len(logged(Event.MFA_ON)), len(logged(Event.MFA_OFF))) == (1, 1)


def test_a_recovery_code_works_once(signed_in, officer):
    enrol(first := signed_in(officer))
    code = first.get("/accounts/2fa/codes/file/").text.split()[0]
    for works in True, False:
        client = Client()
        assert sign_in(client, "olga").url == CODE
        client.post(CODE, {"code": code})
        assert is_in(client) == works
    assert len(logged(Event.SIGN_IN_FAILED)) == 1


def test_a_workspace_can_require_mfa(signed_in, officer, expunge):
    client = signed_in(officer)
    expunge("workspace", "set", "--require-mfa")
    assert client.get("/").url == ENROL
    enrol(client)
    assert "requires two-factor" in client.post("/accounts/2fa/deactivate/").text
    assert is_in(client)


def test_only_the_operator_resets_mfa_that_reaches_further(signed_in, officer, admin, elsewhere, expunge):
    enrol(client := signed_in(officer))
    staff.add(actor=access.as_operator(elsewhere), name="olga", role="support", password=None)
    url = f"/settings/staff/{staff.get(actor=admin, name='olga').pk}/mfa/"
    assert signed_in(admin).post(url).status_code == 403
    assert expunge("staff", "reset-mfa", "olga").status == 0
    assert not is_in(client)
    assert sign_in(Client(), "olga").url == "/"
    assert len(logged(Event.MFA_RESET)) == 1


def test_the_provider_links_by_address_once_and_then_by_subject(provider):
    assert is_in(through_provider())
    provider.claims |= {"sub": "a-newcomer"}
    assert not is_in(through_provider())
    provider.claims |= {"sub": "s-1", "email": "renamed@example.com"}
    assert is_in(through_provider())


@pytest.mark.parametrize(
    "claims", [{"email_verified": False}, {"email": "new@example.com"}, {"auth_time": 1}, {"aud": "other"}]
)
def test_the_provider_admits_no_doubtful_account(provider, claims):
    provider.claims |= claims
    assert not is_in(through_provider())
    assert Staff.objects.count() == 1


@pytest.mark.parametrize(
    ("in_token", "admitted"),
    [
        ({"xms_edov": True}, True),
        ({"xms_edov": "1"}, True),
        ({"xms_edov": False}, False),
        ({"xms_edov": "0"}, False),
        ({}, False),
        ({"xms_edov": True, "email": "someone@example.com"}, False),
        ({"xms_edov": True, "email_verified": False}, False),
        ({"xms_edov": True, "sub": "s-2"}, False),
    ],
)
def test_entra_id_signs_in_an_address_whose_domain_it_has_verified(provider, in_token, admitted):
    del provider.claims["email_verified"]
    provider.token_claims = in_token
    assert is_in(through_provider()) == admitted


def test_an_unconfirmed_address_is_told_which_claim_is_needed(provider):
    del provider.claims["email_verified"]
    assert "xms_edov" in through_provider().get(SIGN_IN).text


def test_a_shared_address_links_nobody(provider, operator, admin):
    staff.set_email(actor=operator, name="ada", email="olga@example.com")
    assert through_provider().get("/").status_code == 302


def test_the_provider_does_not_sign_in_someone_disabled(provider, operator):
    through_provider()
    staff.change(actor=operator, name="olga", active=False)
    assert through_provider().get("/").status_code == 302


def test_the_provider_renews_only_its_own_persons_sign_in(provider, signed_in, officer, admin, travel):
    own, other = signed_in(officer), signed_in(admin)
    travel(minutes=16)
    assert through_provider(own).get(ENROL).status_code == 302  # An old session cannot make the first link.
    through_provider()
    assert through_provider(other).get(ENROL).status_code == 302
    assert through_provider(own).get(ENROL).status_code == 200
