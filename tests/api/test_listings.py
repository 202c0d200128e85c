import json
from datetime import UTC, datetime

import pytest

from memory.models import Owner
from tests.support import converse, logged, owner, remember

OLD = datetime(2020, 1, 1, tzinfo=UTC)


def column(client, route, name, **query):
    response = client.get(f"/v1/{route}", params=query)
    assert response.status_code == 200, response.text
    return [record[name] for record in response.json()["records"]]


def export(client, **query):
    response = client.get("/v1/conversations/export", params=query)
    assert response.status_code == 200, response.text
    keys = [json.loads(line)["conversation_id"] for line in response.content.splitlines()]
    assert response.headers["X-Conversations"] == str(len(keys))
    return keys, int(response.headers["X-Conversations-Withheld"])


@pytest.fixture
def client(api):
    return api("store")


def test_a_member_is_found_by_the_exact_id(client, workspace, elsewhere):
    mine = owner(workspace, "user:cust-1", "okta:a/ü%")
    for near in ("user:cust-10", "user:CUST-1", "user:cust_1"):
        owner(workspace, near)
    owner(elsewhere, "user:cust-1")
    assert column(client, "members", "owner_key", external_id="user:cust-1") == [mine.key]
    assert column(client, "members", "external_ids", external_id="okta:a/ü%") == [
        ["okta:a/ü%", "user:cust-1"]
    ]
    assert column(client, "members", "id", external_id="user:cust%") == []
    assert len(column(client, "members", "id")) == 4


def test_files_are_filtered_by_their_full_name_literally(client, workspace):
    key = owner(workspace, "user:a").key
    for path in ("a_b.md", "axb.md", "A_B.md", "100%.md"):
        remember(workspace, "user:a", path)
    remember(workspace, "user:a", "staged.md", environment="staging")
    remember(workspace, "user:b")
    assert column(client, "files", "name", name_contains="a_b") == [f"memory/production/{key}/a_b.md"]
    assert column(client, "files", "path", name_contains="%") == ["100%.md"]
    assert column(client, "files", "path", category="memory", name_contains=f"memory/staging/{key}/") == [
        "staged.md"
    ]
    assert workspace.pseudonyms(["user:a"])[0] in logged("store.listed")[-1].subjects
    assert column(client, "files", "path", category="output") == []


def test_files_are_filtered_by_place_and_age(client, workspace):
    remember(workspace, "user:a", "old.md", updated_at=OLD)
    remember(workspace, "user:a", "shop.md", project="shop", environment="staging")
    assert column(client, "files", "path", project="shop") == ["shop.md"]
    assert column(client, "files", "path", environment="production") == ["old.md"]
    assert column(client, "files", "path", updated_before="2020-01-02") == ["old.md"]
    assert column(client, "files", "path", updated_before="2020-01-01T01:00:00+01:00") == []


def test_a_members_files_include_only_their_own_sessions_memory(client, workspace, elsewhere):
    mine = owner(workspace, "user:a", "anon:7")
    converse(workspace, "user:a", "c-1")
    converse(workspace, "user:b", "c-2")
    converse(elsewhere, "user:a", "c-3")
    for who in ("user:a", "user:b", "conv:c-1", "conv:c-2", "conv:c-3", "conv:outlived"):
        remember(workspace, who)
    Owner.objects.filter(key__in=["conv:outlived", "conv:c-2"]).update(heir=mine.member)
    for named in ({"external_id": "anon:7"}, {"owner_key": mine.key}):
        assert column(client, "files", "owner", **named) == [mine.key, "conv:c-1", "conv:outlived"]
    assert column(client, "files", "owner", owner_key="conv:c-2") == ["conv:c-2"]
    assert column(client, "files", "owner", owner_key="user:nobody") == []


def test_conversations_cover_a_members_other_ids_and_hold_no_text(client, workspace):
    owner(workspace, "user:a", "anon:7")
    converse(workspace, "user:a", "c-1", "A private remark", agent="support")
    converse(workspace, "anon:7", "c-2", updated_at=OLD)
    converse(workspace, None, "c-3")
    assert column(client, "conversations", "conversation_id", owner_key="user:a") == ["c-1", "c-2"]
    assert column(client, "conversations", "conversation_id", owner_key="conv:c-3") == ["c-3"]
    assert column(client, "conversations", "conversation_id", external_id="user:nobody") == []
    assert column(client, "conversations", "conversation_id", agent="support") == ["c-1"]
    assert column(client, "conversations", "conversation_id", updated_before="2021-01-01") == ["c-2"]
    assert "private remark" not in client.get("/v1/conversations").text
    first = logged("store.listed")[0]
    assert set(workspace.pseudonyms(["user:a", "anon:7"])) <= set(first.subjects.split())
    assert "user:a" not in first.leaf


@pytest.mark.parametrize("name", ["cursor", "next"])
def test_paging_misses_nothing_when_rows_are_deleted_meanwhile(client, workspace, name):
    files = [remember(workspace, "user:a", f"{number}.md") for number in range(4)]
    first = client.get("/v1/files", params={"limit": 2}).json()
    files[0].delete()
    second = client.get("/v1/files", params={"limit": 2, name: first["next"]}).json()
    assert [record["path"] for record in first["records"] + second["records"]] == [
        "0.md",
        "1.md",
        "2.md",
        "3.md",
    ]
    assert second["next"] is None


def test_a_cursor_works_only_where_it_came_from(client, api, workspace, elsewhere):
    for path in ("a.md", "b.md"):
        remember(workspace, "user:a", path)
    filters = {"owner_key": "user:a"}
    cursor = client.get("/v1/files", params=filters | {"limit": 1}).json()["next"]
    assert column(client, "files", "path", cursor=cursor, **filters) == ["b.md"]
    for who, route, query in [
        (client, "files", {"cursor": cursor}),
        (client, "files", filters | {"cursor": cursor[:-1]}),
        (client, "conversations", filters | {"cursor": cursor}),
        (api("store", elsewhere), "files", filters | {"cursor": cursor}),
    ]:
        response = who.get(f"/v1/{route}", params=query)
        assert (response.status_code, response.json()["error"]["code"]) == (422, "bad_cursor")


def test_an_empty_value_is_refused_for_every_filter(api):
    client = api()
    paths = client.get("/v1/openapi.json").json()["paths"]
    for route in ("members", "files", "conversations", "conversations/export", "requests", "audit"):
        needed = {"owner_key": "user:a"} if "export" in route else {}
        for parameter in paths[f"/v1/{route}"]["get"]["parameters"]:
            response = client.get(f"/v1/{route}", params=needed | {parameter["name"]: ""})
            assert response.status_code == 422, (route, parameter["name"])


@pytest.mark.parametrize(
    "address",
    [
        "members?externalid=user:a",
        "members?external_id=cust-1",
        "members?external_id=7f3c1c1e-0000-4000-8000-000000000000",
        "files?limit=0",
        "files?limit=1001",
        "files?category=notes",
        "files?name_contains=%00",
        "files?updated_before=2026",
        "files?updated_before=0001-01-01T00:00:00%2B05:00",
        "files?owner_key=user:a&external_id=user:b",
        "conversations?owner_key=user:a&owner_key=user:b",
        "conversations/export",
        "conversations/export?owner_key=user:a&basis=curiosity",
    ],
)
def test_a_wrong_filter_is_refused(client, address):
    assert client.get(f"/v1/{address}").status_code == 422
    assert not logged("store.listed")


def test_an_export_is_one_owners_messages(client, workspace):
    converse(workspace, "user:a", "c-1", messages=[{"role": "user", "content": "Grüße", "odd": 1}])
    converse(workspace, "user:a", "c-2", environment="staging")
    converse(workspace, "user:a", "c-3")
    converse(workspace, "user:b", "theirs")
    assert export(client, owner_key="user:a") == (["c-1", "c-2", "c-3"], 0)
    assert logged("conversations.exported")[0].details["conversations"] == 3
    assert export(client, external_id="user:a", environment="staging") == (["c-2"], 0)
    assert export(client, owner_key="user:a", conversation_id=["c-3", "c-1"]) == (["c-1", "c-3"], 0)
    assert export(client, owner_key="user:nobody") == ([], 0)
    line = client.get("/v1/conversations/export?owner_key=conv:c-1").json()
    assert line["messages"] == [{"role": "user", "content": "Grüße", "odd": 1}]
    assert client.get("/v1/conversations/export?owner_key=user:a&conversation_id=theirs").status_code == 404


def test_a_restricted_conversation_is_exported_only_with_a_basis(client, workspace):
    converse(workspace, "user:a", "plain")
    converse(workspace, "user:a", "marked", restricted=True)
    assert export(client, owner_key="user:a") == (["plain"], 1)
    assert export(client, owner_key="user:a", conversation_id="marked") == ([], 1)
    assert export(client, owner_key="user:a", basis="consent") == (["plain", "marked"], 0)
    assert [entry.details["basis"] for entry in logged("person.basis_recorded")] == ["consent"]
