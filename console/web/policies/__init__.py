"""The Policies pages."""

from django.urls import path

from console.web.policies import holds, placing

urlpatterns = [
    path("policies/holds/", holds.listed, name="holds"),
    path("policies/holds/new/", placing.place, name="hold-new"),
    path("policies/holds/<str:reference>/review/", holds.review, name="hold-review"),
    path("policies/holds/<str:reference>/release/", holds.release, name="hold-release"),
]
