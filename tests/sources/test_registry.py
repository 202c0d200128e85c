from memory.sources import registry


def test_a_kind_that_is_no_longer_installed_makes_only_its_source_unknown(open_world, desk, monkeypatch):
    folder, builtin = open_world("folder"), open_world("builtin")
    for world in (folder, builtin):
        world.put("user:cust-1", "x", 2)
    others = {name: point for name, point in registry.kinds().items() if name != "folder"}
    monkeypatch.setattr(registry, "kinds", lambda: others)
    found = desk.run("lookup", "user:cust-1")
    assert (found["status"], [each["status"] for each in found["sources"]]) == (3, ["found", "unknown"])
    assert "not installed" in found["sources"][1]["notes"][0]
    done = desk.erase("user:cust-1")
    assert (done["outcome"], builtin.count("user:cust-1"), folder.count("user:cust-1")) == ("partial", 0, 2)
