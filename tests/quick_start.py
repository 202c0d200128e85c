"""A shop's agent, built as LangChain's quick-start builds one: `context=`, UUID threads, a store.

Only the model is a stand-in. The app keeps its own `users` and `conversations` tables in the same database.
"""

import os
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from uuid import uuid4

from tests import databases
from tests.support import need

PEOPLE = {
    "cust-1": ("ana@example.org", "zq9ana"),
    "cust-10": ("mariana@example.org", "zq9mariana"),
    "CUST-1": ("ben@example.org", "zq9ben"),
}
LINKS = {
    "users": ("email", "user", "SELECT email, id FROM users"),
    "conversations": ("user", "conv", "SELECT user_id, thread_id FROM conversations"),
}


@dataclass
class Context:
    user_id: str


@dataclass
class Shop:
    app: databases.App
    agent: object

    def rows_with(self, text):
        """In any of the agent's tables, as text or inside a blob."""
        tables = self.app.run("SELECT tablename FROM pg_tables WHERE tablename ~ '^(checkpoint|store)'")
        rows = [row for (table,) in tables for (row,) in self.app.run(f"SELECT t::text FROM {table} t")]
        return sum(text in row or text.encode().hex() in row for row in rows)

    def messages(self, user):
        threads = self.app.run(f"SELECT thread_id::text FROM conversations WHERE user_id = '{user}'")
        states = (self.agent.get_state({"configurable": {"thread_id": each}}) for (each,) in threads)
        return [len(state.values.get("messages", ())) for state in states]


@contextmanager
def shop():
    need(find_spec("langchain"), "langchain is not installed: make .venv/with-frameworks")
    os.environ["LANGSMITH_TRACING"] = "false"
    from langchain.agents import create_agent
    from langchain.messages import AIMessage
    from langchain.tools import ToolRuntime, tool
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langgraph.checkpoint.postgres import PostgresSaver
    from langgraph.store.postgres import PostgresStore

    @tool
    def save_note(note: str, runtime: ToolRuntime[Context]) -> str:
        """Remember something about the user."""
        runtime.store.put(("memories", runtime.context.user_id), str(uuid4()), {"note": note})
        return "Saved."

    class Model(GenericFakeChatModel):
        def bind_tools(self, *_, **__):
            return self

    talks = [(user, secret) for user, (_, secret) in PEOPLE.items() for _ in range(3)]
    calls = ({"id": str(uuid4()), "name": "save_note", "args": {"note": secret}} for _, secret in talks)
    replies = (each for call in calls for each in (AIMessage("", tool_calls=[call]), AIMessage("Noted.")))
    with (
        databases.postgresql() as app,
        PostgresSaver.from_conn_string(app.url) as saver,
        PostgresStore.from_conn_string(app.url) as store,
    ):
        saver.setup()
        store.setup()
        app.run("CREATE TABLE users (id text PRIMARY KEY, email text UNIQUE)")
        app.run("CREATE TABLE conversations (thread_id uuid PRIMARY KEY, user_id text REFERENCES users)")
        for user, (address, _) in PEOPLE.items():
            app.run(f"INSERT INTO users VALUES ('{user}', '{address}')")
        agent = create_agent(
            Model(messages=replies), [save_note], context_schema=Context, checkpointer=saver, store=store
        )
        for user, secret in talks:
            thread, said = str(uuid4()), {"role": "user", "content": f"Please remember {secret}."}
            app.run(f"INSERT INTO conversations VALUES ('{thread}', '{user}')")
            agent.invoke({"messages": [said]}, {"configurable": {"thread_id": thread}}, context=Context(user))
        yield Shop(app, agent)
