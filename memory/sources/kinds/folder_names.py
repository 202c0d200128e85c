"""Finding an owner's folder without listing the others, where every name is spelt in one of the usual ways."""

import os
import re
import time
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote, unquote

_SETTLED = 2  # Seconds. Within one tick of a disk's clock, a folder can change again and keep its time.
_MAYBE_UNUSUAL = re.compile(r"%|(?:member|email):.*[^!-@_-~]", re.DOTALL)  # An escape, or a capital.


def usual(ids: set[str]) -> set[str]:
    """With what must be escaped, with the colon too, and with all that a URL would escape."""
    least = {each.replace("%", "%25").replace("/", "%2F") for each in ids}
    escaped = (quote(each, safe=safe) for each in ids for safe in ("", ":"))
    return {*ids, *least, *(each.replace(":", "%3A") for each in least), *escaped}


def are_usual(environment: Path) -> bool:
    """Whether `usual` can give each name in it. The answer is kept until a name there comes or goes."""
    facts = environment.stat()
    is_settled = time.time() - facts.st_mtime > _SETTLED
    return is_settled and _are_usual(environment, facts.st_ino, facts.st_mtime_ns, facts.st_ctime_ns)


@lru_cache(maxsize=256)
def _are_usual(environment: Path, *_: int) -> bool:
    return all(map(_is_usual, filter(_MAYBE_UNUSUAL.search, os.listdir(environment))))  # noqa: PTH208


def _is_usual(name: str) -> bool:
    owner = unquote(name.encode(errors="surrogateescape"))
    return name in usual({owner.lower() if owner.startswith(("member:", "email:")) else owner})
