"""Running the real program, as a separate process."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.support import ROOT

CHECKOUT = [sys.executable, str(ROOT / "manage.py")]
MAIL_OFF = {"EXPUNGE_EMAIL_FROM": ""}  # For the demo, which otherwise has a mailbox of its own.


def environment(data_dir, **more):
    ours = ("EXPUNGE_", "DJANGO_", "DATABASE_URL", "CELERY_", "PYTHONPATH")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return inherited | {"EXPUNGE_DATA_DIR": str(data_dir), **more}


def load_demo(folder, **more):
    """Load the demo into `folder`/data as its first start would, but start no worker on it."""
    script = (
        "from console.management import main; main.use_demo_folder(); import django; django.setup();"
        "from console.management import demo; demo.prepare()"
    )
    subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, env=environment(folder / "data", **more), check=True
    )


def command(data_dir, *arguments, program=CHECKOUT, **options):
    arguments = [*program, *map(str, arguments)]
    options = {"env": environment(data_dir), "timeout": 120} | options
    return subprocess.run(arguments, capture_output=True, text=True, **options)


@dataclass
class Served:
    process: subprocess.Popen
    banner: str
    log: Path

    @property
    def url(self):
        return re.search(r"(http://\S+)/", self.banner)[1]

    @property
    def data_dir(self):
        return Path(re.search(r"Data folder: (.+)", self.banner)[1])

    def sign_in_for(self, role):
        return re.search(rf"^{role} +(\S+) +(\S+)", self.banner, re.MULTILINE).groups()

    def client(self, role):
        return self.signed_in(*self.sign_in_for(role))

    @contextmanager
    def signed_in(self, name, password):
        with httpx.Client(base_url=self.url, follow_redirects=True, trust_env=False, timeout=60) as client:
            client.get("/accounts/login/")
            token = client.cookies["expunge_csrf"]
            fields = {"login": name, "password": password, "csrfmiddlewaretoken": token}
            assert client.post("/accounts/login/", data=fields).url.path == "/"
            yield client


@contextmanager
def serve(folder, *flags, program=CHECKOUT, **more):
    """`expunge serve` on a free port, with its data in `folder`/data."""
    log = folder / "server.log"
    with log.open("a") as errors:
        process = subprocess.Popen(
            [*program, "serve", "--port", "0", *flags],
            cwd=folder,
            env=environment(folder / "data", **more),
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        )
    try:
        banner = ""
        while "Ctrl+C" not in banner:
            line = process.stdout.readline()
            assert line, f"The server stopped:\n{banner}{log.read_text()}"
            banner += line
        yield Served(process, banner, log)
    finally:
        process.terminate()
        process.wait(30)
        process.stdout.close()
