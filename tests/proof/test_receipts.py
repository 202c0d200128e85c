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
    ("old", "new", "code"),
    [
        ('"partial"', '"complete"', "altered"),
        ('"deleted":3', '"deleted":3,"more":1', "altered"),
        ('"deleted":3', '"deleted":NaN', "altered"),
        ('"deleted":3', '"\\ud800":3', "altered"),
        ('"deleted":3', '"deleted":' + "9" * 5000, "unverified"),
        ('"deleted":3', '"deleted":9,"deleted":3', "unverified"),
        ('"size":4', '"size":4,"more":1', "unverified"),
        ('"size":0', '"size":false', "unverified"),
        ('"size":4', '"size":5', "altered"),
        ("receipt/1", "receipt/2", "unverified"),
        ("Zoë", "Eve", "altered"),
        ("Zoë", "\\ud800", "altered"),
        ("index 9", "index 8", "altered"),
        ("index 9", "extra AAAA\\nindex 9", "unverified"),
        ('=\\n","consistency"', '=\\n— witness AAAAAAAA\\n","consistency"', "altered"),
    ],
    ids=lambda value: value[:24],
)
def test_tampering_is_refused(refusal, old, new, code):
    assert old in TEXT
    assert refusal(TEXT.replace(old, new)) == code


def test_a_quoted_key_cannot_control_the_terminal(fault):
    assert "\\x1b[2J\\n" in fault(TEXT.replace('{"format"', '{"\\u001b[2J\\n":1,"format"'))


@pytest.mark.parametrize("name", receipts.KEYS)
def test_a_part_that_is_absent_or_of_another_type_is_refused(fault, name):
    assert name in fault({key: value for key, value in RECEIPT.items() if key != name})
    for value in (None, 7, "", [None], {}):
        fault(RECEIPT | {name: value})


@pytest.mark.parametrize("fields", [{"event": "request.opened"}, {"reference": "REQ-8"}, {"details": None}])
def test_another_logged_entry_is_no_receipt(refusal, fields):
    assert refusal(Log(3).receipt(**fields)) == "altered"


def test_an_entry_must_give_its_own_index(refusal):
    log = Log(3)
    log.add = lambda **fields: log.leaves.append(entry(0, **fields)) or log
    assert refusal(log.receipt()) == "altered"
