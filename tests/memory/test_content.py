"""Only `memory.store.content` reads or writes the built-in store's content."""

import ast
import re
from pathlib import Path

import pytest

from memory.store import content

ROOT = Path(__file__).parents[2]
NAMES = "|".join(name for names in content.FIELDS.values() for name in names)
FIELD = re.compile(rf"-?(\w+__)*({NAMES})(__\w+)*")
ANYWHERE = re.compile(rf"\bmemory_(memoryfile|conversation)\b|(files|conversations)__({NAMES})\b")
# Those that take a field's name as a string or a keyword.
QUERIES = re.compile(
    "MemoryFile|Conversation|F|Q|Func|Cast|Length|getattr|setattr|save|filter|exclude|get|only|order_by"
    "|annotate|values(_list)?|(bulk_)?update|(get_or_|update_or_)?create|read_files|read_transcripts"
)
NOT_ROWS = {
    "item",
    "body",
    "self",
    "holding",
    "talk",
    "job.counts",
}  # Other things with a `content`, `messages` or `extras`.


def is_query(receiver, method):
    return receiver not in NOT_ROWS and QUERIES.fullmatch(method)


def touches(source):
    """The numbers of the lines that use a content field."""
    nodes = list(ast.walk(ast.parse(source)))
    has_rows = any(isinstance(n, ast.alias) and n.name in ("MemoryFile", "Conversation") for n in nodes)
    for node in nodes:
        names = []
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) not in NOT_ROWS:
            names = [node.attr]
        elif isinstance(node, ast.Call) and is_query(*ast.unparse(node.func).rpartition(".")[::2]):
            names = [str(getattr(n, "arg", None) or getattr(n, "value", "")) for n in ast.walk(node)]
        text = str(node.value) if isinstance(node, ast.Constant) else getattr(node, "arg", None) or ""
        if ANYWHERE.search(text) or (has_rows and any(map(FIELD.fullmatch, names))):
            yield node.lineno


def test_no_other_module_touches_content():
    modules = [path for package in ("console", "memory") for path in (ROOT / package).rglob("*.py")]
    found = {
        f"{path.relative_to(ROOT)}:{line}"
        for path in modules
        if "migrations" not in path.parts and path.relative_to(ROOT) != Path("memory/store/content.py")
        for line in touches(path.read_text("utf-8"))
    }
    assert found == set()


@pytest.mark.parametrize(
    "use",
    [
        "bytes(file.content)",
        "row.messages = '[]'",
        "rows.values_list('pk', 'extras')",
        "rows.update(content=b'')",
        "row.save(update_fields=['messages'])",
        "MemoryFile(content=b'')",
        "scopes.filter(files__content__contains=b'')",
        "cursor.execute('SELECT * FROM memory_conversation')",
    ],
)
def test_each_way_of_touching_it_is_noticed(use):
    assert set(touches(f"from memory.models import MemoryFile\n{use}")) == {2}
