"""Files in a folder and on a real MinIO: what the contract suite does not reach."""

import json
import os
import subprocess
import sys
import unicodedata
import zipfile
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import pytest
from django.urls import reverse

from console.accounts import access, staff
from console.audit.actors import Via
from console.web.transcript import turn
from memory.identity.subject import Subject
from memory.sources.base import SourceError
from memory.sources.testing import codes
from tests.sources import minio
from tests.support import PASSWORD, lasting, lasting_folder, writers_python

PERSON, NEIGHBOUR, HERS, HIS = "user:cust-1", "user:cust-10", "zq9hers", "zq9his"
LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)
SESSIONS = "session_{id}--{conv}/**, session/{id}--{conv}/**"


@pytest.fixture(params=["files", "files+s3"])
def world(request, open_world):
    return open_world(request.param)


@pytest.fixture
def folder(open_world):
    return open_world("files")


@pytest.fixture
def bucket(open_world):
    return open_world("files+s3")


@pytest.fixture
def locking(bucket):
    bucket.new_bucket(ObjectLockEnabledForBucket=True)
    bucket.reconnect()
    return bucket


def result(done):
    return next(each["result"] for each in done["sources"] if each["name"] == "outside")


def matches(request):
    return sorted(match["name"] for match in request["matches"])


def listed(world):
    [source] = world.sources()
    return source, source.find(Subject((PERSON,))).items


def expire(desk, kind):
    desk.run(
        "retention", "set", "--days", 30, "--source", "outside", "--kind", kind, "--confirm", "--as", "oscar"
    )
    desk.run("retention", "run", "--confirm", "--as", "oscar")


def deny(bucket, *actions):
    """Connect with keys that may do everything else."""
    import boto3
    from botocore.config import Config

    rules = [("Allow", ["s3:*"]), ("Deny", actions)]
    statements = [{"Effect": effect, "Action": what, "Resource": "arn:aws:s3:::*"} for effect, what in rules]
    session = boto3.Session(*minio.KEYS.values(), region_name="us-east-1")
    keys = session.client("sts", endpoint_url=bucket.server.url, config=Config(proxies={})).assume_role(
        RoleArn="arn:minio:iam:::role/any",
        RoleSessionName="limited",
        Policy=json.dumps({"Version": "2012-10-17", "Statement": statements}),
    )["Credentials"]
    bucket.reconnect(
        access_key=keys["AccessKeyId"], secret_key=keys["SecretAccessKey"], session_token=keys["SessionToken"]
    )


@cache
def strands_process():
    command = [writers_python(), "-P", Path(__file__).with_name("strands_agent.py")]
    own = {"HOME": str(lasting_folder()), "AWS_EC2_METADATA_DISABLED": "true", "OTEL_SDK_DISABLED": "true"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return lasting.enter_context(subprocess.Popen(command, env=own, text=True, **pipes))


def strands(world, session, *say, snapshots=False, delete=False):
    process = strands_process()
    call = {"session": session, "say": say, "snapshots": snapshots, "delete": delete, **world.settings}
    print(json.dumps(call, default=str), file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())


@pytest.mark.parametrize("snapshots", [False, True])
def test_strands_sessions_read_as_transcripts_and_go_whole(world, desk, tmp_path, snapshots):
    world.reconnect(pattern=SESSIONS)
    turns = [f"{HERS} {number}" for number in range(3)]  # Twelve messages, so 10 must sort after 9.
    strands(world, "cust-10--a", HIS, snapshots=snapshots)
    others = world.paths()
    strands(world, "cust-1--a", *turns, snapshots=snapshots)

    desk.run("export", PERSON, "--output", tmp_path / "export")
    [line] = map(json.loads, (tmp_path / "export").read_text().splitlines())
    shown = [turn(message).blocks[0] for message in line["messages"][:12]]
    expected = [each for said in turns for each in (said, "Tool call: note", "Tool result", "Done")]
    assert [block.label or block.text for block in shown] == expected

    assert desk.erase(PERSON)["outcome"] == "complete"
    assert (world.rows_with(HERS), world.bytes_with(HERS), world.paths()) == (0, 0, others)
    assert strands(world, "cust-10--a", "Again", snapshots=snapshots) == [HIS, "Done", "Again", "Done"]
    assert strands(world, "cust-1--a", "Hello", snapshots=snapshots) == ["Hello", "Done"]


@pytest.mark.parametrize("snapshots", [False, True])
def test_what_strands_own_delete_leaves_is_erased(world, desk, snapshots):
    world.reconnect(pattern=SESSIONS)
    strands(world, "cust-1--a", *[HERS] * 10, snapshots=snapshots, delete=True)
    assert world.holds(HERS) == ("endpoint" in world.settings)
    assert desk.erase(PERSON)["outcome"] == "complete"
    assert [path for path in world.paths() if path != "session/"] == []


def test_retention_takes_a_strands_session_whole_or_not_at_all(folder, desk):
    folder.reconnect(pattern=SESSIONS)
    for session in ("cust-1--a", "cust-10--a"):
        strands(folder, session, HIS)
    for path in folder.paths():
        if "cust-10" not in path or not path.endswith("message_3.json"):
            folder.date(path, LONG_AGO)
    before = folder.paths()
    expire(desk, "memory")
    assert folder.paths() == before
    expire(desk, "conversations")
    assert folder.paths() == [path for path in before if "cust-10" in path]


def test_a_yes_or_no_setting_is_shown_as_it_was_set(folder, expunge, signed_in):
    expunge("source", "set", "outside", "--set", "replicas_connected=yes")
    root = staff.add(
        actor=access.in_shell("default", None), name="root", role="admin", password=PASSWORD, operator=True
    )
    page = signed_in(access.as_staff(root, Via.WEB)).get(reverse("source-change", args=["outside"])).text
    assert (page.count('value="True" selected'), page.count('value="False" selected')) == (1, 1)


def test_a_mention_in_a_strands_session_is_reported(folder, desk):
    folder.reconnect(pattern=SESSIONS)
    strands(folder, "cust-10--a", "Ask Zoë Lima")
    done = desk.erase(PERSON, "--mention", "Zoë Lima")
    assert (result(done), done["sources"][-1]["remaining"]) == ("unsupported", {"mentions": 1})


def test_what_fits_no_pattern_is_unattributed_and_outlives_retention(world, desk):
    for path in ("users/index.json", "backup/cust-1/a.md", "users/cust-10/a.md"):
        world.write(path, "Hello")
        world.date(path, LONG_AGO)
    assert (desk.coverage("outside"), matches(desk.open(PERSON))) == ((1, 0, 2), ["backup/cust-1/a.md"])
    expire(desk, "memory")
    assert [path for path in world.paths() if path != "users/"] == ["backup/cust-1/a.md", "users/index.json"]


def test_another_form_of_their_name_waits_for_a_decision(world, desk):
    others = [unicodedata.normalize("NFD", "zoë"), "zo%C3%AB"]
    for name in ("zoë", "ZOË", *others):
        world.write(f"users/{name}/a.md", "Hello")
    request = desk.open("user:zoë")
    assert (matches(request), desk.approve(request)["outcome"]) == (sorted(others), "partial")
    assert [world.count(f"user:{name}") for name in ("zoë", "ZOË", *others)] == [0, 1, 1, 1]


@pytest.mark.parametrize(
    ("pattern", "person", "path", "taken_for"),
    [
        ("{id}-*.md", "user:ana", "ana-b-1.md", "ana-b"),
        ("{id}/**, old/{id}/**", "user:ana", "old/ana/a.md", "old"),
        ("{id}/", "user:acme/ana", "acme/ana/a.md", "acme"),
    ],
)
def test_a_path_with_a_second_reading_is_a_possible_match(folder, desk, pattern, person, path, taken_for):
    folder.reconnect(pattern=pattern)
    folder.write(path, "Hello")
    request = desk.open(person)
    assert (matches(request), desk.approve(request)["outcome"]) == ([taken_for], "partial")
    assert folder.paths() == [path]


def test_a_conversation_id_that_two_users_have_takes_neither_by_itself(folder, desk):
    folder.reconnect(pattern="{id}/{conv}/**")
    for path in ("cust-1/default/a.md", "cust-10/default/a.md", "cust-10/other/a.md"):
        folder.write(path, "Hello")
    request = desk.open("conv:default", "conv:other")
    assert sorted(each["owner"] for each in request["matches"]) == [PERSON, "user:cust-10"]
    desk.approve(request)
    assert folder.paths() == ["cust-1/default/a.md", "cust-10/default/a.md"]
    assert (desk.erase(PERSON)["outcome"], folder.paths()) == ("complete", ["cust-10/default/a.md"])


def test_a_link_says_whose_a_conversations_files_are(folder, desk, link):
    folder.reconnect(pattern="chats/{conv}/**")
    folder.write("chats/t-4/a.md", HERS)
    folder.write("chats/t-45/a.md", HIS)
    link("tickets", "user", "conv", [("cust-1", "t-4"), ("cust-10", "t-45")])
    assert (desk.erase(PERSON)["outcome"], folder.paths()) == ("complete", ["chats/t-45/a.md"])


@pytest.mark.parametrize("content", [b"\x89PNG\xff", b"x" * (2**20 + 1)], ids=["binary", "large"])
def test_a_file_that_cannot_be_searched_is_counted_and_can_still_be_erased(world, desk, content):
    world.reconnect(largest_mb=1)
    world.write("users/cust-10/a.bin", content)
    done = desk.erase(PERSON)
    assert (done["outcome"], "undecodable" in codes(done)) == ("partial", True)
    assert (desk.erase(NEIGHBOUR)["outcome"], world.count(NEIGHBOUR)) == ("complete", 0)


def test_a_large_file_is_refused_and_never_cut_short(world):
    world.reconnect(largest_mb=1)
    world.write("users/cust-1/a.md", "x" * (2**20 + 1))
    source, [item] = listed(world)
    with pytest.raises(SourceError, match="largest_mb"):
        source.read(item)


def test_odd_names_are_erased(world, desk):
    names = ["a b+c%41&<.md", "line\nbreak", "bell\x07"] + ["\udcff"] * ("endpoint" not in world.settings)
    for name in names:
        world.write(f"users/cust-1/{name}", HERS)
    source, items = listed(world)
    assert [source.read(item) for item in items] == [HERS.encode()] * len(names)
    assert (desk.erase(PERSON)["outcome"], world.count(PERSON)) == ("complete", 0)


def test_a_file_written_since_the_listing_is_left(world):
    if "endpoint" in world.settings:
        world.versioning("Suspended")  # The new one then has the old one's version.
    world.write("users/cust-1/a.md", "Old")
    source, items = listed(world)
    world.write("users/cust-1/a.md", "Newer")
    assert (source.delete(items), world.rows_with("Newer")) == (0, 1)


def test_empty_folders_named_for_them_go(folder, desk):
    for path in ("users/cust-1/a/b", "users/cust-1/c", "users/cust-10", "cache/cust-1", "cache/tmp"):
        (folder.root / path).mkdir(parents=True)
    request = desk.open(PERSON)
    assert matches(request) == ["cache/cust-1/"]
    assert desk.approve(desk.decide("claim", request))["outcome"] == "complete"
    assert folder.paths() == ["cache/tmp/", "users/cust-10/"]


@pytest.mark.parametrize("place", ["users", "users/cust-1", "users/cust-1/notes"])
def test_a_symbolic_link_is_not_followed_and_prevents_verified(folder, desk, tmp_path, place):
    outside = tmp_path / "outside/cust-1/a.md"
    outside.parent.mkdir(parents=True)
    outside.write_text(HIS)
    (folder.root / place).parent.mkdir(parents=True, exist_ok=True)
    (folder.root / place).symlink_to(tmp_path / "outside")
    request = desk.open(PERSON)
    done = desk.approve(desk.decide("claim", request) if request["matches"] else request)
    assert (result(done), outside.read_text(), folder.paths()) == ("unsupported", HIS, [place])


def test_a_folder_that_becomes_a_link_after_the_listing_is_not_entered(folder):
    folder.write("users/cust-1/a.md", HERS)
    source, items = listed(folder)
    (folder.root / "users/cust-1").rename(folder.root / "users/cust-10")
    (folder.root / "users/cust-1").symlink_to("cust-10")
    for act in (lambda: source.delete(items), lambda: source.read(items[0])):
        with pytest.raises(SourceError, match="link"):
            act()
    assert folder.count(NEIGHBOUR) == 1


def test_a_hard_link_from_elsewhere_keeps_the_file_and_is_reported(folder, desk, tmp_path):
    folder.write("users/cust-1/a.md", HERS)
    os.link(folder.root / "users/cust-1/a.md", folder.root / "users/cust-1/b.md")
    os.link(folder.root / "users/cust-1/a.md", tmp_path / "copy")
    assert (result(desk.erase(PERSON)), folder.count(PERSON)) == ("unsupported", 2)
    (tmp_path / "copy").unlink()
    assert (result(desk.erase(PERSON)), folder.count(PERSON)) == ("verified", 0)


def test_every_version_marker_and_upload_goes_and_only_below_the_prefix(bucket, desk):
    bucket.new_bucket()
    bucket.reconnect()
    for status in (None, "Enabled", "Enabled", "Suspended"):
        if status:
            bucket.versioning(status)
        for path in ("a.md", "b.md"):
            bucket.write(f"users/cust-1/{path}", HERS)
        bucket.call("delete_object", "users/cust-1/b.md")
    bucket.write("users/cust-1/empty/", "")
    bucket.begin_upload("app/users/cust-1/c.md", HERS)
    bucket.call("put_object", Key="app2/users/cust-1/a.md", Body=HIS)
    bucket.begin_upload("app2/users/cust-1/b.md", HIS)
    done = desk.erase(PERSON)
    assert (result(done), "its trash" in str(done["sources"][-1]["notes"])) == ("verified", True)
    assert bucket.paths() == ["app2/users/cust-1/a.md", "app2/users/cust-1/b.md"]


def test_another_buckets_upload_is_not_taken_for_this_ones(bucket, desk):
    bucket.begin_upload("app/users/cust-1/elsewhere.md", HIS)
    bucket.new_bucket()
    bucket.reconnect()
    assert (desk.coverage("outside"), result(desk.erase(PERSON))) == ((0, 0, 0), "verified")


def test_every_page_of_versions_is_listed_and_deleted(bucket):
    bucket.versioning("Suspended")
    bucket.put(PERSON, HERS, 1005)
    source, items = listed(bucket)
    assert (len(items), source.delete(items), bucket.paths()) == (1005, 1005, [])


def test_old_versions_are_searched_and_copied(bucket, desk, tmp_path):
    for text in ("Ask Ana Lima", "Ask nobody"):
        bucket.write("users/cust-10/a.md", text)
    for text in ("First draft", "Second draft"):
        bucket.write("users/cust-1/a.md", text)
    desk.act("package", desk.erase(PERSON, "--kind", "access"), "--output", tmp_path / "copy.zip")
    with zipfile.ZipFile(tmp_path / "copy.zip") as package:
        assert {b"First draft", b"Second draft"} <= set(map(package.read, package.namelist()))
    assert desk.erase(PERSON, "--mention", "Ana Lima")["sources"][-1]["remaining"] == {"mentions": 1}


@pytest.mark.parametrize("ground", ["legal_claims", "legal_duty"])
def test_a_locked_version_is_retained_and_stays_hidden_from_the_app(locking, desk, ground):
    later = datetime.now(UTC) + timedelta(days=1)
    lock = {
        "legal_claims": {"ObjectLockLegalHoldStatus": "ON"},
        "legal_duty": {"ObjectLockMode": "GOVERNANCE", "ObjectLockRetainUntilDate": later},
    }
    locking.write("users/cust-1/a.md", "Locked", **lock[ground])
    locking.write("users/cust-1/a.md", HERS)
    done = desk.erase(PERSON)
    grounds = [each["name"] for each in done["sources"][-1]["findings"] if each["code"] == "kept_for"]
    assert (result(done), grounds) == ("retained", [ground])
    assert (locking.rows_with("Locked"), locking.rows_with(HERS)) == (1, 0)
    assert locking.call("list_objects_v2")["KeyCount"] == 0


def test_a_lock_that_shows_only_inside_the_deletes_200_is_retained(locking, desk):
    locking.write("inbox/cust-1.md", HERS, ObjectLockLegalHoldStatus="ON")
    done = desk.approve(desk.decide("claim", desk.open(PERSON)))
    assert (result(done), "kept_for" in codes(done)) == ("retained", True)
    assert (done["sources"][-1]["deleted"], locking.rows_with(HERS)) == (0, 1)


def test_a_delete_that_is_refused_without_a_lock_fails(bucket, desk):
    bucket.put(PERSON, HERS, 1)
    deny(bucket, "s3:DeleteObject", "s3:DeleteObjectVersion")
    done = desk.erase(PERSON)
    assert (result(done), done["sources"][-1]["deleted"], bucket.count(PERSON)) == ("failed", 0, 1)
    assert "cust-1" not in str(done["sources"][-1]["notes"])


@pytest.mark.parametrize(
    "denied", [["s3:ListBucketVersions", "s3:ListBucket"], ["s3:ListBucketMultipartUploads"]]
)
def test_a_listing_that_is_not_allowed_is_unknown(bucket, desk, denied):
    deny(bucket, *denied)
    found = desk.run("lookup", PERSON)["sources"][-1]
    assert (found["status"], denied[0] in str(found["notes"])) == ("unknown", True)


def test_a_bucket_that_may_be_replicated_is_not_verified_until_the_operator_says(bucket, desk):
    bucket.put(PERSON, HERS, 1)
    deny(bucket, "s3:GetReplicationConfiguration")
    done = desk.erase(PERSON)
    assert (result(done), "out_of_reach" in codes(done), bucket.count(PERSON)) == ("unsupported", True, 0)
    bucket.reconnect(**bucket.connected["outside"], replicas_connected="true")
    assert result(desk.erase(PERSON)) == "verified"


def test_a_replicated_bucket_is_not_verified(bucket, desk, monkeypatch):
    """One MinIO cannot replicate, so that one answer is made up."""
    from botocore.client import BaseClient

    send, rules = BaseClient._make_api_call, {"ReplicationConfiguration": {"Rules": [{"Status": "Enabled"}]}}
    monkeypatch.setattr(
        BaseClient,
        "_make_api_call",
        lambda client, name, values: rules if name == "GetBucketReplication" else send(client, name, values),
    )
    done = desk.erase(PERSON)
    assert (result(done), "is replicated" in str(done["sources"][-1]["notes"])) == ("unsupported", True)


def test_the_machines_aws_settings_are_not_used(bucket, desk, monkeypatch):
    bucket.put(PERSON, HERS, 1)
    for name in ("AWS_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        monkeypatch.setenv(name, "another")
    assert desk.run("lookup", PERSON)["sources"][-1]["files"] == 1


def test_a_missing_client_says_what_to_install(bucket, desk, monkeypatch):
    monkeypatch.setitem(sys.modules, "botocore.session", None)
    found = desk.run("lookup", PERSON)["sources"][-1]
    assert (found["status"], "`s3` extra" in str(found["notes"])) == ("unknown", True)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"pattern": "users/**"}, "needs {id}"),
        ({"pattern": "**/{id}"}, "only come last"),
        ({"pattern": "{id}*/**"}, "Put a mark"),
        ({"pattern": "../{id}/**"}, "from the top"),
        ({"pattern": "{id}//"}, "from the top"),
        ({"pattern": "{user}/{id}/**"}, "placeholders"),
        ({"url": "gs://bucket"}, "Give a folder"),
        ({"url": "s3://bucket", "endpoint": "http://127.0.0.1"}, "needs either"),
        ({"access_key": "key"}, "for a bucket"),
    ],
)
def test_wrong_settings_are_refused(expunge, workspace, tmp_path, change, said):
    settings = {"url": tmp_path, "pattern": "{id}/**"} | change
    ran = expunge(
        "source", "add", "files", "--kind", "files", *(f"--set={a}={b}" for a, b in settings.items())
    )
    assert (ran.status, said in ran.err, workspace.sources.exists()) == (1, True, False)
