"""Finding the bold, italics and inline code in what an agent wrote. Anything doubtful stays as it was typed.

A Markdown library would also make links, images and HTML, and would read `2*3*4` and `__init__` as emphasis.
Each pattern stops at the next of its own marks and gives nothing back, so the time is linear.
"""

import re
from collections.abc import Callable, Iterator, Sequence

Rule = tuple[re.Pattern[str], str, str]

# Chinese and Japanese put no space around a mark, so only an ASCII word counts as touching one.
_OPENS = r"(?<![A-Za-z0-9_*\\/)\]=^])"
_CLOSES = r"(?![A-Za-z0-9_*/(\[])"
_FIRST, _LAST = r"(?![\s*/.,])", r"(?<![\s/\\])"
_CODE = re.compile(r"(?<![`\\])(?P<ticks>`++)(?P<text>[^`]++)(?P=ticks)(?!`)")
_RULES: list[Rule] = [
    (re.compile(pattern), opening, closing)
    for pattern, opening, closing in [
        (rf"{_OPENS}\*\*\*{_FIRST}(?P<text>[^*]++){_LAST}\*\*\*{_CLOSES}", "<b><i>", "</i></b>"),
        (rf"{_OPENS}\*\*{_FIRST}(?P<text>(?:[^*]|\*(?!\*))++){_LAST}\*\*{_CLOSES}", "<b>", "</b>"),
        (rf"{_OPENS}\*(?=[^\W_]|[`\"“‘])(?P<text>[^*]++){_LAST}\*{_CLOSES}", "<i>", "</i>"),
        (rf"{_OPENS}(?<![\w.@])_(?=[^\W_])(?P<text>[^_]++){_LAST}_{_CLOSES}(?![\w@]|\.\w)", "<i>", "</i>"),
        (_CODE.pattern, "<code>", "</code>"),
    ]
]
_MARK = re.compile("[*_`]")
_FENCE = re.compile(r"[ \t]*+(`{3,}+(?=[^`]*+$)|~{3,}+)")
_JSON_TEXT = re.compile(r'\s*+(?:\{\s*+"|\[\s*+[\[{"])')
_JSON_LINE = re.compile(r'"[ \t]*+:[ \t]*+["\[{]|[{\[][ \t]*+"|^[ \t]++"')


def as_html(text: str, escape: Callable[[str], str]) -> str:
    """Every character but the paired marks goes through `escape`. The only tags added are b, i and code."""
    if _JSON_TEXT.match(text):
        return escape(text)
    lines, fence = [], ""
    for line in text.replace("\r\n", "\n").split("\n"):
        found = _FENCE.match(line)
        if fence or found or not _MARK.search(line) or _JSON_LINE.search(line):
            lines.append(escape(line))
        else:
            lines.append("".join(_marked(line, _CODE.sub(_blanked, line), _RULES, escape)))
        if found and found[1].startswith(fence):
            fence = "" if fence else found[1]
    return "\n".join(lines)


def _blanked(code: re.Match[str]) -> str:
    return code["ticks"] + "x" * len(code["text"]) + code["ticks"]


def _marked(text: str, blanked: str, rules: Sequence[Rule], escape: Callable[[str], str]) -> Iterator[str]:
    """`blanked` is the text with its code written over, so that no mark inside code is taken for one."""
    if not rules or not _MARK.search(blanked):
        yield escape(text)
        return
    (pattern, opening, closing), *others = rules

    def between(start: int, end: int) -> Iterator[str]:
        return _marked(text[start:end], blanked[start:end], others, escape)

    at = 0
    for found in pattern.finditer(blanked):
        yield from (*between(at, found.start()), opening, *between(*found.span("text")), closing)
        at = found.end()
    yield from between(at, len(text))
