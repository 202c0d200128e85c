from memory.sources import testing
from tests.fakes.hermes import Root


class World(testing.World):
    kind = "hermes"
    many = 30

    def start(self):
        self.roots = {}

    def put(self, identifier, text, count):
        if identifier not in self.roots:
            self.roots[identifier] = Root(self.folder / "stores" / str(len(self.roots)))
            self.connect(path=self.roots[identifier].path, owner=identifier)
        root = self.roots[identifier]
        for number in self.numbers(identifier, count):
            if number % 2:
                root.skill(f"skill-{number}", text)
            else:
                root.session(f"s-{number}", text)

    def holds(self, text):
        return any(root.holding(text) for root in self.roots.values())

    def count(self, identifier):
        root = self.roots[identifier]
        sessions = {path.stem.rpartition("_")[2] for path in root.path.rglob("*.jsonl")}
        sessions |= {session for (session,) in root.sql("SELECT session_id FROM messages")}
        return len(sessions) + len(list(root.path.rglob("SKILL.md")))

    def break_down(self):
        (self.folder / "stores").rename(self.folder / "away")
        return lambda: (self.folder / "away").rename(self.folder / "stores")
