"""The People pages. Their addresses hold a look-up's token, a source's name and opaque references only."""

from django.urls import path

from console.web.people import browse, overview, purpose

urlpatterns = [
    path("people/", overview.look_up, name="people"),
    path("people/<uuid:token>/", overview.show, name="person"),
    path("people/<uuid:token>/candidates/", overview.candidates, name="person-candidates"),
    path("people/<uuid:token>/records/", browse.export_records, name="person-records"),
    path("people/<uuid:token>/purpose/", purpose.choose, name="person-purpose"),
    path("people/<uuid:token>/basis/", purpose.record_basis, name="person-basis"),
    path("people/<uuid:token>/restrict/", purpose.restrict, {"restricted": True}, name="person-restrict"),
    path(
        "people/<uuid:token>/unrestrict/", purpose.restrict, {"restricted": False}, name="person-unrestrict"
    ),
    path("people/<uuid:token>/conversations/", browse.conversations, name="person-conversations"),
    path("people/<uuid:token>/export/", browse.export, name="person-export"),
    path("people/<uuid:token>/sources/<str:source>/", overview.one_source, name="person-source"),
    path("people/<uuid:token>/sources/<str:source>/files/", browse.files, name="person-files"),
    path("people/<uuid:token>/sources/<str:source>/items/<slug:ref>/", browse.preview, name="person-item"),
]
