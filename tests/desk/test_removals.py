import json

import pytest
from django.db import connection

from console.accounts import access, keys
from console.desk import removals
from console.desk.models import ErasureRequest
from console.desk.requests import decisions, intake, running
from console.erasure import holds
from console.people import lookups
from memory.errors import Forbidden, NotFound, Refused
from memory.models import Agent, Conversation, ExternalId, Member, MemoryFile, MemoryScope, Owner
from tests.erasure.test_residue import columns_with, files_with
from tests.support import back_up, converse, held, logged, only_on, remember

CHANNEL = "slack:T1/C1"
MARKER = "zq9marker"


def key_for(workspace, scope="erase"):
    return keys.add(actor=access.as_operator(workspace), name=scope, scopes=[scope])


def stock(workspace):
    for name in ("bot", "bot-2", "BOT"):
        Agent.objects.create(workspace=workspace, name=name, template="Start")
        converse(workspace, "user:a", f"{name}-named", agent=name)
        converse(workspace, None, f"{name}-alone", agent=name, environment="staging")
        remember(workspace, f"conv:{name}-named", agent=name)
        remember(workspace, f"conv:{name}-alone", agent=name, environment="staging")
    remember(workspace, "user:a", agent="bot")


def contents(workspace):
    files = MemoryFile.objects.filter(scope__owner__workspace=workspace)
    owners = files.values_list("scope__owner__key", flat=True)
    return {
        *("a member’s memory" if key.startswith("member:") else key for key in owners),
        *Conversation.objects.filter(workspace=workspace).values_list("key", flat=True),
        *Agent.objects.filter(workspace=workspace).values_list("name", flat=True),
    }


@pytest.fixture(autouse=True)
def before(workspace, elsewhere):
    """What each of two workspaces holds, under the same names."""
    stock(workspace), stock(elsewhere)
    return contents(workspace)


@pytest.fixture
def secret(workspace):
    return key_for(workspace)


@pytest.fixture
def remove(secret):
    return lambda name="bot": removals.remove_agent(actor=keys.authenticate(secret), name=name)


@pytest.fixture
def offer(workspace, remove):
    remember(workspace, CHANNEL, agent="bot")
    return ErasureRequest.objects.get(reference=remove().channels[CHANNEL])


@pytest.fixture
def delete(expunge):
    return lambda: expunge("workspace", "delete", "default", "--json")


def test_an_agent_takes_only_its_sessions_and_their_own_memory(workspace, elsewhere, before, remove):
    removed = remove()
    assert (removed.deleted.files, removed.deleted.conversations, removed.channels) == (2, 2, {})
    gone = {"bot", "bot-named", "bot-alone", "conv:bot-named", "conv:bot-alone"}
    assert (contents(workspace), contents(elsewhere)) == (before - gone, before)
    assert [entry.actor_name for entry in logged("agent.removed")] == ["key:erase"]
    with pytest.raises(NotFound):
        remove()


def test_an_agent_with_nothing_stored_goes_without_claiming_an_erasure(workspace, before, remove):
    Agent.objects.create(workspace=workspace, name="idle/助手")
    assert remove("idle/助手").deleted.reference is None
    assert contents(workspace) == before
    assert not logged("memory.erased")


def test_removing_an_agent_needs_the_erase_scope(workspace, before):
    with pytest.raises(Forbidden):
        removals.remove_agent(actor=keys.authenticate(key_for(workspace, "store")), name="bot")
    assert contents(workspace) == before


@pytest.mark.parametrize("identifier", ["user:a", "conv:bot-alone"])
def test_a_hold_refuses_either_removal_whole(workspace, before, officer, remove, delete, secret, identifier):
    remember(workspace, CHANNEL, agent="bot")
    holds.place(actor=officer, identifier=identifier, reason="Claim")
    with pytest.raises(Refused, match="legal hold"):
        remove()
    assert "legal hold" in delete().err
    assert contents(workspace) == before
    assert [entry.details["reason"] for entry in logged("action.refused")] == ["held", "held"]
    assert keys.authenticate(secret)
    assert not ErasureRequest.objects.exists()


def test_a_channels_memory_is_offered_once_and_not_erased(workspace, elsewhere, remove):
    for number, agent in enumerate(["bot", "bot", "bot-2"]):
        converse(workspace, CHANNEL, f"slack-{number}", agent=agent)
    remember(workspace, CHANNEL, agent="bot"), remember(workspace, CHANNEL, environment="staging")
    converse(workspace, "slack:T1/NO-MEMORY", "slack-9", agent="bot")
    remember(workspace, "slack:T1/C10", agent="BOT"), remember(elsewhere, "slack:T1/C2", agent="bot")
    first, second = remove().channels, remove("bot-2").channels
    assert first == second == {CHANNEL: ErasureRequest.objects.get().reference}
    assert held(workspace, CHANNEL) == (2, 0)


def test_an_offer_explains_itself_and_takes_the_usual_approval(workspace, offer, signed_in, support, officer):
    sam, url = signed_in(support), f"/requests/{offer.reference}/"
    page = sam.get(url).text
    assert "Slack agent removed" in sam.get("/").text
    assert "is offered for erasure" in page
    assert f"{url}cancel/" in page
    assert f"{url}plan/" in page
    assert "earlier request" not in page
    assert ", after" not in page
    decisions.submit(actor=support, request=offer)
    decisions.approve(actor=officer, request=offer)
    running.wait(offer)
    assert (held(workspace, CHANNEL), held(workspace, "user:a")) == ((0, 0), (3, 2))
    assert "was offered for erasure" in sam.get(url).text


def test_a_cancelled_offer_leaves_the_memory(workspace, offer, expunge):
    assert expunge("request", "cancel", offer.reference, "--note", "Still in use").status == 0
    assert held(workspace, CHANNEL) == (1, 0)


def test_a_workspace_takes_its_whole_store_and_no_other(workspace, elsewhere, before, delete, expunge):
    ran = delete()
    assert (ran.status, ran.json["files"], ran.json["conversations"]) == (0, 7, 6)
    assert (contents(workspace), contents(elsewhere)) == (set(), before)
    assert not any(
        model.objects.filter(workspace=workspace).exists() for model in (Member, ExternalId, Owner)
    )
    assert not MemoryScope.objects.filter(owner__workspace=workspace).exists()
    assert [row["name"] for row in expunge("workspace", "list", "--json").json["workspaces"]] == ["elsewhere"]
    assert "already been deleted" in delete().err


def test_an_empty_workspace_can_be_deleted(expunge):
    expunge("workspace", "add", "empty")
    assert expunge("workspace", "delete", "empty").status == 0


def test_only_the_operator_deletes_a_workspace(workspace, before, admin, secret):
    for actor in (admin, keys.authenticate(secret)):
        with pytest.raises(Forbidden):
            removals.delete_workspace(actor=actor)
    assert contents(workspace) == before


def test_an_erasure_under_way_must_end_first(workspace, before, submitted, officer, delete, no_worker):
    decisions.approve(actor=officer, request=submitted("user:a"))
    assert "under way" in delete().err
    assert contents(workspace) == before


def test_staff_and_keys_are_shut_out_of_that_workspace_only(
    elsewhere, admin, hire, signed_in, secret, submitted, delete, expunge
):
    ada, eve, theirs = signed_in(admin), signed_in(hire("eve", "admin", elsewhere)), key_for(elsewhere)
    submitted("user:a")
    assert ada.get("/").status_code == 200
    delete()
    assert (ada.get("/").status_code, eve.get("/").status_code) == (403, 200)
    assert (keys.authenticate(secret), keys.authenticate(theirs).workspace) == (None, elsewhere)
    assert expunge("request", "list", "--as", "ada").status == 1
    assert expunge("key", "add", "late", "--scope", "store").status == 1
    assert ErasureRequest.objects.get().state == "cancelled"


def test_its_log_and_receipts_can_still_be_verified(erased, delete, expunge, tmp_path):
    key, earlier = expunge("audit", "key").out.strip(), erased("user:a").reference
    last = delete().json["reference"]
    for number, command in enumerate([("receipt", earlier), ("receipt", last), ("audit", "export")]):
        file = tmp_path / str(number)
        assert expunge(*command, "--output", file).status == 0
        assert expunge("verify", file, "--key", key).status == 0
    assert "workspace.deleted" in [json.loads(line).get("event") for line in file.read_text().splitlines()]


@pytest.fixture
def planted(workspace, support, officer, submitted, erased, remove, monkeypatch):
    """The marker in the store, and in every record that the console keeps about a member."""
    if connection.vendor == "sqlite":
        options = connection.settings_dict["OPTIONS"]
        monkeypatch.setitem(options, "init_command", options["init_command"] + "; PRAGMA secure_delete=OFF")
        connection.close()
    for who in ("waiting", "open", "erased", "released", "kept"):
        remember(workspace, f"user:{MARKER}-{who}", f"{MARKER}.md", MARKER * 900)
        converse(workspace, f"user:{MARKER}-{who}", f"{MARKER}-{who}", MARKER, restricted=True)
    converse(workspace, None, f"{MARKER}-alone", MARKER, agent="bot")
    remember(workspace, f"slack:T1/{MARKER}", agent="bot")
    remove()
    submitted(f"user:{MARKER}-waiting")
    intake.open_request(actor=support, ids=[f"user:{MARKER}-open"])
    erased(f"user:{MARKER}-erased")
    for who in ("released", "kept"):
        hold = holds.place(actor=officer, identifier=f"user:{MARKER}-{who}", reason=MARKER)
        if who == "kept":
            erased(f"user:{MARKER}-kept")
        holds.release(actor=officer, reference=hold.reference)
    lookups.look_up(actor=support, ids=[f"user:{MARKER}-open"])


def test_no_row_keeps_anything_of_its_members(planted, delete):
    assert columns_with(MARKER)
    assert delete().status == 0
    assert columns_with(MARKER) == set()


@only_on("sqlite")
def test_no_byte_of_its_members_remains_on_disk(planted, delete, settings):
    assert files_with(settings.DATA_DIR, MARKER)
    assert delete().status == 0
    assert files_with(settings.DATA_DIR, MARKER) == []


def test_replay_removes_an_agents_sessions_again(workspace, remove, expunge):
    restore = back_up()
    remove()
    after = contents(workspace)
    restore()
    assert expunge("replay", "--confirm").status == 0
    assert contents(workspace) - {"bot"} == after


def test_replay_deletes_a_workspace_again(workspace, elsewhere, before, planted, secret, delete, expunge):
    restore = back_up()
    reference = delete().json["reference"]
    restore()
    assert held(workspace, "user:a") != (0, 0)
    ran = expunge("replay", "--confirm", "--json")
    assert (ran.status, ran.json["erasures"]) == (0, [reference]), ran
    assert (contents(workspace), contents(elsewhere)) == (set(), before)
    assert keys.authenticate(secret) is None
    assert columns_with(MARKER) == set()


def test_a_restore_from_after_the_deletion_can_be_settled(delete, expunge, tmp_path):
    delete()
    restore = back_up()
    expunge("audit", "export", "--output", tmp_path / "log")
    expunge("audit", "checkpoint", "--output", tmp_path / "checkpoint")
    restore()
    expunge("replay", "--confirm")
    ran = expunge("replay", "--confirm", "--workspace", "elsewhere", "--json")
    assert (ran.status, ran.json["other_workspaces"]) == (0, [])
