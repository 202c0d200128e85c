"""The web server inside `expunge serve`. The only use of waitress's undocumented classes.

waitress calls the application only once it has the whole body, which may be after an erasure, and has no hook
for the time at which the headers came. `test_a_slow_upload_that_began_before_an_erasure_is_refused` fails if
a release moves what is overridden here.
"""

import errno
import time

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import TcpWSGIServer

from memory.errors import Problem


class _Parser(HTTPRequestParser):
    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        self.headers.setdefault("X_REQUEST_START", f"t={time.time():.6f}")  # type: ignore[attr-defined]


class _Channel(HTTPChannel):
    parser_class = _Parser


class _Server(TcpWSGIServer):
    channel_class = _Channel


def listen(port: int) -> TcpWSGIServer:
    """Returns a server that is bound to loopback but not yet running. Raises Problem if the port is in use."""
    proxies = getattr(settings, "ALLAUTH_TRUSTED_PROXY_COUNT", 0)
    try:
        return _Server(
            get_wsgi_application(),
            host="127.0.0.1",
            inbuf_overflow=64 * 2**20,  # Past this, waitress would put an upload in a temporary file.
            port=port,
            threads=8,
            trusted_proxy="127.0.0.1",
            trusted_proxy_headers={"x-forwarded-proto", *(["x-forwarded-for"] if proxies else [])},
            trusted_proxy_count=proxies or 1,
            max_request_body_size=64 * 2**20,
        )
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        raise Problem(f"Port {port} is in use. Pick another with --port.") from None
