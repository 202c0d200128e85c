import re
from urllib.parse import urlsplit

import pytest
from django.test import Client

from console.desk.models import ErasureRequest
from tests import mail_server
from tests.support import converse, remember

ANA, BEN = "ana@example.org", "ben@example.org"


@pytest.fixture
def post(settings, monkeypatch, tmp_path, expunge):
    """A real mail server, which Expunge is set to use."""
    with mail_server.mail_server(tmp_path) as server:
        monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT, settings.EMAIL_USE_TLS = "127.0.0.1", server.port, True
        settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD = mail_server.USER, mail_server.PASSWORD
        settings.EMAIL_URL_SET, settings.DEFAULT_FROM_EMAIL = True, mail_server.SENDER
        settings.PUBLIC_URL = "https://privacy.shop.example"
        flags = ["--organisation", "Invented Shop", "--contact", "help@shop.example", "--request-page"]
        assert expunge("workspace", "set", *flags).status == 0
        yield server


@pytest.fixture
def customers(workspace, link):
    """Two customers, whom only a link ties to their addresses. Gives a function that runs SQL in the app."""
    for account, secret in ("user:cust-1", "zq9ana"), ("user:cust-10", "zq9ben"):
        remember(workspace, account, content=secret)
        converse(workspace, account, f"chat-{secret}", secret)
    return link("users", "email", "user", [(ANA, "cust-1"), (BEN, "cust-10")])


def code_in(message):
    return re.search(r"^\d{4} \d{4}(?=\r?$)", message.get_content(), re.MULTILINE)[0]


def page_in(message):
    link = urlsplit(re.search(r"https://\S+", message.get_content())[0])
    assert link.hostname == "privacy.shop.example"
    return link.path


def another(code):
    return f"{(int(code.replace(' ', '')) + 1) % 10**8:08}"


def ask(address=ANA, kind="erasure", caller="192.0.2.1", language="en", **more):
    fields = {"address": address, "kind": kind, "regime": "gdpr", **more}
    return Client().post(f"/ask/default/?lang={language}", fields, REMOTE_ADDR=caller)


def stored(answer):
    return ErasureRequest.objects.get(reference=answer["reference"])
