import csv
import io
import json
import zipfile
from datetime import date, datetime

import pytest

from console.desk.tickets import tables
from memory.errors import Invalid
from tests.desk.tickets.files import HEADER, RESAVED, rows, text, xlsx
from tests.support import sample

INVENTED = [
    ["Subject", "Ticket", "External ID", "Received"],
    ['Two lines,\nand "quotes"; too', "007", "zoë-1", "2026-03-17 14:07"],
    ["Forget me", "8", "ines@example.org", "2026-03-02"],
]


@pytest.mark.parametrize("name", ["zendesk.csv", "jira.csv", "freshdesk-resaved.csv"])
def test_the_samples_read_as_expected_however_they_are_saved(load, name):
    expected = json.loads(sample("tickets/expected.json").read_text())[name]
    data = sample(f"tickets/{name}").read_bytes()
    assert rows(load(data, "--timezone", "UTC")) == expected
    encoding, separator = ("cp1252", ";") if "resaved" in name else ("utf-8-sig", ",")
    table = [row for row in csv.reader(io.StringIO(data.decode(encoding)), delimiter=separator) if row[1]]
    for way, save in RESAVED.items():
        assert rows(load(save(table))) == expected, way


@pytest.mark.parametrize("way", RESAVED)
def test_saving_a_file_another_way_changes_nothing(load, way):
    ran = load(RESAVED[way](INVENTED))
    assert rows(ran) == [
        ["007", "user:zoë-1", "2026-03-17", "new"],
        ["8", "email:ines@example.org", "2026-03-02", "new"],
    ]
    assert ran.status == 0


def test_exports_pasted_together_may_order_their_columns_differently(load):
    ran = load(HEADER + "1,a,2026-03-17\nExternal ID,Labels,Ticket,Received\nb,x,2,2026-03-18\n")
    assert [row[:2] for row in rows(ran)] == [["1", "user:a"], ["2", "user:b"]]


def test_dates_are_read_in_every_spelling_and_land_in_the_workspace_zone(load, workspace):
    workspace.time_zone = "Asia/Tokyo"
    workspace.save()
    spellings = [
        *("2026-03-17", "2026/3/17", "20260317", "17.03.2026", "17/03/26", "46098", "17 March 2026"),
        *("Tuesday, March 17th, 2026", "17. März 2026", "17 de março de 2026", "17-MAR-26"),
        *("2026-03-16T15:00:00Z", "2026-03-16 08:00:00.5 -0700", "2026-03-17T23:30+09:00", "1773673200"),
        *(
            "1773673200000",
            "16/Mar/26 11:00 AM",
            "17/Mar/26 12:30 AM",
            "46097,75",
            "Mar 16, 2026 at 4:45 p.m.",
        ),
        *("Mon, 16 Mar 2026 16:00:00 GMT+1", "Mon Mar 16 15:00:00 UTC 2026"),
    ]
    table = [["Ticket", "Received"], *enumerate(spellings)]
    found = [row[2] for row in rows(load(text(table), "--timezone", "America/New_York"))]
    assert dict(zip(spellings, found, strict=True)) == dict.fromkeys(spellings, "2026-03-17")


def test_a_doubtful_or_impossible_date_spoils_only_its_row(load):
    wrong = [
        "",
        "March 2026",
        "17 March",
        "31.02.2026",
        "2026-12-21",
        "1999-01-01",
        "2026-03-17 9:00 IST",
        "7",
    ]
    ran = load(text([["Ticket", "Received"], *enumerate([*wrong, "2026-12-20"])]), "--confirm")
    assert [row[3] for row in rows(ran)] == ["error"] * len(wrong) + ["needs_id"]
    assert ran.status == 3


def test_the_date_order_is_proved_or_asked_for(load):
    doubtful = HEADER + "1,a,03/04/2026\n"
    ran = load(doubtful, "--confirm")
    assert (ran.status, "--date-order" in ran.err) == (1, True)
    assert rows(load(doubtful, "--date-order", "mdy"))[0][2:] == ["2026-03-04", "new"]
    assert rows(load(doubtful + "2,b,13/04/2026\n"))[0][2] == "2026-04-03"
    assert rows(load(HEADER + "1,a,04.04.2026\n"))[0][2] == "2026-04-04"
    assert "13/04/2026" in load(doubtful + "2,b,13/04/2026\n", "--date-order", "mdy").err
    assert "04/13/2026" in load(doubtful + "2,b,13/04/2026\n3,c,04/13/2026\n").err


def test_ids_stay_text_and_damage_is_flagged(load):
    uuid = "00000000-0000-4000-8000-00000000000A"
    sound = {"0042": "user:0042", '="007"': "user:007", "12e45": "user:12e45", uuid: f"user:{uuid}"}
    damaged = ["1,23E+11", "1.23e11", "417.0", "1,234", "#REF!", "1-Mar", "a, b", "NULL", "user:"]
    table = [
        ["Ticket", "External ID", "Date"],
        *([n, v, "2026-03-17"] for n, v in enumerate([*sound, *damaged])),
    ]
    found = load(text(table)).json["rows"]
    assert [row["identifier"] for row in found] == [*sound.values(), *[None] * len(damaged)]
    assert damaged[0] in found[len(sound)]["cause"]


def test_a_workbook_cell_is_read_with_its_number_format(load):
    moment = datetime.fromisoformat("2026-03-17T23:30")
    cells = [
        (417, moment),
        (417, date(2026, 3, 17)),
        (417, 46098),
        (123456789012345678, 46098),
        (1.23e11, 46098),
    ]
    table = [["Ticket", "External ID", "Received"], *([n, *each] for n, each in enumerate(cells))]
    ran = load(xlsx(table, {"B2": "000000", "B3": '"cust-"0000'}), "--timezone", "America/New_York")
    assert [row[1:3] for row in rows(ran)] == [
        ["user:000417", "2026-03-18"],
        ["user:cust-0417", "2026-03-17"],
        ["user:417", "2026-03-17"],
        [None, "2026-03-17"],
        [None, "2026-03-17"],
    ]
    assert len(ran.json["warnings"]) == 1


def test_the_helpdesks_own_user_number_and_due_date_are_not_taken(load):
    assert rows(load("Ticket ID,Contact ID,Created time\n1,900,2026-03-17\n"))[0][1] is None
    assert "--map received=COLUMN" in load("Id,Requester id,Due date\n1,900,2026-03-17\n").err


def test_cells_that_may_belong_elsewhere_are_not_trusted(load):
    ran = load("Ticket,Received,External ID,External ID\n1,2026-03-17,a,b\n2,2026-03-17,a,a,b\n")
    assert [row[3] for row in rows(ran)] == ["needs_id", "error"]


def test_what_scripts_and_chats_add_is_ignored(load):
    ran = load("```csv\nTicket,Subject,Date\n4811.0,a\x00b,2026-03-17\n```\n")
    assert rows(ran) == [["4811", None, "2026-03-17", "needs_id"]]


def bomb():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(tables.MAX_UNPACKED + 1))
    return out.getvalue()


@pytest.mark.parametrize(
    ("make", "code"),
    [
        (lambda: b"", "not_a_table"),
        (lambda: b"PK\x03\x04 cut short", "not_a_table"),
        (lambda: b"\xd0\xcf\x11\xe0", "not_a_table"),
        (lambda: b"%PDF-1.7\n\xe2,a,b\n", "not_a_table"),
        (lambda: HEADER.encode() + b"1,a,2026-03-17\n" * 20_001, "too_large"),
        (lambda: bytes(tables.MAX_BYTES + 1), "too_large"),
        (bomb, "too_large"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_its_cause(make, code):
    with pytest.raises(Invalid) as raised:
        tables.read(make())
    assert raised.value.code == code


def test_an_unclosed_quote_is_refused_with_its_line(load):
    ran = load(HEADER + '1,"a,2026-03-17\n2,b,2026-03-17\n')
    assert (ran.status, "line 2" in ran.err) == (1, True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
def test_an_id_with_accents_is_read_exactly_and_only_windows_1252_warns(load, encoding):
    row = ["ÉÈ-9", "2026-03-17", "Löschung meiner Daten"]
    ran = load(text([["Ticket", "External ID", "Received", "Subject"], [0, *row], [1, *row]], encoding))
    assert [each[1] for each in rows(ran)] == ["user:ÉÈ-9"] * 2
    assert len(ran.json["warnings"]) == (encoding == "cp1252")


@pytest.mark.parametrize(("encoding", "name"), [("cp1251", "нина-1"), ("shift_jis", "さとう-1")])
def test_an_id_in_another_legacy_encoding_is_asked_for_and_not_misread(load, encoding, name):
    ran = load(f"{HEADER}1,{name},2026-03-17\n2,cust-2,2026-03-17\n".encode(encoding))
    assert [(row[1], row[3]) for row in rows(ran)] == [(None, "needs_id"), ("user:cust-2", "new")]
