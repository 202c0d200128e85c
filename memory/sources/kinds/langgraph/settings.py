"""A LangGraph source's settings, and what its `namespace` patterns say of a store item."""

import re
from collections.abc import Collection

from pydantic import Field, field_validator

from memory.sources.support import patterns, sql
from memory.sources.support.patterns import Start


class LangGraphSettings(sql.SqlSettings):
    namespace: str = Field(
        "",
        title="Namespace",
        description="Where a user’s store items are, such as memories.{id}, or users/{id} if the ID is the key. "
        "A * is any one segment, a final ** is anything deeper, and commas separate several",
    )
    user_key: str = Field(
        "user_id",
        title="User key",
        description="The key in a checkpoint’s metadata that names its user",
        pattern=r"^[\w-]+$",
    )

    @field_validator("namespace")
    @classmethod
    def _patterns(cls, text: str) -> str:
        Namespaces(text)
        return text


class Namespaces:
    """The `namespace` setting. A pattern with a slash goes on to the item's key."""

    def __init__(self, text: str) -> None:
        self._texts = [each.strip() for each in text.split(",") if each.strip()]
        self._patterns = patterns.several(",".join(each.replace("/", ".\0") for each in self._texts), ".")
        self._by_key = ["/" in each for each in self._texts]
        self._deeper = [
            patterns.Pattern(f"{each}.**", ".") for each in self._texts if not re.search(r"/|\*\*", each)
        ]
        self.name_threads = any(each.names_conversation for each in self._patterns)
        self.spell_ids = any("{id}" in each.partition("/")[0] for each in self._texts)

    def fit(self, prefix: str, key: str) -> patterns.Fit | None:
        for pattern, by_key in zip(self._patterns, self._by_key, strict=True):
            # A key may hold dots, which a segment cannot.
            if found := pattern.fit(f"{prefix}.\0{key.replace('.', chr(1))}" if by_key else prefix):
                return patterns.Fit(*(part.replace(chr(1), ".") for part in found))
        return None

    def starts(
        self, users: Collection[str], conversations: Collection[str]
    ) -> list[tuple[Start, Start | None]]:
        """How their namespaces begin and, where a pattern goes on to them, their keys."""
        found: list[tuple[Start, Start | None]] = []
        for start in (each for pattern in self._patterns for each in pattern.starts(users, conversations)):
            prefix, by_key, key = start.text.partition(".\0")
            if by_key:
                found.append(
                    (Start(prefix, "", whole=True), start._replace(text=key.partition("\0")[0], inner=""))
                )
            else:  # Behind a wildcard, the ID may be in the key.
                found.append((start._replace(inner="") if any(self._by_key) else start, None))
        return found

    def above(self, prefix: str) -> str:
        """The user below whose namespace this one lies."""
        return (patterns.first_fit(self._deeper, prefix) or patterns.Fit("", "")).user
