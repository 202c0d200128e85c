"""From an e-mail address to an erasure, with links and without."""

import json

import pytest

from console.accounts import audit_access
from console.desk import tasks
from console.desk.requests import decisions, intake, running
from console.erasure import holds
from memory.models import Conversation, MemoryFile
from tests.erasure.test_residue import columns_with
from tests.support import converse, held, remember, sample

ANA = "ana@example.org"


@pytest.fixture
def shop(workspace, link):
    """Two customers, whose conversations only the app ties to them."""
    for user in ("cust-1", "cust-10"):
        remember(workspace, f"user:{user}", content=f"- Notes of {user}\n")
        converse(workspace, None, f"t-{user[5:]}")
    link("users", "email", "user", [(ANA, "cust-1"), ("ben@example.org", "cust-10")])
    return link("chats", "user", "conv", [("cust-1", "t-1"), ("cust-10", "t-10")])


@pytest.fixture
def ask(expunge, support):
    return lambda *ids: expunge("request", "open", *ids, "--verified", "email", "--as", "sam", "--json")


@pytest.fixture
def approve(expunge, officer):
    return lambda opened: expunge(
        "request", "approve", opened.json["reference"], "--as", "olga", "--wait", "--json"
    )


def conversations():
    return sorted(Conversation.objects.values_list("key", flat=True))


def letter(expunge, opened):
    return expunge("request", "letter", opened.json["reference"], "--json").json


def test_an_address_alone_ends_complete_and_is_then_cleared(shop, ask, approve, expunge, workspace, travel):
    opened = ask("Ana Invented <ANA@example.org>")
    assert (opened.status, opened.json["plan"]["origins"]) == (0, {"user:cust-1": "users"})
    done = approve(opened).json
    assert (done["outcome"], conversations(), held(workspace, "user:cust-1")) == (
        "complete",
        ["t-10"],
        (0, 0),
    )
    assert {each["name"] for each in done["findings"] if each["code"] == "link_outside"} == {"users", "chats"}
    assert "account records" in letter(expunge, opened)["text"]
    assert columns_with(ANA) == {("erasure_erasure", "target"), ("desk_erasurerequest", "addresses")}
    expunge("request", "answered", done["reference"])
    travel(days=31)
    expunge("recheck")
    tasks.tidy_packages()
    assert not columns_with(ANA)


def test_no_such_customer_and_an_empty_search_is_nothing_held(shop, ask, approve, expunge):
    opened = ask("nobody@example.org")
    assert (approve(opened).json["outcome"], letter(expunge, opened)["kind"]) == ("complete", "nothing-held")


def test_no_such_customer_stays_open_if_someones_data_holds_the_address(shop, ask, workspace):
    remember(workspace, "user:cust-10", "contact.md", "Their old address is old@example.org\n")
    opened = ask("old@example.org")
    assert (opened.status, opened.json["state"], opened.json["candidates"][0]["id"]) == (
        3,
        "open",
        "user:cust-10",
    )


@pytest.mark.parametrize("typed", [ANA, f"user:{ANA}"])
def test_with_no_link_an_address_is_never_nothing_held(ask, approve, expunge, typed):
    opened = ask(typed)
    assert (opened.status, opened.json["state"]) == (3, "open")
    expunge("request", "submit", opened.json["reference"], "--as", "sam")
    assert approve(opened).json["outcome"] == "partial"
    assert "could not tie your e-mail address to an account" in letter(expunge, opened)["text"]


def test_with_no_link_staff_confirm_a_candidate(ask, approve, expunge, workspace):
    converse(workspace, "user:cust-1", "c-1", f"Write to me at {ANA.upper()}")
    converse(workspace, "user:cust-2", "c-2", f"Write to me at mari{ANA}")
    assert [each["id"] for each in expunge("lookup", ANA, "--json").json["candidates"]] == ["user:cust-1"]
    opened = ask(ANA)
    assert (opened.json["state"], conversations()) == ("open", ["c-1", "c-2"])
    expunge(
        "request",
        "confirm",
        opened.json["reference"],
        "--id",
        "user:cust-1",
        "--verified",
        "login",
        "--as",
        "sam",
    )
    assert (approve(opened).json["outcome"], conversations()) == ("complete", ["c-2"])


def test_an_address_with_two_accounts_waits_and_then_takes_only_the_chosen_one(
    shop, ask, approve, expunge, workspace
):
    shop("INSERT INTO users VALUES (?, 'cust-10')", [ANA])
    opened = ask(ANA)
    assert (opened.status, {each["id"] for each in opened.json["candidates"]}) == (
        3,
        {"user:cust-1", "user:cust-10"},
    )
    expunge(
        "request",
        "confirm",
        opened.json["reference"],
        "--id",
        "user:cust-1",
        "--verified",
        "login",
        "--as",
        "sam",
    )
    assert (approve(opened).json["outcome"], conversations(), held(workspace, "user:cust-10")) == (
        "complete",
        ["t-10"],
        (1, 0),
    )


def test_a_second_account_since_the_plan_stops_the_approval(shop, ask, approve):
    opened = ask(ANA)
    shop("INSERT INTO users VALUES (?, 'cust-10')", [ANA])
    assert (approve(opened).status, conversations()) == (1, ["t-1", "t-10"])


def test_a_conversation_with_two_people_is_a_possible_match_and_leads_to_nobody(
    shop, ask, approve, workspace
):
    shop("INSERT INTO chats VALUES ('cust-10', 't-1')")
    opened = ask(ANA)
    assert [each["name"] for each in opened.json["matches"]] == ["t-1"]
    assert (approve(opened).json["outcome"], conversations(), held(workspace, "user:cust-10")) == (
        "partial",
        ["t-1", "t-10"],
        (1, 0),
    )


def test_a_source_that_names_another_owner_is_a_conflict(shop, ask, approve, workspace):
    converse(workspace, "user:cust-10", "t-2")
    shop("INSERT INTO chats VALUES ('cust-1', 't-2')")
    assert (approve(ask(ANA)).json["outcome"], conversations()) == ("partial", ["t-10", "t-2"])


def test_the_app_may_delete_its_own_rows_before_the_approval(shop, ask, approve):
    opened = ask(ANA)
    shop("DELETE FROM users WHERE b = 'cust-1'")
    shop("DELETE FROM chats WHERE a = 'cust-1'")
    assert (approve(opened).json["outcome"], conversations()) == ("complete", ["t-10"])


def test_linked_conversations_do_not_count_against_the_limit_of_ids(shop, ask, approve, workspace):
    for number in range(intake.MAX_IDS + 20):
        converse(workspace, None, f"many-{number}")
    shop(
        "INSERT INTO chats VALUES ('cust-1', ?)",
        *([f"many-{number}"] for number in range(intake.MAX_IDS + 20)),
    )
    assert (approve(ask(ANA)).json["outcome"], conversations()) == ("complete", ["t-10"])


def test_a_link_gives_names_to_search_for_but_not_one_that_a_namesake_has(
    shop, link, ask, approve, workspace
):
    link(
        "names",
        "user",
        "name",
        [("cust-1", "Ana Invented"), ("cust-1", "Sam Common"), ("cust-10", "Sam Common")],
    )
    file = remember(
        workspace, "user:cust-10", "people.md", "- Tea\n- Ana Invented called\n- I am Sam Common\n"
    )
    assert approve(ask(ANA)).json["outcome"] == "complete"
    assert bytes(MemoryFile.objects.get(pk=file.pk).content) == b"- Tea\n- I am Sam Common\n"


def test_a_link_that_is_down_stops_the_run_and_a_retry_follows_it_again(shop, submitted, support, officer):
    shop("ALTER TABLE chats RENAME TO away")
    request = submitted("user:cust-1")
    decisions.approve(actor=officer, request=request)
    running.wait(request)
    assert (request.state, conversations()) == ("needs_attention", ["t-1", "t-10"])
    shop("ALTER TABLE away RENAME TO chats")
    decisions.retry(actor=support, request=request)
    decisions.approve(actor=officer, request=request)
    running.wait(request)
    assert (request.outcome, conversations()) == ("complete", ["t-10"])


@pytest.mark.parametrize("erasing", ["user:cust-1", "conv:t-1"])
def test_a_hold_on_an_address_follows_the_links_even_once_their_rows_are_gone(shop, officer, erased, erasing):
    holds.place(actor=officer, identifier=ANA, reason="Claim")
    shop("DELETE FROM users")
    assert (erased(erasing).erasure.results.get().result, conversations()) == ("retained", ["t-1", "t-10"])


def test_nothing_is_deleted_while_a_link_cannot_say_what_a_hold_covers(shop, officer, erased):
    holds.place(actor=officer, identifier="ben@example.org", reason="Claim")
    shop("DROP TABLE users")
    assert (erased("conv:t-1").state, conversations()) == ("needs_attention", ["t-1", "t-10"])


def test_exports_and_histories_follow_the_links(shop, expunge, auditor, erased, tmp_path):
    assert expunge("export", ANA, "--output", tmp_path / "out").status == 0
    assert json.loads((tmp_path / "out").read_text())["conversation_id"] == "t-1"
    reference = erased("user:cust-1").reference
    assert audit_access.history_of(actor=auditor, identifier=ANA).filter(
        reference=reference, event="request.opened"
    )


def test_a_request_with_no_id_has_a_deadline_and_takes_one_later(shop, expunge):
    opened = expunge("request", "open", "--ticket", "HELP-1", "--json")
    assert (opened.status, opened.json["state"], bool(opened.json["due"])) == (0, "open", True)
    confirmed = expunge(
        "request", "confirm", opened.json["reference"], "--id", ANA, "--verified", "email", "--json"
    )
    assert confirmed.json["state"] == "awaiting_approval"


def test_an_id_that_only_one_owners_data_names_gets_a_warning(ask, workspace):
    converse(workspace, "user:u-1", "c-1", "My customer number is cust-4471")
    assert "user:u-1. That is probably the person" in ask("user:cust-4471").json["plan"]["warnings"][0]


def test_approving_says_that_a_duplicate_erased_them_and_that_data_is_newer(shop, ask, approve, workspace):
    first, second = ask("user:cust-1"), ask(ANA)
    remember(workspace, "user:cust-1", "new.md")
    assert "newer than the plan" in approve(first).json["cautions"][0]
    assert approve(second).json["cautions"][0].startswith(f"{first.json['reference']} has already erased")


def test_the_airline_sample(expunge, ask, approve):
    path = sample("airline/conversations.jsonl")
    expunge("import", path)
    candidates = expunge("lookup", "aarav.ahmed6812@example.com", "--json").json["candidates"]
    assert [each["id"] for each in candidates] == ["user:aarav_ahmed_6699"]
    owners = {json.loads(line)["owner_key"] for line in path.read_text().splitlines()}
    for identifier in sorted(owners):
        opened = ask(identifier)
        assert (opened.json["matches"], opened.json["plan"]["hits"]) == ([], [])
        assert approve(opened).json["outcome"] == "complete"
    assert (len(owners), conversations()) == (34, [])
