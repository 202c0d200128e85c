"""Checkpoints, the ledger and packages in a bucket.

django-storages reads every 404 as a missing file, even when it is the bucket that is missing. A lost
checkpoint must not pass for none, so reads and deletes here go by S3's own error code.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from storages.backends.s3 import S3Storage

from console.storage import StorageError


class Bucket(S3Storage):
    def __init__(self, **options: Any) -> None:
        super().__init__(
            # A package is read from the database as it is sent, so it must stay on the caller's thread.
            transfer_config=TransferConfig(use_threads=False),
            client_config=Config(
                connect_timeout=5, read_timeout=20, retries={"mode": "standard", "total_max_attempts": 2}
            ),
            **options,
        )

    def _open(self, name: str, mode: str = "rb") -> File:
        with self.explained("read", name):
            return _Download(self._object(name).get()["Body"], name, self)

    def _save(self, name: str, content: File) -> str:
        with self.explained("write", name):
            return super()._save(name, content)

    def delete(self, name: str) -> None:
        with self.explained("delete", name):
            self._object(name).delete()

    def exists(self, name: str) -> bool:
        try:
            self._open(name).close()
        except FileNotFoundError:
            return False
        return True

    def listdir(self, name: str) -> tuple[list[str], list[str]]:
        with self.explained("list", name):
            return super().listdir(name)

    def _object(self, name: str) -> Any:
        return self.bucket.Object(self._normalize_name(name))

    @contextmanager
    def explained(self, verb: str, name: str) -> Iterator[None]:
        failed = f"Cannot {verb} {name or 'the files'} in the bucket {self.bucket_name}"
        try:
            yield
        except ClientError as error:
            said = error.response.get("Error", {})
            if said.get("Code") == "NoSuchKey":
                raise FileNotFoundError(name) from None
            raise StorageError(f"{failed}: {said.get('Message')} ({said.get('Code')}).") from None
        except (BotoCoreError, Boto3Error) as error:
            raise StorageError(f"{failed}: {error}.") from None


class _Download(File):
    """Streamed, so that a package neither fills memory nor lands in a temporary file."""

    def __init__(self, body: Any, name: str, bucket: Bucket) -> None:
        super().__init__(body, name)
        self._body, self._bucket = body, bucket

    def read(self, size: int | None = None) -> bytes:
        with self._bucket.explained("read", str(self.name)):
            return self._body.read(size)
