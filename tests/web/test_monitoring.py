import logging
from datetime import timedelta

import httpx
from django.test import Client

from console.config.logs import PrivateFormatter
from console.desk import monitoring
from console.desk.requests import intake
from memory.models import SourceConfig
from tests.serving import serve


def test_health_needs_the_worker_and_the_scheduler(database, travel):
    monitoring.beat("scheduler")
    answer = Client().get("/healthz")
    assert (answer.status_code, answer.json()) == (
        503,
        {"ok": False, "database": True, "worker": False, "scheduler": True, "keys": True},
    )
    assert Client().get("/healthz?only=database").json() == {"ok": True, "database": True}
    monitoring.beat("worker")
    assert Client().get("/healthz").status_code == 200
    travel(minutes=2)
    assert Client().get("/healthz").json()["scheduler"] is False


def test_a_fresh_server_is_healthy_once_it_says_where_it_is(tmp_path):
    with serve(tmp_path) as server:
        assert httpx.get(f"{server.url}/healthz", trust_env=False).json()["ok"] is True


def test_metrics_need_their_token_and_count_the_work(workspace, support, settings):
    assert Client().get("/metrics", headers={"Authorization": "Bearer "}).status_code == 401
    settings.METRICS_TOKEN = "invented"
    intake.open_request(actor=support, ids=["user:a"], received=workspace.today() - timedelta(days=60))
    SourceConfig.objects.create(workspace=workspace, name="a", kind="folder", values={}, problem="Down.")
    text = Client().get("/metrics", headers={"Authorization": "Bearer invented"}).text
    for name, value in [("requests_overdue", 1), ("sources_failed", 1), ("queue_depth", 0)]:
        assert f'expunge_{name}{{workspace="default"}} {value}.0' in text


def test_a_log_line_has_the_requests_id_and_its_route_but_not_its_address(database, caplog):
    caplog.handler.setFormatter(PrivateFormatter())
    with caplog.at_level(logging.INFO, "console.requests"):
        answer = Client().get("/v1/users/marta/memory")
    assert f"[{answer['X-Request-ID']}] GET v1/users/<id:user_id>/memory 401" in caplog.text
    assert "marta" not in caplog.text


def test_gunicorns_own_lines_name_nobody():
    logger = logging.getLogger("gunicorn.error")
    record = logger.makeRecord(logger.name, logging.ERROR, "", 1, "Error handling %s", ("/user:ana",), None)
    line = logger.handlers[0].format(record)
    assert ("Error handling" in line, "user:ana" in line) == (True, False)
