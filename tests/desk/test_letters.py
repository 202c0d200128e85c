"""Letters: their kind, their facts and what they must leave out. The sentences are free to change."""

import pytest

from console.desk.letters import wording
from console.desk.requests.deadlines import written
from console.erasure import holds
from memory.sources.findings import Code, Finding
from tests.support import converse, logged, remember

SUPPLIER = "our chat supplier"
UNDELETABLE, ATTESTED = Finding(Code.UNDELETABLE, "conversations", 2), Finding(Code.ATTESTED, name="T-1")


@pytest.fixture
def letter(expunge):
    return lambda request: expunge("request", "letter", request.reference, "--json").json


@pytest.fixture
def ended(erased, letter):
    """The letter of an erasure in which one more source ended with this result and these findings."""

    def ended(result, *findings):
        request = erased("user:a")
        request.erasure.results.create(name="vendor", label=SUPPLIER, result=result, findings=list(findings))
        return letter(request)

    return ended


def about_supplier(letter):
    return next(paragraph for paragraph in letter["text"].split("\n\n") if SUPPLIER in paragraph)


def test_completion_gives_the_real_counts_and_nothing_personal(expunge, workspace, erased, letter, settings):
    expunge("workspace", "set", "--organisation", "Invented Ltd", "--contact", "privacy@example.com")
    remember(workspace, "user:cust-9")
    converse(workspace, "user:cust-9", "c-1")
    request = erased("user:cust-9", mentions=["Mira Invented"])
    made = letter(request)
    assert (made["kind"], made["cautions"], made["systems"]) == ("completion", [], ["builtin"])
    facts = (
        request.reference,
        written(request.received),
        "1 file",
        "1 conversation",
        "1 list of your account identifiers",
    )
    assert [fact for fact in facts if fact not in made["text"]] == []
    assert all(limit in made["text"] for limit in ("paraphrase", "backups"))
    assert made["text"].splitlines()[-2:] == ["Invented Ltd", "privacy@example.com"]
    assert not any(absent in made["text"] for absent in ("cust-9", "Mira", "Likes tea", "expire, within"))
    settings.BACKUP_DAYS_SET, settings.BACKUP_DAYS = True, 35
    assert "35 days" in letter(request)["text"]
    assert [entry.details["kind"] for entry in logged("request.letter_viewed")] == ["completion"] * 2


def test_an_untrue_letter_is_refused(expunge, submitted, erased, letter, workspace):
    remember(workspace, "user:a")
    waiting, done, empty = submitted("user:c"), erased("user:a"), erased("user:b")
    assert letter(empty)["kind"] == "nothing-held"
    untrue = [(waiting, "completion"), (waiting, "extension"), (done, "nothing-held"), (empty, "completion")]
    for request, kind in untrue:
        ran = expunge("request", "letter", request.reference, "--kind", kind)
        assert (ran.status, ran.out) == (1, "")
    assert [entry.details["reason"] for entry in logged("action.refused")] == ["no_letter"] * len(untrue)


def test_a_hold_cites_its_exception_and_not_its_reason(workspace, officer, erased, letter):
    remember(workspace, "user:a")
    hold = holds.place(actor=officer, identifier="user:a", reason="Invented dispute")
    made = letter(erased("user:a"))
    assert made["kind"] == "partial"
    assert all(fact in made["text"] for fact in ("1 file", "Article 17(3)(e)"))
    assert not any(absent in made["text"] for absent in ("Invented dispute", hold.reference))


def test_a_source_that_was_not_verified_is_never_nothing_held(ended):
    letters = [
        ended("attested", Finding(Code.UNCHECKABLE)),
        ended("unsupported", UNDELETABLE),
        ended("attested", UNDELETABLE, ATTESTED),
        ended("failed", Finding(Code.FAULT)),
    ]
    for made in letters:
        assert (made["kind"], made["systems"]) == ("partial", ["builtin", "vendor"])
        assert not any(absent in made["text"] for absent in ("Article 17", "builtin", "vendor", "T-1"))
    accounts = [about_supplier(made) for made in letters]
    assert ["2 conversations" in account for account in accounts] == [False, True, True, False]
    assert [str(wording.GAPS[Code.FAULT]) in each for each in accounts] == [False, False, False, True]
    # Each ending reads differently from the others, from a verified source and from one with no findings.
    assert len({*accounts, about_supplier(ended("verified")), about_supplier(ended("attested"))}) == 6


@pytest.mark.parametrize(
    ("regime", "regulator"),
    [("gdpr", "Article 77"), ("uk-gdpr", "ICO"), ("ccpa", "Privacy Protection Agency"), ("lgpd", "ANPD")],
)
def test_a_refusal_names_its_exception_a_regulator_and_a_court(expunge, submitted, letter, regime, regulator):
    request = submitted("user:a", regime=regime)
    reject = ("request", "reject", request.reference, "--reason", "legal_exception")
    assert (expunge(*reject).status, letter(request)["kind"]) == (1, "acknowledgement")
    expunge(*reject, "--exception", "legal_duty")
    made = letter(request)
    assert made["kind"] == "refusal"
    assert all(fact in made["text"] for fact in ("legal duty", regulator, "court"))
    assert ("Article 17(3)(b)" in made["text"]) == ("gdpr" in regime)


def test_a_completed_request_leads_to_its_letter_and_records_it(expunge, erased, signed_in, support):
    request, client, today = erased("user:a"), signed_in(support), support.workspace.today()
    page = f"/requests/{request.reference}/"
    assert f"{page}letters/nothing-held/" in client.get(page).text
    assert f"{page}answered/" in client.get(f"{page}letters/nothing-held/").text
    assert client.get(f"{page}letters/acknowledgement/").url == page
    assert client.get(f"{page}letters/poem/").status_code == 404
    assert client.post(f"{page}answered/", {"sent_on": today}).status_code == 302
    assert expunge("request", "letter", request.reference, "--json").json["sent_on"] == str(today)


@pytest.mark.parametrize("kind", ["access", "both"])
def test_an_access_letter_tells_of_the_copy_and_of_its_gaps(workspace, erased, letter, kind):
    remember(workspace, "user:a")
    request = erased("user:a")
    assert "cover sheet" not in letter(request)["text"]
    request.kind = kind
    request.save()
    whole = letter(request)
    assert (whole["kind"], "cover sheet" in whole["text"]) == ("completion", True)
    assert ("1 file" in whole["text"]) == (kind == "both")
    request.packages.create(
        partial=True, sources=[{"notes": ["It is down."]}], collected_at=request.closed_at
    )
    made = letter(request)
    assert (made["kind"], "incomplete" in made["text"], "incomplete" in whole["text"]) == (
        "partial",
        True,
        False,
    )
    assert "It is down." not in made["text"]


def test_an_access_letter_warns_until_its_package_is_downloaded(expunge, erased, letter, tmp_path):
    expunge("workspace", "set", "--organisation", "Invented Ltd")
    request = erased("user:a", kind="access")
    assert len(letter(request)["cautions"]) == 1
    expunge("request", "package", request.reference, "--output", tmp_path / "copy.zip")
    assert letter(request)["cautions"] == []


def test_a_reply_that_is_still_owed_says_when_the_hold_has_ended(desk, workspace):
    remember(workspace, "user:a")
    hold = desk.hold("user:a")
    request = desk.erase("user:a")
    desk.run("hold", "release", hold["reference"], "--as", "oscar")
    assert "have taken up the erasure" in desk.act("letter", request)["text"]
    desk.approve(workspace.erasurerequest_set.latest("pk").summary())
    assert "have erased the data that it covered" in desk.act("letter", request)["text"]
