import errno
import os
import secrets
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec
from threading import Thread
from zipfile import ZipFile

import pytest

from console import storage
from console.audit import checkpoints
from console.audit.tasks import sign_checkpoints
from console.config import environment
from console.desk.packages import storage as package_storage
from console.erasure.tasks import tend_ledger
from tests.support import back_up, converse, held, need, remember


@pytest.fixture(autouse=True)
def _people(workspace):
    for name in ("a", "b"):
        remember(workspace, f"user:{name}")
        converse(workspace, f"user:{name}", f"c-{name}")


@pytest.fixture(scope="module")
def moto():
    need(find_spec("moto") and find_spec("storages"), "Needs the production and s3-test extras")
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def use_s3(moto, settings, monkeypatch):
    """Point the storages at a bucket that is not made yet."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)

    def use(endpoint=moto):
        for name, value in {
            "AWS_ACCESS_KEY_ID": "invented",
            "AWS_SECRET_ACCESS_KEY": "invented",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "no_proxy": "*",
            "EXPUNGE_S3_ENDPOINT": endpoint,
            "EXPUNGE_STORAGE_URL": f"s3://test-{secrets.token_hex(4)}/live/",
        }.items():
            monkeypatch.setenv(name, value)
        ours = {"records": environment.bucket(), "packages": environment.bucket("packages")}
        settings.STORAGES = settings.STORAGES | ours
        return storage.records().bucket

    return use


@pytest.fixture
def bucket(use_s3):
    bucket = use_s3()
    bucket.create()
    return bucket


def folders(bucket):
    return {"/".join(each.key.split("/")[:2]) for each in bucket.objects.all()}


def test_an_erasure_on_s3_is_replayed_after_a_restore(bucket, expunge, workspace, erased, settings):
    restore = back_up()
    reference = erased("user:a").reference
    assert folders(bucket) == {"live/checkpoints", "live/ledger"}
    assert not (settings.DATA_DIR / "ledger").exists()
    restore()
    assert held(workspace, "user:a") == (1, 1)
    assert expunge("replay", "--confirm", "--json").json["erasures"] == [reference]
    assert (held(workspace, "user:a"), held(workspace, "user:b")) == ((0, 0), (1, 1))
    assert expunge("audit", "check").status == 0


def test_a_package_on_s3_is_whole_and_goes_with_its_person(bucket, expunge, workspace, erased, tmp_path):
    large = os.urandom(9 * 2**20)  # Enough to be sent in parts.
    remember(workspace, "user:a", "large.bin", large)
    request = erased("user:a", kind="access")
    ran = expunge("request", "package", request.reference, "--output", tmp_path / "p.zip")
    assert ran.status == 0, ran.err
    with ZipFile(tmp_path / "p.zip") as archive:
        assert large in [archive.read(name) for name in archive.namelist()]
    package_storage.tidy()
    assert "live/packages" in folders(bucket)
    erased("user:a")
    assert "live/packages" not in folders(bucket)


def assert_all_fail(expunge, cause):
    for call in (
        storage.get,
        storage.names,
        package_storage.storage().exists,
        package_storage.storage().delete,
    ):
        with pytest.raises(storage.StorageError, match=cause):
            call("x")
    with pytest.raises(storage.StorageError, match=cause):
        storage.put("x", "text")
    ran = expunge("replay", "--confirm")
    assert (ran.status, cause in ran.err) == (1, True)


def test_a_missing_bucket_is_not_an_empty_one(use_s3, expunge):
    bucket = use_s3()
    assert_all_fail(expunge, "NoSuchBucket")
    bucket.create()
    assert (storage.get("x"), storage.names("x"), package_storage.storage().exists("x")) == (None, [], False)


class Denying(BaseHTTPRequestHandler):
    def deny(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(403)
        self.end_headers()
        self.wfile.write(b"<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>")

    do_GET = do_PUT = do_DELETE = deny


def test_a_store_that_denies_or_is_down_is_not_an_empty_one(use_s3, expunge, workspace):
    with HTTPServer(("127.0.0.1", 0), Denying) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            use_s3(f"http://127.0.0.1:{server.server_port}")
            assert_all_fail(expunge, "AccessDenied")
        finally:
            server.shutdown()
    with pytest.raises(storage.StorageError, match="Could not connect"):
        checkpoints.latest(workspace)


def test_an_unreadable_folder_is_not_an_empty_one(expunge, settings):
    (settings.DATA_DIR / "checkpoints").touch()
    try:
        ran = expunge("audit", "check")
    finally:
        (settings.DATA_DIR / "checkpoints").unlink()
    assert (ran.status, "Cannot read checkpoints/" in ran.err) == (1, True)


def no_space(_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize("words", ["export user:a", "audit export", "audit checkpoint"])
def test_a_full_disk_leaves_the_earlier_file(expunge, monkeypatch, tmp_path, words):
    output = tmp_path / "out"
    assert expunge(*words.split(), "--output", output).status == 0
    before = output.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", no_space)
        ran = expunge(*words.split(), "--output", output)
    assert (ran.status, "No space left on device" in ran.err) == (1, True)
    assert (list(tmp_path.iterdir()), output.read_bytes()) == ([output], before)
    assert expunge("audit", "check").status == 0


def test_a_scheduled_checkpoint_waits_for_space(expunge, workspace, submitted, monkeypatch, caplog):
    sign_checkpoints()
    before = checkpoints.latest(workspace)
    submitted("user:a")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", no_space)
        sign_checkpoints()
    assert "No space left on device" in caplog.text
    assert checkpoints.latest(workspace) == before
    sign_checkpoints()
    assert checkpoints.latest(workspace).size > before.size
    assert expunge("audit", "check").status == 0


def test_a_hold_placed_on_a_full_disk_stands_and_reaches_the_ledger_later(expunge, workspace, monkeypatch):
    with monkeypatch.context() as full:
        full.setattr(os, "fsync", no_space)
        assert "Placed" in expunge("hold", "place", "user:ana", "--reason", "A dispute").out
    assert storage.names(f"ledger/{workspace.uuid}") == []
    tend_ledger()
    assert len(storage.names(f"ledger/{workspace.uuid}")) == 1
