"""Reading and writing a map as YAML. Every error names its line."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Any, NoReturn

import yaml

from memory.sources.findings import GROUNDS
from memory.sources.kinds.sql.maps import Conversation, Entry, Erase, Field, Map, Tie, Way
from memory.sources.support import patterns

FORMAT = "expunge-map/1"
_WORDS = (Erase.SHARED, Erase.IMPERSONAL, Erase.UNEXPLAINED)  # Each is a whole entry.
_TIE_KEYS = {
    Way.COLUMN: ("pattern", "where", "ignore", "skip_random", "fallback"),
    Way.PARENT: ("match", "where", "fallback"),
    Way.CHILDREN: ("match",),
    Way.SAME: (),
}
_TRANSCRIPT_FIELDS = ("id", "order", "messages", "role", "text", "user", "assistant")


@lru_cache(maxsize=32)
def read(text: str) -> Map:
    """Raises ValueError."""
    try:
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ValueError(f"Line {line}: this is not YAML ({error.problem}).") from None
    except (yaml.YAMLError, RecursionError):
        raise ValueError("Line 1: this is not YAML.") from None
    if not isinstance(root, yaml.MappingNode):
        raise ValueError("Line 1: a map begins with `format:` and `tables:`. To give a file, write @FILE.")
    top = _keys(root, ("format", "tables"), needed=("format", "tables"))
    if _text(top["format"]) != FORMAT:
        _refuse(top["format"], f"the format must be {FORMAT}")
    names = _keys(top["tables"])
    lines = {key.value: key.start_mark.line + 1 for key, _ in top["tables"].value}
    found = Map({name: _entry(name, node, lines[name]) for name, node in names.items()})
    for name, entry in found.entries.items():
        others = [(tie.table, tie.line) for tie in entry.ties if tie.table]
        others += [
            (each, entry.line) for each in (entry.conversation.expires_with if entry.conversation else ())
        ]
        for other, line in others:
            if not found[other].is_tied:
                raise ValueError(f"Line {line}: {name} depends on {other}, which the map ties to nobody.")
        if entry.ties and not _leads_somewhere(found, name):
            raise ValueError(f"Line {entry.line}: the ties of {name} go round in a circle, and name nobody.")
    return found


def write(found: Map, header: Iterable[str] = (), notes: Mapping[str, Iterable[str]] | None = None) -> str:
    """`header` and each table's `notes` become comments."""
    lines = [*_comments(header, ""), f"format: {FORMAT}", "tables:" if found.entries else "tables: {}"]
    for name, entry in found.entries.items():
        body = yaml.dump(
            {name: _dumped(entry)}, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=200
        )
        lines += [
            "",
            *_comments((notes or {}).get(name, ()), "  "),
            *(f"  {each}" for each in body.splitlines()),
        ]
    return "\n".join(lines) + "\n"


def with_word(text: str, table: str, word: str) -> str:
    """Returns the map with a table that it does not explain marked `word`. The rest stays as it was typed.

    Raises ValueError if that would change anything else, as where tables share a YAML anchor.
    """
    before = read(text)
    if word not in _WORDS or before[table].is_tied:
        return text
    text = text.rstrip() + "\n"
    root = yaml.compose(text, yaml.BaseLoader)
    assert root
    tables = _keys(root)["tables"]
    name = json.dumps(table, ensure_ascii=False) if not table.isidentifier() else table
    if node := _keys(tables).get(table):
        start, end, said = node.start_mark.index, node.end_mark.index, word
    elif isinstance(tables, yaml.MappingNode) and tables.flow_style:
        start = end = tables.start_mark.index + 1
        said = f"{name}: {word}" + ", " * bool(tables.value)
    else:
        start = end = tables.end_mark.index - tables.end_mark.column
        said = f"{' ' * tables.start_mark.column}{name}: {word}\n"
    marked = text[:start] + said + text[end:]
    if read(marked).entries != {**before.entries, table: Entry(Erase(word))}:
        raise ValueError(f"{table} must be marked by hand.")
    return marked


def _entry(name: str, node: yaml.Node, line: int) -> Entry:
    if isinstance(node, yaml.ScalarNode):
        if node.value not in _WORDS:
            _refuse(node, f"give {name} some `ties`, or one of: {', '.join(_WORDS)}")
        return Entry(Erase(node.value), line=line)
    keys = _keys(
        node, ("ties", "erase", "columns", "ground", "reason", "conversation", "date", "memory", "hide")
    )
    erase = Erase(
        _one_of(keys["erase"], (Erase.DELETE, Erase.BLANK, Erase.KEEP)) if "erase" in keys else "delete"
    )
    for action, needed in (Erase.BLANK, ("columns",)), (Erase.KEEP, ("ground", "reason")):
        for key in needed:
            if (key in keys) != (erase == action):
                _refuse(keys.get(key, keys.get("erase", node)), f"`erase: {action}` and `{key}` go together")
    entry = Entry(
        erase,
        tuple(_tie(name, each) for each in _items(keys.get("ties"))),
        tuple(map(_text, _items(keys.get("columns")))),
        _one_of(keys["ground"], GROUNDS) if "ground" in keys else "",
        _text(keys["reason"]) if "reason" in keys else "",
        _conversation(keys["conversation"]) if "conversation" in keys else None,
        _field(keys["date"]) if "date" in keys else None,
        _flag(keys.get("memory")),
        tuple(map(_text, _items(keys.get("hide")))),
        line,
    )
    if not entry.is_tied or (erase == Erase.BLANK and not entry.columns):
        _refuse(
            node, f"{name} needs {'some columns to blank' if entry.is_tied else '`ties` or a `conversation`'}"
        )
    if entry.memory and not entry.date:
        _refuse(keys["memory"], "`memory` needs a `date`")
    return entry


def _tie(table: str, node: yaml.Node) -> Tie:
    ways = [way for way in Way if way in _keys(node)]
    if len(ways) != 1:
        _refuse(node, f"a tie has exactly one of: {', '.join(Way)}")
    [way] = ways
    joins = way in (Way.PARENT, Way.CHILDREN)
    keys = _keys(node, (way, *_TIE_KEYS[way], "evidence"), needed=("match",) if joins else ())
    if joins:
        pairs = _keys(keys["match"]) or _refuse(
            keys["match"], "`match` pairs this table’s columns with the other’s"
        )
        own, theirs, other = (
            tuple(map(Field.parse, pairs)),
            tuple(map(_field, pairs.values())),
            _text(keys[way]),
        )
    elif way == Way.SAME:
        own = theirs = tuple(map(_field, _items(keys[way]))) or _refuse(keys[way], "`same` needs a column")
        other = table
    else:
        own, theirs, other = (_field(keys[way]),), (), ""
    pattern = ", ".join(map(_text, _items(keys.get("pattern"))))
    try:
        patterns.several(pattern)
    except ValueError as error:
        _refuse(keys["pattern"], f"the pattern cannot be used. {str(error).rstrip('.')}")
    where = _keys(keys["where"]) if "where" in keys else {}
    return Tie(
        way,
        own,
        other,
        theirs,
        tuple((Field.parse(name), _text(value)) for name, value in where.items()),
        pattern,
        tuple(map(_text, _items(keys.get("ignore")))),
        _flag(keys.get("skip_random")),
        _flag(keys.get("fallback")),
        _text(keys["evidence"]) if "evidence" in keys else "",
        node.start_mark.line + 1,
    )


def _conversation(node: yaml.Node) -> Conversation:
    keys = _keys(node, (*_TRANSCRIPT_FIELDS, "expires_with"), needed=("id",))
    said = keys.keys() & {"messages", "role", "text", "user", "assistant"}
    if said not in ({"role", "text"}, {"messages", "role", "text"}, {"user", "assistant"}):
        _refuse(
            node, "a conversation has `role` and `text`, perhaps with `messages`, or `user` and `assistant`"
        )
    fields = {name: _field(keys[name]) for name in _TRANSCRIPT_FIELDS if name in keys}
    return Conversation(**fields, expires_with=tuple(map(_text, _items(keys.get("expires_with")))))


def _leads_somewhere(found: Map, table: str) -> bool:
    return any(
        entry.conversation or any(tie.way == Way.COLUMN for tie in entry.ties)
        for entry in found.reached_from(table)
    )


def _keys(
    node: yaml.Node, allowed: Collection[str] = (), needed: Collection[str] = ()
) -> dict[str, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        _refuse(node, "expected `name: value` lines here")
    found = {}
    for key, value in node.value:
        name = _text(key)
        if name in found:
            _refuse(key, f"{name} is given twice")
        if allowed and name not in allowed:
            _refuse(key, f"`{name}` means nothing here. These do: {', '.join(allowed)}")
        found[name] = value
    for name in set(needed) - found.keys():
        _refuse(node, f"`{name}` is missing")
    return found


def _items(node: yaml.Node | None) -> list[yaml.Node]:
    return [] if node is None else node.value if isinstance(node, yaml.SequenceNode) else [node]


def _text(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode) or not node.value:
        _refuse(node, "expected some text here. Text that begins with { or * needs quotes")
    return str(node.value)


def _field(node: yaml.Node) -> Field:
    return Field.parse(_text(node))


def _one_of(node: yaml.Node, words: Collection[str]) -> str:
    return (
        _text(node).lower()
        if _text(node).lower() in words
        else _refuse(node, f"expected one of: {', '.join(words)}")
    )


def _flag(node: yaml.Node | None) -> bool:
    return node is not None and _one_of(node, ("true", "false")) == "true"


def _refuse(node: yaml.Node, why: str) -> NoReturn:
    raise ValueError(f"Line {node.start_mark.line + 1}: {why}.")


class _Inline(dict[str, str]):
    """A mapping that is written on one line."""


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(
    _Inline, lambda dumper, pairs: dumper.represent_mapping("tag:yaml.org,2002:map", pairs, True)
)
_Dumper.add_representer(
    tuple, lambda dumper, items: dumper.represent_sequence("tag:yaml.org,2002:seq", items, True)
)


def _dumped(entry: Entry) -> Any:
    if not entry.is_tied:
        return entry.erase.value
    talk = entry.conversation
    fields = {name: str(getattr(talk, name) or "") for name in _TRANSCRIPT_FIELDS} if talk else {}
    said = {
        "ties": list(map(_dumped_tie, entry.ties)),
        "erase": entry.erase.value,
        "columns": entry.columns,
        "ground": entry.ground,
        "reason": entry.reason,
        "date": str(entry.date or ""),
        "memory": entry.memory,
        "hide": entry.hide,
        "conversation": talk and _given(fields | {"expires_with": talk.expires_with}),
    }
    return _given(said)


def _dumped_tie(tie: Tie) -> dict[str, Any]:
    own = tuple(map(str, tie.own))
    joins = tie.way in (Way.PARENT, Way.CHILDREN)
    said = {
        tie.way.value: tie.table if joins else own[0] if len(own) == 1 else own,
        "match": joins and _Inline(zip(own, map(str, tie.theirs), strict=True)),
        "pattern": tie.pattern,
        "where": _Inline((str(name), value) for name, value in tie.where),
        "ignore": tie.ignore,
        "skip_random": tie.skip_random,
        "fallback": tie.fallback,
        "evidence": tie.evidence,
    }
    return _given(said)


def _given(said: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in said.items() if value}


def _comments(lines: Iterable[str], indent: str) -> list[str]:
    """A name from the database must not end a comment, and so add a line to the map."""
    return [f"{indent}# {re.sub(r'[^ -~¡-‧]', ' ', line)}".rstrip() for line in lines]
