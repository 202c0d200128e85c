"""Calling the HTTP API, and saying what to do when that fails."""

import ipaddress
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from memory.errors import Invalid, Problem, Refused

Answer = TypeVar("Answer", bound=BaseModel)

NEW_KEY = "Make a key with `expunge key add NAME --scope assistant`, and put it in EXPUNGE_KEY."
TIMEOUT = httpx.Timeout(120, connect=10)  # A look-up waits for the slowest source.


class Client:
    """Every failure is a Problem whose text is safe to show to a model. A 409 is Refused."""

    def __init__(self, url: str, key: str, transport: httpx.BaseTransport | None = None) -> None:
        address = _checked(url)
        if not re.fullmatch(r"[\w-]+", key, re.ASCII):
            raise Invalid(f"EXPUNGE_KEY {'does not hold a key' if key else 'is not set'}. {NEW_KEY}")
        self.url = str(address).rstrip("/")
        self.http = httpx.Client(
            base_url=f"{self.url}/v1",
            headers={"Authorization": f"Bearer {key}"},
            timeout=TIMEOUT,
            follow_redirects=False,
            trust_env=not _is_loopback(address.host),  # HTTP_PROXY would be sent the key in the clear.
            transport=transport,
        )

    def call(self, answer: type[Answer], method: str, path: str, **options: Any) -> Answer:
        with self._response(method, path, "application/json", **options) as response:
            try:
                return answer.model_validate_json(response.read())
            except ValidationError:
                raise self._not_expunge(response) from None

    @contextmanager
    def download(self, path: str, content_type: str) -> Iterator[Iterator[bytes]]:
        """Gives the body's pieces. One that is cut short raises Problem."""
        with self._response("GET", path, content_type) as response:
            yield response.iter_bytes()

    @contextmanager
    def _response(
        self, method: str, path: str, content_type: str, **options: Any
    ) -> Iterator[httpx.Response]:
        try:
            with self.http.stream(method, path, **options) as response:
                if not response.is_success:
                    raise self._failure(response)
                if not response.headers.get("Content-Type", "").startswith(content_type):
                    raise self._not_expunge(response)
                yield response
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise Problem(
                f"Expunge cannot be reached at {self.url} ({error}). Check that it is running, and that "
                "EXPUNGE_URL is its address."
            ) from None
        except httpx.HTTPError as error:
            raise Problem(
                f"Expunge’s answer did not arrive whole ({type(error).__name__}). It is safe to try again."
            ) from None

    def _failure(self, response: httpx.Response) -> Problem:
        if response.is_redirect:
            return Problem(
                f"{self.url} answered with a redirect, and the key is never sent on. Set EXPUNGE_URL to the "
                "console’s own address, with no sign-in page in front of /v1/."
            )
        try:
            response.read()
            error = response.json()["error"]
            code, message, _ = str(error["code"]), str(error["message"]), error["request_id"]
        except (ValueError, LookupError, TypeError):
            return self._not_expunge(response)
        if response.status_code == 401:
            return Problem(f"Expunge does not know this key, or it was revoked. {NEW_KEY}")
        if response.status_code == 403 and code == "role":
            return Problem(f"This key lacks the scope `assistant`. {NEW_KEY}")
        if response.status_code == 404 and "/v1/docs" in message:  # The route is missing, not the request.
            return self._not_expunge(response)
        if (wait := response.headers.get("Retry-After", "")).isdecimal():
            message += f" Try again in {wait} s."
        return Refused(message, code=code) if response.status_code == 409 else Problem(message)

    def _not_expunge(self, response: httpx.Response) -> Problem:
        """The body is left out, since it could say anything to the model."""
        return Problem(
            f"{self.url} did not answer as Expunge does (status {response.status_code}). Check that it is "
            "running, that it is as new as this program, and that EXPUNGE_URL is its address, with no /v1."
        )


def _checked(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    extras = address.userinfo or address.query or address.fragment
    if address.scheme not in ("http", "https") or not address.host or extras:
        raise Invalid("EXPUNGE_URL must be the console’s address alone, as in https://expunge.example.org.")
    if address.scheme == "http" and not _is_loopback(address.host):
        raise Invalid("EXPUNGE_URL must begin with https://, or the key would cross the network unencrypted.")
    return address


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
