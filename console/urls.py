"""The URL wiring."""

from console.web import audit, people, policies, receipts, requests, sign_in, staff, workspace

urlpatterns = [
    *requests.urlpatterns,
    *people.urlpatterns,
    *receipts.urlpatterns,
    *policies.urlpatterns,
    *audit.urlpatterns,
    *staff.urlpatterns,
    *workspace.urlpatterns,
    *sign_in.urlpatterns,
]

handler400 = "console.web.errors.bad_request"
handler403 = "console.web.errors.forbidden"
handler404 = "console.web.errors.not_found"
handler500 = "console.web.errors.server_error"
