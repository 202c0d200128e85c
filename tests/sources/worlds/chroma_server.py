from contextlib import nullcontext

from tests.sources import chroma_stores
from tests.sources.worlds import chroma


class World(chroma.World):
    """A database of its own on a real `chroma run`."""

    result = "unsupported"
    many = 260

    def make_store(self):
        from chromadb import HttpClient

        (self.store, port), name = chroma_stores.server(), chroma_stores.unique_name()
        self.app = HttpClient("127.0.0.1", port, settings=chroma_stores.settings())
        self.app._admin_client.create_database(name)
        self.stack.callback(self.app.close)
        self.app.set_database(name)
        return {"url": f"http://127.0.0.1:{port}", "database": name, "collection": "notes"}

    def client(self):
        return nullcontext(self.app)

    looking = client

    def holds(self, text):
        return bool(self.rows_with(text))

    def break_down(self):
        with self.notes() as notes:
            notes.modify(name="away")
        return lambda: notes.modify(name="notes")
