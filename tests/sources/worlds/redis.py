import asyncio
import warnings
from collections import defaultdict
from importlib.util import find_spec

from tests.redis_servers import lasting_server
from tests.sources.worlds import Framework
from tests.support import need


class World(Framework):
    """One session for each item. Every third is LangChain's, which has no dates, and the rest are the Agents SDK's."""

    kind = "redis"
    needs = "redis"
    program = "redis"

    def start(self):
        for library in ("agents", "langchain_community"):
            need(find_spec(library), f"{library} is not installed: make .venv/with-frameworks")
        self.server = lasting_server(self.program)
        self.client, self.run, self.bytes_with = self.server.client, self.server.run, self.server.bytes_with
        self.server.wait_for_rewrites()
        for command in ("FLUSHALL", "BGREWRITEAOF", "SLOWLOG RESET"):
            self.run(command)
        self.server.wait_for_rewrites()
        self.allow("on", "+@all", "~*")
        self.sessions, self.histories = defaultdict(list), defaultdict(list)
        self.connect(
            url=f"redis://expunge@{self.server.host}/0",
            password="invented-password",
            session="{id}:*",
            keys="profile:{id}, profile:{id}:cart, data:{id}:*",
        )

    def allow(self, *rules):
        """Give Expunge's account these rules and no others."""
        self.run("ACL", "SETUSER", "expunge", "reset", ">invented-password", *rules)

    def history(self, key):
        with warnings.catch_warnings(action="ignore"):
            from langchain_community.chat_message_histories import RedisChatMessageHistory

            history = RedisChatMessageHistory(key, self.server.url)
        self.stack.callback(history.redis_client.close)
        return history

    def each(self, keys, act):
        from agents.extensions.memory import RedisSession
        from redis.asyncio import Redis

        async def run():
            async with Redis.from_url(self.server.url) as client:
                return [await act(RedisSession(key, redis_client=client)) for key in keys]

        return asyncio.run(run())

    def talk(self, key, text):
        self.each([key], lambda session: session.add_items([{"role": "user", "content": text}]))

    def put(self, identifier, text, count):
        keys = {
            f"{identifier.removeprefix('user:')}:{n}": n % 3 == 2 for n in self.numbers(identifier, count)
        }
        sessions = [key for key, langchain in keys.items() if not langchain]
        self.each(sessions, lambda session: session.add_items([{"role": "user", "content": text}]))
        self.sessions[identifier] += sessions
        for history in (self.history(key) for key, langchain in keys.items() if langchain):
            history.add_user_message(text)
            self.histories[identifier].append(history)
        self.run("SAVE")  # As the server would in time.

    def put_unowned(self, name, text):
        self.client.set(name, text)

    def count(self, identifier):
        sessions = self.each(self.sessions[identifier], lambda session: session.get_items())
        return sum(map(bool, [*sessions, *(each.messages for each in self.histories[identifier])]))

    def backdate(self, identifier, moment):
        for key in self.sessions[identifier]:
            self.client.hset(f"agents:session:{key}", "updated_at", int(moment.timestamp()))

    def library_delete(self, identifier):
        self.each(self.sessions[identifier], lambda session: session.clear_session())
        for history in self.histories[identifier]:
            history.clear()

    def rows_with(self, text):
        """How many keys and entries of the slow log hold the text."""
        logged = self.run("SLOWLOG", "GET", -1)
        return sum(text in str(entry) for entry in logged) + self.keys_with(text)

    def keys_with(self, text):
        return sum(text.encode() in key + self.client.dump(key) for key in self.client.keys("*"))

    def holds(self, text):
        return bool(self.keys_with(text))

    def break_down(self):
        self.allow("off")
        return lambda: self.allow("on", "+@all", "~*")
