import csv
import hashlib
import html
import re
from datetime import date, datetime
from itertools import count
from statistics import median

import pytest

from console.accounts import access, workspaces
from console.desk.models import ErasureRequest
from console.desk.requests import decisions, intake, running

PERIOD = ["--from", "2025-01-01", "--to", "2025-03-31"]


@pytest.fixture
def quarter(operator, elsewhere):
    workspaces.configure(actor=operator, time_zone="America/Los_Angeles")
    numbers = count()

    def add(received, state="open", closed=None, workspace=operator.workspace, **more):
        ErasureRequest.objects.create(
            workspace=workspace,
            reference=f"R-{next(numbers)}",
            state=state,
            received=date.fromisoformat(received),
            closed_at=closed and datetime.fromisoformat(f"{closed}:00Z"),
            **{"due": date(2025, 2, 3)} | more,
        )

    add("2025-01-01", "completed", "2025-02-04T07", outcome="complete", ticket="=1+1")  # Still the 3rd there.
    add("2025-01-02", "completed", "2025-02-04T08", outcome="partial")
    add("2025-01-03", "rejected", "2025-01-05T20", refusal="excessive", kind="access")
    add("2025-01-31", "cancelled", "2025-01-31T20")
    add("2025-03-31")
    add("2025-03-01", "needs_attention", outcome="partial", due=date(2999, 1, 1))
    add("2024-12-31")
    add("2025-04-01")
    add("2025-01-10", cause="returned")
    add("2025-01-10", workspace=elsewhere)


def read(data):
    return list(csv.DictReader(data.decode("utf-8-sig").splitlines()))


def test_the_figures_cover_what_people_asked_in_the_period(quarter, expunge):
    report = expunge("report", *PERIOD, "--json").json
    assert report["total"] == {
        "received": 6,
        "completed": 1,
        "partial": 1,
        "refused": 1,
        "cancelled": 1,
        "open": 2,
        "late": 2,
        "median_days": 33,
        "on_word": 0,
    }
    months = [(each["month"], each["received"], each["median_days"]) for each in report["months"]]
    assert months == [("2025-01", 4, 33), ("2025-02", 0, None), ("2025-03", 2, None)]
    assert [each["received"] for each in report["kinds"]] == [5, 1, 0]
    assert "2025-02" in expunge("report", *PERIOD).out


def test_the_page_and_the_shell_write_the_same_files(quarter, expunge, auditor, signed_in, tmp_path):
    client, query = signed_in(auditor), "?since=2025-01-01&until=2025-03-31"
    for name, flags in [("report", []), ("requests", ["--requests"])]:
        expunge("report", *PERIOD, "--output", tmp_path / name, *flags)
        assert client.get(f"/audit/report/{name}.csv{query}").getvalue() == (tmp_path / name).read_bytes()
    assert read((tmp_path / "report").read_bytes())[-1]["received"] == "6"
    rows = read((tmp_path / "requests").read_bytes())
    assert [(row["ticket"], row["closed"], row["late"]) for row in rows[:2]] == [
        ("'=1+1", "2025-02-03", "no"),
        ("", "2025-02-04", "yes"),
    ]


def test_each_figure_leads_to_exactly_its_requests(quarter, auditor, signed_in):
    client = signed_in(auditor)
    page = client.get("/audit/report/?since=2025-01-02&until=2025-03-30").text  # It cuts two months short.
    link = r'href="(/audit/report/requests/[^"]*)"(?:>| aria-label=")([\d.]+)'
    figures = {(html.unescape(url), float(value)) for url, value in re.findall(link, page)}
    assert len(figures) > 20
    assert 'aria-label="1 late in January 2025"' in page
    for url, value in figures:
        listed = client.get(url)
        rows = read(client.get(url.replace("requests/", "requests.csv")).getvalue())
        assert re.findall('href="/requests/([^/]+)/"', listed.text) == [row["reference"] for row in rows]
        days = [row.days_to_close for row in listed.context["page"]]
        assert (median(days) if "median" in url else len(rows)) == value, url
    assert client.get("/audit/report/requests/?figure=nothing").status_code == 400


def test_lists_say_how_late_a_request_is(quarter, auditor, signed_in):
    client, query = signed_in(auditor), "?until=2025-01-31&since=2025-01-01&figure=late"
    for url in ("/audit/report/requests/", "/audit/report/sample/"):
        assert re.findall(r"\d+ days? late", client.get(url + query).text) == ["1 day late"]
    [row] = read(client.get(f"/audit/report/requests.csv{query}").getvalue())
    assert (row["reference"], row["days_late"]) == ("R-1", "1")


def test_a_reply_after_the_due_date_is_late_though_the_work_was_not(quarter, expunge, tmp_path):
    ErasureRequest.objects.filter(reference="R-0").update(answered_on=date(2025, 2, 4))
    expunge("report", *PERIOD, "--requests", "--output", tmp_path / "rows")
    row = read((tmp_path / "rows").read_bytes())[0]
    assert (row["closed"], row["answered"], row["late"]) == ("2025-02-03", "2025-02-04", "yes")


def test_the_sample_follows_its_stated_rule_and_holds_every_request_of_concern(
    quarter, workspace, expunge, auditor, signed_in, tmp_path
):
    plain = {"workspace": workspace, "received": date(2025, 2, 1), "due": date(2999, 1, 1)}
    ErasureRequest.objects.bulk_create(ErasureRequest(reference=f"R-X{n}", **plain) for n in range(200))
    client, query = signed_in(auditor), "?since=2025-01-01&until=2025-03-31&seed=4711"
    every = [row["reference"] for row in read(client.get(f"/audit/report/requests.csv{query}").getvalue())]
    drawn = sorted(every, key=lambda each: hashlib.sha256(f"4711:{each}".encode()).hexdigest())[:25]
    file = client.get(f"/audit/report/sample.csv{query}").getvalue()
    chosen = {row["reference"]: row["chosen"] for row in read(file)}
    concerns = {"R-1": "late partial", "R-2": "refused", "R-4": "late"}
    assert chosen == concerns | {each: f"drawn {concerns.get(each, '')}".strip() for each in drawn}
    page = client.get(f"/audit/report/sample/{query}").text
    assert [each for each in every if f"/requests/{each}/" in page] == list(chosen)
    expunge("report", *PERIOD, "--sample", "4711", "--output", tmp_path / "sample")
    assert (tmp_path / "sample").read_bytes() == file
    assert client.get("/audit/report/sample/?seed=x").status_code == 400


def test_self_approval_is_marked(operator, signed_in, auditor):
    workspaces.configure(actor=operator, self_approval=True)
    alone = access.as_operator(operator.workspace)
    request = intake.open_request(actor=alone, ids=["user:a"], verified="login")
    decisions.approve(actor=alone, request=request)
    running.wait(request)
    [row] = read(signed_in(auditor).get("/audit/report/requests.csv").getvalue())
    assert (row["state"], row["self_approved"]) == ("completed", "yes")
    [row] = read(signed_in(auditor).get("/audit/report/sample.csv").getvalue())
    assert row["chosen"] == "drawn self-approved"


def test_an_empty_or_impossible_period_says_so(expunge, auditor, support, signed_in):
    assert "No requests were received" in signed_in(auditor).get("/audit/report/").text
    assert signed_in(auditor).get("/audit/report/report.csv?since=2025-02-30").status_code == 400
    assert "before the first" in expunge("report", "--from", "2025-02-01", "--to", "2025-01-01").err
    assert expunge("report", "--from", "03/04/2025").status == 2
    assert expunge("report", "--as", "sam").status == 1
