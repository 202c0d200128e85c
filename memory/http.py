"""The one outbound HTTP client. Every call is bounded in time, size and attempts."""

import asyncio
import time
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Self
from urllib.parse import unquote

import httpx

from memory.errors import Invalid, Problem

IDEMPOTENT = frozenset({"GET", "HEAD", "OPTIONS", "PUT", "DELETE"})
_PASSING = frozenset({"unreachable", "timed_out", "http_502", "http_503", "http_504"})


class HttpError(Problem):
    """A call failed. The message holds no address, body or secret, so it is safe to store."""

    def __init__(self, message: str, code: str, status: int = 0, retry_after: float | None = None) -> None:
        super().__init__(message, code=code)
        self.status, self.retry_after = status, retry_after


@dataclass(frozen=True, repr=False)
class Response:
    status: int
    headers: Mapping[str, str]
    body: bytes


def check_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text.strip())
        sound = url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) < 2**16
    except (httpx.InvalidURL, ValueError):
        sound = False
    if not sound or len(text.split()) != 1:
        raise Invalid("Give a whole address that starts with https:// or http://.", field="url")
    if url.userinfo:
        raise Invalid("The address must not hold a user name or password.", field="url")
    return url


class Client:
    """Calls to one service, from one thread, inside `with`. Time-outs are seconds for each attempt.

    It is asynchronous inside, because only cancelling can stop a server that trickles its headers.
    """

    def __init__(
        self,
        base_url: str,
        headers: Mapping[str, str] | None = None,
        *,
        connect: float = 5,
        read: float = 30,
        total: float = 60,
        max_bytes: int = 64 * 2**20,
        retries: int = 3,
        max_wait: float = 30,
    ) -> None:
        self._base = check_url(base_url)
        self._total, self._max_bytes, self._retries, self._max_wait = total, max_bytes, retries, max_wait
        self._headers = {"User-Agent": "Expunge", "Accept-Encoding": "gzip", **(headers or {})}
        self._client = httpx.AsyncClient(timeout=httpx.Timeout(read, connect=connect), follow_redirects=False)
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._runner:
            self._runner.run(self._client.aclose())

    def request(
        self,
        method: str,
        path: str = "",
        *,
        headers: Mapping[str, str] | None = None,
        params: Mapping[str, Any] | None = None,
        allow: Collection[int] = (),
        want_body: bool = True,
        **body: Any,
    ) -> Response:
        """Give a 2xx answer, or one whose status is in `allow`.

        `path` is percent-encoded already and goes below the base URL. `body` is httpx's `json`, `data` or
        `content`.
        """
        url = self._below(path)
        try:
            request = self._client.build_request(
                method,
                url.copy_merge_params(params) if params else url,
                headers={**self._headers, **(headers or {})},
                **body,
            )
        except (httpx.InvalidURL, UnicodeError):
            raise _unsendable() from None
        attempt = 0
        while True:
            try:
                return self._runner.run(self._attempt(request, allow, want_body))
            except HttpError as error:
                passing = error.status == 429 or (error.code in _PASSING and request.method in IDEMPOTENT)
                if not passing or attempt >= self._retries:
                    raise
                wait = 0.5 * 2**attempt if error.retry_after is None else error.retry_after
            time.sleep(min(wait, self._max_wait))
            attempt += 1

    def _below(self, path: str) -> httpx.URL:
        if not path:
            return self._base
        # An ID such as `..` would otherwise aim a delete at the collection above it.
        if {".", ".."} & set(map(unquote, path.split("/"))) or {"?", "#"} & set(path):
            raise _unsendable()
        root = self._base.raw_path.decode().partition("?")[0]
        try:
            return self._base.copy_with(path=f"{root.rstrip('/')}/{path.lstrip('/')}")
        except (httpx.InvalidURL, UnicodeError):
            raise _unsendable() from None

    async def _attempt(self, request: httpx.Request, allow: Collection[int], want_body: bool) -> Response:
        try:
            async with asyncio.timeout(self._total):
                answer = await self._client.send(request, stream=True)
                try:
                    if not (answer.is_success or answer.status_code in allow):
                        raise _refusal(answer)
                    body = await self._read(answer) if want_body else b""
                finally:
                    await answer.aclose()
        except (TimeoutError, httpx.TimeoutException):
            raise HttpError("The server did not answer in time.", "timed_out") from None
        except httpx.LocalProtocolError:
            raise _unsendable() from None
        except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise HttpError("The server’s certificate is not trusted.", "certificate") from None
            raise HttpError("The server could not be reached, or hung up.", "unreachable") from None
        return Response(answer.status_code, answer.headers, body)

    async def _read(self, answer: httpx.Response) -> bytes:
        """Unpacked here, since httpx would inflate a whole chunk before its size could be checked."""
        unreadable = HttpError("The server’s answer could not be unpacked.", "bad_answer")
        too_large = HttpError(f"The server’s answer is over {self._max_bytes:,} bytes.", "too_large")
        body = bytearray()
        async for chunk in answer.aiter_raw():
            body += chunk
            if len(body) > self._max_bytes:
                raise too_large
        if not body or answer.headers.get("Content-Encoding", "").lower() in ("", "identity"):
            return bytes(body)
        gzip = zlib.decompressobj(16 + zlib.MAX_WBITS)
        try:
            plain = gzip.decompress(body, self._max_bytes + 1)
        except zlib.error:
            raise unreadable from None
        if len(plain) > self._max_bytes:
            raise too_large
        if not gzip.eof or gzip.unused_data:
            raise unreadable
        return plain


def _unsendable() -> HttpError:
    return HttpError("The call’s path or a header holds characters that cannot be sent.", "unsendable")


def _refusal(answer: httpx.Response) -> HttpError:
    status = answer.status_code
    redirect = ", a redirect, which is never followed" if 300 <= status < 400 else ""
    wait = _seconds(answer.headers.get("Retry-After", ""))
    return HttpError(f"The server answered {status}{redirect}.", f"http_{status}", status, wait)


def _seconds(retry_after: str) -> float | None:
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        moment = parsedate_to_datetime(retry_after)
    except (ValueError, OverflowError):
        return None
    return max(0, (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds())
