import json
import random
import unicodedata
from urllib.parse import quote

import pytest

from memory.search.matcher import Matcher

TERMS = [
    "René Castaño",
    "rene@example.org",
    "+44 7700 900456",
    "山田 見本",
    "Нина Пробова",
    "김견본",
    "Tom Weiß",
]
IDS = ["user:cust-17", "user:42"]
WORDS = [
    *TERMS,
    *("cust-17", "cust-170", "user_id: 42", "user:42", "René", "Castaño", "R.", "Mr", "07700 900456", "Luis"),
    *("first_name: René", "last_name: Castaño", "Пробовой", "tea", "ﬁ", "😀", "\\", "%", "&", '"', "\x1b[1m"),
]
GAPS = [" ", " ", " ", "\n", ", ", "", "-", "/", ". ", "\t"]
SPELLINGS = [
    str,
    str.upper,
    quote,
    json.dumps,
    lambda text: json.dumps(json.dumps(text)),
    lambda text: unicodedata.normalize("NFD", text),
    lambda text: json.dumps(unicodedata.normalize("NFD", text)),
    lambda text: text.encode("ascii", "xmlcharrefreplace").decode(),
]


def erase(text, matcher):
    for start, end in reversed(matcher.spans(text)):
        text = f"{text[:start]}[erased]{text[end:]}"
    return text


def texts(seed):
    chance = random.Random(seed)
    for _ in range(1500):
        yield chance, "".join(chance.choice(WORDS) + chance.choice(GAPS) for _ in range(chance.randint(1, 6)))


@pytest.mark.parametrize("loosely", [False, True])
def test_spans_are_all_that_is_found(loosely):
    matcher = Matcher(TERMS, IDS, loosely=loosely)
    for chance, plain in texts(1):
        text = chance.choice(SPELLINGS)(plain)
        spans = matcher.spans(text)
        edges = [edge for span in spans for edge in span]
        assert edges == sorted(edges), text
        assert bool(spans) == matcher.finds(text), text
        assert not matcher.finds(erase(text, matcher)), text
        assert not spans or matcher.may_find(text.encode()), text


def test_json_inside_json_stays_valid():
    matcher = Matcher(TERMS, IDS, loosely=True)
    for _, plain in texts(2):
        assert isinstance(json.loads(json.loads(erase(json.dumps(json.dumps(plain)), matcher))), str)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Ask Ren\\u00e9 Casta\\u00f1o.", "Ask [erased]."),
        ("a\\nRene\u0301 Castan\u0303o\u0301\\nb", "a\\n[erased]\\nb"),
        ("ﬁne, ß: René\nCastaño rang", "ﬁne, ß: [erased] rang"),
        ("?to=rene%40example.org&x=1", "?to=[erased]&x=1"),
        ("\\u65e5\\u5c71\\u7530\\u898b\\u672c\\u3055", "\\u65e5[erased]\\u3055"),
        ('{"user_id": "42", "n": 42}', '{"user_id": "[erased]", "n": 42}'),
        ("C:\\tom weiss\\a.md", "C:[erased]\\a.md"),
    ],
)
def test_a_span_is_the_mention_as_it_is_written(before, after):
    assert erase(before, Matcher(TERMS, IDS, loosely=True)) == after
