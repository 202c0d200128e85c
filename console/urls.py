"""The URL wiring."""

from console.api import urls as api
from console.web import (
    agents,
    audit,
    health,
    keys,
    links,
    monitoring,
    notices,
    people,
    policies,
    receipts,
    reports,
    requests,
    sign_in,
    sources,
    staff,
    workspace,
)

urlpatterns = [
    *api.urlpatterns,
    *requests.urlpatterns,
    *people.urlpatterns,
    *receipts.urlpatterns,
    *health.urlpatterns,
    *policies.urlpatterns,
    *audit.urlpatterns,
    *reports.urlpatterns,
    *notices.urlpatterns,
    *sources.urlpatterns,
    *links.urlpatterns,
    *monitoring.urlpatterns,
    *staff.urlpatterns,
    *keys.urlpatterns,
    *agents.urlpatterns,
    *workspace.urlpatterns,
    *sign_in.urlpatterns,
]

handler400 = "console.web.errors.bad_request"
handler403 = "console.web.errors.forbidden"
handler404 = "console.web.errors.not_found"
handler500 = "console.web.errors.server_error"
