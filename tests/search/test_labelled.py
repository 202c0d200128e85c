import pytest

from tests.search import labelled


@pytest.mark.parametrize("path", labelled.SETS, ids=lambda path: path.stem)
def test_nearly_all_is_shown_and_little_of_others_is_planned(path):
    lines = list(labelled.judge(path))
    theirs, others = [line for line in lines if line.theirs], [line for line in lines if not line.theirs]
    assert len(theirs) > 100
    assert len(others) > 50
    assert sum(line.shown for line in theirs) >= 0.95 * len(theirs)
    assert sum(line.planned for line in others) <= 0.02 * len(others)
