"""What staff and the person are shown of a SQL source."""

import json
import pickle
import zipfile

from tests.databases import on_each_server
from tests.sources.sql.shop import HASH, MARKER, PERSON


@on_each_server
def test_conversations_export_as_transcripts(shop, desk, tmp_path):
    found = desk.run("lookup", PERSON)["sources"][-1]
    assert (found["conversations"], found["records"]) == (2, 11)
    desk.run("export", PERSON, "--output", tmp_path / "out")
    lines = [json.loads(line) for line in (tmp_path / "out").read_text().splitlines()]
    said = [
        [(each["role"], each["content"]) for each in line["messages"]] for line in lines if "messages" in line
    ]
    assert said == [[("user", f"Hello {MARKER} é"), ("assistant", "Good day")]] * 2


@on_each_server
def test_a_package_has_all_of_her_rows_and_no_secret(shop, desk, tmp_path):
    shop.insert("invoices", id=7, customer_ref="cust_7", total=31415)
    for column in ("otp_seed", "reset_code"):
        shop.run(f"ALTER TABLE customers ADD COLUMN {column} varchar(20) DEFAULT 'invented-key'")
    desk.act("package", desk.erase(PERSON, "--kind", "access"), "--output", tmp_path / "copy.zip")
    with zipfile.ZipFile(tmp_path / "copy.zip") as package:
        packed = b"".join(map(package.read, package.namelist())).decode()
    hers = ["c7@example.org", "31415", *(f"{each} {MARKER} é" for each in ("About", "Hello", "Likes"))]
    assert [each for each in hers if each not in packed] == []
    assert [each for each in (HASH, "invented horse", "invented-key", "a neighbour") if each in packed] == []


class Trap:
    def __reduce__(self):
        return exec, ("raise SystemExit('A pickle was loaded')",)


def test_a_pickle_is_searched_and_never_loaded(shop, desk):
    shop.insert(
        "spans", id=1, project="chat", trace_id=71, output=pickle.dumps(["Ask c7@example.org", Trap()])
    )
    done = desk.erase(PERSON, "--mention", "c7@example.org")
    assert (done["outcome"], done["sources"][-1]["remaining"]) == ("partial", {"mentions": 1})
