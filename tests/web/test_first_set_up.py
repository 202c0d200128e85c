"""The first account, server admins, the checklist and uploads."""

import json
import re

import pytest
from django.core import mail
from django.core.files.uploadedfile import SimpleUploadedFile

from console.accounts import access, staff
from console.accounts.models import Staff
from console.audit.events import Event
from console.web.settings import upload
from memory.models import Conversation, SourceConfig
from tests.support import logged, remember
from tests.web.test_staff import url

SETUP, UPLOAD = "/settings/setup/", "/settings/sources/upload/"
CHAT = {"user_id": "cust-1", "messages": [{"role": "user", "content": "Where is my parcel?"}]}


@pytest.fixture
def client(signed_in, admin):
    return signed_in(admin)


@pytest.fixture
def root(client, expunge):
    assert expunge("staff", "set", "ada", "--operator", "--json").json["operator"]
    return client


def operators():
    return [each.username for each in Staff.objects.filter(is_superuser=True).order_by("pk")]


def finished(client):
    return re.findall(r"<h2>(\w+)[^<]*<span[^>]*>Done", client.get(SETUP).text)


def send(client, content, **more):
    content = content if isinstance(content, bytes) else json.dumps(content).encode()
    return client.post(UPLOAD, {"file": SimpleUploadedFile("chats.jsonl", content), **more}).text


@pytest.mark.parametrize(
    ("first", "expected"), [(["admin"], ["alex"]), (["admin", "--no-operator"], []), (["support"], [])]
)
def test_only_a_first_account_that_is_an_admin_becomes_operator(expunge, first, expected):
    expunge("staff", "add", "alex", "--role", *first)
    expunge("staff", "add", "bo", "--role", "admin")
    assert operators() == expected


def test_a_plain_admin_makes_no_operator_and_is_told_who_can(client, expunge, hire):
    assert expunge("staff", "set", "ada", "--operator", "--as", "ada").status != 0
    assert client.post(url("ada", "server-admin/")).status_code == 403
    assert not operators()
    assert "staff set ada --operator" in client.get("/settings/sources/").text
    hire("abe", "admin")
    expunge("staff", "set", "abe", "--operator")
    for page in ("setup", "sources", "links", "notices"):
        assert "Ask abe." in client.get(f"/settings/{page}/").text


def test_an_operator_makes_and_unmakes_another_in_every_log(root, officer, elsewhere):
    staff.add(actor=access.as_operator(elsewhere), name="olga", role="admin", password=None)
    assert "Make olga a server admin?" in root.get(url("olga", "server-admin/")).text
    assert operators() == ["ada"]
    root.post(url("olga", "server-admin/"))
    assert operators() == ["ada", "olga"]
    root.post(url("olga", "server-admin/remove/"))
    assert root.post(url("ada", "server-admin/remove/")).status_code == 409
    assert operators() == ["ada"]
    assert {entry.workspace.name for entry in logged(Event.OPERATOR_UNMADE)} == {"default", "elsewhere"}


def test_each_step_follows_the_real_state(client, hire, workspace, link, settings):
    settings.EMAIL_URL_SET = False
    hire("sue", "support")
    assert finished(client) == []
    client.post("/settings/workspace/", {"time_zone": "UTC", "organisation": "Fernhill", "contact": "Desk"})
    hire("oz", "officer")
    remember(workspace, "user:a")
    link("accounts", "email", "user", [("a@example.com", "a")])
    settings.EMAIL_URL_SET, settings.DEFAULT_FROM_EMAIL = True, "desk@example.com"
    assert finished(client) == ["Name", "Add", "Connect", "Link", "Turn"]
    client.post(url("oz", "disable/"))
    SourceConfig.objects.create(
        workspace=workspace,
        name="notes",
        kind="folder",
        values={"path": "/no/such"},
        coverage={"unattributed": 2},
    )
    assert finished(client) == ["Name", "Link", "Turn"]


def test_the_reminder_is_for_admins_until_the_first_receipt(client, signed_in, officer, erased):
    assert "Finish setting up" in client.get("/").text
    assert "Finish setting up" not in signed_in(officer).get("/").text
    erased("user:a")
    assert "Finish setting up" not in client.get("/").text
    assert "Get" in finished(client)


def test_the_reminder_can_be_hidden(client):
    assert "Finish setting up" not in client.post(SETUP + "hide/", follow=True).text


def test_a_test_e_mail_says_how_it_went(client, admin, settings, monkeypatch):
    settings.EMAIL_URL_SET, settings.DEFAULT_FROM_EMAIL = True, "desk@example.com"
    assert "Add your own e-mail address" in client.post(SETUP + "test-mail/", follow=True).text
    staff.set_email(actor=admin, name="ada", email="ada@example.com")
    assert "took a test e-mail" in client.post(SETUP + "test-mail/", follow=True).text
    assert [each.to for each in mail.outbox] == [["ada@example.com"]]

    def hang_up(*_):
        raise ConnectionResetError

    monkeypatch.setattr(mail.EmailMessage, "send", hang_up)
    assert "could not be reached" in client.post(SETUP + "test-mail/", follow=True).text


@pytest.mark.parametrize(
    ("kind", "values", "said", "unsaid"),
    [
        ("folder", {"path": "/no/such"}, "declare it shared", "fits the way"),
        ("openai-agents", {"url": "sqlite:////no/such.db"}, "fits the way", "its map"),
    ],
)
def test_advice_on_gaps_fits_the_kind(client, workspace, kind, values, said, unsaid):
    SourceConfig.objects.create(
        workspace=workspace, name="s", kind=kind, values=values, coverage={"unattributed": 2}
    )
    text = client.get("/settings/sources/").text
    assert said in text
    assert unsaid not in text


def test_an_operator_sets_and_removes_the_webhook(root):
    hook = "/settings/notices/webhook/"
    assert "There is a problem" in root.post(hook, {"secret_url": "desk"}).text
    assert "whsec_" in root.post(hook, {"secret_url": "https://desk.example.com/in"}).text
    assert "Send a test" in root.get("/settings/notices/").text
    assert "Nothing is posted" in root.post(hook + "off/", follow=True).text
    assert "has no webhook" in root.post(hook + "test/", follow=True).text


def test_an_upload_stores_what_the_command_would(client, expunge, tmp_path):
    assert "1 conversation added" in send(client, CHAT)
    (tmp_path / "chats.jsonl").write_text(json.dumps(CHAT))
    again = expunge("import", tmp_path / "chats.jsonl", "--json").json
    assert (again["conversations"], again["unchanged"]) == (0, 1)
    assert Conversation.objects.get().owner_key == "user:cust-1"


def test_a_bad_line_is_named_and_nothing_is_added(client):
    assert re.search(
        r"Nothing was added. chats.jsonl\W+(line )?2", send(client, json.dumps(CHAT).encode() + b"\n{no")
    )
    assert not Conversation.objects.exists()


def test_an_upload_takes_mappings_and_warns_of_an_erased_person(client, erased):
    erased("user:cust-1")
    text = send(client, {"who": "cust-1", "messages": CHAT["messages"]}, maps="owner_key=who\r\n")
    assert "about 1 erased person" in text


@pytest.mark.parametrize("django_keeps", [50, 2**20])
def test_a_file_past_the_limit_is_refused(client, monkeypatch, settings, django_keeps):
    monkeypatch.setattr(upload, "MAX_BYTES", 40)
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = django_keeps
    assert "is larger than" in send(client, CHAT)
    assert not Conversation.objects.exists()
