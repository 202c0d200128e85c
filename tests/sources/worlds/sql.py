from contextlib import ExitStack

from memory.sources import testing
from tests import databases

MAP = """
format: expunge-map/1
tables:
  chat_messages:
    ties:
      - column: user_id
    date: created_at
    conversation: {id: session_id, order: n, role: role, text: content}
"""


class World(testing.World):
    """An app's own table of messages, with two in each conversation. Its collation ignores case where it can."""

    kind = "sql"
    server = "sqlite"
    many = 250

    def start(self):
        self.stack = ExitStack()
        self.app = self.stack.enter_context(databases.on(self.server, self.folder))
        lax = " COLLATE NOCASE" * (self.server == "sqlite")
        self.app.run(
            f"CREATE TABLE chat_messages (user_id varchar(99){lax}, session_id varchar(99), n integer, "
            "role varchar(9), content text, created_at varchar(40), PRIMARY KEY (session_id, n))"
        )
        self.sessions = 0
        self.connect(url=self.app.url, map=MAP)

    def talk(self, user, session, text):
        for n, (role, content) in enumerate([("user", text), ("assistant", "Noted")]):
            said = {"n": n, "role": role, "content": content, "created_at": "2099-01-01T09:00:00+00:00"}
            self.app.insert("chat_messages", user_id=user, session_id=session, **said)

    def put(self, identifier, text, count):
        for _ in range(count):
            self.sessions += 1
            self.talk(identifier.removeprefix("user:"), f"s{self.sessions}", text)
        if self.server == "postgresql":
            self.app.run("ANALYZE chat_messages")  # As autovacuum would in time.

    def put_unowned(self, name, text):
        self.talk(None, name, text)

    def sessions_of(self, identifier):
        rows = self.app.run("SELECT user_id, session_id FROM chat_messages")
        return {session for user, session in rows if user == identifier.removeprefix("user:")}

    def count(self, identifier):
        return len(self.sessions_of(identifier))

    def holds(self, text):
        return self.app.holds(text)

    def backdate(self, identifier, moment):
        for session in self.sessions_of(identifier):
            self.app.run(
                "UPDATE chat_messages SET created_at = ? WHERE session_id = ?", moment.isoformat(), session
            )

    def break_down(self):
        self.app.run("ALTER TABLE chat_messages RENAME TO away")
        return lambda: self.app.run("ALTER TABLE away RENAME TO chat_messages")

    def stop(self):
        self.stack.close()
