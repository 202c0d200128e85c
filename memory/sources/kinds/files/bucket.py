"""An S3 bucket, with every version, delete marker and unfinished upload. No lock is ever bypassed."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from memory.batching import batches
from memory.errors import NotFound
from memory.sources.base import SourceError
from memory.sources.kinds.files.s3_client import DENIED, Refusal, calling, connect
from memory.sources.kinds.files.settings import FilesSettings
from memory.sources.kinds.files.store import Entry, Form, Lock, Store, Unreadable
from memory.sources.support import activity
from memory.sources.support.patterns import Start

_MOST_DELETES = 1000  # S3's limit for one call.
_AT_ONCE = 8  # Fewer than botocore's ten connections.
_GONE = ("NoSuchKey", "NoSuchVersion", "NoSuchUpload", "404")
_VERSIONS, _UPLOADS = "s3:ListBucketVersions", "s3:ListBucketMultipartUploads"
_NOT_DELETED = (
    "It refused to delete a version, and shows no lock on it. Check that the credential has "
    "s3:DeleteObjectVersion, s3:GetObjectLegalHold and s3:GetObjectRetention."
)
_REPLICATED = "The bucket is replicated, and deleting a version here does not delete its replica."
_MAYBE_REPLICATED = "The bucket may be replicated: the credential lacks s3:GetReplicationConfiguration."
_MINIO = (
    "MinIO keeps deleted bytes in its trash for some minutes, and does not list an unfinished upload that "
    "began before its last restart."
)


class Bucket(Store):
    def __init__(self, name: str, prefix: str, settings: FilesSettings) -> None:
        self._name, self._prefix, self._settings = name, prefix, settings
        self._met: dict[tuple[str, str], Lock] = {}  # By path and version.
        self._server = ""  # What it called itself in its last listing.

    def check(self) -> None:
        self._call("list_object_versions", _VERSIONS, Prefix=self._prefix, MaxKeys=1)
        self._call("list_multipart_uploads", _UPLOADS, MaxUploads=1)

    def entries(self, folder: str = "") -> Iterator[Entry]:
        for page in self._pages("list_object_versions", _VERSIONS, Prefix=self._prefix + folder):
            activity.note()
            rows = [(row, Form.MARKER) for row in page.get("DeleteMarkers", ())]
            for row in page.get("Versions", ()):
                rows.append((row, Form.FOLDER if row["Key"].endswith("/") and not row["Size"] else Form.FILE))
            for row, form in sorted(rows, key=lambda each: each[0]["Key"]):
                # What was written while versioning was off or suspended has the version `null`.
                path, version = row["Key"].removeprefix(self._prefix), row.get("VersionId") or "null"
                entry = Entry(path, form, row.get("Size", 0), row["LastModified"], version, row["IsLatest"])
                yield entry._replace(lock=self._met.get((path, version)))

    def starting(self, start: Start) -> Iterator[Entry]:
        # MinIO refuses a prefix with a name that no key could have.
        is_odd = not {"", ".", ".."}.isdisjoint(start.text.split("/")[:-1])
        return iter(()) if is_odd else self.entries(start.text)

    def has_more_than(self, count: int) -> bool:
        return bool(
            self._call("list_object_versions", _VERSIONS, Prefix=self._prefix, MaxKeys=count)["IsTruncated"]
        )

    def uploads(self) -> list[Entry]:
        # Given a prefix, MinIO lists only that very key's uploads. Given none, it lists every bucket's.
        keys = {row["Key"] for row in self._uploads() if row["Key"].startswith(self._prefix)}
        return [
            Entry(key.removeprefix(self._prefix), Form.UPLOAD, 0, row["Initiated"], row["UploadId"], False)
            for key in sorted(keys)
            for row in self._uploads(Prefix=key)
            if row["Key"] == key
        ]

    def read(self, path: str, version: str, most: int) -> bytes:
        try:
            answer = self._call("get_object", "s3:GetObjectVersion", **self._address(path, version))
        except Refusal as refusal:
            if refusal.reason in _GONE:
                raise NotFound("That file has just been deleted.") from None
            if refusal.reason in ("InvalidObjectState", "InvalidRequest"):
                raise Unreadable(
                    "A file is archived, or encrypted with a key that only the app has."
                ) from None
            raise
        with calling("s3:GetObjectVersion"), closing(answer["Body"]) as body:
            return bytes(body.read(most) if answer["ContentLength"] > most else body.read())

    def remove(self, going: Sequence[Entry], listed: Sequence[Entry]) -> set[Entry]:
        going = [entry for entry in going if not entry.lock]
        gone = {entry for entry in going if entry.form == Form.UPLOAD and self._abort(entry)}
        # Old versions go first and markers last, so that the app never sees a deleted or replaced file again.
        versions = [entry for entry in going if entry.form in (Form.FILE, Form.FOLDER)]
        gone |= self._delete([entry for entry in versions if not entry.current])
        gone |= self._delete([entry for entry in versions if entry.current])
        left = {entry.path for entry in listed if entry.form == Form.FILE and entry not in gone}
        for entry in versions:
            if entry.current and entry in gone and entry.path in left:
                self._call("delete_object", "s3:DeleteObject", Key=self._prefix + entry.path)
        markers = (entry for entry in going if entry.form == Form.MARKER)
        return gone | self._delete([each for each in markers if not (each.current and each.path in left)])

    def with_locks(self, entries: Sequence[Entry], wanted: Callable[[Entry], bool]) -> list[Entry]:
        asked = [entry for entry in entries if entry.form in (Form.FILE, Form.FOLDER) and wanted(entry)]
        if not (asked and self._may_lock):
            return list(entries)
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            locks = dict(zip(asked, pool.map(self._lock, asked), strict=True))
        return [entry._replace(lock=locks.get(entry, entry.lock)) for entry in entries]

    def locks_met(self) -> set[Lock]:
        return set(self._met.values())

    def copies_elsewhere(self) -> str:
        if self._settings.replicas_connected:
            return ""
        try:
            self._call("get_bucket_replication", "s3:GetReplicationConfiguration")
        except Refusal as refusal:
            if refusal.reason == DENIED:
                return _MAYBE_REPLICATED
            if refusal.reason in ("ReplicationConfigurationNotFoundError", "NotImplemented"):
                return ""
            raise
        return _REPLICATED  # A rule that is switched off may have made copies before.

    def caveat(self) -> str:
        return _MINIO if self._server.startswith("MinIO") else ""

    @cached_property
    def _client(self) -> Any:
        return connect(self._settings)

    @cached_property
    def _may_lock(self) -> bool:
        try:
            self._call("get_object_lock_configuration", "s3:GetBucketObjectLockConfiguration")
        except Refusal as refusal:
            return refusal.reason not in ("ObjectLockConfigurationNotFoundError", "NotImplemented")
        return True

    def _lock(self, entry: Entry) -> Lock | None:
        try:
            facts = self._call(
                "head_object", "s3:GetObjectVersion", **self._address(entry.path, entry.version)
            )
        except Refusal as refusal:
            if refusal.reason in (*_GONE, "400"):  # 400 is for an object whose key only the app has.
                return None
            raise
        if facts.get("ObjectLockLegalHoldStatus") == "ON":
            return Lock.LEGAL_HOLD
        until = facts.get("ObjectLockRetainUntilDate")
        return Lock.RETENTION if until and until > datetime.now(UTC) else None

    def _delete(self, entries: Sequence[Entry]) -> set[Entry]:
        """Returns those that went. Raises SourceError if anything but a lock kept one."""
        # XML cannot carry every character that a key can.
        refused = [entry for entry in entries if not entry.path.isprintable() and not self._delete_one(entry)]
        for some in batches((entry for entry in entries if entry.path.isprintable()), _MOST_DELETES):
            objects = [self._address(entry.path, entry.version) for entry in some]
            answer = self._call("delete_objects", "s3:DeleteObjectVersion", Delete={"Objects": objects})
            # The call succeeds even if every delete in it fails.
            errors = (error for error in answer.get("Errors", ()) if error.get("Code") not in _GONE)
            failed = {(error.get("Key"), error.get("VersionId") or "null") for error in errors}
            named = [each for each in some if (self._prefix + each.path, each.version) in failed]
            if len(named) != len(failed):
                raise SourceError(_NOT_DELETED)
            refused += named
        for entry in refused:
            if entry.form == Form.MARKER or not (lock := self._lock(entry)):
                raise SourceError(_NOT_DELETED)
            self._met[entry.path, entry.version] = lock
        return set(entries).difference(refused)

    def _delete_one(self, entry: Entry) -> bool:
        try:
            self._call("delete_object", "s3:DeleteObjectVersion", **self._address(entry.path, entry.version))
        except Refusal as refusal:
            return refusal.reason in _GONE
        return True

    def _uploads(self, **arguments: str) -> Iterator[Any]:
        for page in self._pages("list_multipart_uploads", _UPLOADS, **arguments):
            yield from page.get("Uploads", ())

    def _abort(self, upload: Entry) -> bool:
        address = {"Key": self._prefix + upload.path, "UploadId": upload.version}
        try:
            self._call("abort_multipart_upload", "s3:AbortMultipartUpload", **address)
        except Refusal as refusal:
            if refusal.reason in _GONE:
                return False
            raise
        return True

    def _address(self, path: str, version: str) -> dict[str, str]:
        return {"Key": self._prefix + path, "VersionId": version}

    def _call(self, operation: str, permission: str, **arguments: object) -> Any:
        send = getattr(self._client, operation)
        with calling(permission):
            return send(Bucket=self._name, **arguments)

    def _pages(self, operation: str, permission: str, **arguments: object) -> Iterator[Any]:
        pages, page = self._client.get_paginator(operation).paginate(Bucket=self._name, **arguments), {}
        with calling(permission):
            for page in pages:
                self._server = page["ResponseMetadata"]["HTTPHeaders"].get("server", "")
                yield page
        # Any web server's 200 parses as an empty page, but lacks this field.
        if page.get("IsTruncated") is not False:
            raise SourceError("Its listing was cut short, or is not S3’s.")
