"""The routes under /v1/, and the introduction to their reference page."""

from django.conf import settings
from django.urls import path

from console.api import assistant, audit, base, errors, gate, listings, lookups, memory, requests, sessions

_STATUSES = "\n".join(f"| {status} | {meaning} |" for status, meaning in errors.MEANINGS.items())
INTRODUCTION = f"""
Send `Authorization: Bearer <key>` with every call. A key belongs to one workspace, and never approves a request.
To make one: `expunge key add my-agent --scope store,erase`.

| Scope | Allows |
| --- | --- |
| `store` | Read and write memory and sessions; list and export the store. |
| `erase` | Delete from the built-in store with no second person; read receipts. |
| `requests` | Open and follow requests; read receipts. |
| `audit` | Read the audit log and receipts. |
| `assistant` | Count, open unconfirmed requests, follow them, fetch approved copies and receipts. It stands alone. |

Percent-encode each ID in a path: `slack:T1/C1` is `slack%3AT1%2FC1`. A list gives `records` and `next`. Until `next`
is null, send it back as `cursor`, with the same filters. A body can be {gate.MAX_BODY // 2**20} MiB, and a key can make
{settings.API_RATE:,} calls a minute.

Every error is `{{"error": {{"code", "message", "request_id"}}}}`. Test the status and the code, not the message.

| Status | Cause |
| --- | --- |
{_STATUSES}
"""

api = base.build(INTRODUCTION)
for module in (memory, sessions, listings, lookups, requests, assistant, audit):
    api.add_router("", module.router)

urlpatterns = [path("v1/", api.urls)]
