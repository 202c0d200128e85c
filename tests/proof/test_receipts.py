import json

import pytest

from console.proof import receipts
from console.proof.errors import Unverified
from tests.proof.logs import KEY, STATEMENT, Log, entry

RECEIPT = Log(9, generation=1).receipt(earlier=[6, 0, 4, 6, 11])
TEXT = json.dumps(RECEIPT, ensure_ascii=False, separators=(",", ":"))


def test_a_receipt_holds_and_says_what_it_claims(verify):
    ran = verify(RECEIPT)
    assert ran.status == 0
    for words in ("REQ-7", "partial", "mémoire: erased, 3 deleted", "Self-approved", "not that the data is"):
        assert words in ran.out
    assert verify(RECEIPT, "--json").json["statement"] == STATEMENT


@pytest.mark.parametrize("layout", [{"indent": 4}, {"indent": "\t", "sort_keys": True}, {"indent": 0}])
def test_layout_does_not_matter(verify, layout):
    assert verify(json.dumps(RECEIPT, **layout)).status == 0


def test_every_changed_character_is_refused():
    for at, old in enumerate(TEXT):
        for new in ("", "1" if old == "0" else "0", chr(ord(old) + 1)):
            with pytest.raises(Unverified):
                receipts.verify(TEXT[:at] + new + TEXT[at + 1 :], KEY)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"partial"', '"complete"', "statement was changed"),
        ('"deleted":3', '"deleted":3,"more":1', "statement was changed"),
        ('"deleted":3', '"deleted":NaN', "no RFC 8785 form"),
        ('"deleted":3', '"\\ud800":3', "no RFC 8785 form"),
        ('"deleted":3', '"deleted":' + "9" * 5000, "number too long"),
        ('"deleted":3', '"deleted":9,"deleted":3', "repeats the key “deleted”"),
        ('{"format"', '{"\\u001b[2J\\n":1,"format"', "unknown key “\\x1b[2J\\n”"),
        ('"size":4', '"size":4,"more":1', "unknown key “more”"),
        ('"size":0', '"size":false', "whole size"),
        ('"size":4', '"size":5', "does not lead to"),
        ("receipt/1", "receipt/2", "format is not"),
        ("Zoë", "Eve", "not in the signed log"),
        ("Zoë", "\\ud800", "not in the signed log"),
        ("index 9", "index 8", "not in the signed log"),
        ("index 9", "extra AAAA\\nindex 9", "does not start with"),
        ('=\\n","consistency"', '=\\n— witness AAAAAAAA\\n","consistency"', "changed or added"),
    ],
    ids=lambda value: value[:24],
)
def test_tampering_is_named(fault, old, new, words):
    assert old in TEXT
    assert words in fault(TEXT.replace(old, new))


@pytest.mark.parametrize("name", receipts.KEYS)
def test_a_part_that_is_absent_or_of_another_type_is_refused(fault, name):
    assert "lacks the key" in fault({key: value for key, value in RECEIPT.items() if key != name})
    for value in (None, 7, "", [None], {}):
        fault(RECEIPT | {name: value})


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"event": "request.opened"}, "its event is not"),
        ({"reference": "REQ-8"}, "same reference"),
        ({"details": None}, "digest"),
    ],
)
def test_another_logged_entry_is_no_receipt(fault, fields, words):
    assert words in fault(Log(3).receipt(**fields))


def test_an_entry_must_give_its_own_index(fault):
    log = Log(3)
    log.add = lambda **fields: log.leaves.append(entry(0, **fields)) or log
    assert "another index" in fault(log.receipt())
