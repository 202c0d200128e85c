import re
from datetime import date

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from console.desk.models import ErasureRequest
from console.desk.requests import intake
from console.desk.tickets import columns, importing, tables
from tests.desk.tickets.files import HEADER, ZENDESK, rows, xlsx
from tests.support import at_once, logged

TWO = ZENDESK + "1,900,cust-1,2026-11-25 10:00,2026-11-26\n2,901,,2026-11-25 10:00,\n"
URL = "/requests/import/"
OPTIONS = {"regime": "gdpr", "language": "en", "time_zone": "UTC", "helpdesk": "zendesk"}


def statuses(ran):
    return [row[3] for row in rows(ran)]


def test_a_preview_opens_nothing(load):
    assert statuses(load(TWO)) == ["new", "needs_id"]
    assert not ErasureRequest.objects.exists()


def test_requests_are_opened_unconfirmed_with_their_clocks_running(load, expunge, workspace, support):
    workspace.holiday_calendar = "GB-ENG"
    workspace.save()
    assert load(TWO, "--confirm", "--as", "sam", "--regime", "uk-gdpr", "--kind", "both").status == 0
    first, second = ErasureRequest.objects.order_by("pk")
    for each in (first, second):
        assert (each.state, each.verification, each.kind, each.authors) == ("open", "", "both", ["staff:sam"])
        assert (each.due, each.calendar) == (date(2026, 12, 29), "GB-ENG")
    assert list(first.ids.values_list("value", "confirmed")) == [("user:cust-1", False)]
    assert [(entry.reference, entry.subjects.split()) for entry in logged("request.opened")] == [
        (first.reference, workspace.pseudonyms(["user:cust-1"])),
        (second.reference, []),
    ]
    assert expunge("audit", "check").status == 0


def test_a_second_import_changes_nothing_even_with_other_columns(load):
    load(TWO, "--confirm")
    mapped = xlsx(
        [["Privacy cases"], ["Nr", "Who", "When"], [1, "cust-1", "2026-11-25"], [2, "x", "2026-11-25"]]
    )
    again = load(
        mapped, "--confirm", "--map", "ticket=nr", "--map", "identifier=Who", "--map", "received=When"
    )
    assert statuses(again) == statuses(load(TWO, "--confirm")) == ["already_imported"] * 2
    assert again.json["rows"][1]["reference"] in again.json["rows"][1]["cause"]
    assert ErasureRequest.objects.count() == len(logged("request.opened")) == 2


def test_two_imports_at_once_open_each_ticket_once(support):
    export = columns.pick(tables.read(TWO.encode()), {})
    results = at_once(*[lambda: importing.import_tickets(actor=support, export=export, confirm=True)] * 2)
    assert sorted(len(result.opening) for result in results) == [0, 2]
    assert ErasureRequest.objects.count() == 2


def test_the_same_number_in_another_helpdesk_or_workspace_is_another_ticket(load, elsewhere):
    load(TWO, "--confirm")
    assert statuses(load("Ticket ID,Unique external ID,Created time\n1,b,2026-03-17\n")) == ["new"]
    assert statuses(load(TWO, "--helpdesk", "Second Zendesk")) == ["new", "needs_id"]
    assert statuses(load(TWO, "--workspace", "elsewhere")) == ["new", "needs_id"]


def test_a_ticket_opened_by_hand_counts_and_duplicates_are_only_noted(load, support):
    typed = intake.open_request(actor=support, ids=["user:a"], ticket="#help-1")
    lines = ["HELP-1,a", "2,a", "3,b", "4,b", "4,b", "4,c"]
    ran = load(HEADER + "".join(f"{line},2026-03-17\n" for line in lines), "--confirm")
    assert statuses(ran) == ["already_imported", "new", "new", "new", "already_imported", "error"]
    assert [row["duplicate_of"] for row in ran.json["rows"][1:4]] == [typed.reference, None, "row 4"]
    assert ErasureRequest.objects.count() == 4


def test_an_auditor_cannot_import(load, auditor):
    assert load(TWO, "--confirm", "--as", "aude").status == 1
    assert not ErasureRequest.objects.exists()


@pytest.fixture
def client(signed_in, support):
    return signed_in(support)


def upload(client, content):
    return client.post(URL, {"file": SimpleUploadedFile("tickets.csv", content.encode())})


def go_on(client, page, **fields):
    carried = re.search(r'name="carried" value="([^"]+)"', page.text)[1]
    return client.post(URL, {"carried": carried, **fields}, follow=True)


def test_the_browser_asks_for_columns_and_the_date_order(client):
    page = upload(client, "Nr,Who,When\n1,cust-1,03/04/2026\n")
    page = go_on(client, page, ticket="Nr", identifier="Who", received="When")
    assert list(page.context["form"].errors) == ["date_order"]
    page = go_on(client, page, **OPTIONS, date_order="dmy")
    go_on(client, page, **OPTIONS, date_order="dmy", confirm="yes")
    assert ErasureRequest.objects.get().received == date(2026, 4, 3)


def test_settings_changed_after_the_preview_are_previewed_first(client):
    page = go_on(client, upload(client, TWO), **OPTIONS | {"regime": "ccpa"}, confirm="yes")
    assert page.context["changed"]
    assert not ErasureRequest.objects.exists()


def test_a_preview_is_bound_to_its_user_and_expires(client, signed_in, officer, travel, settings):
    settings.IDLE_MINUTES = 60
    page = upload(client, TWO)
    assert go_on(signed_in(officer), page, **OPTIONS, confirm="yes").redirect_chain == [(URL, 302)]
    assert client.post(URL, {"carried": "v1.é"}, follow=True).redirect_chain == [(URL, 302)]
    travel(minutes=31)
    assert go_on(client, page, **OPTIONS, confirm="yes").redirect_chain == [(URL, 302)]
    assert not ErasureRequest.objects.exists()


def test_a_large_upload_stays_out_of_files_and_the_session(client, monkeypatch):
    monkeypatch.setattr("django.core.files.uploadhandler.TemporaryUploadedFile", None)
    before = dict(client.session)
    content = "Ticket,External ID,Date,Text\n1,a,2026-03-17," + "x" * 3 * 2**20
    assert len(upload(client, content).context["result"].opening) == 1
    assert tables.MAX_BYTES_IN_WORDS in upload(client, content * 12).text
    assert dict(client.session) == before


def test_corrections_are_kept_from_page_to_page(client):
    content = "Ticket,External ID,Date,Status\n" + "".join(
        f"{n},c{n},2026-03-17,Open\n" for n in range(2, 203)
    )
    options = OPTIONS | {"helpdesk": "other"}
    page = upload(client, content + "203,c,2026-03-17,Solved\n")
    first = {"kind-2": "access", "regime-2": "ccpa", "kind-3": "unclear", "out-3": "on"}
    page = go_on(client, page, **options, **first, turn="2")
    assert [each["row"].line for each in page.context["rows"]] == [202, 203]
    go_on(client, page, **options, **{"kind-203": "erasure", "language-203": "de"}, confirm="yes")
    found = {
        row[0]: row[1:] for row in ErasureRequest.objects.values_list("ticket", "kind", "regime", "language")
    }
    assert (len(found), "3" in found) == (201, False)
    assert [found[each] for each in ("2", "4", "203")] == [
        ("access", "ccpa", "en"),
        ("unclear", "gdpr", "en"),
        ("erasure", "gdpr", "de"),
    ]
