from tests.fakes.pantheon import KEY, Pantheon
from tests.sources.worlds import Served


class World(Served):
    kind = "pantheon"
    result = "attested"

    def start(self):
        self.fake = Pantheon().__enter__()
        self.connect(url=self.fake.url, api_key=KEY)

    def put(self, identifier, text, count):
        files = [{"path": f"{number}.md", "content": text} for number in self.numbers(identifier, count)]
        self.fake.memory.setdefault(("users", identifier.removeprefix("user:")), []).extend(files)

    def count(self, identifier):
        return len(self.fake.memory["users", identifier.removeprefix("user:")])

    def holds(self, text):
        return text in str(self.fake.memory)
