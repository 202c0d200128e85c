"""A Chroma server, through version 2 of its HTTP API."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from memory.batching import batches
from memory.sources.abilities import Scrub
from memory.sources.base import SourceError
from memory.sources.findings import Code, Finding
from memory.sources.support import remote
from memory.sources.support.chroma import DATABASE, TENANT, Record, Store

PAGE = 250
_UNEXPECTED = "Its answer is not one that a Chroma server gives."
_ON_DISK = "A Chroma server keeps deleted texts in its queue and deleted vectors in its index files."


class Server(Store):
    unproven = (
        Finding(
            Code.OUT_OF_REACH,
            detail="Its API cannot show or remove what deleted records leave on the server’s disk. Stop the "
            "server, connect its folder as a `chroma` source, and erase the person there.",
        ),
    )

    def __init__(self, url: str, api_key: str = "", tenant: str = TENANT, database: str = DATABASE) -> None:
        headers = {"X-Chroma-Token": api_key, "Authorization": f"Bearer {api_key}"} if api_key else {}
        self._service, self._database = remote.Service(url, headers), database
        self._databases = f"/api/v2/tenants/{remote.segment(tenant)}/databases"
        self._root = f"{self._databases}/{remote.segment(database)}"

    def collections(self) -> list[str]:
        return sorted(self._paths())

    def descriptions(self) -> dict[str, dict[str, Any]]:
        return {each["name"]: each.get("metadata") or {} for each in self._listed()}

    def other_databases(self) -> list[str]:
        answer = self._service.call("GET", self._databases)
        if answer.status in (401, 403):  # A key for one database.
            return []
        listed = _named(remote.decoded(remote.expect(answer, 200).body))
        return sorted({each["name"] for each in listed} - {self._database})

    def records(self, collection: str, ids: Collection[str] | None = None) -> Iterator[Record]:
        if not (path := self._paths().get(collection)):
            return
        for some in batches(dict.fromkeys(self._ids(path) if ids is None else ids), PAGE):
            page = self._get(path, ids=some, include=["documents", "uris", "metadatas"])
            rows = zip(page["ids"], page["documents"], page["uris"], page["metadatas"], strict=True)
            yield from (Record(key, document, uri, metadata or {}) for key, document, uri, metadata in rows)

    def delete(self, ids: Mapping[str, Collection[str]]) -> int:
        deleted, paths = 0, self._paths()
        for collection in ids.keys() & paths.keys():
            for some in batches(dict.fromkeys(ids[collection]), PAGE):
                # Never an empty list, which some versions take to mean every record.
                if there := self._get(paths[collection], ids=some, include=[])["ids"]:
                    self._call("POST", f"{paths[collection]}/delete", json={"ids": there})
                    deleted += len(there)
        return deleted

    def scrub(self) -> Scrub:
        return Scrub(False, _ON_DISK)

    def _paths(self) -> dict[str, str]:
        return {
            each["name"]: f"{self._root}/collections/{remote.segment(each['id'])}" for each in self._listed()
        }

    def _listed(self) -> list[dict[str, Any]]:
        self._call("GET", self._root)  # A database that does not exist would list as an empty one.
        listed: list[dict[str, Any]] = []
        root = f"{self._root}/collections"
        while page := _named(self._call("GET", root, params={"limit": 100, "offset": len(listed)})):
            listed += page
        return listed

    def _ids(self, path: str) -> list[str]:
        """In one call if the server allows it, since a delete between two pages would hide a record."""
        ids: list[str] = []
        while page := self._get(path, include=[], offset=len(ids))["ids"]:
            ids += page
        return ids

    def _get(self, path: str, **body: Any) -> dict[str, Any]:
        page = self._call("POST", f"{path}/get", json=body)
        columns = [page.get(name) for name in ("ids", *body["include"])] if isinstance(page, dict) else [None]
        if not all(isinstance(each, list) and len(each) == len(page["ids"]) for each in columns):
            raise SourceError(_UNEXPECTED)
        return dict(page)

    def _call(self, method: str, path: str, **options: Any) -> Any:
        return remote.decoded(remote.expect(self._service.call(method, path, **options), 200).body)


def _named(listing: Any) -> list[dict[str, Any]]:
    if isinstance(listing, list) and all(isinstance(e, dict) and {"id", "name"} <= e.keys() for e in listing):
        return listing
    raise SourceError(_UNEXPECTED)
