"""The URL wiring."""

from console.web import people, requests, sign_in

urlpatterns = [*requests.urlpatterns, *people.urlpatterns, *sign_in.urlpatterns]

handler400 = "console.web.errors.bad_request"
handler403 = "console.web.errors.forbidden"
handler404 = "console.web.errors.not_found"
handler500 = "console.web.errors.server_error"
