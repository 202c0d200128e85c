"""Where the files are, and whose."""

import re
from typing import Self

from pydantic import Field, field_validator, model_validator

from memory.sources.base import Settings
from memory.sources.findings import GROUNDS
from memory.sources.kinds.files.paths import Layout
from memory.sources.support import remote
from memory.sources.support.files import absolute

_BUCKET = re.compile(r"s3://([A-Za-z0-9._-]+)(?:/(.*))?")


class FilesSettings(Settings):
    url: str = Field(title="Folder or bucket", description="A folder, or s3://BUCKET/PREFIX")
    pattern: str = Field(
        title="Path pattern",
        description="The form of a user’s paths below it, such as uploads/{id}/. Commas separate several",
    )
    endpoint: str = Field("", title="S3 address", description="Of a server that is not Amazon’s")
    region: str = Field("us-east-1", title="S3 region", description="The bucket’s", pattern=r"^[\w-]+$")
    access_key: str = Field("", title="Access key ID", description="For a bucket", repr=False)
    secret_key: str = Field("", title="Secret access key", description="For a bucket", repr=False)
    session_token: str = Field("", title="Session token", description="If the keys are temporary", repr=False)
    machine_credentials: bool = Field(
        False,
        title="Use this machine’s AWS credentials",
        description="Its environment, profile or role, in place of keys",
    )
    replicas_connected: bool = Field(
        False,
        title="Replicas are connected",
        description="The bucket has no replica, or each one is a source of its own",
    )
    lock_ground: str = Field(
        "",
        title="Legal ground for locked versions",
        description="By default legal_claims for a legal hold, and legal_duty for a retention period",
        pattern=f"^({'|'.join(GROUNDS)})?$",
    )
    largest_mb: int = Field(
        64, title="Largest file to read, in MB", description="A larger one is erased, but not read", ge=1
    )

    @property
    def bucket(self) -> tuple[str, str] | None:
        """Its name and prefix. A prefix ends in `/`, so that `app` does not take in `app2/`."""
        found = _BUCKET.fullmatch(self.url)
        return (found[1], found[2].removesuffix("/") + "/" if found[2] else "") if found else None

    @field_validator("url")
    @classmethod
    def _place(cls, text: str) -> str:
        if _BUCKET.fullmatch(text):
            return text
        if "://" in text or not text.strip():
            raise ValueError("Give a folder, or s3://BUCKET/PREFIX.")
        return absolute(text)

    @field_validator("pattern")
    @classmethod
    def _patterns(cls, text: str) -> str:
        Layout(text)
        return text

    @field_validator("endpoint")
    @classmethod
    def _address(cls, text: str) -> str:
        return text and remote.address(text)

    @model_validator(mode="after")
    def _credentials(self) -> Self:
        keys = [self.access_key, self.secret_key]
        if not self.bucket:
            if any([*keys, self.endpoint, self.machine_credentials]):
                raise ValueError(
                    "Keys and an endpoint are for a bucket. Write its url as s3://BUCKET/PREFIX."
                )
        elif any(keys) if self.machine_credentials else not all(keys):
            raise ValueError("A bucket needs either access_key and secret_key, or machine_credentials.")
        return self
