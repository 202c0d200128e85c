"""/healthz and /metrics, for load balancers and Prometheus."""

import hmac
from collections.abc import Iterator

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from console.config import key_files
from console.desk import monitoring

_GAUGES = {
    "requests": ("Requests that are not closed.", ["workspace", "state"]),
    "requests_overdue": ("Requests past their due date.", ["workspace"]),
    "queue_depth": ("Erasures that are approved and not finished.", ["workspace"]),
    "sources_failed": ("Sources that failed their last check.", ["workspace"]),
    "last_heard_timestamp_seconds": ("When a worker, or the scheduler, last showed life.", ["part"]),
}


class _FromDatabase(Collector):
    """All job state is in the database, so every web process gives the same figures."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        families = {
            name: GaugeMetricFamily(f"expunge_{name}", about, labels=labels)
            for name, (about, labels) in _GAUGES.items()
        }
        for name, labels, value in monitoring.gauges():
            families[name].add_metric(labels, value)
        for part, at in monitoring.last_heard().items():
            families["last_heard_timestamp_seconds"].add_metric([part], at.timestamp())
        yield from families.values()


@never_cache
@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    parts = monitoring.alive()
    if request.GET.get("only") == "database":  # A host can serve pages while the workers are down.
        parts = {"database": parts["database"]}
    else:
        parts["keys"] = not key_files.faults()
    return JsonResponse({"ok": all(parts.values()), **parts}, status=200 if all(parts.values()) else 503)


@never_cache
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    """It names every workspace, so it has a token of its own rather than one workspace's key."""
    given = request.headers.get("Authorization", "").encode()
    wanted = f"Bearer {settings.METRICS_TOKEN}".encode()
    if not settings.METRICS_TOKEN or not hmac.compare_digest(given, wanted):
        said = "Send the value of EXPUNGE_METRICS_TOKEN as a bearer token.\n"
        return HttpResponse(said, "text/plain", 401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(generate_latest(_FromDatabase()), CONTENT_TYPE_LATEST)


urlpatterns = [path("healthz", healthz, name="healthz"), path("metrics", metrics, name="metrics")]
