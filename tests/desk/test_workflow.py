"""The table of actions, as the pages, the log and the e-mails show it."""

from dataclasses import replace

import pytest

from console.accounts.roles import May
from console.desk.laws import LAWS, Regime
from console.desk.models import ErasureRequest, State
from console.desk.requests import actions, intake
from console.erasure import approvals
from console.web.requests.action_pages import PAGES
from memory.errors import Forbidden, Refused
from tests.support import logged, remember


@pytest.mark.parametrize("state", State.values)
def test_a_small_action_is_refused_and_not_offered_in_a_state_that_its_row_lacks(
    state, submitted, officer, signed_in
):
    request, client = submitted("user:a"), signed_in(officer)
    ErasureRequest.objects.update(state=state)
    home = f"/requests/{request.reference}/"
    shown = client.get(home).text
    for page in PAGES.values():
        if state not in page.action.states:
            assert f"{home}{page.slug}/" not in shown
            assert client.get(f"{home}{page.slug}/").url == home
            with pytest.raises(Refused) as refusal:
                page.function(actor=officer, request=request)
            assert refusal.value.code == "wrong_state"
    assert ErasureRequest.objects.get().state == state


def test_nothing_leads_out_of_a_refused_or_cancelled_request():
    starts = {start for row in actions.ALL.values() if row.leads_to for start in row.states}
    assert starts == set(State) - {State.REJECTED, State.CANCELLED}


def test_opening_a_request_and_confirming_identity_are_separate_permissions(support):
    opener = replace(support, permissions=frozenset({May.OPEN_REQUESTS}))
    confirmer = replace(support, permissions=frozenset({May.CONFIRM_IDENTITY}))
    for actor, verified in (opener, "login"), (confirmer, ""):
        with pytest.raises(Forbidden):
            intake.open_request(actor=actor, ids=["user:a"], verified=verified)
    assert not ErasureRequest.objects.exists()
    request = intake.open_request(actor=opener, ids=["user:a"])
    with pytest.raises(Forbidden):
        intake.confirm_identity(actor=opener, request=request, method="login")
    intake.confirm_identity(actor=confirmer, request=request, method="login")
    assert request.confirmed_ids() == ("user:a",)


def test_a_finished_erasure_cannot_run_again(workspace, erased):
    remember(workspace, "user:a")
    with pytest.raises(Refused):
        approvals.resume(erased("user:a").erasure)


def test_staff_read_a_refusal_by_its_label_and_programs_by_its_name(support, auditor, signed_in):
    assert signed_in(support).get("/policies/holds/new/").status_code == 403
    assert logged("action.refused")[-1].details["action"] == "page.placing.place"
    page = signed_in(auditor).get("/audit/").text
    assert "Place a hold" in page
    assert "placing" not in page


def test_every_law_has_its_row():
    assert set(LAWS) == set(Regime)
