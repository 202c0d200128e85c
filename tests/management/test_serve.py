import json
import re
import sqlite3
import time
from contextlib import closing
from datetime import UTC, date, datetime, timedelta

import httpx

from tests.mail_server import SENDER, mail_server
from tests.serving import MAIL_OFF, command, serve


def test_a_first_start_has_no_sign_in_and_says_how_to_make_one(tmp_path):
    with serve(tmp_path) as server:
        assert "expunge staff add NAME --role admin" in server.banner
        assert server.url.startswith("http://127.0.0.1:")
        missing = httpx.get(server.url + "/no-such-page", trust_env=False)
        assert missing.status_code == 404
        assert "URLconf" not in missing.text, "DEBUG is off"
        assert httpx.get(server.url + "/demo/mailbox/", trust_env=False).status_code == 404

        busy = command(server.data_dir, "serve", "--port", server.url.rpartition(":")[2])
        assert (busy.returncode, "in use" in busy.stderr) == (1, True)
    assert server.process.returncode == 0
    assert server.log.read_text() == ""


def assert_a_year_of_history(data_dir, requests, tmp_path):
    answered = [
        request for request in requests if request["state"] == "completed" and not request["reply_owed"]
    ]
    assert len({request["received"][:7] for request in answered}) >= 10
    assert {request["outcome"] for request in answered} == {"complete", "partial"}
    assert command(data_dir, "audit", "check").returncode == 0
    with closing(sqlite3.connect(data_dir / "expunge.sqlite3")) as database:
        entries = [
            json.loads(leaf) for (leaf,) in database.execute("SELECT leaf FROM audit_entry ORDER BY id")
        ]
        [(next_check,)] = database.execute("SELECT min(recheck_at) FROM erasure_erasure")
    assert {entry["details"].get("late") for entry in entries} >= {True, False}
    days = [entry["at"][:10] for entry in entries]
    assert days == sorted(days)
    assert date.fromisoformat(days[-1]) - date.fromisoformat(days[0]) > timedelta(days=350)
    assert datetime.fromisoformat(next_check).replace(tzinfo=UTC) > datetime.now(UTC) - timedelta(minutes=10)

    oldest = min(answered, key=lambda request: request["received"])
    logged = [entry["at"][:10] for entry in entries if entry["reference"] == oldest["reference"]]
    assert logged[0] == oldest["received"]
    receipt = tmp_path / "receipt.json"
    command(data_dir, "receipt", oldest["reference"], "--output", receipt)
    key = command(data_dir, "audit", "key").stdout.strip()
    assert command(data_dir, "verify", receipt, "--key", key).returncode == 0


def test_the_demo_keeps_to_its_own_folder_and_its_worker_runs_what_is_queued(tmp_path):
    with serve(tmp_path, "--demo", DATABASE_URL="sqlite:///" + str(tmp_path / "real.db")) as first:
        assert [path.name for path in (tmp_path / "data").iterdir()] == ["demo"]
        assert not (tmp_path / "real.db").exists()
        for _ in range(60):
            listed = json.loads(command(first.data_dir, "request", "list", "--json").stdout)["requests"]
            if "running" not in (states := {request["state"] for request in listed}):
                break
            time.sleep(0.5)
        assert states == {
            "open",
            "awaiting_approval",
            "needs_attention",
            "completed",
            "rejected",
            "cancelled",
        }
        assert_a_year_of_history(first.data_dir, listed, tmp_path)
    with serve(tmp_path, "--demo") as second, second.client("admin"):
        assert second.sign_in_for("admin") != first.sign_in_for("admin")
    assert second.log.read_text() == ""


def test_the_demo_mails_staff_from_the_sender_with_links_that_lead_to_it(tmp_path):
    with serve(tmp_path, "--demo", EXPUNGE_KEYS_DIR=str(tmp_path / "real-keys"), **MAIL_OFF) as first:
        command(first.data_dir, "staff", "set", "adam", "--email", "")
        command(first.data_dir, "staff", "set", "olivia", "--email", "olivia@shop.example")
    assert not (tmp_path / "real-keys").exists()
    with mail_server(tmp_path) as smtp:
        with serve(tmp_path, "--demo", **smtp.environment) as server, server.client("officer") as web:
            text = smtp.wait_for("olivia@shop.example", "Waiting for your approval")
            link, reference = re.search(r"(http\S+/requests/(\S+)/)", text).groups()
            assert link.startswith(f"{server.url}/")
            assert reference in web.get(link).text
            assert web.get("/demo/mailbox/").status_code == 404
            command(
                server.data_dir,
                "staff",
                "set",
                server.sign_in_for("admin")[0],
                "--email",
                "admin@shop.example",
            )
        message = smtp.received[0]
        assert message["From"] == SENDER
        assert message["Message-ID"].endswith("@shop.example>")
        assert message["Date"].datetime.tzinfo
        with serve(tmp_path, "--demo", EXPUNGE_URL="http://localhost:9000", **smtp.environment):
            smtp.wait_for("admin@shop.example", "http://localhost:9000/requests/")
    assert server.log.read_text() == ""


def test_the_demo_leads_from_an_address_to_a_complete_erasure(tmp_path):
    with serve(tmp_path, "--demo") as server:

        def run(*arguments):
            return json.loads(command(server.data_dir, "request", *arguments, "--json").stdout)

        by_ticket = {request["ticket"]: request["reference"] for request in run("list")["requests"]}
        shared = run("show", by_ticket["HELP-4823"])
        assert shared["state"] == "open"
        assert [each["id"] for each in shared["candidates"]] == ["user:cust-802", "user:cust-803"]

        erased = run("approve", by_ticket["HELP-4822"], "--as", "olivia", "--wait")
        assert erased["outcome"] == "complete"
        assert run("show", by_ticket["HELP-4820"], "--wait")["outcome"] == "complete"
    with closing(sqlite3.connect(server.data_dir / "website.db")) as database:
        left = database.execute("SELECT DISTINCT user_id FROM conversations NATURAL JOIN agent_messages")
        assert {user for (user,) in left} & {f"cust-80{n}" for n in range(1, 5)} == {
            "cust-802",
            "cust-803",
            "cust-804",
        }
