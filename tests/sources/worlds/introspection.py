from tests.fakes.introspection import SECRET, Introspection
from tests.sources.worlds import Served


class World(Served):
    result = "attested"

    def start(self):
        self.fake = Introspection().__enter__()
        self.connect(url=self.fake.url, client_id="intro_app_x", client_secret=SECRET, project="shop")

    def put(self, identifier, text, count):
        for number in range(count):
            environment = ["production", "staging", "development"][number % 3]
            self.fake.file(self.fake.member(identifier), f"{number}.md", text, environment)

    def count(self, identifier):
        return sum(f"/{self.fake.member(identifier)}/" in row["name"] for row in self.fake.files.values())
