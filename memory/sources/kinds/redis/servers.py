"""Connections to the servers of one source, with the proof that together they see every key."""

import re
from binascii import crc_hqx
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import Any, NamedTuple
from uuid import uuid4

from memory import addresses
from memory.batching import batches
from memory.sources.base import SourceError
from memory.sources.kinds.redis.settings import RedisSettings, hosts
from memory.sources.support import activity

Command = tuple[str | bytes | int, ...]
SLOTS = 16384
_SECONDS = 30
_MOST_SCANS = 4  # Sending every name costs about as much as this many scans that send none.


class Key(NamedTuple):
    name: bytes
    type: str


class Refused(SourceError):
    """The server answered with an error. `said` can quote a key, so it is never stored or shown."""

    def __init__(self, command: str, error: Exception) -> None:
        self.said, cause = str(error).lower(), type(error).__name__
        self.unknown = self.said.startswith(("unknown command", "unknown subcommand"))
        self.forbidden = self.unknown or cause == "NoPermissionError"
        super().__init__(
            f"Its account may not run {command}, or not on every key."
            if self.forbidden
            else f"The server refused {command} ({cause})."
        )


class Server:
    """One connection. Replies are left as bytes, and no command is sent twice."""

    def __init__(self, settings: RedisSettings, host: tuple[str, int] | None = None) -> None:
        try:
            import redis
        except ImportError:
            raise SourceError(
                "The Redis client is not installed. Install Expunge with its `redis` extra."
            ) from None
        options = dict(redis.connection.parse_url(addresses.escaped(settings.url)))
        if host:
            options = {name: value for name, value in options.items() if name != "path"}
            options |= {"host": host[0], "port": host[1]}
            if settings.url.startswith("unix:"):
                del options["connection_class"]
        if settings.password:
            options["password"] = settings.password
        self.database, self._errors = options.get("db", 0), redis.exceptions
        self._connection = options.pop("connection_class", redis.Connection)(
            **options, protocol=2, socket_timeout=_SECONDS, socket_connect_timeout=_SECONDS
        )

    def close(self) -> None:
        self._connection.disconnect()

    def call(self, *command: str | bytes | int) -> Any:
        return self.calls([command])[0]

    def calls(self, commands: Sequence[Command]) -> list[Any]:
        """Returns the replies, in one round trip. Raises SourceError, or Refused for the first error."""
        if not commands:
            return []
        try:
            self._connection.send_packed_command(self._connection.pack_commands(commands))
            replies = [self._reply(command) for command in commands]
        except self._errors.AuthenticationError:
            raise SourceError("It refused the user name or the password.") from None
        except (self._errors.RedisError, OSError) as error:
            if "certificate" in str(error).lower():
                raise SourceError("Its TLS certificate could not be verified.") from None
            raise SourceError(f"It could not be reached ({type(error).__name__}).") from None
        activity.note()
        if refused := next((each for each in replies if isinstance(each, Refused)), None):
            raise refused
        return replies

    def _reply(self, command: Command) -> Any:
        try:
            return self._connection.read_response()
        except self._errors.ResponseError as error:
            return Refused(str(command[0]), error)

    def info(self) -> dict[str, str]:
        lines = self.call("INFO").decode(errors="replace").splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line)


class Store:
    """A server, or every primary of a cluster. Each command goes to the one that has its key."""

    def __init__(self, servers: Sequence[Server]) -> None:
        """Raises SourceError unless they see every key."""
        infos = [server.info() for server in servers]
        if any(info.get("role") != "master" for info in infos):
            raise SourceError("It is a replica or a sentinel. Connect the primary.")
        self.primaries = list(
            {info.get("run_id"): each for info, each in zip(infos, servers, strict=True)}.values()
        )
        self._slots: dict[int, Server] = {}
        if all(info.get("cluster_enabled") == "1" for info in infos):
            self._slots = _slots(self.primaries)
        elif len(self.primaries) > 1:
            raise SourceError("Its nodes are not a cluster. Connect each server as a source of its own.")
        # An account that is limited to some keys is refused this one.
        self.keys_named([uuid4().hex.encode()])

    def other_databases(self) -> dict[int, int]:
        """Returns how many keys each of the server's other databases holds."""
        return {
            number: count for number, count in self._sizes().items() if number != self.primaries[0].database
        }

    def _sizes(self) -> Counter[int]:
        counts: Counter[int] = Counter()
        for server in self.primaries:
            for number, count in re.findall(rb"^db(\d+):keys=(\d+)", server.call("INFO", "keyspace"), re.M):
                counts[int(number)] += int(count)
        return counts

    def size(self) -> int:
        return self._sizes()[self.primaries[0].database]

    def pages(self) -> Iterator[list[Key]]:
        """Yields every key. One can come twice, if the server resizes its table meanwhile."""
        return map(self.keys_named, self._scan())

    def pages_holding(self, texts: set[bytes]) -> Iterator[list[Key]]:
        """Yields the keys whose names hold one of the texts. For a few, the server's own matching is quicker."""
        # `ana` finds `user:ana` too.
        texts = {text for text in texts if text.partition(b":")[2] not in texts}
        if len(texts) > _MOST_SCANS:
            wanted = re.compile(b"|".join(map(re.escape, texts)))
            pages: Iterable[list[bytes]] = (list(filter(wanted.search, names)) for names in self._scan())
        else:
            globs = (b"*%b*" % re.sub(rb"[\\*?\[\]]", rb"\\\g<0>", text) for text in texts)
            pages = (names for glob in globs for names in self._scan("MATCH", glob))
        return map(self.keys_named, batches(chain.from_iterable(pages), 1000))

    def _scan(self, *options: str | bytes) -> Iterator[list[bytes]]:
        for server in self.primaries:
            cursor = None
            while cursor != b"0":
                cursor, names = server.call("SCAN", cursor or 0, "COUNT", 1000, *options)
                yield names

    def keys_named(self, names: Sequence[bytes]) -> list[Key]:
        """Returns those that exist, with their types."""
        types = self.calls([("TYPE", name) for name in names])
        return [Key(name, kind.decode()) for name, kind in zip(names, types, strict=True) if kind != b"none"]

    def calls(self, commands: Sequence[Command]) -> list[Any]:
        """Returns the replies to commands whose first argument is a key."""
        places: dict[Server, list[int]] = defaultdict(list)
        for at, command in enumerate(commands):
            assert isinstance(command[1], bytes)
            places[self.server_of(command[1])].append(at)
        replies: dict[int, Any] = {}
        for server, own in places.items():
            replies.update(zip(own, server.calls([commands[at] for at in own]), strict=True))
        return [replies[at] for at in range(len(commands))]

    def server_of(self, name: bytes) -> Server:
        if not self._slots:
            return self.primaries[0]
        tag, closed, _ = name.partition(b"{")[2].partition(b"}")
        return self._slots[crc_hqx(tag if tag and closed else name, 0) % SLOTS]


@contextmanager
def connect(settings: RedisSettings, places: Sequence[tuple[str, int] | None]) -> Iterator[list[Server]]:
    """None stands for the server in the address. The rest share its account and its TLS options."""
    with ExitStack() as stack:
        servers = [Server(settings, place) for place in places]
        for server in servers:
            stack.callback(server.close)
        yield servers


@contextmanager
def open_store(settings: RedisSettings) -> Iterator[Store]:
    with connect(settings, [None, *hosts(settings.nodes)]) as servers:
        yield Store(servers)


def _slots(primaries: Sequence[Server]) -> dict[int, Server]:
    slots: dict[int, Server] = {}
    for server in primaries:
        lines = (line.split() for line in server.call("CLUSTER", "NODES").decode().splitlines())
        for span in next(fields[8:] for fields in lines if "myself" in fields[2]):
            if span.startswith("["):
                raise SourceError("The cluster is moving keys between nodes. Try again when it has finished.")
            first, _, last = span.partition("-")
            own = range(int(first), int(last or first) + 1)
            if not slots.keys().isdisjoint(own):
                raise SourceError("Its nodes disagree on which keys each has. They must be of one cluster.")
            slots |= dict.fromkeys(own, server)
    if len(slots) < SLOTS:
        raise SourceError(
            "It is a cluster, and some of its keys are out of reach. Name every primary in `nodes`."
        )
    return slots
