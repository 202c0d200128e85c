import json
import random
from dataclasses import replace
from unicodedata import normalize

import pytest

from memory.health import dedupe, entries, similarity
from memory.health.entries import Entry
from tests.benchmarks.similarity import all_pairs, generate, pool
from tests.support import sample

FACT = "The depot ships frozen parcels from the north gate"
MORE = " after the evening count"


def entry(number, text, last="2026-01-01", created=None, path="MEMORY.md", project=""):
    return Entry(path, number, text, text, last if created is None else created, last, project)


def dated(*texts):
    return [entry(number, text, f"2026-01-{number + 1:02}") for number, text in enumerate(texts)]


def numbers(pairs):
    return [(pair.first.number, pair.second.number) for pair in pairs]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("one", "other", "why"),
    [
        (
            "Odile likes long walks along the old canal",
            "Odile does not like long walks along the old canal",
            "negation",
        ),
        (
            "Odile likes long walks along the old canal",
            "Odile dislikes long walks along the old canal",
            "negation",
        ),
        ("The patient has no known allergy to nuts", "The patient has known allergy to nuts", "negation"),
        (f"{FACT}, and we do it daily", f"{FACT}, and we don’t do it daily", "negation"),
        (f"{FACT} by van, not rail", f"{FACT} by rail, not van", "negation"),
        (FACT, f"{FACT}. This is no longer true.", "negation"),
        (FACT, f"It is false that {FACT}", "negation"),
        (FACT, f"{FACT}. Correction: the south gate.", "negation"),
        (f"{FACT} by twenty", f"{FACT} by twenty five", "number"),
        (FACT, f"Never assume the following:\n{FACT}", "negation"),
        ("周末可以部署生产环境的数据库", "周末不可以部署生产环境的数据库", "negation"),
        ("週末に本番環境へデプロイします", "週末に本番環境へデプロイしません", "negation"),
        (
            "The build disk holds 20 GB for the nightly cache",
            "The build disk holds 50 GB for the nightly cache",
            "number",
        ),
        (f"{FACT} within thirty days", f"{FACT} within ninety days", "number"),
        (f"{FACT} at -5 degrees", f"{FACT} at 5 degrees", "number"),
        (f"{FACT} from 9 to 5", f"{FACT} from 5 to 9", "number"),
        ("数据库备份文件保留三天然后删除", "数据库备份文件保留三十天然后删除", "number"),
        (
            "Alice approves the invoices for the depot team",
            f"Bruno approves the invoices for the depot team{MORE}",
            "name",
        ),
        (f"{FACT} when Al tells Bo", f"{FACT} when Bo tells Al", "name"),
        (f"{FACT}, see /srv/Data", f"{FACT}, see /srv/data", "name"),
        ("仓库发货前必须清点，负责人是王小雨", "仓库发货前必须清点，负责人是李大海", "name"),
    ],
)
def test_a_different_negation_number_or_name_is_only_a_conflict(one, other, why, order):
    found = similarity.analyse(dated(*[one, other][::order]))
    assert [pair.why for pair in found.conflicts] == [why]
    assert found.exact == found.near == found.superseded == []


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        (FACT, FACT + MORE),
        (f"{FACT}.", f"{FACT}. Odile checks 12 pallets."),
        (f"{FACT}.", f"{FACT}. Drivers do not work weekends."),
        (f"{FACT} for Odile", f"{FACT} for Odile and Bruno"),
        ("仓库发货前必须清点全部货物。", "仓库发货前必须清点全部货物并拍照存档。"),
        ("倉庫では出荷前に在庫を数える。", "倉庫では出荷前に在庫を数える。写真も撮る。"),
        (
            "Zoë préfère le café très serré après déjeuner",
            normalize("NFD", "Zoë préfère le café très serré après déjeuner dehors"),
        ),
        ("Packs apples, pears, plums, figs, dates", "Packs apples pears plums figs dates and limes"),
    ],
)
def test_only_adding_text_supersedes(older, newer):
    store = dated(older, newer)
    found = similarity.analyse(store)
    assert (numbers(found.superseded), found.conflicts) == ([(0, 1)], [])
    assert dedupe.plan(store, found) == [(*store, "superseded")]


@pytest.mark.parametrize("other", ["ZOË  likes\ntea", normalize("NFD", "Zoë likes tea")])
def test_case_spacing_and_the_form_of_accents_do_not_count(other):
    store = dated("Zoë likes tea", other)
    assert similarity.analyse(store) == similarity.Similarities(exact=[store])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Logs are in /srv/Data", "Logs are in /srv/data"),
        ("Read Notes.md", "Read notes.md"),
        ("Run ls -R", "Run ls -r"),
        ("Run `make All`", "Run `make all`"),
        ("Allow 20 MB", "Allow 20 Mb"),
        ("Gate <!-- north -->", "Gate <!-- south -->"),
        ("Gate <!-- north", "Gate <!-- south"),
    ],
)
def test_paths_code_and_comments_are_compared_as_written(one, other):
    assert similarity.analyse(dated(one, other)).exact == []


def test_the_same_failure_in_two_projects_is_no_duplicate():
    store = [entry(0, FACT, project="kiln"), entry(1, FACT, project="loom"), entry(2, FACT + MORE)]
    assert similarity.analyse(store) == similarity.Similarities()


@pytest.mark.parametrize(
    ("size", "shared", "near", "superseded"),
    [(10, 5, 0, 0), (10, 6, 1, 0), (10, 7, 1, 1), (5, 4, 0, 0), (5, 5, 1, 1)],
)
def test_thresholds(size, shared, near, superseded):
    words = [letter * 3 for letter in "abcdefghijklmnopqrstuvwxyz"]
    found = similarity.analyse(dated(" ".join(words[:size]), " ".join(words[:shared] + words[-8:])))
    assert (len(found.near), len(found.superseded)) == (near, superseded)


@pytest.mark.parametrize(
    ("created", "last", "superseded"),
    [("2026-02-01", "2026-02-01", [(0, 1)]), ("2026-01-01", "2026-03-01", []), ("", "", []), ("0", "0", [])],
)
def test_an_entry_is_superseded_only_by_one_edited_the_same_day_or_later(created, last, superseded):
    store = [entry(0, FACT, last, created), entry(1, FACT + MORE, "2026-02-01")]
    assert numbers(similarity.analyse(store).superseded) == superseded


@pytest.mark.parametrize("seed", range(24))
def test_the_index_finds_what_comparing_all_pairs_does(seed, monkeypatch):
    chance = random.Random(seed)
    monkeypatch.setattr(similarity, "_INDEX_BITS", chance.choice([0, 2_000, 2**30]))
    content = generate(120, seed, chance.choice([15, 60, 2_000]), (1, chance.choice([10, 40])), 0.4)
    store = [
        replace(one, path=chance.choice("ab"), project=chance.choice(["", "", "kiln"]))
        for one in pool(content)
    ]
    found = similarity.analyse(store)
    assert found.near
    assert found == similarity.analyse(store, search=all_pairs)


def test_lookalikes_give_a_bounded_number_of_pairs():
    copies = [entry(number, FACT) for number in range(2_000)]
    assert similarity.analyse(copies) == similarity.Similarities(exact=[copies])
    found = similarity.analyse([entry(number, f"{FACT} {number}") for number in range(300)])
    assert len(found.conflicts) <= 300 * similarity.PARTNERS
    assert len({number for pair in numbers(found.conflicts) for number in pair}) == 300


def test_each_group_planted_in_the_sample_is_handled_as_its_kind_says():
    root = sample("hermes-store")
    planted = json.loads(sample("hermes-store.expected.json").read_bytes())["planted"]
    refs = {group["kind"]: group["refs"] for group in planted}
    paths = sorted({ref.partition("#")[0] for group in refs.values() for ref in group})
    store = [one for path in paths for one in entries.parse(path, (root / path).read_bytes(), delimited=True)]
    found = similarity.analyse(store)

    assert sorted([one.ref for one in group] for group in found.exact) == sorted(
        group for kind, group in refs.items() if kind.startswith("exact")
    )
    assert refs["near_duplicate"] in [[pair.first.ref, pair.second.ref] for pair in found.near]
    assert [[pair.first.ref, pair.second.ref] for pair in found.conflicts] == [
        refs["contradiction_needs_review"]
    ]
    going = ["exact_case_and_space", "exact_identical_text", "exact_in_project_file"]
    going += ["superseded", "superseded_chain", "cjk_superseded"]
    assert {removal.entry.ref: removal.kept.ref for removal in dedupe.plan(store, found)} == {
        ref: refs[kind][-1] for kind in going for ref in refs[kind][:-1]
    }
