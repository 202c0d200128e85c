"""What the operator says about a Redis server."""

import re
from urllib.parse import parse_qsl, urlsplit

from pydantic import Field, field_validator

from memory import addresses
from memory.sources.base import Settings
from memory.sources.support import patterns

_TLS_OPTIONS = {"ssl_ca_certs", "ssl_certfile", "ssl_keyfile"}
_OPTIONS = {"redis": {"db"}, "rediss": {"db", *_TLS_OPTIONS}, "unix": {"db"}}
_HOST = re.compile(r"(?:\[(?P<v6>[0-9A-Fa-f:]+)\]|(?P<name>[\w.-]+)):(?P<port>\d{1,5})")


class RedisSettings(Settings):
    url: str = Field(
        title="Server address", description="redis://HOST:PORT/DATABASE, rediss://… for TLS, or unix:///PATH"
    )
    password: str = Field("", title="Password", description="If it is not in the address", repr=False)
    session: str = Field(
        "",
        title="Session ID pattern",
        description="The form of a user’s session IDs in LangChain or the Agents SDK, such as {id}:*. Leave it "
        "out if a link says whose they are",
    )
    keys: str = Field(
        "",
        title="Key patterns",
        description="The forms of a user’s other keys, such as profile:{id}, cart:{id}:*",
    )
    langchain_prefix: str = Field(
        "message_store:", title="LangChain’s key prefix", description="If the app changes it"
    )
    agents_prefix: str = Field(
        "agents:session", title="The Agents SDK’s key prefix", description="If the app changes it"
    )
    skip_databases: str = Field(
        "",
        title="Databases to skip",
        description="Numbers of the server’s other databases that have a source of their own, or no personal data",
        pattern=r"^(\d+( *, *\d+)*)?$",
    )
    nodes: str = Field("", title="Cluster nodes", description="HOST:PORT of each other primary in a cluster")
    replicas: str = Field(
        "", title="Replicas", description="HOST:PORT of each replica, so that its files are rewritten too"
    )
    rewrite: bool = Field(
        True,
        title="Rewrite its files",
        description="After an erasure, the server rewrites its snapshot and its append-only file",
    )

    @field_validator("url")
    @classmethod
    def _address(cls, url: str) -> str:
        try:
            parts = urlsplit(addresses.escaped(url))
            placed = parts.path if parts.scheme == "unix" else parts.hostname and parts.port != 0
        except ValueError:  # Its message can quote a password.
            placed = False
        if not placed or parts.scheme not in _OPTIONS:
            raise ValueError("Give redis://HOST:PORT/DATABASE, rediss://… or unix:///PATH.")
        options = dict(parse_qsl(parts.query))
        if not options.keys() <= _OPTIONS[parts.scheme]:
            raise ValueError(f"Its options can only be {', '.join(sorted(_OPTIONS[parts.scheme]))}.")
        # The client would take anything else for database 0.
        in_path = "" if parts.scheme == "unix" else parts.path.removeprefix("/")
        given = [each for each in (in_path, options.get("db")) if each]
        if len(given) > 1 or not all(each.isascii() and each.isdigit() for each in given):
            raise ValueError("Give the database once, as a number.")
        return url

    @field_validator("session", "keys")
    @classmethod
    def _patterns(cls, text: str) -> str:
        patterns.several(text)
        return text

    @field_validator("nodes", "replicas")
    @classmethod
    def _hosts(cls, text: str) -> str:
        hosts(text)
        return text


def listed(text: str) -> list[str]:
    return [each.strip() for each in text.split(",") if each.strip()]


def hosts(text: str) -> list[tuple[str, int]]:
    """Returns each host with its port. Raises ValueError."""
    found = [_HOST.fullmatch(each) for each in listed(text)]
    if not all(found):
        raise ValueError("Give HOST:PORT, with commas between several.")
    return [(each["v6"] or each["name"], int(each["port"])) for each in found if each]
