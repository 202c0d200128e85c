"""What the person reads, in each language, and the letters that depend on the law or rest on staff's tasks."""

import re
from datetime import date

import pytest

from console.desk.letters import wording, writing
from console.desk.models import Extension, Refusal, State
from console.desk.requests import decisions, manual_tasks
from console.translations import LANGUAGES
from memory.sources.findings import Code, Finding
from tests.support import converse, remember

ENGLISH_OR_UNFILLED = re.compile(r"\b(?:the|your?|our|and|that|with|January)\b|%\(|[{}]", re.IGNORECASE)
# One file, 1,200 conversations, and 1 January 2026.
FORMS = {
    "de": ("1 Datei und 1.200 Gespräche", "1. Januar 2026"),
    "fr": ("1 fichier et 1\u202f200 conversations", "1er janvier 2026"),
    "es": ("1 archivo y 1.200 conversaciones", "1 de enero de 2026"),
    "pt": ("1 arquivo e 1.200 conversas", "1 de janeiro de 2026"),
    "it": ("1 file e 1.200 conversazioni", "1 gennaio 2026"),
    "nl": ("1 bestand en 1.200 gesprekken", "1 januari 2026"),
}


@pytest.fixture
def write(officer):
    def write(request, **more):
        request.refresh_from_db()
        return writing.write(actor=officer, request=request, **more)

    return write


@pytest.fixture
def worked(submitted, support, officer):
    """A request that staff answered through its tasks."""

    def worked(who, kind):
        request = submitted(who, kind=kind)
        for task in request.tasks.all():
            manual_tasks.close(actor=support, task=task, vendor_reference="CASE-1")
        decisions.approve(actor=officer, request=request)
        return request

    return worked


def changed(request, **fields):
    type(request).objects.filter(pk=request.pk).update(**fields)
    return request


def refused(request, **fields):
    return changed(request, state=State.REJECTED, refusal=Refusal.EXCESSIVE, **fields)


def test_every_kind_of_letter_is_whole_in_every_language(workspace, submitted, erased, worked, write):
    for who in "abe":
        remember(workspace, f"user:{who}")
    partial = changed(erased("user:b"), received=date(2026, 1, 1))
    findings = [Finding(code, "records", 2) for code in (*wording.GAPS, Code.UNDELETABLE, Code.KEPT)]
    counts = {"files": 1, "conversations": 1200}
    partial.erasure.results.create(name="crm", label="CRM", result="failed", counts=counts, findings=findings)
    requests = [
        erased("user:a"),
        erased("user:z"),
        partial,
        changed(submitted("user:c"), kind="unclear"),
        changed(submitted("user:d", regime="pipeda"), extension=Extension.COMPLEX),
        worked("user:e", "restriction"),
        refused(submitted("user:f", regime="us-tx")),
    ]
    for language in LANGUAGES:
        letters = [write(changed(request, language=language)) for request in requests]
        assert {letter.kind for letter in letters} == set(writing.LetterKind) - {writing.LetterKind.PACKAGE}
        text = re.sub(r"\[Complete before sending: .*?]", "", "\n".join(letter.text for letter in letters))
        assert ENGLISH_OR_UNFILLED.findall(text) == []
        assert [form for form in FORMS[language] if form not in text] == []
        assert "Fill in the part in square brackets before you send it." in letters[-1].cautions


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_package_is_in_the_language_of_its_request(workspace, submitted, collect, expunge, language):
    remember(workspace, "user:a")
    converse(workspace, "user:a", "c-1", messages=[{"role": r, "content": "…"} for r in ("system", "user")])
    expunge("retention", "set", "--kind", "memory", "--days", 30, "--confirm")
    files = collect(submitted("user:a", kind="access", language=language))
    for name in ("cover-sheet.html", "your-data.html"):
        page = files[name].decode()
        assert f'<html lang="{language}">' in page
        assert ENGLISH_OR_UNFILLED.findall(re.sub(r"(?s)<(pre|code).*?</\1>|<[^>]*>", " ", page)) == []
    assert "our assistants" in files["manifest.json"].decode()


def test_a_letter_on_staffs_work_claims_no_more_than_their_tasks(workspace, worked, write):
    remember(workspace, "user:a")
    done = worked("user:a", "restriction")
    whole, empty = write(done).text, write(worked("user:z", "correction")).text
    assert all(said in whole for said in ("they restricted", "before we lift", "recipients"))
    assert ("found no data" in empty, "corrected" in empty) == (True, False)
    part = write(changed(done, outcome="partial")).text
    assert ("say what was not done" in part, "they restricted" in part) == (True, False)


def test_the_law_decides_appeals_notices_and_cautions(submitted, write):
    request = submitted("user:a", regime="pipeda")
    assert "complain about this extension" in write(changed(request, extension=Extension.COMPLEX)).text
    for regime, appeal in {"us-va": ["60"], "us-nj": ["45"], "us-ut": []}.items():
        text = write(refused(request, regime=regime)).text
        assert (re.findall(r"To appeal.* (\d+) days", text), "Attorney General" in text) == (appeal, True)
    for regime, lacking in {"us-ia": True, "us-va": False}.items():
        cautions = write(changed(request, regime=regime, kind="correction")).cautions
        assert any("no general right to correction" in each for each in cautions) == lacking


def test_a_sent_letter_stands_as_the_address_goes_and_is_then_said_to_be_deleted(erased, write, settings):
    request = changed(erased("user:a"), addresses=["ann@example.com"])
    letter = write(request)
    assert "e-mail address and our letters to you, encrypted, for 30 days" in letter.text
    request.sent_letters.create(kind=letter.kind, parts=letter.parts, sent_on=request.received)
    settings.REPLY_DAYS = 1
    assert writing.OVERTAKEN not in write(changed(request, addresses=[])).cautions
    request.sent_letters.update(parts=None)
    today = write(request)
    assert "has been deleted" in today.cautions[0]
    assert "We keep our letters to you, encrypted, for 1 day after" in today.text
