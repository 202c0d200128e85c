"""The one outbound HTTP client. Every call is bounded in time, size and attempts."""

import socket
import threading
import zlib
from collections.abc import Collection, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import httpx
from httpx_retries import Retry, RetryTransport

from memory.errors import Invalid, Problem

_MESSAGES = {
    "unsendable": "The call’s path or a header holds characters that cannot be sent.",
    "unreachable": "The server could not be reached, or hung up.",
    "timed_out": "The server did not answer in time.",
    "certificate": "The server’s certificate is not trusted.",
    "bad_answer": "The server’s answer could not be unpacked.",
}


class HttpError(Problem):
    """A call failed. The message holds no address, body or secret, so it is safe to store."""

    def __init__(
        self, code: str, message: str = "", status: int = 0, retry_after: float | None = None
    ) -> None:
        super().__init__(message or _MESSAGES[code], code=code)
        self.status, self.retry_after = status, retry_after


class _NoAnswer(HttpError):
    """Worth another attempt, if the call is safe to repeat."""


@dataclass(frozen=True, repr=False)
class Response:
    status: int
    headers: Mapping[str, str]
    body: bytes


def check_url(text: str) -> httpx.URL:
    """Raises Invalid unless it is a whole http or https address, with no credentials."""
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


class Client(httpx.BaseTransport):
    """Calls to one service, from one thread, inside `with`. Time-outs are seconds for each attempt."""

    def __init__(
        self,
        base_url: str,
        headers: Mapping[str, str] | None = None,
        *,
        read: float = 30,
        total: float = 60,
        max_bytes: int = 64 * 2**20,
        retries: int = 3,
    ) -> None:
        self._base, self._total, self._max_bytes = check_url(base_url), total, max_bytes
        self._headers = {"User-Agent": "Expunge", "Accept-Encoding": "gzip", **(headers or {})}
        # Giving httpx a transport would turn off its proxy variables, so the retries wrap the client.
        self._client = httpx.Client(timeout=httpx.Timeout(read, connect=5), follow_redirects=False)
        self._retry = Retry(
            retries,
            retry_on_exceptions=[_NoAnswer],
            backoff_factor=0.25,
            backoff_jitter=0,
            max_backoff_wait=30,
        )
        self._socket: socket.socket | None = None

    def close(self) -> None:
        self._client.close()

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
        """Returns a 2xx answer, or one whose status is in `allow`. Raises HttpError otherwise.

        `path` is percent-encoded already and goes below the base URL. `body` is httpx's `json`, `data` or
        `content`.
        """
        try:
            url = self._below(path)
            request = self._client.build_request(
                method,
                url.copy_merge_params(params) if params else url,
                headers={**self._headers, **(headers or {})},
                extensions={"want_body": want_body, "allow": allow},
                **body,
            )
        except (httpx.InvalidURL, UnicodeError):
            raise HttpError("unsendable") from None
        retry = self._retry
        if not retry.is_retryable_method(method):  # Only a 429 shows that the server did nothing.
            retry = retry.copy_with(allowed_methods=[method], status_forcelist=[429], retry_on_exceptions=[])
        answer = RetryTransport(self, retry).handle_request(request)
        status = answer.status_code
        if not (answer.is_success or status in allow):
            redirect = ", a redirect, which is never followed" if 300 <= status < 400 else ""
            raise HttpError(
                f"http_{status}", f"The server answered {status}{redirect}.", status, _wait(answer)
            )
        return Response(status, answer.headers, answer.extensions.get("body", b""))

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        """Make one attempt, for RetryTransport. The body is read here, so that one cut short is retried too.

        httpx times each read alone, so a server that trickles its answer is stopped by shutting the socket.
        """
        late = threading.Event()

        def hang_up() -> None:
            late.set()
            if self._socket:
                with suppress(OSError):
                    # SSLSocket's own method would also drop its TLS state, under the thread that is using it.
                    socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

        def trace(event: str, info: dict[str, Any]) -> None:
            if event.endswith((".connect_tcp.complete", ".start_tls.complete")):
                self._socket = info["return_value"].get_extra_info("socket")
                if late.is_set():
                    hang_up()

        request.extensions["trace"] = trace
        timer = threading.Timer(self._total, hang_up)
        timer.daemon = True
        timer.start()
        try:
            with closing(self._client.send(request, stream=True)) as answer:
                wanted = answer.is_success or answer.status_code in request.extensions["allow"]
                if wanted and request.extensions["want_body"]:
                    answer.extensions["body"] = self._read(answer, late)
        except httpx.LocalProtocolError:
            raise HttpError("unsendable") from None
        except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise HttpError("certificate") from None
            timed_out = late.is_set() or isinstance(error, TimeoutError | httpx.TimeoutException)
            raise _NoAnswer("timed_out" if timed_out else "unreachable") from None
        finally:
            timer.cancel()
        if _wait(answer) is None:
            answer.headers.pop("Retry-After", None)  # httpx-retries would fail on a date that overflows.
        return answer

    def _below(self, path: str) -> httpx.URL:
        if not path:
            return self._base
        # An ID such as `..` would otherwise aim a delete at the collection above it.
        if {".", ".."} & set(map(unquote, path.split("/"))) or {"?", "#"} & set(path):
            raise HttpError("unsendable")
        root = self._base.raw_path.decode().partition("?")[0]
        return self._base.copy_with(path=f"{root.rstrip('/')}/{path.lstrip('/')}")

    def _read(self, answer: httpx.Response, late: threading.Event) -> bytes:
        """Unpacked here, since httpx would inflate a whole chunk before its size could be checked."""
        too_large = HttpError("too_large", f"The server’s answer is over {self._max_bytes:,} bytes.")
        body = bytearray()
        for chunk in answer.iter_raw():
            body += chunk
            if len(body) > self._max_bytes:
                raise too_large
        if late.is_set():  # With no Content-Length, our own hanging up looks like the end of the body.
            raise TimeoutError
        if not body or answer.headers.get("Content-Encoding", "").lower() in ("", "identity"):
            return bytes(body)
        gzip = zlib.decompressobj(16 + zlib.MAX_WBITS)
        try:
            plain = gzip.decompress(body, self._max_bytes + 1)
        except zlib.error:
            raise HttpError("bad_answer") from None
        if len(plain) > self._max_bytes:
            raise too_large
        if not gzip.eof or gzip.unused_data:
            raise HttpError("bad_answer")
        return plain


def _wait(answer: httpx.Response) -> float | None:
    """The seconds that Retry-After asks for. None if it is missing or unreadable."""
    try:
        return Retry().parse_retry_after(answer.headers.get("Retry-After", ""))
    except (ValueError, OverflowError):
        return None
