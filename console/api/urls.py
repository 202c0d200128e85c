"""The routes under /v1/."""

from django.urls import path

from console.api import audit, base, docs, listings, lookups, memory, requests, sessions

api = base.build()
api.add_router("", memory.router)
api.add_router("", sessions.router)
api.add_router("", listings.router)
api.add_router("", lookups.router)
api.add_router("", requests.router)
api.add_router("", audit.router)

urlpatterns = [path("v1/docs", docs.page, {"api": api}, name="api-docs"), path("v1/", api.urls)]
