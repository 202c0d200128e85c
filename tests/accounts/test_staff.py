import logging

import pytest

from console.accounts import access, staff
from console.accounts.models import Membership
from console.audit import log
from console.audit.events import Event
from console.config.logs import PrivateFormatter
from memory.errors import Forbidden, Invalid, Refused
from tests.support import PASSWORD, logged


def test_a_role_change_is_logged_with_before_and_after(admin, support):
    staff.change(actor=admin, name="sam", role="officer")
    [entry] = logged("staff.changed")
    assert (entry.actor_name, entry.details, entry.changes) == (
        "staff:ada",
        {"staff": "sam"},
        {"role": ["support", "officer"]},
    )


def test_a_change_made_around_the_console_is_logged_too(support):
    membership = Membership.objects.get()
    membership.role = "admin"
    membership.save()
    assert logged("record.changed")[0].changes == {"role": ["support", "admin"]}


def test_a_disabled_person_cannot_act(admin, support):
    staff.change(actor=admin, name="sam", active=False)
    with pytest.raises(Forbidden):
        access.in_shell("default", "sam")


def test_the_last_admin_stays(admin):
    with pytest.raises(Refused) as refused:
        staff.change(actor=admin, name="ada", role="support")
    assert refused.value.code == "last_admin"


def test_an_admin_cannot_take_over_a_sign_in_from_another_workspace(admin, operator, hire, elsewhere):
    hire("far", "officer", elsewhere)
    with pytest.raises(Invalid) as refused:
        staff.add(actor=admin, name="far", role="support", password=None)
    assert refused.value.field == "name"
    staff.add(actor=operator, name="far", role="support", password=None)
    with pytest.raises(Forbidden):
        staff.reset_password(actor=admin, name="far", password=PASSWORD)


def test_an_admin_cannot_make_an_operator(admin):
    with pytest.raises(Forbidden):
        staff.add(actor=admin, name="root", role="admin", password=PASSWORD, operator=True)


@pytest.mark.parametrize("password", ["", "short", "password123"])
def test_a_weak_password_is_refused(operator, password):
    with pytest.raises(Invalid):
        staff.add(actor=operator, name="sam", role="support", password=password)


def test_the_log_refuses_text(operator):
    with pytest.raises(ValueError, match="codes"):
        log.record(operator, Event.LOOKED_UP, who="user:cust-1")


def test_a_librarys_log_line_and_an_exceptions_message_are_not_printed():
    secret = "user:" + "cust-1"
    try:
        raise KeyError(secret)
    except KeyError as error:
        record = logging.LogRecord(
            "django.request", 40, "f.py", 1, "Error: %s", (secret,), (KeyError, error, None)
        )
    printed = PrivateFormatter().format(record)
    assert "KeyError" in printed
    assert secret not in printed
