from urllib.parse import quote

from tests.sources.worlds import Base


class World(Base):
    many = 1100

    def start(self):
        (self.folder / "memory").mkdir()
        self.connect(path=self.folder)

    def put(self, identifier, text, count):
        for number in range(count):
            environment = ["production", "staging", "development"][number % 3]
            path = self.folder / "memory" / environment / quote(identifier, safe=":") / f"notes/{number}.md"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    def count(self, identifier):
        return len(list(self.folder.glob(f"memory/*/{quote(identifier, safe=':')}/notes/*")))

    def break_down(self):
        (self.folder / "memory").rename(self.folder / "away")
        return lambda: (self.folder / "away").rename(self.folder / "memory")
