import itertools
from importlib import import_module

import pytest

from memory.sources.testing import Desk


@pytest.fixture
def open_world(expunge, workspace, tmp_path):
    """Start a store of one kind, connected as `outside` (and `outside-2`…, if it needs several)."""
    worlds = []

    def open_world(kind):
        numbers = itertools.count(1)

        def connect(**settings):
            name = f"outside-{next(numbers)}".removesuffix("-1")
            pairs = [part for key, value in settings.items() for part in ("--set", f"{key}={value}")]
            ran = expunge("source", "add", name, "--kind", kind.partition("+")[0], *pairs)
            assert ran.status == 0, ran

        folder = tmp_path / f"world-{len(worlds)}"
        folder.mkdir()
        module = import_module("tests.sources.worlds." + kind.replace("-", "_").replace("+", "_"))
        worlds.append(module.World(folder, workspace, connect))
        return worlds[-1]

    yield open_world
    for world in reversed(worlds):
        world.stop()


@pytest.fixture
def desk(expunge):
    return Desk(expunge)
