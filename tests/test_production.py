import os
import re
import shutil
import socket
import subprocess
import sys
from importlib.util import find_spec
from urllib.parse import urlsplit

import httpx
import psycopg
import pytest
from django.core import checks
from django.core.cache import caches

from console.accounts import keys
from console.config import environment as reading
from tests.serving import CHECKOUT, command, environment, serve
from tests.support import ROOT, converse, held, need, only_on, remember, sql

HOST = "expunge.example.com"
PUBLIC = {"EXPUNGE_URL": f"https://{HOST}"}
LOGIN = "/accounts/login/"
GUNICORN = [sys.executable, "-m", "gunicorn", "console.wsgi", "--bind", "127.0.0.1:0"]
CELERY = [sys.executable, "-m", "celery", "-A", "console.celery"]


@pytest.fixture
def public(settings, database):
    settings.ALLOWED_HOSTS = [HOST, *settings.LOOPBACK_HOSTS]
    settings.SITE_URL = PUBLIC["EXPUNGE_URL"]


@pytest.fixture
def spare_port():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        return listening.getsockname()[1]


def refusal(folder, program, **variables):
    ran = command(folder, program=program, env=environment(folder, **variables), cwd=ROOT)
    assert ran.returncode != 0
    assert "Traceback" not in ran.stderr + ran.stdout
    return ran.stderr


@pytest.mark.usefixtures("public")
def test_a_public_host_gets_only_https_whatever_a_header_claims(client):
    plain = client.get(LOGIN, headers={"Host": HOST, "X-Forwarded-Proto": "https"})
    assert (plain.status_code, plain["Location"]) == (301, f"https://{HOST}{LOGIN}")
    for host in (HOST, "localhost"):
        page = client.get(LOGIN, headers={"Host": host}, secure=True)
        assert page.cookies["expunge_csrf"]["secure"]
        assert "max-age=31536000" in page["Strict-Transport-Security"]
    assert "ok" in client.get("/healthz", headers={"Host": HOST}).json()
    assert client.get("/metrics", headers={"Host": HOST}).status_code == 401
    assert client.get(LOGIN, headers={"Host": "localhost.example.com"}).status_code == 400


@pytest.mark.usefixtures("public")
@pytest.mark.parametrize("host", ["127.0.0.1:8000", "localhost", "[::1]:8000"])
def test_plain_http_works_on_loopback(client, host):
    page = client.get(LOGIN, headers={"Host": host})
    assert (page.status_code, page.cookies["expunge_csrf"]["secure"]) == (200, "")


@pytest.mark.usefixtures("public")
def test_djangos_checks_of_its_own_middleware_would_pass_too(settings):
    settings.MIDDLEWARE = ["django.middleware.security.SecurityMiddleware", *settings.MIDDLEWARE]
    assert checks.run_checks(tags=["security"], include_deployment_checks=True) == []


@pytest.mark.usefixtures("public")
def test_the_deployment_check_names_each_fault(settings, tmp_path):
    settings.KEYS_DIR = shutil.copytree(settings.KEYS_DIR, tmp_path / "keys")
    (tmp_path / "keys/data.key").chmod(0o644)
    (tmp_path / "keys/signing.key").unlink()
    settings.SITE_URL = f"http://{HOST}"
    settings.OIDC_URL = "http://sso.example.com"
    found = checks.run_checks(tags=["security"], include_deployment_checks=True)
    said = " ".join(each.msg for each in found if each.is_serious())
    for part in (
        "’s https:// address",
        "EXPUNGE_OIDC_URL must",
        "data.key is open to other users",
        "signing.key is missing",
    ):
        assert part in said


def test_a_public_installation_from_migrate_to_a_page_behind_a_proxy(tmp_path):
    data = tmp_path / "data"
    env = environment(data, **PUBLIC)
    assert command(data, "migrate", env=env).returncode == 0
    assert command(data, "check", "--deploy", "--fail-level", "WARNING", env=env).returncode == 0
    with serve(tmp_path, **PUBLIC) as server, httpx.Client(base_url=server.url, trust_env=False) as client:
        assert client.get(LOGIN, headers={"Host": HOST}).status_code == 301
        page = client.get(LOGIN, headers={"Host": HOST, "X-Forwarded-Proto": "https"})
        assert "Secure" in page.headers["Set-Cookie"]
    shutil.rmtree(data / "keys")
    assert "from your backup" in refusal(data, [*CHECKOUT, "migrate"], **PUBLIC)
    assert not (data / "keys/data.key").exists()


@pytest.mark.parametrize("server", ["serve", "gunicorn", "worker", "beat"])
def test_no_server_starts_with_unsafe_settings(tmp_path, server):
    need(server != "gunicorn" or find_spec("gunicorn"), "Needs the production extra")
    program = {
        "serve": [*CHECKOUT, "serve", "--port", "0"],
        "gunicorn": GUNICORN,
        "worker": [*CELERY, "worker"],
        "beat": [*CELERY, "beat", "--schedule", str(tmp_path / "beat")],
    }[server]
    said = refusal(tmp_path, program, EXPUNGE_ALLOWED_HOSTS="*")
    assert "EXPUNGE_ALLOWED_HOSTS holds *" in said
    assert ("data.key is missing" in said) == (server != "serve"), "which would make it, for a new database"
    assert ("no worker would erase" in said) == (server == "gunicorn")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "mysql://ann:hunter2@127.0.0.1/x"),
        ("DATABASE_URL", "postgresql://ann:hunter2@127.0.0.1:port/x"),
        ("EXPUNGE_BACKUP_DAYS", "ninety"),
        ("EXPUNGE_PACKAGE_DAYS", "-1"),
        ("EXPUNGE_SOURCE_TIMEOUT", "nan"),
        ("EXPUNGE_URL", HOST),
        ("EXPUNGE_STORAGE_URL", "s3://ann:hunter2@bucket"),
    ],
)
def test_a_malformed_setting_is_named(tmp_path, name, value):
    said = refusal(tmp_path, [*CHECKOUT, "check"], **{name: value})
    assert said.startswith(f"expunge: {name} must")
    assert "hunter2" not in said


def test_a_provider_without_a_client_is_named(tmp_path):
    said = refusal(tmp_path, [*CHECKOUT, "check"], EXPUNGE_OIDC_URL="https://sso.example.com")
    assert said.strip() == "expunge: EXPUNGE_OIDC_URL needs EXPUNGE_OIDC_CLIENT_ID too."


def test_limits_are_shared_through_redis_and_outlive_it(client, settings, operator, spare_port, tmp_path):
    need(shutil.which("redis-server") and find_spec("redis"), "Needs redis-server and the production extra")
    import redis

    address = f"redis://127.0.0.1:{spare_port}/0"
    settings.CACHES, settings.API_RATE = {"default": reading.redis_cache(address)}, 3
    headers = {"Authorization": f"Bearer {keys.add(actor=operator, name='agent', scopes=['store'])}"}

    def call():
        return client.get("/v1/users/ann/memory/prompt", headers=headers).status_code

    program = ["redis-server", "--bind", "127.0.0.1", "--port", str(spare_port), "--save", ""]
    with subprocess.Popen(program, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("Ready to accept" in line for line in server.stdout)
            assert call() == 200
            assert redis.Redis.from_url(address).keys("expunge:*key:agent*")
        finally:
            server.kill()
    assert (call(), client.get(LOGIN).status_code) == (200, 200)
    assert caches["default"].retry_at > 0
    assert [call() for _ in range(3)] == [200, 200, 429]


@only_on("postgresql")
@pytest.mark.usefixtures("no_worker")
def test_the_manuals_role_can_erase_but_cannot_alter_the_log(
    settings, workspace, database_url, submitted, officer
):
    remember(workspace, "user:a")
    converse(workspace, "user:a", "c-a")
    reference = submitted("user:a").reference
    role, parts = f"expunge_app_{os.getpid()}", urlsplit(database_url)
    address = parts._replace(netloc=f"{role}:invented@{parts.netloc.rpartition('@')[2]}").geturl()
    grants = re.search(r"```sql\n(.*?)```", (ROOT / "docs/operator/deployment.md").read_text(), re.DOTALL)[1]
    sql(f"CREATE ROLE {role} LOGIN PASSWORD 'invented'")
    try:
        sql(grants.replace("expunge_app", role))
        env = environment(settings.DATA_DIR, DATABASE_URL=address)
        for step in (["request", "approve", reference, "--as", "olga", "--wait"], ["audit", "check"]):
            ran = command(settings.DATA_DIR, *step, env=env)
            assert ran.returncode == 0, ran.stderr
        assert held(workspace, "user:a") == (0, 0)
        with psycopg.connect(address, autocommit=True) as limited:
            for statement in (
                "UPDATE audit_entry SET event = 'x'",
                "DELETE FROM audit_entry",
                "TRUNCATE audit_entry",
                "DROP TRIGGER log_no_change ON audit_entry",
            ):
                with pytest.raises(psycopg.errors.InsufficientPrivilege):
                    limited.execute(statement)
    finally:
        sql(f"DROP OWNED BY {role}; DROP ROLE {role}")
