"""Talking to Introspection's control plane and data plane as a service account."""

import time
from collections.abc import Iterator, Mapping
from typing import Any
from uuid import uuid4

from memory import http
from memory.sources.base import SourceError
from memory.sources.support import remote

_DATA_SCOPES = "files:read files:delete conversations:read"
UNPRIVILEGED = (
    "The credential cannot see other owners’ data, so an empty list would prove nothing. "
    "Make the service account act as an agent member whose role is admin."
)
Row = dict[str, Any]


class Denied(SourceError):
    """The service account may not read that list."""


class Planes:
    def __init__(self, config: Mapping[str, str]) -> None:
        self._config = config
        self._control = remote.Service(config["url"])
        self._data: remote.Service | None = None
        self.reads_members = True
        self._token, self._expires, self._privileged = "", 0.0, False

    def call(
        self,
        method: str,
        path: str,
        *,
        control: bool = False,
        accept: str = "application/json",
        **options: Any,
    ) -> http.Response:
        for fresh in (False, True):
            if fresh or time.monotonic() > self._expires:
                self._sign_in()
            client = self._control if control else self._data_plane()
            headers = {"Authorization": f"Bearer {self._token}", "Accept": accept}
            response = client.call(method, path, headers=headers, **options)
            if response.status != 401:
                break
        return response

    def rows(self, path: str, *, control: bool = False, **filters: Any) -> Iterator[Row]:
        """Yields the rows of every page. The filters are only a hint, which the server may ignore: check each row."""
        params, seen = filters | {"limit": 1000}, set()
        while True:
            page = self._page(path, control, params)
            yield from page["records"]
            if not page["next"]:  # A short or empty page is not the end.
                return
            if page["next"] in seen:
                raise SourceError("Its pages go round in a circle.")
            seen.add(page["next"])
            params["next"] = page["next"]

    def prove_privilege(self) -> None:
        """Raises SourceError unless the account can see every owner's data.

        An unprivileged one gets 200 and a list without other owners' rows. Only the `member_id` filter refuses it.
        """
        if self._privileged:
            return
        try:
            rows = self._page("/v1/files", False, {"member_id": str(uuid4()), "limit": 100})["records"]
        except Denied:
            raise SourceError(UNPRIVILEGED) from None
        # If the filter was ignored, only the rows of two owners show that it sees more than its own.
        if rows and len({row.get("member_id") for row in rows} - {None}) < 2:
            raise SourceError(UNPRIVILEGED)
        if not rows and not self._shows_anything():
            raise SourceError(UNPRIVILEGED)
        self._privileged = True

    def _shows_anything(self) -> bool:
        """Whether the probe's empty answer came from its filter, and not from a list that hides everything."""
        if self.call("GET", "/v1/files", params={"member_id": "-"}).status in (400, 422):
            return True
        return any(next(self.rows(path), None) for path in ("/v1/files", "/v1/conversations"))

    def _page(self, path: str, control: bool, params: dict[str, Any]) -> Row:
        response = self.call("GET", path, control=control, params=params)
        if response.status == 403:
            raise Denied(f"The credential may not read {path.removeprefix('/v1/')} (HTTP 403).")
        page = remote.decoded(remote.expect(response, 200).body)
        records = page.get("records") if isinstance(page, dict) else None
        if not isinstance(records, list) or not all(isinstance(row, dict) for row in records):
            raise SourceError("It gave a list in a form that Expunge does not know.")
        return {"records": records, "next": page.get("next")}

    def _sign_in(self) -> None:
        form = {key: self._config[key] for key in ("client_id", "client_secret", "project")}
        for scope in (f"members:read {_DATA_SCOPES}", _DATA_SCOPES):  # Not every account may read members.
            data = form | {"grant_type": "client_credentials", "scope": scope}
            response = self._control.call("POST", "/v1/oauth/token", data=data)
            if response.status not in (400, 403):
                break
        if response.status in (400, 401, 403):
            raise SourceError("It refused the client ID, secret, project or scopes.")
        grant = remote.decoded(remote.expect(response, 200).body)
        if not isinstance(grant, dict) or not isinstance(grant.get("access_token"), str):
            raise SourceError("It gave no token. Is the address that of the control plane?")
        self._token = grant["access_token"]
        self._expires = time.monotonic() + float(grant.get("expires_in") or 300) * 0.9
        if grant.get("dp_url") and self._data is None:
            self._use(grant["dp_url"])

    def _data_plane(self) -> remote.Service:
        if self._data is None:
            endpoints = {row.get("endpoint") for row in self.rows("/v1/deployments", control=True)} - {None}
            if len(endpoints) != 1:
                raise SourceError("It does not say which data plane holds this project.")
            return self._use(f"https://api.{endpoints.pop()}")
        return self._data

    def _use(self, url: str) -> remote.Service:
        try:
            if self._config["url"].startswith("https:") and not url.startswith("https:"):
                raise ValueError("The token would travel in the clear.")
            self._data = remote.Service(remote.address(url))
        except ValueError:
            raise SourceError("It named a data plane whose address is not safe to use.") from None
        return self._data
