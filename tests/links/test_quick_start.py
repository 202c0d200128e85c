"""The quick-start agent on PostgreSQL, from the shell."""

import pytest

from tests import quick_start


@pytest.fixture
def shop(expunge, support, officer):
    with quick_start.shop() as shop:
        settings = [f"url={shop.app.url}", "namespace=memories.{id}", "label=our shop assistant"]
        added = expunge(
            "source", "add", "agent", "--kind", "langgraph", *(f"--set={each}" for each in settings)
        )
        assert ("0 of 9 conversations can be tied to a person" in added.out, "Working" in added.out) == (
            True,
            False,
        )
        yield shop


def test_with_two_links_an_address_ends_complete(shop, expunge):
    for name, (start, end, query) in quick_start.LINKS.items():
        expunge("link", "add", name, "--from", start, "--to", end, "--url", shop.app.url, "--query", query)
    assert expunge("source", "check", "--json").json["sources"][0]["coverage"] == {
        "owned": 18,
        "shared": 0,
        "unattributed": 0,
    }
    opened = expunge("request", "open", "ana@example.org", "--verified", "email", "--as", "sam", "--json")
    assert (opened.status, opened.json["matches"], shop.rows_with("zq9ana") > 0) == (0, [], True)
    done = expunge("request", "approve", opened.json["reference"], "--as", "olga", "--wait", "--json")
    assert (done.json["outcome"], shop.rows_with("zq9ana")) == ("complete", 0)
    assert [shop.messages(user) for user in quick_start.PEOPLE] == [[0] * 3, [4] * 3, [4] * 3]


@pytest.mark.parametrize(
    ("typed", "why"),
    [("ana@example.org", "could not tie your e-mail"), ("user:cust-1", "cannot tie to any person")],
)
def test_without_the_links_it_ends_partial_and_the_letter_says_why(shop, expunge, typed, why):
    reference = expunge("request", "open", typed, "--verified", "email", "--as", "sam", "--json").json[
        "reference"
    ]
    expunge("request", "submit", reference, "--as", "sam")
    assert (
        expunge("request", "approve", reference, "--as", "olga", "--wait", "--json").json["outcome"]
        == "partial"
    )
    text = expunge("request", "letter", reference, "--json").json["text"]
    assert (why in text, "nothing left" in text, shop.messages("cust-1")) == (True, False, [4] * 3)
