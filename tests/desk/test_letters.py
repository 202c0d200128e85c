import pytest

from console.erasure import holds
from memory.sources.findings import Code, Finding
from tests.support import converse, logged, remember


@pytest.fixture
def letter(expunge):
    return lambda request: expunge("request", "letter", request.reference, "--json").json


def test_completion_gives_the_real_counts_and_nothing_personal(expunge, workspace, erased, letter, settings):
    expunge("workspace", "set", "--organisation", "Invented Ltd", "--contact", "privacy@example.com")
    remember(workspace, "user:cust-9")
    converse(workspace, "user:cust-9", "c-1")
    request = erased("user:cust-9", mentions=["Mira Invented"])
    written = letter(request)
    assert (written["kind"], written["cautions"]) == ("completion", [])
    for said in (
        "1 file, 1 conversation",
        "A member record lists your account identifiers.",
        "misses paraphrase",
        "until they expire.",
        "Invented Ltd\nprivacy@",
    ):
        assert said in written["text"]
    assert not any(private in written["text"] for private in ("cust-9", "Mira", "Likes tea"))
    settings.BACKUP_DAYS_SET, settings.BACKUP_DAYS = True, 35
    assert "within 35 days" in letter(request)["text"]
    assert len(logged("request.letter_viewed")) == 2


def test_an_untrue_letter_is_refused(expunge, submitted, erased, letter, workspace):
    remember(workspace, "user:a")
    waiting, done, empty = submitted("user:c"), erased("user:a"), erased("user:b")
    assert letter(empty)["kind"] == "nothing-held"
    for request, kind in [
        (waiting, "completion"),
        (waiting, "extension"),
        (done, "nothing-held"),
        (empty, "completion"),
    ]:
        assert "would not be true" in expunge("request", "letter", request.reference, "--kind", kind).err


def test_a_hold_cites_its_exception_and_not_its_reason(workspace, officer, erased, letter):
    remember(workspace, "user:a")
    holds.place(actor=officer, identifier="user:a", reason="Invented dispute")
    written = letter(erased("user:a"))
    assert written["kind"] == "partial"
    assert "We are keeping 1 file" in written["text"]
    assert "legal claims (Article 17(3)(e) of the GDPR)" in written["text"]
    assert "Invented dispute" not in written["text"]


UNDELETABLE, ATTESTED = Finding(Code.UNDELETABLE, "conversations", 2), Finding(Code.ATTESTED, name="T-1")


@pytest.mark.parametrize(
    ("result", "findings", "said"),
    [
        ("attested", [Finding(Code.UNCHECKABLE)], "We could not check for ourselves"),
        ("unsupported", [UNDELETABLE], "could not delete 2 conversations"),
        ("attested", [UNDELETABLE, ATTESTED], "The deletion of 2 conversations was confirmed by"),
        ("failed", [Finding(Code.FAULT)], "may remain. This is a technical limit, not a legal exception"),
    ],
)
def test_a_source_that_was_not_verified_is_never_nothing_held(erased, letter, result, findings, said):
    request = erased("user:a")
    request.erasure.results.create(name="vendor", label="our chat supplier", result=result, findings=findings)
    written = letter(request)
    assert written["kind"] == "partial"
    assert said in written["text"]
    assert "In our chat supplier: " in written["text"]
    assert written["systems"] == ["builtin", "vendor"]
    assert not any(word in written["text"] for word in ("Article 17", "builtin", "vendor"))


@pytest.mark.parametrize(
    ("regime", "regulator"),
    [("gdpr", "Article 77"), ("uk-gdpr", "ICO"), ("ccpa", "Privacy Protection Agency"), ("lgpd", "ANPD")],
)
def test_a_refusal_names_its_exception_a_regulator_and_a_court(expunge, submitted, letter, regime, regulator):
    request = submitted("user:a", regime=regime)
    reject = ("request", "reject", request.reference, "--reason", "legal_exception")
    assert "which legal exception" in expunge(*reject).err
    expunge(*reject, "--exception", "legal_duty")
    text = letter(request)["text"]
    assert all(said in text for said in ("a legal duty", regulator, "in court"))
    assert ("Article 17(3)(b)" in text) == ("gdpr" in regime)


def test_a_completed_request_leads_to_its_letter_and_records_it(erased, signed_in, support):
    page, client = f"/requests/{erased('user:a').reference}/", signed_in(support)
    assert f"{page}letters/nothing-held/" in client.get(page).text
    assert "Record that it was sent" in client.get(f"{page}letters/nothing-held/").text
    assert "would not be true" in client.get(f"{page}letters/acknowledgement/", follow=True).text
    assert client.get(f"{page}letters/acknowledgement/").url == page
    assert client.get(f"{page}letters/poem/").status_code == 404
    done = client.post(f"{page}answered/", {"sent_on": support.workspace.today()}, follow=True)
    assert "The reply was sent on" in done.text


@pytest.mark.parametrize("kind", ["access", "both"])
def test_an_access_letter_says_that_a_copy_is_provided(workspace, erased, letter, kind):
    remember(workspace, "user:a")
    request = erased("user:a")
    request.kind = kind
    request.save()
    text = letter(request)["text"]
    assert "A copy of your data is provided" in text
    assert ("We erased" in text) == (kind == "both")
    request.packages.create(
        partial=True, sources=[{"notes": ["It is down."]}], collected_at=request.closed_at
    )
    written = letter(request)
    assert written["kind"] == "partial"
    assert "The copy is incomplete" in written["text"]


def test_an_access_letter_warns_until_its_package_is_downloaded(expunge, erased, letter, tmp_path):
    expunge("workspace", "set", "--organisation", "Invented Ltd")
    request = erased("user:a", kind="access")
    [caution] = letter(request)["cautions"]
    assert "Nobody has downloaded the package" in caution
    expunge("request", "package", request.reference, "--output", tmp_path / "copy.zip")
    assert letter(request)["cautions"] == []
