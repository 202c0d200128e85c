"""All that the public host serves."""

from django.urls import path

from console.web.public import frame, pages

urlpatterns = [
    path("ask/style.css", frame.stylesheet, name="public-style"),
    path("ask/<slug:name>/", pages.ask, name="public-ask"),
    path("ask/<slug:name>/<slug:token>/", pages.code, name="public-code"),
]

handler400 = handler403 = handler404 = frame.not_found
handler500 = frame.fault
