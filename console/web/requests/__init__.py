"""The Requests pages. In this package `request` is the HTTP request, and `case` is the person's."""

from django.urls import path

from console.web.requests import (
    action_pages,
    bulk_approval,
    decisions,
    detail,
    intake,
    letters,
    mail,
    manual_tasks,
    masks,
    matches,
    packages,
    queue,
    rechecks,
    tickets,
)

urlpatterns = [
    path("", queue.queue, name="queue"),
    path("requests/new/", intake.new, name="request-new"),
    path("requests/import/", tickets.import_tickets, name="request-import"),
    path("requests/<str:reference>/", detail.show, name="request"),
    path("requests/<str:reference>/progress/", detail.progress, name="request-progress"),
    path("requests/<str:reference>/person/", detail.person, name="request-person"),
    path("requests/<str:reference>/recheck/", rechecks.recheck, name="request-recheck"),
    path("requests/<str:reference>/names/", matches.names, name="request-names"),
    path("requests/<str:reference>/mentions/", matches.decide, name="request-mentions"),
    path("requests/<str:reference>/matches/<slug:key>/", matches.preview, name="request-match"),
    path("requests/<str:reference>/account/", matches.account, name="request-account"),
    path("requests/<str:reference>/search-again/", matches.search_again, name="request-search-again"),
    path("requests/<str:reference>/planning/", detail.planning_progress, name="request-planning"),
    path("requests/<str:reference>/plan/", decisions.plan, name="request-plan"),
    path("requests/<str:reference>/approve/", decisions.approve, name="request-approve"),
    path("requests/<str:reference>/letters/", letters.letter, name="request-reply"),
    path("requests/<str:reference>/letters/<str:kind>/", letters.letter, name="request-letter"),
    path("requests/<str:reference>/letters/<str:kind>/send/", letters.send, name="request-send"),
    path(
        "requests/<str:reference>/package/send/",
        letters.send,
        {"kind": "package"},
        name="request-package-send",
    ),
    *mail.urlpatterns,
    *manual_tasks.urlpatterns,
    *bulk_approval.urlpatterns,
    *packages.urlpatterns,
    *masks.urlpatterns,
    *action_pages.urlpatterns,
]
