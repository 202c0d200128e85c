"""A real MinIO on loopback, which serves all of this process's tests."""

import subprocess
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import httpx

from tests.faults.servers import free_port, until
from tests.support import lasting, lasting_folder, need, server_program

KEYS = {"access_key": "invented-key", "secret_key": "invented-secret"}


class Server(NamedTuple):
    url: str
    folder: Path
    client: Any


@cache
def server():
    need(find_spec("boto3"), "boto3 is not installed: make .venv/with-frameworks")
    import boto3
    from botocore.config import Config

    program, folder, address = server_program("minio"), lasting_folder(), f"127.0.0.1:{free_port()}"
    environment = {
        "HOME": str(folder),
        "MINIO_ROOT_USER": KEYS["access_key"],
        "MINIO_ROOT_PASSWORD": KEYS["secret_key"],
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CALLHOME_ENABLE": "off",
    }
    command = [program, "server", "--quiet", "--address", address, folder / "data"]
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    lasting.callback(process.wait)
    lasting.callback(process.kill)
    url = f"http://{address}"

    def is_ready():
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/minio/health/cluster", trust_env=False).is_success

    until(is_ready, "MinIO", 30)
    session = boto3.Session(*KEYS.values(), region_name="us-east-1")
    return Server(url, folder / "data", session.client("s3", endpoint_url=url, config=Config(proxies={})))
