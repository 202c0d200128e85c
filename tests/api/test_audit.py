import rfc8785

from tests.support import drop_triggers, remember, sql


def records(client, **query):
    return client.get("/v1/audit", params=query).json()["records"]


def test_a_walk_gives_every_entry_as_it_was_hashed(api, workspace, erased):
    remember(workspace, "user:a")
    erased("user:a")
    client = api("audit")
    pages = [client.get("/v1/audit?limit=5").json()]
    while pages[-1]["next"]:
        pages.append(client.get("/v1/audit", params={"limit": 5, "cursor": pages[-1]["next"]}).json())
    read = [rfc8785.dumps(record).decode() for page in pages for record in page["records"]]
    stored = list(workspace.entries.values_list("leaf", flat=True))
    assert len(pages) > 2
    assert read == stored[len(pages) - 1 :]  # Each later page logged its own reading.


def test_entries_are_filtered(api, workspace, erased):
    remember(workspace, "user:a")
    reference = erased("user:a").reference
    erased("user:b")
    client = api("audit")
    assert [record["reference"] for record in records(client, event="memory.erased")] == [reference]
    approvals = records(client, actor="staff:olga", reference=reference.lower(), event="request.approved")
    assert [record["reference"] for record in approvals] == [reference]
    assert {record["actor"] for record in records(client, actor="staff:sam")} == {"staff:sam"}
    for wrong in ("event=memory.erazed", "actor=%20", "actor=%00", "reference=%01"):
        assert client.get(f"/v1/audit?{wrong}").status_code == 422


def test_a_changed_column_does_not_change_what_is_read(api):
    client = api("audit")
    drop_triggers()
    sql("UPDATE audit_entry SET actor_name = 'staff:framed'")
    assert [record["actor"] for record in records(client, event="key.added")] == ["operator"]
