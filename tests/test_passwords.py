"""A password in an address works as pasted, and no part of it is ever shown."""

import socket
from urllib.parse import quote

import pytest
from django.db import connection
from psycopg.conninfo import conninfo_to_dict

from console.accounts.models import Staff
from console.config import environment
from memory import addresses

PASSWORDS = [
    "zq9/zq9",
    "/zq9",
    "12/zq9",
    "zq9@zq9",
    "zq9@localhost/zq9",
    "zq9?zq9",
    "12?zq9=zq9",
    "zq9#zq9",
    "12#zq9",
    "zq9%zq9",
    "[zq9:zq9&é +",
]


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.mark.parametrize("password", PASSWORDS)
@pytest.mark.parametrize("written", [str, lambda password: quote(password, safe="")])
def test_a_password_is_read_whole_whether_escaped_or_not(monkeypatch, password, written):
    url = f"postgresql://ann:{written(password)}@127.0.0.1:5433/shop?application_name=a@b"
    read = conninfo_to_dict(addresses.escaped(url))
    assert (read["password"], read["host"], read["dbname"]) == (password, "127.0.0.1", "shop")
    monkeypatch.setenv("DATABASE_URL", url)
    read = environment.database()
    assert (read["PASSWORD"], read["HOST"], read["NAME"]) == (password, "127.0.0.1", "shop")
    monkeypatch.setenv("EMAIL_URL", f"smtp+tls://ann@example.com:{written(password)}@127.0.0.1:587")
    read = environment.email()
    assert (read["EMAIL_HOST_USER"], read["EMAIL_HOST_PASSWORD"]) == ("ann@example.com", password)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://db.example.com:5432/shop?user=ann@example.com",
        "postgresql://db.example.com/shop@night",
        "postgresql://ann:secret@[::1]:5432,db.example.com/shop",
        "postgresql://ann:secret@/shop?host=/run/postgresql",
        "sqlite:////srv/ann:1@x/shop.db",
    ],
)
def test_a_sound_address_is_left_as_it_is(url):
    assert addresses.escaped(url) == url


@pytest.mark.parametrize("password", PASSWORDS)
@pytest.mark.parametrize("form", ["ann:{0}@127.0.0.1:{1}/shop", "127.0.0.1:{1}/shop?password={0}&user=ann"])
def test_no_source_or_link_shows_it(expunge, admin, signed_in, closed_port, password, form):
    place = form.format(password, closed_port)
    query = ["--from", "email", "--to", "user", "--query", "SELECT a, b FROM users"]
    runs = [
        expunge("source", "add", "shop", "--kind", "openai-agents", "--set", f"url=postgresql://{place}"),
        expunge("source", "list", "--json"),
        expunge("link", "add", "users", "--url", f"postgresql://{place}", *query),
        expunge("link", "add", "users", "--url", f"mariadb://{place}", *query),
    ]
    Staff.objects.update(is_superuser=True)
    pages = [signed_in(admin).get(f"/settings/sources/{page}").text for page in ("", "named/shop/")]
    assert ("postgresql://" in pages[0], "refused" in runs[2].err, "refused" in runs[3].err) == (True,) * 3
    assert [text for text in [*pages, *(each.out + each.err for each in runs)] if "zq9" in text] == []


def test_the_data_handling_page_does_not_show_it(admin, signed_in, monkeypatch):
    Staff.objects.update(is_superuser=True)
    client = signed_in(admin)
    monkeypatch.setenv("DATABASE_URL", "postgresql://ann:12/zq9@db.example.com/expunge")
    shown = type("Shown", (), {"settings_dict": environment.database(), "display_name": connection.vendor})
    monkeypatch.setattr("console.web.policies.handling_setup.connection", shown)
    text = client.get("/policies/data-handling/inventory/").text
    assert ("db.example.com/expunge" in text, "zq9" in text) == (True, False)
