"""The Policies pages."""

from django.urls import path

from console.web.policies import coverage, handling, holds, inventory, retention

urlpatterns = [
    path("policies/holds/", holds.listed, name="holds"),
    path("policies/holds/new/", holds.add, name="hold-new"),
    path("policies/holds/<str:reference>/review/", holds.review, name="hold-review"),
    path("policies/holds/<str:reference>/release/", holds.release, name="hold-release"),
    path("policies/holds/<str:reference>/export/", holds.export, name="hold-export"),
    path("policies/retention/", retention.listed, name="retention"),
    path("policies/retention/new/", retention.edit, name="rule-new"),
    path("policies/retention/run/", retention.run_now, name="retention-run"),
    path("policies/retention/progress/", retention.progress, name="retention-progress"),
    path("policies/retention/<str:reference>/", retention.preview, name="rule-preview"),
    path("policies/retention/<str:reference>/change/", retention.edit, name="rule-edit"),
    path("policies/retention/<str:reference>/off/", retention.turn_off, name="rule-off"),
    path("policies/retention/<str:reference>/remove/", retention.remove, name="rule-remove"),
    path("policies/data-handling/", handling.show, name="data-handling"),
    path("policies/data-handling/inventory/", inventory.show, name="data-inventory"),
    path("policies/coverage/", coverage.listing, name="coverage-list"),
    path("policies/coverage/<slug:name>/", coverage.show, name="coverage"),
    path("policies/coverage/<slug:name>/withdraw/<int:pk>/", coverage.unshare, name="coverage-unshare"),
    path("policies/coverage/<slug:name>/purge/", coverage.purge, name="coverage-purge"),
]
