"""A broker behind TLS must show a trusted certificate for its own name."""

import json
import shutil
import socket
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec

import pytest

from tests.faults.servers import free_port
from tests.serving import command, environment
from tests.support import ROOT, need

PASSWORD = "zq9/a@b?c#d"
CONNECT = """
import django, json
from console.celery import app
django.setup()
from django.core.cache import cache
try:
    with app.connection_for_write() as connection:
        broker = connection.ensure_connection(max_retries=0).connected
except Exception as error:
    broker = str(error)
cache.get("anything")
print(json.dumps([broker, not getattr(cache, "retry_at", 0)]))
"""


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """Self-signed, for 127.0.0.1 and not for localhost."""
    need(shutil.which("openssl"), "Needs openssl")
    folder = tmp_path_factory.mktemp("tls")
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=broker"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(["openssl", *request.split(), *names], cwd=folder, check=True, capture_output=True)
    return folder / "cert.pem"


@pytest.fixture(scope="module")
def port(certificate):
    need(shutil.which("redis-server") and find_spec("redis"), "Needs redis-server and the production extra")
    port = free_port()
    flags = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-cert-file cert.pem --tls-key-file key.pem"
    program = ["redis-server", *flags.split(), "--tls-auth-clients", "no", "--requirepass", PASSWORD]
    with subprocess.Popen(program, cwd=certificate.parent, stdout=subprocess.PIPE, text=True) as server:
        try:
            need(any("Ready to accept" in line for line in server.stdout), "Needs a redis-server with TLS")
            yield port
        finally:
            server.kill()


def connect(folder, url, **variables):
    """Whether the broker connects, or why not; and whether the cache does."""
    env = environment(folder, CELERY_BROKER_URL=url, **variables)
    ran = command(folder, program=[sys.executable, "-c", CONNECT], env=env, cwd=ROOT)
    assert "zq9" not in ran.stdout + ran.stderr
    return json.loads(ran.stdout)


def test_redis_with_an_unknown_certificate_is_refused(tmp_path, port):
    broker, cache = connect(tmp_path, f"rediss://127.0.0.1:{port}/0")
    assert ("certificate verify failed" in str(broker), cache) == (True, False)


def test_redis_with_another_hosts_certificate_is_refused(tmp_path, port, certificate):
    broker, cache = connect(tmp_path, f"rediss://localhost:{port}/0?ssl_ca_certs={certificate}")
    assert ("Hostname mismatch" in str(broker), cache) == (True, False)


def test_redis_with_a_trusted_certificate_works(tmp_path, port, certificate):
    url = f"rediss://:{PASSWORD}@127.0.0.1:{port}/0"
    assert connect(tmp_path, url, SSL_CERT_FILE=str(certificate)) == [True, True]
    assert connect(tmp_path, f"{url}?ssl_cert_reqs=CERT_REQUIRED&ssl_ca_certs={certificate}") == [True, True]


@pytest.mark.parametrize(
    ("host", "trusted"), [("127.0.0.1", False), ("127.0.0.1", True), ("127.0.0.2", True)]
)
def test_amqp_speaks_only_to_a_trusted_certificate_for_its_host(tmp_path, certificate, host, trusted):
    if host != "127.0.0.1" and sys.platform != "linux":
        pytest.skip("Needs a second loopback address")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_name("key.pem"))

    def first_bytes(listener):
        listener.settimeout(60)
        with listener, suppress(ssl.SSLError, ConnectionError):
            return context.wrap_socket(listener.accept()[0], server_side=True).recv(4)

    with socket.create_server((host, 0)) as listener, ThreadPoolExecutor() as pool:
        url = f"amqps://{host}:{listener.getsockname()[1]}/"
        heard = pool.submit(first_bytes, listener)
        connect(tmp_path, url, **({"SSL_CERT_FILE": str(certificate)} if trusted else {}))
        assert (heard.result() == b"AMQP") == (trusted and host == "127.0.0.1")
