"""Serve the console on this machine, with its own worker."""

import errno
import signal
import sys
from typing import Annotated

import typer
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection
from waitress.server import TcpWSGIServer

from console.accounts.models import Staff
from console.audit.tasks import sign_checkpoints
from console.management import demo as demo_data
from console.management import embedded, shell
from memory.errors import Problem


class Command(shell.Base):
    help = __doc__

    def handle(
        self,
        demo: Annotated[
            bool, typer.Option("--demo", help="Use invented data, in a folder of its own.")
        ] = False,
        port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    ) -> None:
        # Listening comes first: a second start must not reset the passwords of a demo that is running.
        try:
            server = TcpWSGIServer(
                get_wsgi_application(),
                host="127.0.0.1",
                port=port,
                threads=8,
                max_request_body_size=64 * 2**20,
            )
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
            raise Problem(f"Port {port} is in use. Pick another with --port.") from None
        shell.prepare_database()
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
