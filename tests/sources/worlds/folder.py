import os
from urllib.parse import quote

from memory.sources import testing


class World(testing.World):
    kind = "folder"
    many = 1100

    def start(self):
        (self.folder / "memory").mkdir()
        self.connect(path=self.folder)

    def put(self, identifier, text, count):
        for number in self.numbers(identifier, count):
            environment = ["production", "staging", "development"][number % 3]
            self.write(f"{environment}/{quote(identifier, safe=':')}/notes/{number}.md", text)

    def put_unowned(self, name, text):
        self.write(f"production/{name}.md", text)

    def talk(self, conversation, text):
        self.put(f"conv:{conversation}", text, 1)

    def write(self, name, text):
        path = self.folder / "memory" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def count(self, identifier):
        return len(self.files(identifier))

    def files(self, identifier):
        return list(self.folder.glob(f"memory/*/{quote(identifier, safe=':')}/notes/*"))

    def holds(self, text):
        return any(text in path.read_text() for path in self.folder.rglob("*") if path.is_file())

    def backdate(self, identifier, moment):
        for path in self.files(identifier):
            os.utime(path, (moment.timestamp(),) * 2)

    def break_down(self):
        (self.folder / "memory").rename(self.folder / "away")
        return lambda: (self.folder / "away").rename(self.folder / "memory")
