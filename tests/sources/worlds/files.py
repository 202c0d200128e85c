import os
import shutil

from memory.sources import testing


class World(testing.World):
    """A folder for each user, below `users/`."""

    kind = "files"
    many = 1100
    pattern = "users/{id}/"

    def start(self):
        self.root = self.folder / "store"
        self.root.mkdir()
        self.settings = {"url": self.root}
        self.connect(**self.settings, pattern=self.pattern)

    def reconnect(self, **changes):
        assert self._expunge("source", "remove", "outside").status == 0
        settings = {"pattern": self.pattern} | self.settings | changes
        self.connected["outside"] = {key: str(value) for key, value in settings.items()}
        pairs = (f"--set={key}={value}" for key, value in settings.items())
        ran = self._expunge("source", "add", "outside", "--kind", self.kind, *pairs)
        assert ran.status in (0, 3), ran  # One that fails its check is added all the same.

    def write(self, path, content):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(content.encode() if isinstance(content, str) else content)

    def paths(self):
        """Of everything that is stored, with a `/` after each empty folder."""
        every = (each for each in self.root.rglob("*") if each.is_symlink() or not each.is_dir())
        empty = (each for each in self.root.rglob("*") if each.is_dir() and not any(each.iterdir()))
        names = [str(each.relative_to(self.root)) for each in every]
        return sorted(names + [f"{each.relative_to(self.root)}/" for each in empty])

    def home(self, identifier):
        return f"users/{identifier.removeprefix('user:')}/"

    def theirs(self, identifier):
        return [path for path in self.paths() if path.startswith(self.home(identifier))]

    def put(self, identifier, text, count):
        for number in self.numbers(identifier, count):
            self.write(f"{self.home(identifier)}notes/{number}.md", text)

    def put_unowned(self, name, text):
        self.write(f"{name}.md", text)

    def count(self, identifier):
        return len(self.theirs(identifier))

    def library_delete(self, identifier):
        shutil.rmtree(self.root / self.home(identifier))

    def vectors(self, identifier):
        return None

    def rows_with(self, text):
        return sum(text.encode() in each.read_bytes() for each in self.root.rglob("*") if each.is_file())

    def bytes_with(self, text):
        return sum(each.read_bytes().count(text.encode()) for each in self.root.rglob("*") if each.is_file())

    def holds(self, text):
        return bool(self.rows_with(text))

    def backdate(self, identifier, moment):
        for path in self.theirs(identifier):
            self.date(path, moment)

    def date(self, path, moment):
        os.utime(self.root / path, (moment.timestamp(),) * 2)

    def break_down(self):
        self.root.rename(self.folder / "away")
        return lambda: (self.folder / "away").rename(self.root)
