"""Every operation in the OpenAPI document: who may call it, and what generated input does to it.

The cases come from the document, so a new route fails here until its description says “Needs `scope`”.
"""

import os
import re
import subprocess
import sys

import pytest
from django.contrib.staticfiles import finders

from console.accounts import keys
from console.accounts.roles import SCOPES, May
from console.api.urls import api as ninja
from console.desk.models import ErasureRequest
from memory.models import Agent
from tests.serving import serve
from tests.support import converse, held, logged, remember

SECRET = "only-in-the-first-workspace"
OPERATIONS = {
    f"{method.upper()} {path}": spec
    for path, specs in ninja.get_openapi_schema(path_prefix="/v1/")["paths"].items()
    for method, spec in specs.items()
}
BODIES = {
    "POST /v1/sessions": {"id": "c-1", "user_id": "a"},
    "POST /v1/sessions/{session_id}/messages": {"messages": [{"role": "user", "content": "Hello"}]},
    "POST /v1/sessions/{session_id}/compact": {"summary": "They said hello."},
    "PATCH /v1/sessions/{session_id}": {"restricted": True},
    "POST /v1/requests": {"ids": ["user:a"], "verified": "login"},
    "POST /v1/requests/{reference}/confirm": {"ids": ["anon:1"], "verified": "login"},
    "POST /v1/requests/{reference}/matches": {},
    "PATCH /v1/requests/{reference}": {"language": "de"},
    "POST /v1/lookups": {"ids": ["user:a"]},
    "POST /v1/assistant/counts": {"ids": ["user:a"]},
    "POST /v1/assistant/requests": {"ids": ["user:a"], "kind": "erasure"},
    "POST /v1/assistant/requests/{reference}/collected": {"sha256": "0" * 64},
}
# These also need a request that the key itself opened, as in test_assistant.py.
NEED_OWN = {
    "GET /v1/assistant/requests/{reference}/package",
    "POST /v1/assistant/requests/{reference}/collected",
}
NEED_BOTH = {"POST /v1/lookups", "POST /v1/requests/{reference}/matches"}
each_operation = pytest.mark.parametrize("operation", OPERATIONS)


def needs(operation):
    """Worked out from the route, apart from what the product says of it."""
    method, path = operation.split()
    if operation in NEED_BOTH:
        return {"requests", "store"}
    by_noun = {"receipts": {"requests", "erase", "audit", "assistant"}} | {
        noun: {noun} for noun in ("requests", "audit", "assistant")
    }
    return by_noun.get(path.split("/")[2], {"erase" if method == "DELETE" else "store"})


@pytest.fixture
def call(workspace, erased, submitted):
    """Make a sound call to an operation, about real things in the first workspace."""
    remember(workspace, "user:a", content=SECRET, project="default", agent="helper")
    remember(workspace, "user:a", f"{SECRET}.md")
    converse(workspace, "user:a", "c-1", SECRET, agent="helper")
    converse(workspace, f"user:{SECRET}", SECRET)
    Agent.objects.create(workspace=workspace, name="helper", template=SECRET)
    values = {"user_id": "a", "session_id": "c-1", "agent_id": "helper", "path": "MEMORY.md"}

    def call(client, operation, **more):
        method, path = operation.split()
        if method != "GET" and "{reference}" in path:
            more.setdefault("reference", submitted("user:waiting").reference)
        if "{reference}" in path and "reference" not in values | more:
            values["reference"] = erased("user:b", ticket=SECRET).reference
        query = {"owner_key": "user:a"} if path.endswith("/export") else {}
        return client.request(method, path.format(**values | more), params=query, json=BODIES.get(operation))

    return call


def test_no_operation_answers_without_a_key_in_force(api, call, operator):
    revoked, keyless, guessed = api(), api(), api()
    keys.revoke(actor=operator, name=keys.authenticate(revoked.headers["Authorization"].split()[1]).name[4:])
    del keyless.headers["Authorization"]
    guessed.headers["Authorization"] = "Bearer exp_invented"
    for operation in OPERATIONS:
        for client in (revoked, keyless, guessed):
            response = call(client, operation)
            assert (response.status_code, response.json()["error"]["code"]) == (401, "unauthorized"), (
                operation
            )


@each_operation
def test_each_scope(operation, api, call):
    said = re.search(r"Needs ([^.;]+)", OPERATIONS[operation]["description"])[1]
    assert set(re.findall(r"`(\w+)`", said)) == needs(operation)
    for scope in sorted(SCOPES, key=lambda scope: scope in needs(operation)):
        before = len(logged("action.refused"))
        response = call(api(scope), operation)
        if scope in needs(operation) and operation not in NEED_BOTH | NEED_OWN:
            assert response.status_code in (200, 201), response.text
        else:
            assert (response.status_code, len(logged("action.refused"))) == (403, before + 1), scope
        assert response.headers["Cache-Control"] == "no-store"
    if operation in NEED_BOTH:
        assert call(api("requests,store"), operation).status_code == 200


def test_another_workspaces_key_sees_and_changes_nothing(api, call, workspace, elsewhere):
    outsider, assistant = api(workspace=elsewhere), api("assistant", elsewhere)
    for operation in OPERATIONS:
        response = call(assistant if "/assistant/" in operation else outsider, operation)
        assert response.status_code in ((404,) if "{reference}" in operation else (200, 201, 404)), operation
        assert SECRET not in response.text
        assert str(workspace.uuid) not in response.text
    assert held(workspace, "user:a") == (2, 1)
    mine = workspace.conversation_set.get(key="c-1")
    assert (mine.message_count, mine.restricted) == (2, False)
    assert api().get("/v1/users/a/memory/files/MEMORY.md").text == SECRET
    assert workspace.agent_set.exists()


def test_a_key_never_approves(api, call, submitted):
    assert not any(May.APPROVE in permissions for permissions in SCOPES.values())
    client, reference = api(), submitted("user:waiting").reference
    for operation in OPERATIONS:
        call(client, operation, reference=reference)
        call(api("assistant"), operation, reference=reference)
    for method in ("POST", "PUT", "PATCH"):
        for address in (f"/v1/requests/{reference}", f"/v1/requests/{reference}/approve"):
            assert client.request(method, address, json={"state": "running"}).status_code in (404, 405, 422)
    assert client.get(f"/requests/{reference}/approve/").status_code == 302
    assert ErasureRequest.objects.get(reference=reference).state == "awaiting_approval"
    assert not logged("request.approved")


def test_the_reference_needs_no_key_no_other_host_and_nothing_inline(api):
    client = api()
    del client.headers["Authorization"]
    introduction = client.get("/v1/openapi.json").json()["info"]["description"]
    errors = {
        status for spec in OPERATIONS.values() for status in map(int, spec["responses"]) if status >= 400
    }
    assert set(re.findall(r"^\| `?(\d+|[a-z]+)`? \|", introduction, re.MULTILINE)) == {
        *SCOPES,
        *map(str, errors),
    }
    page = client.get("/v1/docs").text
    assets = re.findall(r'(?:src|href)="(/static/[^"]+)"', page)
    assert assets
    assert all(finders.find(asset.removeprefix("/static/")) for asset in assets)
    assert not re.search(
        r'(src|href)="(https?:)?//|<style|\sstyle=|<script(?![^>]*\s(src=|type="application/json"))', page
    )


CONFIG = """
headers = {{ Authorization = "Bearer {key}" }}

# Half of the IDs name something that is held, so that calls get past the 404.
[dictionaries]
users.values = ["a", "slack:T1/C1"]
sessions.values = ["c-1", "alone"]
owners.values = ["user:a", "conv:alone"]
agents.values = ["helper"]
paths.values = ["MEMORY.md"]
references.values = {references}

[parameters]
"path.user_id" = {{ dictionary = "users", probability = 0.5 }}
"path.session_id" = {{ dictionary = "sessions", probability = 0.5 }}
"path.agent_id" = {{ dictionary = "agents", probability = 0.5 }}
"body.ids[*]" = {{ dictionary = "owners", probability = 0.8 }}
"path.path" = {{ dictionary = "paths", probability = 0.5 }}
"path.reference" = {{ dictionary = "references", probability = 0.5 }}
"query.owner_key" = {{ dictionary = "owners", probability = 0.5 }}

[[operations]]
include-tag = "Assistants"
headers = {{ Authorization = "Bearer {assistant}" }}
"""
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_schemathesis_finds_no_server_error(tmp_path, settings, database_url, operator, submitted, erased):
    """TEST_EXAMPLES=200 makes a long run, with edge values too; TEST_SEED a different one."""
    for who, session in (("user:a", "c-1"), ("conv:alone", "alone"), ("slack:T1/C1", "channel")):
        remember(operator.workspace, who)
        converse(operator.workspace, who, session, agent="helper")
    references = [erased("user:b").reference, submitted("user:c").reference]
    key = keys.add(actor=operator, name="generated", scopes=SCOPES.keys() - {"assistant"})
    assistant = keys.add(actor=operator, name="assistant", scopes=["assistant"])
    config = CONFIG.format(key=key, assistant=assistant, references=references)
    (tmp_path / "schemathesis.toml").write_text(config)
    examples = os.environ.get("TEST_EXAMPLES")
    flags = [
        f"--checks={CHECKS}",
        f"--phases={'coverage,fuzzing' if examples else 'fuzzing'}",
        f"--max-examples={examples or 12}",
        f"--seed={os.environ.get('TEST_SEED', 1)}",
        "--generation-database=none",
        "--no-color",
    ]
    with serve(tmp_path, EXPUNGE_DATA_DIR=str(settings.DATA_DIR), DATABASE_URL=database_url) as server:
        ran = subprocess.run(
            [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/v1/openapi.json", *flags],
            cwd=tmp_path,
            env=os.environ | {"no_proxy": "*"},
            capture_output=True,
            text=True,
        )
    print(ran.stdout)
    assert ran.returncode == 0, ran.stderr + server.log.read_text()
    assert f"Tested: {len(OPERATIONS)}" in ran.stdout
