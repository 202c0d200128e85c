from tests.fakes.hermes import Root
from tests.sources.worlds import Base


class World(Base):
    many = 30

    def start(self):
        self.roots = {}

    def put(self, identifier, text, count):
        root = self.roots[identifier] = Root(self.folder / "stores" / str(len(self.roots)))
        for number in range(count):
            if number % 2:
                root.skill(f"skill-{number}", text)
            else:
                root.session(f"s-{number}", text)
        self.connect(path=root.path, owner=identifier)

    def count(self, identifier):
        root = self.roots[identifier]
        sessions = {path.stem.rpartition("_")[2] for path in root.path.rglob("*.jsonl")}
        sessions |= {session for (session,) in root.sql("SELECT session_id FROM messages")}
        return len(sessions) + len(list(root.path.rglob("SKILL.md")))

    def break_down(self):
        (self.folder / "stores").rename(self.folder / "away")
        return lambda: (self.folder / "away").rename(self.folder / "stores")
