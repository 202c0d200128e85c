"""Mentions in YAML text. Every way to cut one leaves it valid."""

import json
import re
from collections.abc import Iterator, Sequence

import yaml

from memory.search import about, cuts
from memory.search.cuts import Cut, Extent, Spot, relative, replacements, within
from memory.search.folding import Span

_ALIAS = re.compile(r"(?m)^[^#\r\n]*\*")


def spots(text: str, spans: Sequence[Span]) -> list[Spot] | None:
    """Returns None if the text is no YAML mapping or list."""
    try:
        documents = list(yaml.compose_all(text, yaml.SafeLoader))
        if not all(isinstance(each, yaml.CollectionNode) for each in documents):
            return None
        walk = _YamlWalk(text, spans)
        found = [spot for each in documents for spot in walk.spots(each, walk.removal(each, _start(each)))]
    except (yaml.YAMLError, RecursionError):
        return None
    taken = sorted(span for spot in found for span in spot.spans)
    comments = [span for span in spans if not within(taken, *span)]
    return found + [
        Spot("value", *at, [at], {Extent.NAME: replacements([at])}, Extent.NAME) for at in comments
    ]


def _start(node: yaml.Node) -> int:
    return int(node.start_mark.index)


def _record(at: Span, inner: list[Spot], removal: Cut) -> Spot:
    return Spot.record(at, [span for each in inner for span in each.spans], inner, removal)


class _YamlWalk:
    def __init__(self, text: str, spans: Sequence[Span]) -> None:
        self.text, self.spans = text, spans
        self._seen: set[int] = set()  # An alias gives the same node again.

    def spots(
        self, node: yaml.Node, removal: Cut | None = None, around: Cut | None = None, flow: bool = False
    ) -> Iterator[Spot]:
        start, end = _start(node), self._end(node)
        if id(node) in self._seen or not within(self.spans, start, end):
            return
        self._seen.add(id(node))
        if isinstance(node, yaml.ScalarNode):
            yield self._scalar(node, around, flow)
            return
        flow = flow or bool(node.flow_style)  # type: ignore[attr-defined]
        if isinstance(node, yaml.SequenceNode):
            for each in node.value:
                if within(self.spans, _start(each), self._end(each)):
                    yield from self.spots(each, self._item_removal(each, start, flow), around, flow)
        elif removal and self._is_theirs(node):
            yield _record((start, end), list(self._in_members(node, None, flow)), removal)
        else:
            yield from self._in_members(node, removal, flow)

    def removal(self, node: yaml.Node, start: int) -> Cut | None:
        """Returns the cut of its lines, from its key or dash at `start`. None if they hold more, or an anchor."""
        first = max(self.text.rfind(each, 0, start) for each in "\r\n") + 1
        end = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)?").match(self.text, self._end(node)).end()  # type: ignore[union-attr]
        return None if self.text[first:start].strip() or self._has_anchor(first, end) else Cut(first, end)

    def _item_removal(self, item: yaml.Node, list_start: int, flow: bool) -> Cut | None:
        start, end = _start(item), self._end(item)
        if flow:
            return None if self._has_anchor(start, end) else Cut(start, end, "{}")
        dash = len(self.text[:start].rstrip()) - 1
        return self.removal(item, dash) if dash >= list_start and self.text[dash] == "-" else None

    def _has_anchor(self, start: int, end: int) -> bool:
        return bool(re.search(r"(?<![^\s\[{,])&\S", self.text[start:end]))

    def _in_members(self, node: yaml.Node, around: Cut | None, flow: bool) -> Iterator[Spot]:
        plain = [
            f"{key.value}: {value.value}"
            for key, value in node.value
            if isinstance(value, yaml.ScalarNode)
            and not (within(self.spans, _start(key), self._end(value)) or cuts.REDACTED in value.value)
        ]
        for key, value in node.value:
            if _start(value) < _start(key):  # An alias.
                yield from self.spots(key, None, around, flow)
                continue
            gone = None if flow else self.removal(value, _start(key))
            if gone and self._only_them(key):
                yield _record((_start(key), self._end(value)), [*self.spots(key), *self.spots(value)], gone)
                continue
            for spot in (*self.spots(key, None, around, flow), *self.spots(value, gone, around, flow)):
                spot.beside.extend(() if spot.beside else [str(key.value), *plain])
                yield spot

    def _is_theirs(self, node: yaml.Node) -> bool:
        filled = ((key, value) for key, value in node.value if value.value not in ("", "null", "~"))
        return about.record_is_theirs((str(key.value), self._only_them(value)) for key, value in filled)

    def _only_them(self, node: yaml.Node) -> bool:
        start, end = _start(node), self._end(node)
        if not (inside := relative(self.spans, start, end)):
            return False
        if isinstance(node, yaml.MappingNode):
            return id(node) not in self._seen and "*" not in self.text[start:end] and self._is_theirs(node)
        return isinstance(node, yaml.ScalarNode) and about.is_only_them(self.text[start:end], inside)

    def _scalar(self, node: yaml.ScalarNode, around: Cut | None, flow: bool) -> Spot:
        start, end = _start(node), self._end(node)
        spans = within(self.spans, start, end)
        opening = r"(?:[&!]\S*\s+)*" + {None: "", "'": "'", '"': '"'}.get(node.style, r"[^\r\n]*\s*")
        first = min(re.compile(opening).match(self.text, start).end(), spans[0][0])  # type: ignore[union-attr]
        last = end - (node.style in ("'", '"'))
        words, inside = self.text[first:last], relative(spans, first, last)
        sentences, theirs = about.sentences(words, inside)
        ways = {}
        for extent, made in ((Extent.NAME, replacements(inside)), (Extent.SENTENCE, sentences)):
            ways[extent] = [cut.moved(first) for cut in made]
            if node.style is None and (flow or any(cut.start == 0 for cut in made)):
                left = " ".join(cuts.apply(words, made).split())  # Unquoted, its bracket would open a list.
                ways[extent] = [Cut(first, last, json.dumps(left, ensure_ascii=False))]
        best = Extent.SENTENCE if theirs and not about.is_only_them(words, inside) else Extent.NAME
        return Spot.value((start, end), spans, ways, best, around)

    def _end(self, node: yaml.Node) -> int:
        """A block ends where the next token starts, so the blank lines and comments before that are given back."""
        start, end = _start(node), int(node.end_mark.index)
        if isinstance(node, yaml.CollectionNode) and not node.flow_style:
            last = node.value[-1] if isinstance(node, yaml.SequenceNode) else node.value[-1][1]
            if _start(last) > start and not _ALIAS.search(self.text[last.end_mark.index : end]):
                return self._end(last)
        while end > start and self.text[end - 1].isspace():
            end -= 1
        return end
