"""A client for S3 that takes its address and keys from the source's settings, and says why a call failed."""

import base64
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from memory.sources.base import SourceError
from memory.sources.kinds.files.settings import FilesSettings

DENIED = "AccessDenied"
_MEANING = {
    "NoSuchBucket": "Its bucket is missing.",
    "InvalidAccessKeyId": "It refused the access key.",
    "SignatureDoesNotMatch": "It refused the secret key.",
}
# botocore's own way to switch off a variable: no key in a file, no name in the environment, and a default.
_NO_PROFILES = {
    "profile": (None, None, None, None),
    "config_file": (None, None, os.devnull, None),
    "credentials_file": (None, None, os.devnull, None),
    "csm_enabled": (None, None, False, None),
}


class Refusal(SourceError):
    """S3 answered with an error. Its own message is dropped, because it can repeat a key."""

    def __init__(self, reason: str, status: int, permission: str) -> None:
        self.reason, self.status = DENIED if reason == "403" else reason, status
        meaning = _MEANING | {DENIED: f"The credential lacks the permission {permission}."}
        super().__init__(meaning.get(self.reason, f"It refused a call for {permission} (HTTP {status})."))


def connect(settings: FilesSettings) -> Any:
    try:
        from botocore.config import Config
        from botocore.session import Session
    except ImportError:
        raise SourceError("boto3 is not installed. Install Expunge with its `s3` extra.") from None
    config = Config(
        signature_version="s3v4",
        defaults_mode="legacy",  # `auto` asks the machine's metadata service for its region.
        ignore_configured_endpoint_urls=True,
        connect_timeout=10,
        read_timeout=30,
        retries={"mode": "standard", "total_max_attempts": 3},
        s3={"addressing_style": "path" if settings.endpoint else "auto"},
    )
    with calling("s3:ListBucketVersions"):
        session = Session(None if settings.machine_credentials else _NO_PROFILES)
        session.register_component("data_loader", _loader())
        if not settings.machine_credentials:  # With these set, the chain of providers is never consulted.
            session.set_credentials(settings.access_key, settings.secret_key, settings.session_token or None)
        client = session.create_client(
            "s3", region_name=settings.region, endpoint_url=settings.endpoint or None, config=config
        )
    client.meta.events.register("before-sign.s3.DeleteObjects", _add_md5)
    return client


@contextmanager
def calling(permission: str) -> Iterator[None]:
    """Raises Refusal, or SourceError if no answer came."""
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        yield
    except ClientError as error:
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        raise Refusal(error.response.get("Error", {}).get("Code", ""), status, permission) from None
    except BotoCoreError as error:
        raise SourceError(f"It could not be reached ({type(error).__name__}).") from None


@cache
def _loader() -> Any:
    """Shared, so that the description of S3's API is parsed once, and not for each look-up."""
    from botocore.loaders import create_loader

    return create_loader()


def _add_md5(request: Any, **_: object) -> None:
    """Some servers refuse a bulk delete without this header, which botocore has stopped sending."""
    if "Content-MD5" not in request.headers:
        digest = hashlib.md5(request.body, usedforsecurity=False).digest()
        request.headers["Content-MD5"] = base64.b64encode(digest).decode()
