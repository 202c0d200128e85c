"""The Memory health pages."""

from django.urls import path

from console.web.health import cleaning, places, purpose

_PLACE = "health/<str:source>/<str:key>/"

urlpatterns = [
    path("health/", places.listed, name="health"),
    path(_PLACE, places.show_report, name="health-report"),
    path(_PLACE + "purpose/", purpose.choose, name="health-purpose"),
    path(_PLACE + "limits/", places.show_limits, name="health-limits"),
    path(_PLACE + "trim/", cleaning.trim, name="health-trim"),
    path(_PLACE + "dedupe/", cleaning.dedupe, name="health-dedupe"),
    path(_PLACE + "prune/", cleaning.prune, name="health-prune"),
    path(_PLACE + "backups/", cleaning.restore, name="health-backups"),
]
