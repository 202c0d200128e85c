"""The contract's fixtures: for each kind of source, a module of that name with a `World`."""

from tests.fakes.server import Reply


class Base:
    """One real store of a kind, which a test fills and inspects without going through Expunge."""

    result = "verified"  # The best that an erasure can end as.
    many = 130  # More items than the store lists in one page, or deletes in one batch.
    readable = True  # Whether staff can preview or export the text.

    def __init__(self, folder, workspace, connect):
        """`connect(**settings)` adds the source. Call it here, or in `put` for a store with one owner."""
        self.folder, self.workspace, self.connect = folder, workspace, connect
        self.start()

    def start(self):
        raise NotImplementedError

    def put(self, identifier, text, count):
        """Store `count` files or conversations that hold `text`, for this external ID."""
        raise NotImplementedError

    def count(self, identifier):
        """How many of them are there now."""
        raise NotImplementedError

    def break_down(self):
        """Make the store unreachable. Gives a function that brings it back."""
        raise NotImplementedError

    def stop(self):
        pass


class Served(Base):
    """A store behind a fake HTTP server, which is `self.fake`."""

    def break_down(self):
        working = self.fake.interfere
        self.fake.interfere = lambda call, answer: Reply(503, headers={"Retry-After": "0"})
        return lambda: setattr(self.fake, "interfere", working)

    def stop(self):
        self.fake.__exit__()
