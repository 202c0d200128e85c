import os
from contextlib import suppress
from uuid import uuid4

from tests.sources import minio
from tests.sources.worlds import files


class World(files.World):
    """The same layout below a prefix, in a versioned bucket on MinIO."""

    many = 130  # A listing of several pages takes long to write, so it has a test of its own.

    def start(self):
        self.server = minio.server()
        self.new_bucket()
        self.versioning("Enabled")
        self.connect(**self.settings, pattern=self.pattern)

    def new_bucket(self, **options):
        self.bucket, self.begun = uuid4().hex, set()
        self.call("create_bucket", **options)
        self.settings = {"url": f"s3://{self.bucket}/app", "endpoint": self.server.url, **minio.KEYS}

    def call(self, operation, path=None, **arguments):
        key = {} if path is None else {"Key": f"app/{path}"}
        return getattr(self.server.client, operation)(Bucket=self.bucket, **key, **arguments)

    def versioning(self, status):
        self.call("put_bucket_versioning", VersioningConfiguration={"Status": status})

    def write(self, path, content, **options):
        return self.call("put_object", path, Body=content, **options).get("VersionId")

    def begin_upload(self, key, content):
        self.begun.add(key)
        upload = self.call("create_multipart_upload", Key=key)["UploadId"]
        self.call("upload_part", Key=key, UploadId=upload, PartNumber=1, Body=content)

    def listed(self, *parts):
        pages = self.server.client.get_paginator("list_object_versions").paginate(Bucket=self.bucket)
        return [row for page in pages for part in parts for row in page.get(part, ())]

    def paths(self):
        """One for each version, marker and upload."""
        uploads = [
            row
            for key in self.begun
            for row in self.call("list_multipart_uploads", Prefix=key).get("Uploads", ())
        ]
        return sorted(
            row["Key"].removeprefix("app/") for row in self.listed("Versions", "DeleteMarkers") + uploads
        )

    def library_delete(self, identifier):
        for path in set(self.theirs(identifier)):
            self.call("delete_object", path)

    def rows_with(self, text):
        read = (
            self.call("get_object", Key=row["Key"], VersionId=row["VersionId"])["Body"].read()
            for row in self.listed("Versions")
        )
        return sum(text.encode() in each for each in read)

    def bytes_with(self, text):
        """In the bucket's own files. The server keeps what is deleted in its trash for some minutes."""
        count = 0
        for folder, _, names in os.walk(self.server.folder / self.bucket):
            for name in names:
                with suppress(FileNotFoundError):
                    count += (self.server.folder / folder / name).read_bytes().count(text.encode())
        return count

    def date(self, path, moment):
        """Writes it anew, with the header by which MinIO's own tools keep an object's time."""

        def dated(request, **_):
            request.headers["X-Minio-Source-Mtime"] = moment.isoformat()

        stored = self.call("get_object", path)
        content = stored["Body"].read()
        self.call("delete_object", path, VersionId=stored["VersionId"])
        self.server.client.meta.events.register("before-sign.s3.PutObject", dated)
        self.write(path, content)
        self.server.client.meta.events.unregister("before-sign.s3.PutObject", dated)

    def break_down(self):
        here, away = self.server.folder / self.bucket, self.server.folder.with_name(self.bucket)
        here.rename(away)
        return lambda: away.rename(here)
