"""A wrong place for the checkpoints and the ledger does not pass for an empty one."""

import pytest

from tests.serving import CHECKOUT
from tests.support import remember
from tests.test_production import CELERY, refusal

LOST = "checkpoints and ledger of the workspace default are not in"


@pytest.fixture
def moved(workspace, erased, settings):
    remember(workspace, "user:a")
    erased("user:a")
    for name in "checkpoints", "ledger":
        (settings.RECORDS_DIR / name).rename(settings.RECORDS_DIR / f"old-{name}")


@pytest.mark.usefixtures("moved")
def test_no_server_starts_without_them(settings, database_url):
    for program in [*CHECKOUT, "serve", "--port", "0"], [*CELERY, "worker"]:
        assert LOST in refusal(settings.DATA_DIR, program, DATABASE_URL=database_url)


@pytest.mark.usefixtures("moved")
def test_commands_refuse_until_the_loss_is_accepted(expunge):
    for arguments in ["replay"], ["replay", "--confirm"], ["audit", "checkpoint", "-o", "-"]:
        ran = expunge(*arguments)
        assert (ran.status, LOST in ran.err) == (1, True)
    assert expunge("replay", "--accept-lost", "--confirm").status == 0
    assert expunge("request", "list").status == 0
