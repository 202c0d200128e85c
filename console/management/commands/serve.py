"""Serve the console on this machine, with its own worker."""

import os
import signal
import sys
from typing import Annotated

import typer
from django.conf import settings
from django.db import connection
from django.urls import reverse

from console.accounts.models import Staff
from console.audit.tasks import sign_checkpoints
from console.celery import wake
from console.config import production
from console.desk.tasks import send_email
from console.erasure import ledger_location
from console.management import demo as demo_data
from console.management import embedded, shell, terminal, web_server
from console.management.demo import mailbox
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
        if unsafe := production.faults():
            raise Problem("\n".join(unsafe))
        # Listening comes first: a second start must not reset the passwords of a demo that is running.
        server = web_server.listen(port)
        address = f"http://127.0.0.1:{server.getsockname()[1]}"
        if not os.environ.get("EXPUNGE_URL", "").strip():
            settings.SITE_URL = address
        if demo:
            sign_ins = demo_data.prepare()
        else:
            sign_ins = []
            shell.prepare_database()
        if lost := ledger_location.faults():
            raise Problem("\n".join(lost))
        request_page = mailbox.request_page() if demo else ""
        no_staff = not Staff.objects.exists()
        sign_checkpoints()  # Notices a restore before the first page is served.
        connection.close()
        if settings.EMBEDDED_WORKER:
            embedded.start()
            wake(send_email.name)  # The scheduler's first turn is a minute away.
        print(f"Expunge is at {address}/\nData folder: {settings.DATA_DIR}")
        if settings.DEMO_MAILBOX:
            print(f"Demo mailbox: {address}{reverse('demo-mailbox')}")
        if request_page:
            print(f"Customers’ request page: {request_page}")
        if no_staff:
            print("\nNobody can sign in yet. Create the first admin:\n  expunge staff add NAME --role admin")
            print("Then sign in, and a checklist leads through the rest.")
        if sign_ins:
            print()
            terminal.Answer({}, terminal.table(["Role", "Sign in as", "Password"], sign_ins)).give()
        print("\nPress Ctrl+C to stop.", flush=True)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        server.run()
