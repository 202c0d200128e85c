from tests.sources import chroma_stores
from tests.sources.worlds import mem0_chroma


class World(mem0_chroma.World):
    """mem0 on a real `chroma run`, with a collection of its own."""

    result = "unsupported"

    def make_store(self):
        (self.store, self.port), self.collection = chroma_stores.server(), chroma_stores.unique_name()
        return {"chroma": f"http://127.0.0.1:{self.port}", "collection": self.collection}

    def client(self):
        from chromadb import HttpClient

        return HttpClient("127.0.0.1", self.port, settings=chroma_stores.settings())

    looking = client

    def bytes_with(self, text):
        return super().bytes_with(text) + chroma_stores.contents(self.store).count(text.encode())
