"""A plug-in package in one module: a kind that keeps notes in a JSON file, with its contract test."""

import json
from pathlib import Path

from memory.sources.base import PLACE, Item, Kind, Listing, Settings, Source, SourceError
from memory.sources.testing import SourceContract, World


class NotesSettings(Settings):
    path: Path


class Notes(Source):
    title = "Notes"
    settings: NotesSettings

    def check(self):
        self._notes()

    def inventory(self):
        return [Item(Kind.RECORDS, note["owner"], *PLACE, key, key) for key, note in self._notes().items()]

    def find(self, subject):
        return Listing([item for item in self.inventory() if item.owner in subject.ids])

    def read(self, item):
        return json.dumps({"text": self._notes()[item.handle]["text"]}).encode()

    def delete(self, items):
        notes = self._notes()
        deleted = sum(bool(notes.pop(item.handle, None)) for item in items)
        self.settings.path.write_text(json.dumps(notes))
        return deleted

    def _notes(self):
        try:
            return json.loads(self.settings.path.read_text())
        except OSError:
            raise SourceError("Its file cannot be read.") from None


class NotesWorld(World):
    kind = "notes"

    def start(self):
        self.path = self.folder / "notes.json"
        self.path.write_text("{}")
        self.connect(path=self.path)

    def put(self, identifier, text, count):
        new = {str(number): {"owner": identifier, "text": text} for number in self.numbers("", count)}
        self.path.write_text(json.dumps(json.loads(self.path.read_text()) | new))

    def put_unowned(self, name, text):
        self.put("", text, 1)

    def count(self, identifier):
        return sum(note["owner"] == identifier for note in json.loads(self.path.read_text()).values())

    def holds(self, text):
        return text in self.path.read_text()

    def break_down(self):
        away = self.path.rename(self.folder / "away")
        return lambda: away.rename(self.path)


class TestContract(SourceContract):
    world_class = NotesWorld
