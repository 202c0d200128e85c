"""The database, the cast and the faces that tests go through.

Tests commit for real, because erasure depends on commits, other threads and VACUUM. Django's flush
between tests is slow and the log refuses it, so the `database` fixture empties the tables itself.
"""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit
from zipfile import ZipFile

import pytest
from django.apps import apps
from django.conf import settings as django_settings
from django.core.cache import cache
from django.db import connection, connections, transaction
from django.test import Client
from django.test.utils import setup_databases, teardown_databases
from django.utils import timezone
from hypothesis import settings as hypothesis_settings

from console.accounts import access, staff, workspaces
from console.accounts.models import Staff
from console.api import rate
from console.audit import triggers
from console.audit.actors import Via
from console.desk import tasks
from console.desk.packages.contents import awaits_approval
from console.desk.requests import decisions, intake, running
from console.management import main
from console.upkeep import links
from memory.sources.testing import Desk
from tests.support import PASSWORD, drop_triggers

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

# `make test` leaves these to `make test-all`. They start other programs, or go through every store, page or release.
SLOW = (
    "tests/api/test_example.py",
    "tests/api/test_openapi.py",
    "tests/journeys/",
    "tests/management/test_serve.py",
    "tests/pi/test_cleanup.py",
    "tests/pi/test_memory.py",
    "tests/released/",
    "tests/sources/",
    "tests/test_broker.py",
    "tests/test_key_files.py",
    "tests/test_production.py",
    "tests/test_tutorial.py",
    "tests/web/test_monitoring.py",
    "tests/web/test_routes.py",
)


def pytest_itemcollected(item):
    if item.nodeid.startswith(SLOW):
        item.add_marker("slow")


@pytest.fixture(scope="session")
def migrated(django_test_environment, django_db_blocker):
    with django_db_blocker.unblock():
        made = setup_databases(verbosity=0, interactive=False, serialized_aliases=set())
    yield
    with django_db_blocker.unblock():
        teardown_databases(made, verbosity=0)


@pytest.fixture
def database(migrated, django_db_blocker):
    """An empty database with the workspace `default`, and a data folder with nothing else but keys."""
    with django_db_blocker.unblock():
        _empty_tables()
        for path in Path(django_settings.DATA_DIR).iterdir():
            if path.is_dir() and path.name != "keys":
                shutil.rmtree(path)
        cache.clear()
        rate.local.storage.reset()
        yield workspaces.add(name="default")
        connections.close_all()


def _empty_tables():
    kept = ("contenttypes", "auth")
    models = apps.get_models(include_auto_created=True)
    tables = [model._meta.db_table for model in models if model._meta.app_label not in kept]
    with transaction.atomic(), connection.cursor() as cursor:
        drop_triggers()
        for table in set(tables) & set(connection.introspection.table_names()):
            cursor.execute(f'DELETE FROM "{table}"')
    triggers.install()


@pytest.fixture
def workspace(database):
    return database


@pytest.fixture
def operator(workspace):
    return access.as_operator(workspace)


@pytest.fixture
def hire(operator):
    """Add a staff member and give their actor."""

    def hire(name, role, workspace=None):
        by = access.as_operator(workspace) if workspace else operator
        return access.as_staff(staff.add(actor=by, name=name, role=role, password=PASSWORD), Via.WEB)

    return hire


@pytest.fixture
def support(hire):
    return hire("sam", "support")


@pytest.fixture
def officer(hire):
    return hire("olga", "officer")


@pytest.fixture
def auditor(hire):
    return hire("aude", "auditor")


@pytest.fixture
def admin(hire):
    return hire("ada", "admin")


@pytest.fixture
def elsewhere(database):
    """A second workspace."""
    return workspaces.add(name="elsewhere")


@pytest.fixture
def signed_in(database):
    """A test client signed in as an actor."""

    def signed_in(actor):
        client = Client()
        client.force_login(Staff.objects.get(pk=actor.staff_id))
        return client

    return signed_in


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def run_command(capsys):
    """Run a command in this process, with no database."""

    def run(*arguments):
        capsys.readouterr()
        status = main.run([str(argument) for argument in arguments])
        return Ran(status, *capsys.readouterr())

    return run


@pytest.fixture
def expunge(database, run_command):
    """Run a command in this process."""
    return run_command


@pytest.fixture
def desk(expunge):
    return Desk(expunge)


@pytest.fixture
def no_worker(monkeypatch):
    """Messages to workers are lost, so a test decides when the work happens."""
    monkeypatch.setattr("celery.app.task.Task.apply_async", lambda *args, **kwargs: None)


@pytest.fixture
def submitted(support):
    """Open a confirmed request as support."""
    return lambda *ids, **more: intake.open_request(actor=support, ids=ids, verified="login", **more)


@pytest.fixture
def erased(submitted, officer):
    """Open, approve and run a request."""

    def erased(*ids, **more):
        request = submitted(*ids, **more)
        decisions.approve(actor=officer, request=request)
        running.wait(request)
        return request

    return erased


@pytest.fixture
def collect(expunge, officer, tmp_path):
    """Approve a request's package, if that is still to do, and download it. Gives its files by name."""

    def collect(request, status=0):
        request.refresh_from_db()
        if awaits_approval(request):
            decisions.approve(actor=officer, request=request)
        ran = expunge("request", "package", request.reference, "--output", tmp_path / "p.zip")
        assert ran.status == status, ran.err
        with ZipFile(tmp_path / "p.zip") as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    return collect


@pytest.fixture
def link(operator, tmp_path):
    """Add a link to a new table of these rows, in an app's SQLite database. Gives a function that runs SQL there."""

    def run(statement, *rows):
        with closing(sqlite3.connect(tmp_path / "app.db")) as app, app:
            app.executemany(statement, rows) if rows else app.execute(statement)

    def link(name, from_kind, to_kind, rows, **more):
        run(f"CREATE TABLE {name} (a, b)")
        for row in rows:
            run(f"INSERT INTO {name} VALUES (?, ?)", row)
        terms = {"url": f"sqlite:///{tmp_path}/app.db", "query": f"SELECT a, b FROM {name}"}
        links.add(actor=operator, name=name, from_kind=from_kind, to_kind=to_kind, **terms, **more)
        return run

    return link


@pytest.fixture
def travel(monkeypatch):
    """Move Django's clock forward."""

    def travel(**amount):
        before = timezone.now
        monkeypatch.setattr(timezone, "now", lambda: before() + timedelta(**amount))

    return travel


@pytest.fixture
def later(desk, travel):
    """Let time pass, run the sweep, and give the request as it then is."""

    def later(request, **amount):
        travel(**amount)
        tasks.sweep()
        return desk.act("show", request)

    return later


@pytest.fixture
def database_url(database):
    """The test database, for another process. Empty for the embedded one."""
    given = os.environ["DATABASE_URL"]
    return given and urlsplit(given)._replace(path="/" + connection.settings_dict["NAME"]).geturl()
