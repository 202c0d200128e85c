"""The URL wiring."""

from django import conf
from django.urls import include, path

from console.api import urls as api
from console.web import (
    audit,
    health,
    monitoring,
    people,
    policies,
    receipts,
    reports,
    requests,
    settings,
    sign_in,
)
from console.web.public import urls as public

urlpatterns = [
    *api.urlpatterns,
    *requests.urlpatterns,
    *people.urlpatterns,
    *receipts.urlpatterns,
    *health.urlpatterns,
    *policies.urlpatterns,
    *audit.urlpatterns,
    *reports.urlpatterns,
    *settings.urlpatterns,
    *monitoring.urlpatterns,
    *sign_in.urlpatterns,
    *public.urlpatterns,
]
if conf.settings.DEMO_MAILBOX:
    urlpatterns.append(path("", include("console.management.demo.mailbox")))

handler400 = "console.web.errors.bad_request"
handler403 = "console.web.errors.forbidden"
handler404 = "console.web.errors.not_found"
handler500 = "console.web.errors.server_error"
