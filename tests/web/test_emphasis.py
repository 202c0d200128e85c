import html
import random
import re

import pytest

from console.web.transcript import Block


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("**Total:** *about* _ten_ `a*b*c`", "<b>Total:</b> <i>about</i> <i>ten</i> <code>a*b*c</code>"),
        ("* **Use `x**y` *now* please**.", "* <b>Use <code>x**y</code> <i>now</i> please</b>."),
        ("***Both***, and **one", "<b><i>Both</i></b>, and **one"),
        ("这是**重要**的", "这是<b>重要</b>的"),
        ("```\n**a**\n```\n**b**", "```\n**a**\n```\n<b>b</b>"),
        ("**<img src=x>** [a](b)", "<b>&lt;img src=x&gt;</b> [a](b)"),
        ("**a\u202eb**", '<b>a<span class="tag">U+202E</span>b</b>'),
    ],
)
def test_emphasis_is_shown(typed, shown):
    assert Block(typed).emphasised == shown


@pytest.mark.parametrize(
    "typed",
    [
        *("2*3*4", "2**3**4", "2 * 3 * 4", "(a+b)*c*(d)", "a_snake_case_name", "__init__", "_a_@example.org"),
        *("**", "a ** b ** c", "f(*args, **kwargs)", "*.py,*.js", "**/src/**", "**** **** 1234", "**a\nb**"),
        *(
            '{"a": "**b**"}',
            '[\n"*a*"\n]',
            'Sent {"glob": "*a*"}',
            "https://example.org/_a_/",
            r"\*a\*",
            "``",
        ),
    ],
)
def test_anything_else_stays_as_typed(typed):
    assert html.unescape(Block(typed).emphasised) == typed


def test_only_paired_marks_are_ever_dropped_and_tags_nest():
    chance = random.Random(1)
    for _ in range(3000):
        typed = "".join(chance.choices(["*", "**", "_", "`", " ", " ", "a", "b", "<", "\n", "."], k=14))
        shown, opened, pattern = Block(typed).emphasised, [], ""
        for piece in re.split("(<.*?>)", shown):
            if piece.startswith("</"):
                assert opened.pop() == piece[2:]
            elif piece.startswith("<"):
                opened.append(piece[1:])
            marks = {"b": r"\*\*", "i": "[*_]", "code": "`+"}
            pattern += marks[piece.strip("</>")] if piece.startswith("<") else re.escape(html.unescape(piece))
        assert not opened
        assert re.fullmatch(pattern, typed)
