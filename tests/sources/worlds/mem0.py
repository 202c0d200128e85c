import json
import os
from contextlib import contextmanager
from unittest.mock import Mock, patch

from tests.sources.worlds import Framework, embedding


class World(Framework):
    kind = "mem0"
    needs = "mem0"

    def start(self):
        os.environ.setdefault("MEM0_DIR", str(self.folder.parent / "mem0-home"))
        settings = self.make_store()
        with self.agent() as memory:
            memory.vector_store.list(top_k=1)  # pgvector's table is made on first use.
        self.connect(**settings, history=self.folder / "history.db")

    def make_store(self):
        """Returns the source's settings for it."""
        return {"qdrant": self.folder / "qdrant"}

    @contextmanager
    def vector_store(self):
        """Gives mem0's settings for it."""
        store = {"path": str(self.folder / "qdrant"), "on_disk": True, "embedding_model_dims": 8}
        yield {"provider": "qdrant", "config": store}

    def disconnect(self, memory):
        memory.vector_store.client.close()

    @contextmanager
    def agent(self, **config):
        """The real mem0, with stand-ins for its embedder, its model and its entity extractor."""
        from mem0 import Memory

        embedder = Mock(
            embed=lambda text, *_: embedding(text), embed_batch=lambda texts, *_: list(map(embedding, texts))
        )
        with (
            self.vector_store() as store,
            patch("mem0.memory.main.EmbedderFactory.create", return_value=embedder),
            patch("mem0.memory.main.LlmFactory.create", return_value=Mock()),
            patch(
                "mem0.memory.main.extract_entities_batch",
                lambda texts: [[("PROPER", text)] for text in texts],
            ),
        ):
            store["config"] |= config
            memory = Memory.from_config(
                {"vector_store": store, "history_db_path": str(self.folder / "history.db")}
            )
            try:
                yield memory
            finally:
                self.disconnect(memory)
                memory.db.close()

    def put(self, identifier, text, count):
        with self.agent() as memory:
            said = [{"role": "user", "content": f"{text} {number}"} for number in range(count)]
            memory.add(said, user_id=identifier.removeprefix("user:"), infer=False)

    def infer(self, identifier, text, **scope):
        """As with a model: this also stores the raw message and an entity."""
        with self.agent() as memory:
            memory.llm.generate_response.return_value = json.dumps(
                {"memory": [{"text": f"Inferred: {text}"}]}
            )
            memory.add(text, user_id=identifier and identifier.removeprefix("user:"), agent_id="a&b", **scope)

    def put_unowned(self, name, text):
        with self.agent() as memory:
            memory.add(text, run_id=name, infer=False)

    def talk(self, conversation, text):
        self.infer(None, text, run_id=conversation)

    def count(self, identifier):
        with self.agent() as memory:
            listed = memory.vector_store.list(top_k=10_000)[0]
            return sum(each.payload.get("user_id") == identifier.removeprefix("user:") for each in listed)

    def backdate(self, identifier, moment, text=""):
        """Of their memories that hold the text."""
        with self.agent() as memory:
            for each in memory.vector_store.list(top_k=10_000)[0]:
                if (
                    each.payload.get("user_id") == identifier.removeprefix("user:")
                    and text in each.payload["data"]
                ):
                    dates = dict.fromkeys(["created_at", "updated_at"], moment.isoformat())
                    memory.vector_store.update(each.id, embedding(each.payload["data"]), each.payload | dates)

    def library_delete(self, identifier):
        with self.agent() as memory:
            memory.delete_all(user_id=identifier.removeprefix("user:"))
