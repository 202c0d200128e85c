"""Serve the console on this machine, with its own worker."""

import errno
import signal
import sys
import time
from typing import Annotated

import typer
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import TcpWSGIServer

from console.accounts.models import Staff
from console.audit.tasks import sign_checkpoints
from console.config import production
from console.erasure import ledger_location
from console.management import demo as demo_data
from console.management import embedded, shell
from memory.errors import Problem


class _Parser(HTTPRequestParser):
    """waitress calls the application only once it has the whole body, which may be after an erasure."""

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        self.headers.setdefault("X_REQUEST_START", f"t={time.time():.6f}")  # type: ignore[attr-defined]


class _Channel(HTTPChannel):
    parser_class = _Parser


class _Server(TcpWSGIServer):
    channel_class = _Channel


class Command(shell.Base):
    help = __doc__

    def handle(
        self,
        demo: Annotated[
            bool, typer.Option("--demo", help="Use invented data, in a folder of its own.")
        ] = False,
        port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    ) -> None:
        if unsafe := production.faults():
            raise Problem("\n".join(unsafe))
        # Listening comes first: a second start must not reset the passwords of a demo that is running.
        try:
            server = _Server(
                get_wsgi_application(),
                host="127.0.0.1",
                inbuf_overflow=64 * 2**20,  # Past this, waitress would put an upload in a temporary file.
                port=port,
                threads=8,
                trusted_proxy="127.0.0.1",
                trusted_proxy_headers={"x-forwarded-proto"},
                max_request_body_size=64 * 2**20,
            )
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
            raise Problem(f"Port {port} is in use. Pick another with --port.") from None
        shell.prepare_database()
        if lost := ledger_location.faults():
            raise Problem("\n".join(lost))
        sign_ins = demo_data.prepare() if demo else []
        lines = [
            f"Expunge is at http://127.0.0.1:{server.getsockname()[1]}/",
            f"Data folder: {settings.DATA_DIR}",
        ]
        if not Staff.objects.exists():
            lines += [
                "",
                "Nobody can sign in yet. Create the first admin:",
                "  expunge staff add NAME --role admin",
            ]
        sign_checkpoints()  # Notices a restore before the first page is served.
        connection.close()
        if settings.EMBEDDED_WORKER:
            embedded.start()
        print(*lines, sep="\n")
        if sign_ins:
            print()
            shell.Answer({}, shell.table(["Role", "Sign in as", "Password"], sign_ins)).give()
        print("\nPress Ctrl+C to stop.", flush=True)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        server.run()
