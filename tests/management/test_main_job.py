"""The whole job from the shell."""

import io
import json

import pytest
from auditlog.registry import auditlog

from console.audit.models import Entry
from tests.support import PASSWORD, converse, logged, remember, sample

SOPHIA = "user:sophia_silva_7557"


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@pytest.mark.usefixtures("support", "officer")
def test_the_airline_sample(expunge, tmp_path):
    path = sample("airline/conversations.jsonl")
    given = lines(path)
    added = expunge("import", path, "--json").json
    assert (added["members"], added["conversations"], added["messages"]) == (34, 100, 2658)
    assert expunge("lookup", SOPHIA, "--json").json["sources"][0]["conversations"] == 10

    def exported(*ids):
        assert expunge("export", *ids, "--output", tmp_path / "out.jsonl").status == 0
        return [
            (row["conversation_id"], row["owner_key"], row["messages"])
            for row in lines(tmp_path / "out.jsonl")
        ]

    rows = [(row["conversation_id"], row["owner_key"], row["messages"]) for row in given]
    hers = exported(SOPHIA)
    assert hers == [row for row in rows if row[1] == SOPHIA]
    assert sum(len(messages) for *_, messages in hers) == 266

    reference = expunge("request", "open", SOPHIA, "--verified", "login", "--as", "sam", "--json").json[
        "reference"
    ]
    assert expunge("request", "approve", reference, "--as", "olga", "--wait").status == 0
    assert expunge("lookup", SOPHIA, "--json").json["sources"][0]["status"] == "empty"
    others = exported(*{row["owner_key"] for row in given})
    assert len(others) == 90
    assert others == [row for row in rows if row[1] != SOPHIA]


@pytest.mark.usefixtures("no_worker")
def test_from_first_staff_to_erasure(expunge, workspace, monkeypatch, tmp_path):
    remember(workspace, "user:cust-1", "notes/allergy.md", "Marta has a nut allergy")
    converse(workspace, "user:cust-1", "marta-chat", "Hello, Marta here")
    assert len(expunge("staff", "add", "sam", "--role", "support", "--json").json["password"]) > 20
    monkeypatch.setattr("sys.stdin", io.StringIO(PASSWORD + "\r\n"))
    assert expunge("staff", "add", "olga", "--role", "officer", "--password-stdin").status == 0

    [found] = expunge("lookup", " user:cust-1 ", "--json").json["sources"]
    assert found.items() >= {"name": "builtin", "status": "found", "files": 1, "conversations": 1}.items()
    assert expunge("export", "user:cust-1", "--output", tmp_path / "x.jsonl").status == 0
    assert lines(tmp_path / "x.jsonl")[0]["source"] == "builtin"

    opening = ["--verified", "email", "--received", "2026-03-31", "--ticket", "T-1", "--as", "sam", "--json"]
    opened = expunge("request", "open", "user:cust-1", *opening).json
    assert (opened["state"], opened["due"]) == ("awaiting_approval", "2026-04-30")
    refused = expunge("request", "approve", opened["reference"], "--as", "sam", "--json")
    assert (refused.status, refused.out) == (1, "")
    assert "cannot approve" in refused.err

    done = expunge("request", "approve", opened["reference"].lower(), "--as", "olga", "--wait", "--json").json
    assert (done["state"], done["outcome"]) == ("completed", "complete")
    assert [(row["name"], row["result"], row["deleted"]) for row in done["sources"]] == [
        ("builtin", "verified", 2)
    ]
    assert [row["state"] for row in expunge("request", "list", "--json").json["requests"]] == ["completed"]

    assert [(each.actor_name, each.via) for each in logged("request.approved")] == [("staff:olga", "shell")]
    assert logged("conversations.exported")[0].details["purpose"] == "shell"
    everything = str(list(Entry.objects.values())).lower()
    assert not [word for word in ("marta", "cust-1", "allergy") if word in everything]


def test_the_operator_is_one_person(expunge):
    reference = expunge("request", "open", "user:a", "--verified", "other", "--json").json["reference"]
    assert expunge("request", "approve", reference).status == 1
    assert expunge("workspace", "set", "--self-approval").status == 0
    assert expunge("request", "approve", reference, "--wait").status == 0


def test_the_shell_sets_the_purposes_and_recipients_and_keeps_what_it_is_not_given(expunge):
    expunge("workspace", "set", "--purposes", "Answering orders", "--recipients", "Example Models Ltd")
    now = expunge("workspace", "set", "--recipients", "", "--json").json
    assert (now["purposes"], now["recipients"]) == ("Answering orders", "")
    assert "longer than 2,000" in expunge("workspace", "set", "--safeguards", "x" * 2001).err


def test_a_source_that_could_not_be_checked_has_no_counts(expunge, tmp_path):
    (tmp_path / "notes" / "memory").mkdir(parents=True)
    expunge("source", "add", "notes", "--kind", "folder", "--set", f"path={tmp_path / 'notes'}")
    (tmp_path / "notes").rename(tmp_path / "moved")
    ran = expunge("lookup", "user:a")
    assert ran.status == 3
    assert "notes Could not check ? ?" in " ".join(ran.out.split())


def test_workspaces_are_apart(expunge, workspace):
    remember(workspace, "user:a")
    assert expunge("workspace", "add", "second").status == 0
    assert [row["name"] for row in expunge("workspace", "list", "--json").json["workspaces"]] == [
        "default",
        "second",
    ]
    assert (
        expunge("lookup", "user:a", "--workspace", "second", "--json").json["sources"][0]["status"] == "empty"
    )


@pytest.mark.parametrize(
    ("arguments", "status", "says"),
    [
        (["lookup", "cust-1"], 1, "Did you mean user:cust-1?"),
        (["lookup", "user:a\udcff"], 1, "byte 0xff"),
        (["lookup", "user:a", "--workspace", "nope"], 1, "no workspace"),
        (["lookup", "user:a", "--workspace", "\udcff"], 1, "not valid UTF-8"),
        (["lookup", "user:a", "--as", "nobody"], 1, "no staff member"),
        (["lookup", "user:a", "--as", "aude"], 1, "cannot look people up"),
        (["export", "user:a", "--output", "/no/such/folder/x"], 1, "no such folder"),
        (["request", "show", "R-NOPE"], 1, "no request"),
        (["staff", "add", "a b", "--role", "admin"], 1, "it has no spaces"),
        (["workspace", "add", "default"], 1, "taken"),
        (["lookup"], 2, "Missing argument"),
        (["request", "open", "user:a", "--regime", "mars"], 2, "mars"),
        (["staff", "add", "b", "--role", "admin", "--email", "no"], 1, "e-mail"),
        (["auditlogflush", "-y"], 2, "no command"),
        (["frobnicate"], 2, "no command"),
    ],
)
@pytest.mark.usefixtures("auditor")
def test_a_mistake_gets_its_cause_and_status(expunge, arguments, status, says):
    ran = expunge(*arguments)
    assert (ran.status, ran.out) == (status, "")
    assert says in ran.err


def test_help_lists_the_products_commands(run_command):
    listed = run_command("--help").out
    assert all(f"  {name} " in listed for name in ("serve", "import", "lookup", "export", "request", "staff"))
    assert "makemigrations" not in listed


def test_no_model_with_content_is_registered_with_auditlog():
    assert {model._meta.label for model in auditlog.get_models()} <= {
        "accounts.ApiKey",
        "memory.SourceConfig",
        "upkeep.RetentionRule",
        "memory.Workspace",
        "accounts.Membership",
    }


@pytest.mark.parametrize(
    "line",
    ["request list --late --due-soon", "report --requests", "source add notes --kind folder --set path"],
)
def test_flags_that_do_not_go_together_are_wrong_usage(expunge, line):
    assert expunge(*line.split()).status == 2
