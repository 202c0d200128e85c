"""Finding the fields of our format in a record of someone else's: by name, by a usual spelling, or by --map."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from memory import json_text, transcripts
from memory.errors import Invalid
from memory.store.importing import records

FIELDS = ("messages", *(key for key in transcripts.KEYS if key not in ("messages", "source")))
WHOLE = "."  # As the path of `messages`: each record is one.
KEYS_NAMED = 20

# Spellings have no case or punctuation, so `userid` stands for user_id, userId, User-ID and user.id.
_OWNERS = re.compile(
    r"(?:end|external)?user(?:id|uuid|externalid)?|uid|customer(?:id)?|owner(?:id|key)?|accountuuid"
)
# These may name the person, or as well their company or the agent. Only the operator can say.
_PERHAPS_OWNERS = re.compile(
    r"(?:user|customer|cust|client|member|account|author|person|contact|patient|student|employee|visitor|"
    r"requester|subscriber|player|caller|actor|anonymous|distinct|external|createdby)"
    r"(?:ids?|uuid|key|name|email|number|no|ref)?|email(?:address)?|phone(?:number)?"
)
_CONVERSATIONS = ["conversationid", "sessionid", "threadid", "chatid", "convid", "dialogueid", "dialogid"]
_OWN_IDS = ["id", "uuid"]
_TIMES = {
    "created_at": ["createdat", "createtime", "created", "startedat", "starttime", "timestamp"],
    "updated_at": ["updatedat", "updatetime", "updated", "endedat", "endtime"],
}
_WRAPPERS = {"metadata", "meta", "context", "config", "configurable", "info", "payload", "properties"}
_PARENTS = {"user", "enduser", "customer", "owner", "account", "conversation", "session", "thread", "chat"}
_LISTS = {
    "conversations",
    "conversation",
    "chatmessages",
    "turns",
    "history",
    "traj",
    "trajectory",
    "messages",
}
_SPEAKERS = {"role", "from", "sender", "speaker", "author"}
_WORDS = {"content", "text", "value", "message", "parts", "body", "utterance", "tool_calls"}

Spellings = Mapping[str, str]


class RecordField(NamedTuple):
    path: str  # Where the record has it.
    spelt: str


def parse(options: Iterable[str]) -> dict[str, str]:
    """The path for each field that --map names. An empty path means that the file has no such field."""
    paths: dict[str, str] = {}
    for option in options:
        name, equals, path = (part.strip() for part in option.partition("="))
        if not equals or name not in FIELDS:
            raise Invalid(f"“{option}” is not FIELD=KEY, where FIELD is one of: {', '.join(FIELDS)}.")
        if name in paths:
            raise Invalid(f"--map names {name} twice.")
        if name == "messages" and not path:
            raise Invalid("--map messages= needs the key that holds the messages.")
        paths[name] = path
    return paths


def messages_in(record: Spellings, paths: Mapping[str, str]) -> RecordField | None:
    """The record's list of messages, if it is a whole conversation."""
    if path := paths.get("messages"):
        spelt = at_path(record, path) or ""
        by_id = spelt[:1] == "{" and all(spelt[start] == "{" for _, start, _ in json_text.children(spelt))
        return RecordField(path, spelt) if spelt[:1] == "[" or by_id else None
    if record.get("messages", "")[:1] == "[":
        return RecordField("messages", record["messages"])
    lists = [key for key, spelt in record.items() if key not in _WORDS and _lists_messages(spelt)]
    if not lists and is_message(record):
        return None
    if len(lists) > 1:
        raise Invalid(
            f"It has messages under {quoted(lists)}. Choose one, as with --map messages={lists[0]}."
        )
    lists = lists or [key for key, spelt in record.items() if _plain(key) in _LISTS and _is_empty(spelt)]
    return RecordField(lists[0], record[lists[0]]) if lists else None


def is_message(record: Spellings) -> bool:
    return "role" in record or not (_SPEAKERS.isdisjoint(record) or _WORDS.isdisjoint(record))


def fields_in(record: Spellings, paths: Mapping[str, str], *, whole: bool) -> dict[str, RecordField]:
    """Every field but the messages. Unless the record is a `whole` conversation, its `id` is only a message's."""
    found = {}
    for name in FIELDS[1:]:
        path = paths.get(name, name)
        spelt = at_path(record, path) if name in paths else record.get(name)
        if path and spelt and spelt not in records.MISSING:
            found[name] = RecordField(path, spelt)
    wanted = {"owner_key", "conversation_id", *_TIMES} - found.keys() - paths.keys()
    if not wanted or record.keys() <= set(FIELDS):
        return found
    scalars = list(_scalars(record))
    if "owner_key" in wanted and (owners := [field for name, field in scalars if _OWNERS.fullmatch(name)]):
        found["owner_key"] = _only_owner(owners)
    spelt_as = dict(reversed(scalars))
    ids = _CONVERSATIONS + _OWN_IDS * whole if "conversation_id" in wanted else []
    if named := [spelt_as[name] for name in ids if name in spelt_as]:
        found["conversation_id"] = named[0]
    for name in wanted & _TIMES.keys():
        times = (spelt_as[each] for each in _TIMES[name] if each in spelt_as)
        if time := next((each for each in times if records.time_of(each.spelt)), None):
            found[name] = time
    return found


def refuse_unclear_owner(record: Spellings) -> None:
    """For a record that has no owner. Imported as nobody's, it would be missed when its person asks."""
    for name, field in _scalars(record):
        if _PERHAPS_OWNERS.fullmatch(name) and field.path not in _SPEAKERS:
            raise Invalid(
                f"It names no owner, but has “{field.path}”. If that is the person’s ID or address, add "
                f"--map owner_key={field.path}. If the conversations are nobody’s, add --map owner_key=",
                code="needs_map",
            )


def unfamiliar(record: Spellings, paths: Mapping[str, str]) -> Invalid:
    """The error for a record with no messages: what it has, and what to try."""
    if "messages" in paths:
        cause = f"It has no messages at “{paths['messages']}”."
    else:
        cause = "A conversation needs “messages”, an array of objects."
    lists = sorted(_collections(record), key=lambda field: -len(field.spelt))
    if "mapping" in record and "current_node" in record:
        advice = "This looks like a ChatGPT export. Try --map messages=mapping, which keeps every branch."
    elif lists and any(map(_lists_messages, json_text.members(_first(lists[0].spelt)).values())):
        advice = (
            f"“{lists[0].path}” seems to hold whole conversations. Write one a line first, as "
            f"jq -c '.{lists[0].path}[]' does. If they are messages, try --map messages={lists[0].path}."
        )
    elif record.get(paths.get("messages", "messages"), "").startswith('"['):
        advice = "Its messages are JSON inside a string. Unpack them first, as jq's fromjson does."
    elif lists:
        advice = "Try " + " or ".join(f"--map messages={each.path}" for each in lists[:3]) + "."
    else:
        advice = f"If each line is one message, try --map messages={WHOLE} --map conversation_id=KEY."
    keys = f"Its keys are {quoted(record)}." if record else "It has no keys."
    return Invalid(f"{cause} {keys} {advice}", code="needs_map")


def at_path(record: Spellings, path: str) -> str | None:
    """The spelling at a dotted path, in which a number picks from an array."""
    if path in record:
        return record[path]
    for key, rest in _splits(record, path):
        if found := at_path(_inside(record[key]), rest):
            return found
    return None


def without(record: Spellings, path: str) -> dict[str, str]:
    """The record less the value at a path. In an array, null takes its place."""
    kept = {key: spelt for key, spelt in record.items() if key != path}
    for key, rest in () if path in record else _splits(record, path):
        inside = _inside(record[key])
        left = without(inside, rest)
        if record[key][0] == "[":
            kept[key] = "[" + ",".join(left.get(number, "null") for number in inside) + "]"
        elif inside:
            kept[key] = json_text.joined(left)
    return kept


def _splits(record: Spellings, path: str) -> list[tuple[str, str]]:
    """Each key that the path can start with, since a key may hold a dot, and the rest of the path."""
    return [(key, path[len(key) + 1 :]) for key in record if path.startswith(f"{key}.")]


def _inside(spelt: str) -> dict[str, str]:
    if spelt[0] == "[":
        return {str(number): item for number, item in enumerate(json_text.items(spelt))}
    return json_text.members(spelt)


def _scalars(record: Spellings, path: str = "", name: str = "") -> Iterator[tuple[str, RecordField]]:
    """Each text and number that may be a field, after its plain spelling. The outermost come first."""
    for key, spelt in record.items():
        wrappers_own = path and not name and _plain(key) in _OWN_IDS
        if spelt[0] not in "[{tf" and spelt not in records.MISSING and not wrappers_own:
            yield name + _plain(key), RecordField(path + key, spelt)
    for key, spelt in record.items():
        if spelt[0] == "{" and not name and (plain := _plain(key)) in _WRAPPERS | _PARENTS:
            yield from _scalars(json_text.members(spelt), f"{path}{key}.", plain * (plain in _PARENTS))


def _only_owner(owners: list[RecordField]) -> RecordField:
    first = owners[0]
    for other in owners[1:]:
        if other.spelt.strip('"') != first.spelt.strip('"'):
            raise Invalid(
                f"“{first.path}” and “{other.path}” name different owners. Say which is the person, as with "
                f"--map owner_key={first.path}.",
                code="needs_map",
            )
    return first


def _collections(record: Spellings, path: str = "", depth: int = 3) -> Iterator[RecordField]:
    """The arrays of objects in a record."""
    for key, spelt in record.items():
        if spelt[0] == "[" and _first(spelt)[:1] == "{":
            yield RecordField(path + key, spelt)
        elif depth:
            yield from _collections(json_text.members(spelt), f"{path}{key}.", depth - 1)


def _lists_messages(spelt: str) -> bool:
    opening = islice(json_text.items(spelt), 3) if spelt[0] == "[" else ()
    keys = (json_text.members(each).keys() for each in opening)
    return any(not (_SPEAKERS.isdisjoint(each) or _WORDS.isdisjoint(each)) for each in keys)


def _first(array: str) -> str:
    return next(json_text.items(array), "")


def _is_empty(spelt: str) -> bool:
    return spelt[0] == "[" and not _first(spelt)


@lru_cache(maxsize=1024)
def _plain(key: str) -> str:
    return re.sub(r"[\W_]+", "", key.lower())


def quoted(keys: Iterable[str]) -> str:
    listed = list(keys)
    more = f" and {len(listed) - KEYS_NAMED:,} more" if len(listed) > KEYS_NAMED else ""
    return ", ".join(json_text.dumps(key[:60]) for key in listed[:KEYS_NAMED]) + more
