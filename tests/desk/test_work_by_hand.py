import pytest

from tests.support import held, opened_form, remember


@pytest.fixture(autouse=True)
def _data(workspace):
    remember(workspace, "user:a")


def finish(desk, task, verb="close", by="wendy"):
    desk.run("task", verb, task["reference"], *["--reference", "CASE-1"] * (verb == "close"), "--as", by)


@pytest.mark.parametrize(("kind", "tasks"), [("correction", 2), ("restriction", 2), ("objection", 1)])
def test_it_is_done_through_tasks_and_erases_nothing(desk, expunge, workspace, kind, tasks):
    request = desk.open("user:a", "--kind", kind, "--received", "2026-03-02")
    assert (request["due"], len(request["tasks"])) == ("2026-04-02", tasks)
    assert "must be closed" in expunge("request", "approve", request["reference"], "--as", "oscar").err
    for task in request["tasks"]:
        finish(desk, task)
    done = desk.approve(request)
    assert (done["outcome"], done["reply_owed"], held(workspace, "user:a")) == ("complete", True, (1, 0))
    assert "eras" not in desk.act("letter", request)["text"].lower()


def test_what_was_not_done_is_never_reported_as_done(desk, expunge):
    desk.run(
        "source", "add", "crm", "--kind", "manual", "--set", "owner=wendy", "--set", "instructions=Ask sales"
    )
    none, some = desk.open("user:a", "--kind", "objection"), desk.open("user:a", "--kind", "objection")
    for task in [*none["tasks"], some["tasks"][0]]:
        finish(desk, task, "cancel")
    finish(desk, some["tasks"][1])
    assert "was not done" in expunge("request", "approve", none["reference"], "--as", "oscar").err
    assert desk.approve(some)["outcome"] == "partial"


def test_whoever_did_the_work_cannot_approve_it(desk, expunge, signed_in, officer):
    request = desk.open("user:a", "--kind", "objection")
    finish(desk, request["tasks"][0], by="oscar")
    assert "different person" in expunge("request", "approve", request["reference"], "--as", "oscar").err
    client, page = signed_in(officer), f"/requests/{request['reference']}/approve/"
    client.post(page, opened_form(client, page) | {"reference": request["reference"]})
    assert desk.act("show", request)["state"] == "completed"


def test_a_new_kind_gets_tasks_of_its_own(desk):
    request = desk.open("user:a", "--kind", "correction")
    desk.act("edit", request, "--kind", "restriction")
    tasks = desk.act("submit", request)["tasks"]
    assert [task["state"] for task in tasks] == ["cancelled", "cancelled", "open", "open"]
