import itertools
import json
import re
from uuid import uuid4

import pytest

from console.desk.requests import decisions, running
from console.erasure import holds
from memory.models import Member
from memory.sources.findings import Code
from tests.desk.test_redaction import built, left_out
from tests.fakes.introspection import SECRET, said, span
from tests.fakes.server import Reply
from tests.support import logged, owner, sql


@pytest.fixture
def world(open_world):
    return open_world("introspection")


@pytest.fixture
def fake(world):
    """Ana has hidden versions, three environments, and a conversation with memory. Ben's look much like hers."""
    fake = world.fake
    ana, ben = fake.member("user:ana"), fake.member("user:ben")
    fake.file(ana, versions=3)
    fake.file(ana, environment="development")
    fake.conversation("c-1", "user:ana")
    fake.conversation("c-2", ana, flat=True)
    fake.file("conv:c-1", environment="staging")
    fake.conversation("C-1", "user:ben")
    fake.file("conv:C-1")
    fake.file(ben, f"copies/{ana}/MEMORY.md")
    return fake


def outside(ran):
    return ran.json["sources"][1]


def result(request):
    return request.erasure.results.get(name="outside")


@pytest.mark.parametrize(
    "ignored", [set(), {"name_contains", "owner_key", "external_user_id", "member_id", "conversation_id"}]
)
def test_every_version_and_environment_goes_and_the_result_says_what_is_left(fake, erased, expunge, ignored):
    fake.ignored, fake.token_life = ignored, 3
    fake.file(fake.member("user:cy"))  # Without its filter, only two owners’ files prove the privilege.
    request = erased("user:ana")
    row = result(request)
    assert (request.outcome, row.deleted, len(fake.files)) == ("partial", 5, 3)
    assert (row.result, row.kinds["files"], row.kinds["conversations"]) == (
        "unsupported",
        "attested",
        "unsupported",
    )
    assert {Code.SOFT_DELETE, Code.REMARK} <= {each["code"] for each in row.summary()["findings"]}
    assert request.reference in expunge("task", "list").out
    assert expunge("recheck", "--all").status == 0


def test_someone_it_has_never_seen_is_nothing_held(fake, erased):
    assert erased("user:nobody").outcome == "complete"


@pytest.mark.parametrize("ignored", [set(), {"member_id"}])
def test_an_unprivileged_credential_is_unknown_not_empty(fake, expunge, erased, ignored):
    fake.privileged, fake.ignored = False, ignored
    assert outside(expunge("lookup", "user:ana", "--json"))["status"] == "unknown"
    assert "other owners" in expunge("source", "check").out
    assert erased("user:ana").state == "needs_attention"


def test_a_credential_that_cannot_read_members_needs_the_uuid(fake, expunge):
    fake.reads_members, uuid = False, fake.member("user:ana").removeprefix("member:")
    assert "UUID" in outside(expunge("lookup", "user:ana", "--json"))["notes"][0]
    both = expunge("lookup", "user:ana", uuid, "--json")
    assert (both.status, outside(both)["files"], outside(both)["conversations"]) == (0, 5, 2)
    assert expunge("lookup", uuid).status == 3, "conversations under the external ID may be missing"


def test_a_file_that_could_be_another_conversations_is_left(fake, erased):
    fake.conversation("c-1/x", "user:ben")
    fake.file("conv:c-1/x")
    assert result(erased("user:ana")).has("possible_match")
    assert len(fake.files) == 3


@pytest.mark.parametrize("form", ["application/json", "application/x-ndjson"])
@pytest.mark.parametrize("repeats_history", [True, False])
def test_a_conversation_exports_as_chat_messages(world, expunge, tmp_path, form, repeats_history):
    asked = [said("system", "Be brief"), said("user", "Where?")]
    called = said("assistant", {"type": "tool_call", "id": "t", "name": "find", "arguments": {"n": 1}})
    answered = said("tool", {"type": "tool_call_response", "id": "t", "response": "Depot"})
    given = [*asked, called, answered] if repeats_history else [answered]
    world.fake.conversation(
        "a/b c", "user:ana", [span(2, given, [said("assistant", "At the depot")]), span(1, asked, [called])]
    )
    world.fake.format = form
    assert expunge("export", "user:ana", "--output", tmp_path / "out").status == 0
    line = json.loads((tmp_path / "out").read_text())
    assert (line["conversation_id"], line["owner_key"], line["source"]) == ("a/b c", "user:ana", "outside")
    assert [each["content"] for each in line["messages"]] == [
        "Be brief",
        "Where?",
        None,
        "Depot",
        "At the depot",
    ]
    assert line["messages"][2]["tool_calls"][0]["function"] == {"name": "find", "arguments": '{"n": 1}'}


def test_429_is_waited_out_and_a_redirect_is_no_delete(fake, submitted, officer, support):
    request, turns = submitted("user:ana"), itertools.count()

    def interfere(call, answer):
        if next(turns) % 2:
            return Reply(429, headers={"Retry-After": "0"})
        return Reply(307, headers={"Location": f"{fake.url}/moved"}) if call.method == "DELETE" else answer()

    fake.interfere = interfere
    decisions.approve(actor=officer, request=request)
    assert (result(request).result, result(request).deleted, len(fake.files)) == ("failed", 0, 7)
    assert "redirect" in result(request).notes[0]
    assert not [call for call in fake.calls if "moved" in call.target]


def test_holds_and_retention_work_on_it(fake, expunge, officer):
    fake.file(fake.member("user:ben"), "new.md", updated_at="2999-01-01T00:00:00Z")
    fake.conversation("t/1", "user:ana")
    fake.file("conv:t/1")
    holds.place(actor=officer, identifier="user:ana", reason="Claim")
    expunge("retention", "set", "--kind", "memory", "--days", "1", "--source", "outside", "--confirm")
    expunge("retention", "run", "--confirm")
    assert len(fake.files) == 7
    assert any("updated_before" in call.target for call in fake.calls)


def test_2500_files_across_three_environments_erase_in_one_approval(world, erased):
    world.fake.page_size = 1000
    world.put("user:ana", "x", 2500)
    request = erased("user:ana")
    assert (result(request).deleted, world.count("user:ana"), len(request.erasure.approvals)) == (2500, 0, 1)


def test_the_secret_is_never_shown_or_stored_in_the_clear(world, expunge):
    everything = [
        expunge("source", "list", "--json").out,
        sql("SELECT * FROM memory_sourceconfig"),
        sql("SELECT * FROM audit_entry"),
    ]
    assert SECRET not in str(everything)
    assert "refused the client" in expunge("source", "set", "outside", "--set", "client_secret=wrong").out


@pytest.mark.usefixtures("no_worker")
@pytest.mark.parametrize("kind", ["introspection", "pantheon"])
@pytest.mark.parametrize("took_effect", [False, True], ids=["refused", "answer lost"])
def test_failing_the_nth_call_and_retrying_ends_the_same(
    open_world, submitted, officer, support, kind, took_effect
):
    world = open_world(kind)
    world.put("user:neighbour", "x", 2)
    for nth in itertools.count():
        world.put(f"user:{nth}", "x", 3)
        world.fake.interfere = lambda call, answer: answer()
        request, calls = submitted(f"user:{nth}"), itertools.count()
        decisions.approve(actor=officer, request=request)

        def interfere(call, answer, nth=nth, calls=calls):
            if next(calls) != nth:
                return answer()
            return (took_effect and answer() and Reply(500)) or Reply(500)

        world.fake.interfere = interfere
        running.wait(request)
        failed = request.state == "needs_attention"
        if failed:
            decisions.retry(actor=support, request=request)
            running.wait(request)
        erased = sum(
            each.details["count"] for each in logged("memory.erased") if each.reference == request.reference
        )
        assert (request.state, result(request).result, result(request).deleted, erased) == (
            "completed",
            "attested",
            3,
            3,
        )
        assert (
            world.count(f"user:{nth}"),
            world.count("user:neighbour"),
            request.erasure.receipts.count(),
        ) == (0, 2, 1)
        if not failed:
            break
    assert nth > 3


def test_a_uuid_that_is_someone_elses_there_is_left(fake, workspace, erased):
    uuid = uuid4()
    Member.objects.filter(pk=owner(workspace, "user:cy").member_id).update(uuid=uuid)
    fake.members[str(uuid)] = {"id": str(uuid), "external_user_id": "user:dee", "member_type": "customer"}
    fake.file(f"member:{uuid}")
    before = len(fake.files)
    assert (result(erased("user:cy")).result, len(fake.files)) == ("unsupported", before)


def test_its_own_and_unowned_files_do_not_prove_privilege(fake, expunge):
    rows = [{"id": "1", "member_id": None}, {"id": "2", "member_id": str(uuid4())}]
    page = Reply(200, {"records": rows, "next": None})
    fake.interfere = lambda call, answer: page if call.target.startswith("/v1/files") else answer()
    assert "other owners" in expunge("source", "check").out


def test_a_new_version_of_a_file_that_was_left_out_stays_out(open_world, signed_in, support, submitted):
    fake, sam = open_world("introspection").fake, signed_in(support)
    member = fake.member("user:ann")
    fake.file(member, "notes.md", "Bo Invented is ill", "production")
    package = f"/requests/{submitted('user:ann', kind='access').reference}/package/"
    sam.post(package, {"among": re.findall(r'name="among" value="(\w+)"', sam.get(package).text)})
    fake.file(member, "notes.md", "Bo Invented is well", "production")
    assert left_out(built(sam, package)) == {"left_out_by_staff": 2}
