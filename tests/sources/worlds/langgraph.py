import sqlite3
from itertools import count
from types import SimpleNamespace
from unittest.mock import patch

from tests.sources.worlds import Framework, embedding

INDEX = {"dims": 8, "embed": lambda texts: [embedding(text) for text in texts], "fields": ["text"]}


class Connection(sqlite3.Connection):
    def enable_load_extension(self, on):
        """Many Python builds lack this. Only searching by similarity needs the extension; writing does not."""


class World(Framework):
    """Every tenth item is a thread, and the rest are in the store."""

    kind = "langgraph"
    needs = "langgraph"

    def start(self):
        from langgraph.checkpoint.sqlite import SqliteSaver
        from langgraph.store.sqlite import SqliteStore

        def connection(**options):
            opened = sqlite3.connect(
                self.folder / "graph.db", check_same_thread=False, factory=Connection, **options
            )
            self.stack.callback(opened.close)
            return opened

        self.stack.enter_context(patch("sqlite_vec.load"))
        self.use(SqliteStore(connection(isolation_level=None), index=INDEX), SqliteSaver(connection()))
        self.connect(url=f"sqlite:///{self.folder}/graph.db", namespace="memories.{id}.**")

    def use(self, store, saver):
        from langgraph.graph import START, MessagesState, StateGraph

        self.store, self.saver = store, saver
        store.setup()
        saver.setup()
        call = {
            "role": "assistant",
            "content": "Noted",
            "tool_calls": [{"id": "t", "name": "note", "args": {"n": 1}}],
        }
        graph = (
            StateGraph(MessagesState)
            .add_node("reply", lambda state: {"messages": [call]})
            .add_edge(START, "reply")
        )
        self.graph = graph.compile(checkpointer=saver)

    def talk(self, thread, text, **configurable):
        self.graph.invoke(
            {"messages": [("user", text)]}, {"configurable": {"thread_id": thread, **configurable}}
        )

    def trim(self, config, message):
        from langchain_core.messages import RemoveMessage

        self.graph.update_state(config, {"messages": [RemoveMessage(id=message.id)]})

    def put(self, identifier, text, count):
        user = identifier.removeprefix("user:")
        for number in self.numbers(identifier, count):
            if number % 10 == 1 or "." in user:  # A namespace cannot hold a dot.
                self.talk(f"{user}/{number}", text, user_id=user)
            else:
                self.store.put(("memories", user, *["notes"] * (number % 2)), str(number), {"text": text})

    def put_unowned(self, name, text):
        if self.numbers("", 1)[0] % 2:
            self.talk(name, text)
        else:
            self.store.put(("misc",), name, {"text": text})

    def held(self, identifier):
        user = identifier.removeprefix("user:")
        items = [item for item in self.store.search(("memories",), limit=10_000) if item.namespace[1] == user]
        return items, {
            each.config["configurable"]["thread_id"]
            for each in self.saver.list(None, filter={"user_id": user})
        }

    def count(self, identifier):
        return sum(map(len, self.held(identifier)))

    def backdate(self, identifier, moment):
        """A checkpoint's time is in its ID, so each thread is written again with the clock set back."""
        items, threads = self.held(identifier)
        for item in items:
            self.change(
                "UPDATE store SET updated_at = ? WHERE prefix = ?",
                moment.isoformat(),
                ".".join(item.namespace),
            )
        ticks = count(int(moment.timestamp() * 1e9), 1000)
        clock = patch("langgraph.checkpoint.base.id.time", SimpleNamespace(time_ns=lambda: next(ticks)))
        with clock, patch("langgraph.checkpoint.base.id._last_v6_timestamp", None):
            for thread in threads:
                self.saver.delete_thread(thread)
                self.talk(thread, "a note", user_id=identifier.removeprefix("user:"))

    def change(self, statement, *values):
        self.store.conn.execute(statement, values)

    def library_delete(self, identifier):
        items, threads = self.held(identifier)
        for item in items:
            self.store.delete(item.namespace, item.key)
        for thread in threads:
            self.saver.delete_thread(thread)

    def vectors(self, identifier):
        prefixes = [prefix for (prefix,) in self.store.conn.execute("SELECT prefix FROM store_vectors")]
        return sum(prefix.split(".")[1] == identifier.removeprefix("user:") for prefix in prefixes)
