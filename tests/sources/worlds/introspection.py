from datetime import UTC, datetime

from memory.transcripts import timestamp
from tests.fakes.introspection import SECRET, Introspection
from tests.sources.worlds import Served


class World(Served):
    kind = "introspection"
    result = "attested"

    def start(self):
        self.fake = Introspection().__enter__()
        self.connect(url=self.fake.url, client_id="intro_app_x", client_secret=SECRET, project="shop")

    def put(self, identifier, text, count):
        now = timestamp(datetime.now(UTC))
        for number in self.numbers(identifier, count):
            environment = ["production", "staging", "development"][number % 3]
            self.fake.file(self.fake.member(identifier), f"{number}.md", text, environment, updated_at=now)

    def count(self, identifier):
        return len(self.files(identifier))

    def files(self, identifier):
        return [row for row in self.fake.files.values() if f"/{self.fake.member(identifier)}/" in row["name"]]

    def holds(self, text):
        return text in str(self.fake.files)

    def backdate(self, identifier, moment):
        for row in self.files(identifier):
            row["updated_at"] = timestamp(moment)
