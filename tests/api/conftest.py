import itertools

import httpx
import pytest
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections

from console.accounts import access, keys

_numbers = itertools.count(1)


class Transport(httpx.WSGITransport):
    """Passes the address on undecoded, and its path as Latin-1, as waitress and gunicorn do."""

    def handle_request(self, request):
        django = get_wsgi_application()

        def application(environ, start_response):
            path = environ["PATH_INFO"].encode().decode("latin-1")
            return django(
                environ | {"PATH_INFO": path, "RAW_URI": request.url.raw_path.decode()}, start_response
            )

        return httpx.WSGITransport(application).handle_request(request)


@pytest.fixture
def api(database):
    """`api()` is an httpx client with a full key; `api("store", workspace)` has less, or is elsewhere."""

    def api(scopes="store,erase,requests,audit", workspace=database):
        key = keys.add(
            actor=access.as_operator(workspace), name=f"key-{next(_numbers)}", scopes=scopes.split(",")
        )
        headers = {"Authorization": f"Bearer {key}"}
        return httpx.Client(transport=Transport(None), base_url="http://localhost", headers=headers)

    # The server runs in the test's thread, and must not close the test's connection.
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield api
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)
