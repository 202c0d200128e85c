"""What each library's own delete leaves, beside what an erasure leaves.

Run: pytest -q -s tests/benchmarks/residue.py
"""

import pytest

from tests.sources.conftest import open_world  # noqa: F401
from tests.sources.test_frameworks import FRAMEWORKS, MARKER, PERSON, fill


@pytest.mark.parametrize("kind", FRAMEWORKS)
def test_residue(open_world, expunge, erased, capsys, kind):  # noqa: F811
    def leaves(delete):
        world = open_world(kind)
        fill(world)
        delete(world)
        left = {
            "rows": world.rows_with(MARKER),
            "vectors": world.vectors(PERSON),
            "on disk": world.bytes_with(MARKER),
        }
        expunge("source", "remove", "outside")
        return {name: count for name, count in left.items() if count is not None}

    both = leaves(lambda world: world.library_delete(PERSON)), leaves(lambda world: erased(PERSON))
    with capsys.disabled():
        print(
            "\n|",
            kind,
            "|",
            *(", ".join(f"{count:,} {name}" for name, count in each.items()) + " |" for each in both),
        )
    assert not any(both[1].values())
