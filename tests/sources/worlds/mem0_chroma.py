from collections import defaultdict
from contextlib import contextmanager
from unittest.mock import patch

from tests.sources import chroma_stores
from tests.sources.worlds import embedding, mem0


class World(mem0.World):
    """mem0 on a Chroma folder."""

    many = 30

    def start(self):
        self.embedded = defaultdict(list)
        super().start()

    def make_store(self):
        self.store, self.collection = self.folder / "chroma", "mem0"
        return {"chroma": self.store}

    def client(self):
        return chroma_stores.opened(self.store)

    def looking(self):
        return chroma_stores.opened_copy(self.store)

    @contextmanager
    def vector_store(self):
        """mem0 never closes the clients that it makes, so it is handed this one."""
        with self.client() as client, patch("chromadb.Client", return_value=client):
            yield {
                "provider": "chroma",
                "config": {"path": str(self.store), "collection_name": self.collection},
            }

    def disconnect(self, memory):
        pass

    def put(self, identifier, text, count):
        self.embedded[identifier] += [embedding(f"{text} {number}") for number in range(count)]
        super().put(identifier, text, count)

    def rows_with(self, text):
        with self.looking() as client:
            ours = [each for each in client.list_collections() if each.name.startswith(self.collection)]
            return super().rows_with(text) + sum(
                text in str(row) for each in ours for row in each.get()["metadatas"]
            )

    def vectors(self, identifier):
        return chroma_stores.vectors_in(self.store, self.embedded[identifier])
