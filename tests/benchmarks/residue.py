"""What each library's own delete leaves, beside what an erasure leaves.

Run: pytest -q -s tests/benchmarks/residue.py
"""

import pytest

from tests.sources.conftest import open_world  # noqa: F401
from tests.sources.test_frameworks import FRAMEWORKS, MARKER, NEIGHBOURS, PERSON, fill

KINDS = [
    *FRAMEWORKS,
    "mem0+pgvector",
    "mem0+chroma",
    "chroma",
    "redis",
    "redis+valkey",
    "files",
    "files+s3",
    "langfuse",
]
OUT_OF_REACH = ["chroma+server"]  # An erasure says that bytes stay on its disk, and raises a task.
MEASURES = {"rows": ("rows_with", MARKER), "vectors": ("vectors", PERSON), "on disk": ("bytes_with", MARKER)}


@pytest.mark.parametrize("kind", [*KINDS, *OUT_OF_REACH])
def test_residue(open_world, expunge, erased, capsys, kind):  # noqa: F811
    def leaves(delete):
        world = open_world(kind)
        fill(world)
        if kind == "langfuse":
            world.trace(PERSON.removeprefix("user:"), MARKER, session="s-1")
            world.score(MARKER, session_id="s-1")
        delete(world)
        left = {
            name: getattr(world, how)(what) for name, (how, what) in MEASURES.items() if hasattr(world, how)
        }
        assert list(map(world.count, NEIGHBOURS)) == [3] * 4
        world.put("user:newcomer", "The library still works", 2)
        assert world.count("user:newcomer") == 2
        expunge("source", "remove", "outside")
        return {name: count for name, count in left.items() if count is not None}

    theirs, ours = leaves(lambda world: world.library_delete(PERSON)), leaves(lambda world: erased(PERSON))
    with capsys.disabled():
        cells = (", ".join(f"{count:,} {name}" for name, count in each.items()) for each in (theirs, ours))
        print("\n|", " | ".join([kind, *cells]), "|")
    assert not (ours["rows"] if kind in OUT_OF_REACH else any(ours.values()))
