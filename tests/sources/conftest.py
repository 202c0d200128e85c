from importlib import import_module

import pytest


@pytest.fixture
def open_world(expunge, tmp_path):
    """Start a store of one kind, connected as `outside` (and `outside-2`…, if it needs several)."""
    worlds = []

    def open_world(kind, name="outside"):
        folder = tmp_path / f"world-{len(worlds)}"
        folder.mkdir()
        module = import_module("tests.sources.worlds." + kind.replace("-", "_").replace("+", "_"))
        worlds.append(type("World", (module.World,), {"source_name": name})(folder, expunge))
        return worlds[-1]

    yield open_world
    for world in reversed(worlds):
        world.stop()
