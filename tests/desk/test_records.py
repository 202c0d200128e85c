"""Records are previewed, exported, packaged and erased like other data."""

import json
import re
from zipfile import ZipFile

import pytest

from memory.sources import registry
from memory.sources.base import PLACE, Item, Kind, Listing, Settings, Source


class Orders(Source):
    def __init__(self):
        super().__init__("orders", Settings())
        self.rows = {"1": ("user:ana", "Teapot"), "2": ("user:anabel", "Kettle")}

    def check(self):
        pass

    def inventory(self):
        return [
            Item(Kind.RECORDS, owner, *PLACE, f"orders/{key}", key) for key, (owner, _) in self.rows.items()
        ]

    def find(self, subject):
        return Listing([item for item in self.inventory() if item.owner in subject.ids])

    def read(self, item):
        return json.dumps({"bought": self.rows[item.handle][1]}).encode()

    def delete(self, items):
        return len([self.rows.pop(item.handle) for item in items])


@pytest.fixture(autouse=True)
def orders(monkeypatch):
    source, connected = Orders(), registry.connected
    monkeypatch.setattr(registry, "connected", lambda workspace: [*connected(workspace), source])
    return source


def test_they_are_previewed_and_downloaded(signed_in, support):
    client = signed_in(support)
    person = client.post("/people/", {"id": "user:ana"}).url
    client.post(f"{person}purpose/", {"purpose": "support_case"})
    [link] = re.findall(r'href="([^"]+/items/[^"]+)"', client.get(f"{person}sources/orders/files/").text)
    assert "Teapot" in client.get(link).text
    assert json.loads(client.post(f"{person}records/").getvalue())["record"] == {"bought": "Teapot"}


def test_they_are_exported_packaged_and_erased(expunge, submitted, officer, orders, tmp_path):
    assert (
        expunge("export", "user:ana", "--records", "--output", tmp_path / "out", "--json").json["records"]
        == 1
    )
    copy = submitted("user:ana", kind="access").reference
    expunge("request", "approve", copy, "--as", "olga", "--wait")
    expunge("request", "package", copy, "--output", tmp_path / "copy.zip")
    with ZipFile(tmp_path / "copy.zip") as package:
        [name] = (each for each in package.namelist() if each.endswith("orders/1.json"))
        assert json.loads(package.read(name)) == {"bought": "Teapot"}
    expunge("request", "approve", submitted("user:ana").reference, "--as", "olga", "--wait")
    assert list(orders.rows) == ["2"]
