"""The Policies pages."""

from django.urls import path

from console.web.policies import coverage, handling, holds, placing, retention

urlpatterns = [
    path("policies/holds/", holds.listed, name="holds"),
    path("policies/holds/new/", placing.place, name="hold-new"),
    path("policies/holds/<str:reference>/review/", holds.review, name="hold-review"),
    path("policies/holds/<str:reference>/release/", holds.release, name="hold-release"),
    path("policies/holds/<str:reference>/export/", holds.export, name="hold-export"),
    path("policies/retention/", retention.listed, name="retention"),
    path("policies/retention/new/", retention.edit, name="rule-new"),
    path("policies/retention/<str:reference>/", retention.preview, name="rule-preview"),
    path("policies/retention/<str:reference>/change/", retention.edit, name="rule-edit"),
    path("policies/retention/<str:reference>/off/", retention.turn_off, name="rule-off"),
    path("policies/retention/<str:reference>/remove/", retention.remove, name="rule-remove"),
    path("policies/data-handling/", handling.show, name="data-handling"),
    *coverage.urlpatterns,
]
