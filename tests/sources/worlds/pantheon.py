from tests.fakes.pantheon import KEY, Pantheon
from tests.sources.worlds import Served


class World(Served):
    result = "attested"

    def start(self):
        self.fake = Pantheon().__enter__()
        self.connect(url=self.fake.url, api_key=KEY)

    def put(self, identifier, text, count):
        files = [{"path": f"{number}.md", "content": text} for number in range(count)]
        self.fake.memory["users", identifier.removeprefix("user:")] = files

    def count(self, identifier):
        return len(self.fake.memory["users", identifier.removeprefix("user:")])
