import asyncio
import sqlite3
from collections import defaultdict
from contextlib import closing

from tests.sources.worlds import Framework


class World(Framework):
    """One session for each item. Every tenth is an advanced one, which has side tables."""

    kind = "openai-agents"
    needs = "agents"

    def start(self):
        self.sessions = defaultdict(dict)
        self.kept_open = self.session("agent:0", advanced=True)  # As an agent would, which keeps the WAL.
        self.stack.callback(self.kept_open.close)
        self.connect(url=f"sqlite:///{self.folder}/sessions.db", session="{id}:*")

    def session(self, key, advanced=False):
        from agents import SQLiteSession
        from agents.extensions.memory import AdvancedSQLiteSession

        path = self.folder / "sessions.db"
        return (
            AdvancedSQLiteSession(session_id=key, db_path=path, create_tables=True)
            if advanced
            else SQLiteSession(key, path)
        )

    def each(self, sessions, act):
        async def run():
            results = []
            for key, advanced in sessions.items():
                session = self.session(key, advanced)
                results.append(await act(session))
                session.close()
            return results

        return asyncio.run(run())

    def talk(self, key, text):
        self.each({key: False}, lambda session: session.add_items([{"role": "user", "content": text}]))

    put_unowned = talk

    def put(self, identifier, text, count):
        new = {
            f"{identifier.removeprefix('user:')}:{number}": number % 10 == 1
            for number in self.numbers(identifier, count)
        }
        self.sessions[identifier] |= new
        call = {"type": "function_call", "call_id": "t", "name": "note", "arguments": "{}"}
        done = {"type": "function_call_output", "call_id": "t", "output": "Noted"}
        self.each(new, lambda session: session.add_items([{"role": "user", "content": text}, call, done]))

    def count(self, identifier):
        plain = dict.fromkeys(
            self.sessions[identifier], False
        )  # Merely opening an advanced one writes its ID.
        return sum(map(bool, self.each(plain, lambda session: session.get_items())))

    def backdate(self, identifier, moment):
        with closing(sqlite3.connect(self.folder / "sessions.db")) as database, database:
            dated = [(f"{moment:%Y-%m-%d %H:%M:%S}", key) for key in self.sessions[identifier]]
            database.executemany("UPDATE agent_messages SET created_at = ? WHERE session_id = ?", dated)

    def library_delete(self, identifier):
        self.each(self.sessions[identifier], lambda session: session.clear_session())
