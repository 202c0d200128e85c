from collections import defaultdict
from contextlib import contextmanager
from uuid import uuid4

from tests.sources import chroma_stores
from tests.sources.worlds import Framework, embedding


class World(Framework):
    """A folder that chromadb wrote. Its index is saved every 100 writes, so vectors reach both it and the queue."""

    kind = "chroma"
    needs = "chromadb"

    def start(self):
        self.embedded = defaultdict(list)
        settings = self.make_store()
        with self.client() as client:
            client.create_collection(
                "notes", embedding_function=None, configuration={"hnsw": {"sync_threshold": 100}}
            )
        self.connect(**settings, date_key="saved_at")

    def make_store(self):
        self.store = self.folder / "chroma"
        return {"url": self.store}

    def client(self):
        return chroma_stores.opened(self.store)

    @contextmanager
    def notes(self):
        with self.client() as client:
            yield client.get_collection("notes", embedding_function=None)

    def looking(self):
        return chroma_stores.opened_copy(self.store)

    def get(self, **which):
        with self.looking() as client:
            return client.get_collection("notes", embedding_function=None).get(**which)

    def add(self, text, key=None, **metadata):
        with self.notes() as notes:
            notes.upsert(key or uuid4().hex, embedding(text), metadata or None, text)

    def put(self, identifier, text, count):
        about = {"user_id": identifier.removeprefix("user:"), "saved_at": "2099-01-01T09:00:00+00:00"}
        ids = [uuid4().hex for _ in range(count)]
        vectors = list(map(embedding, ids))
        self.embedded[identifier] += vectors
        with self.notes() as notes:
            notes.add(ids, vectors, [about] * count, [text] * count)

    def put_unowned(self, name, text):
        self.add(text, name)

    def count(self, identifier):
        return len(self.get(where=_theirs(identifier))["ids"])

    def backdate(self, identifier, moment):
        with self.notes() as notes:
            ids = notes.get(where=_theirs(identifier))["ids"]
            notes.update(ids, metadatas=[{"saved_at": moment.timestamp()}] * len(ids))

    def library_delete(self, identifier):
        with self.notes() as notes:
            notes.delete(where=_theirs(identifier))

    def rows_with(self, text):
        got = self.get()
        return sum(text in str(row) for row in zip(got["documents"], got["metadatas"], strict=True))

    def holds(self, text):
        return bool(self.bytes_with(text))

    def bytes_with(self, text):
        return chroma_stores.contents(self.store).count(text.encode())

    def vectors(self, identifier):
        return chroma_stores.vectors_in(self.store, self.embedded[identifier])


def _theirs(identifier):
    return {"user_id": identifier.removeprefix("user:")}
