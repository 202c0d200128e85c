"""Addresses, the accounts that links give for them, and importing a ticket again."""

import sqlite3
from contextlib import closing
from datetime import date
from itertools import cycle

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from console.desk.models import ErasureRequest, LinkedId
from console.desk.requests import decisions, editing, intake, requester, running
from memory.sources.support.link_queries import LinkQuery
from tests.desk.tickets.files import text
from tests.support import held, logged, remember

HEADER = "Ticket,Received,Email,External ID,Tags,Language\n"


@pytest.fixture
def app(expunge, tmp_path):
    """Customers c0 to c299, two more who share an address, and a link to them."""
    path = tmp_path / "app.db"
    customers = [(f"c{n}", f"Person{n}@example.org") for n in range(300)]
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE customers (id, email)")
        database.executemany(
            "INSERT INTO customers VALUES (?, ?)", [*customers, *((n, "home@example.org") for n in "xy")]
        )
    flags = ["--from", "email", "--to", "user", "--url", f"sqlite:///{path}"]
    assert expunge("link", "add", "app", *flags, "--query", "SELECT email, id FROM customers").status == 0
    return path


def lines(*rows):
    return HEADER + "".join(f"{n},2026-11-25,{row}\n" for n, row in enumerate(rows, 1))


def ids(request):
    return [row.value for row in request.ids.all()]


def test_200_mixed_tickets_with_only_addresses_become_200_right_requests(
    load, app, workspace, support, officer, expunge
):
    kinds = [
        ("Please delete my data", "", "erasure"),
        ("Auskunft nach Art. 15", "", "access"),
        ("Bonjour", "rectification", "correction"),
        ("Send my data, then delete it", "", "both"),
        ("Limitación del tratamiento", "vip", "restriction"),
        ("Bezwaar", "", "objection"),
        ("Don't delete my account, just send my data", "", "unclear"),
    ]
    laws = [
        ("Germany", "gdpr", date(2026, 12, 10)),
        ("California", "ccpa", date(2026, 12, 24)),
        ("Brasil", "lgpd", date(2026, 11, 25)),
    ]
    languages = [("Deutsch", "de"), ("pt-BR", "pt"), ("", "en"), ("French", "fr"), ("nl", "nl")]
    cases = list(zip(range(200), cycle(kinds), cycle(laws), cycle(languages)))
    table = [["Id", "Requester email", "Subject", "Tags", "Region", "Language", "Created at"]]
    table += [
        [n, f"PERSON{n}@example.org", *kind[:2], law[0], lang[0], "2026-11-10 09:00"]
        for n, kind, law, lang in cases
    ]
    ran = load(text(table), "--confirm", "--as", "sam")
    assert (ran.status, ran.json["counts"]["new"]) == (0, 200)
    requests = list(ErasureRequest.objects.order_by("pk"))
    for (n, kind, law, language), row, request in zip(cases, ran.json["rows"], requests, strict=True):
        assert (request.kind, request.regime, request.due, request.language) == (
            kind[2],
            *law[1:],
            language[1],
        )
        assert (row["accounts"], ids(request)) == ([f"user:c{n}"], [f"email:person{n}@example.org"])
        assert not request.confirmed_ids()
        remembered = LinkedId.objects.filter(request=request).values_list("pseudonym", flat=True)
        assert list(remembered) == workspace.pseudonyms([f"user:c{n}"])
        intake.confirm_identity(actor=support, request=request, method="email")
        assert list(requester.target(request).following_links(workspace).links["ids"]) == [f"user:c{n}"]

    for n in (0, 1, 250):
        remember(workspace, f"user:c{n}")
    assert expunge("request", "submit", requests[0].reference, "--as", "sam").status == 0
    requests[0].refresh_from_db()
    decisions.approve(actor=officer, request=requests[0])
    running.wait(requests[0])
    assert [held(workspace, f"user:c{n}")[0] for n in (0, 1, 250)] == [0, 1, 1]


def test_the_preview_says_whose_each_address_is(load, app):
    people = [
        "person1@example.org,",
        "home@example.org,",
        "new@example.org,",
        "person2@example.org,c3",
        ",c1",
    ]
    found = load(lines(*people), "--confirm").json["rows"]
    assert [(row["link"], row["accounts"], row["status"]) for row in found[:3]] == [
        ("one", ["user:c1"], "new"),
        ("several", ["user:x", "user:y"], "needs_id"),
        ("none", [], "needs_id"),
    ]
    mixed = ErasureRequest.objects.get(ticket="4")
    assert ids(mixed) == ["user:c3", "email:person2@example.org"]
    assert "another address" in found[3]["cautions"][0]
    assert mixed.notes.get().text == found[3]["cautions"][0]
    assert found[4]["duplicate_of"] == "row 2"


def test_a_failed_link_is_unknown_and_the_clock_still_starts(load, app):
    app.write_text("not a database" * 100)
    ran = load(lines("person1@example.org"), "--confirm")
    assert (ran.json["rows"][0]["link"], "app could not be asked" in ran.json["warnings"][0]) == (
        "unknown",
        True,
    )
    assert ids(ErasureRequest.objects.get()) == ["email:person1@example.org"]


def test_more_rows_ask_the_link_and_the_database_no_more_often(load, app, monkeypatch):
    asked, rows = [], LinkQuery.rows
    monkeypatch.setattr(
        LinkQuery, "rows", lambda *given: asked.append(len(connection.atomic_blocks)) or rows(*given)
    )
    outside = len(connection.atomic_blocks)
    load(lines(*(f"person{n}@example.org" for n in range(60))), "--confirm")
    assert asked == [outside]
    counts = []
    for size in (3, 60):
        with CaptureQueriesContext(connection) as queries:
            load(lines(*(f"person{n}@example.org" for n in range(size))), "--confirm")
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_importing_again_fills_in_what_was_missing(load):
    load(lines(",c1", ""), "--confirm")
    fuller = lines("ana@example.org,c1,access ccpa,de", "bo@example.org")
    assert load(fuller).json["rows"][0]["fills"] == ["email", "kind", "regime", "language"]
    assert not logged("request.id_added")
    load(fuller, "--confirm")
    first, second = ErasureRequest.objects.order_by("pk")
    assert (first.kind, first.regime, first.language, first.due) == ("access", "ccpa", "de", date(2027, 1, 8))
    assert (ids(first), ids(second)) == (["user:c1", "email:ana@example.org"], ["email:bo@example.org"])
    assert (len(logged("request.id_added")), len(logged("request.edited")), first.confirmed_ids()) == (
        2,
        1,
        (),
    )
    assert [row["fills"] for row in load(fuller, "--confirm").json["rows"]] == [[], []]


def test_importing_again_keeps_what_was_stated_corrected_removed_or_submitted(load, support):
    load(
        lines("a@example.org", ",c2,erasure gdpr,en", ",c3", ",c4,erasure", ",c5"),
        "--confirm",
        "--set",
        "5:regime=gdpr",
    )
    corrected, _, _, submitted, _ = ErasureRequest.objects.order_by("pk")
    for regime in ("lgpd", "gdpr"):
        editing.edit(actor=support, request=corrected, regime=regime)
    intake.remove_id(actor=support, request=corrected, row=corrected.ids.get().pk)
    intake.confirm_and_submit(actor=support, request=submitted, method="login")
    again = lines(
        "a@example.org,,ccpa", ",c2,access ccpa,de", ",other,access", "d@example.org,c4", ",c5,ccpa"
    )
    found = load(again, "--confirm").json["rows"]
    assert [row["fills"] for row in found] == [[]] * 5
    assert "kind is access" in found[1]["cause"]
    assert "not this ID" in found[2]["cause"]
    assert ErasureRequest.objects.get(ticket="4").state == "awaiting_approval"


@pytest.mark.parametrize(
    "flags", [("--set", "9:kind=access"), ("--set", "1:kind=all"), ("--set", "1=access")]
)
def test_a_wrong_choice_opens_nothing(load, flags):
    assert load(lines(",c1"), "--confirm", *flags).status in (1, 2)
    assert not ErasureRequest.objects.exists()


def test_a_later_fallback_settles_silence_but_not_doubt(load):
    load(lines(",c1", ",c2,delete_card"), "--confirm")
    found = load(lines(",c1", ",c2"), "--confirm", "--kind", "erasure").json["rows"]
    assert [row["kind"] for row in found] == ["erasure", "unclear"]
