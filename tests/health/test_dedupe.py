import random

import pytest

from memory.health import dedupe, similarity
from tests.health.test_similarity import FACT, MORE, dated, entry


def planned(store):
    removals = dedupe.plan(store, similarity.analyse(store))
    return [(removal.entry.number, removal.kept.number, removal.why) for removal in removals]


def test_the_most_recently_edited_copy_stays():
    store = [entry(0, FACT, "2026-09-01", "2025-01-01"), entry(1, FACT, "2026-02-01"), entry(2, FACT, "")]
    assert planned(store) == [(1, 0, "exact"), (2, 0, "exact")]


def test_duplicates_across_files_are_reported_and_stay():
    store = [entry(0, FACT, path="USER.md"), entry(1, FACT), entry(2, FACT + MORE, path="failures.md")]
    found = similarity.analyse(store)
    assert (found.exact, len(found.superseded)) == ([store[:2]], 2)
    assert planned(store) == []


def test_a_successor_in_another_file_does_not_hide_one_in_the_same():
    store = [*dated(FACT, FACT + MORE), entry(2, f"{FACT}{MORE} each day", "2026-05-01", path="USER.md")]
    assert planned(store) == [(0, 1, "superseded")]


def test_copies_and_chains_name_the_entry_that_stays():
    store = dated(FACT, FACT, FACT + MORE, f"{FACT}{MORE} each day", f"{FACT}{MORE} each day")
    assert planned(store) == [
        (0, 4, "superseded"),
        (1, 4, "superseded"),
        (2, 4, "superseded"),
        (3, 4, "exact"),
    ]


def test_a_chain_that_drifts_loses_nothing():
    words = [letter * 3 for letter in "abcdefghijklmnopqrstuvwxyz"]
    store = dated(" ".join(words[:10]), " ".join(words[3:14]), " ".join(words[6:19]))
    assert len(similarity.analyse(store).superseded) == 2
    assert planned(store) == []


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        (FACT, FACT.replace("north", "south")),
        (FACT, FACT.replace("north", "south") + MORE),
        (f"{FACT} for odile", f"{FACT} for bruno{MORE}"),
        (f"{FACT} when cats chase dogs", f"{FACT} when dogs chase cats{MORE}"),
        (f"{FACT} if load < limit", f"{FACT} if load > limit{MORE}"),
        (f"{FACT} <!-- ask first -->", FACT + MORE),
        (f"{FACT}, see Notes.md", f"{FACT}, see notes.md{MORE}"),
        (f"{FACT} on version 3", f"{FACT} on version 3.11{MORE}"),
    ],
)
def test_an_entry_stays_unless_all_that_it_says_is_repeated(older, newer):
    assert planned(dated(older, newer)) == []


@pytest.mark.parametrize("seed", range(10))
def test_whatever_goes_is_still_said_in_its_file_and_project(seed):
    chance = random.Random(seed)
    texts = [FACT]
    for _ in range(80):
        texts.append(chance.choice(texts) + chance.choice(["", " today", " not", " 7", " Odile", MORE]))
    store = [
        entry(
            n,
            text,
            f"2026-01-0{chance.randint(1, 4)}",
            None,
            chance.choice("ab"),
            chance.choice(["", "kiln"]),
        )
        for n, text in enumerate(texts)
    ]
    removals = dedupe.plan(store, similarity.analyse(store))
    gone = {removal.entry for removal in removals}
    assert gone
    for old, kept, _ in removals:
        assert kept not in gone
        assert (kept.path, kept.project) == (old.path, old.project)
        assert kept.text.startswith(old.text)
        assert kept.last >= old.last
        assert kept.text.count(" not") == old.text.count(" not")


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        (
            "The worker retries the job when status != done.",
            "The worker retries the job when status = done. It logs it.",
        ),
        (
            "Give the old cat .5 ml of insulin each morning.",
            "Give the old cat 5 ml of insulin each morning. Note it.",
        ),
        (
            "Load the release signing keys from ../keys today.",
            "Load the release signing keys from ./keys today. Be quick.",
        ),
        (
            "Staging data can be dropped each weekend.",
            "Staging data can be dropped each weekend? Ask about that.",
        ),
        (
            "Bruno is allergic to peanuts and shellfish.",
            "The daughter of Bruno is allergic to peanuts and shellfish.",
        ),
    ],
)
def test_a_mark_or_a_new_subject_that_changes_the_meaning_keeps_both(older, newer):
    assert planned(dated(older, newer)) == []
