"""The Settings pages."""

from django.urls import path

from console.web.settings import agents, discovery, keys, links, notices, replies, sources, staff, workspace

urlpatterns = [
    path("settings/staff/", staff.listing, name="staff-list"),
    path("settings/staff/add/", staff.add, name="staff-add"),
    path("settings/staff/<int:pk>/", staff.change, name="staff-change"),
    path("settings/staff/<int:pk>/disable/", staff.set_access, {"active": False}, name="staff-disable"),
    path("settings/staff/<int:pk>/enable/", staff.set_access, {"active": True}, name="staff-enable"),
    path("settings/staff/<int:pk>/own-ids/", staff.record_own_ids, name="staff-own-ids"),
    path("settings/staff/<int:pk>/email/", staff.set_email, name="staff-email"),
    path("settings/staff/<int:pk>/password/", staff.reset_password, name="staff-reset-password"),
    path("settings/staff/<int:pk>/mfa/", staff.reset_mfa, name="staff-reset-mfa"),
    path("settings/keys/", keys.listing, name="key-list"),
    path("settings/keys/add/", keys.add, name="key-add"),
    path("settings/keys/<str:key_name>/revoke/", keys.revoke, name="key-revoke"),
    path("settings/agents/", agents.listing, name="agent-list"),
    path("settings/agents/template/", agents.edit, name="agent-template"),
    path("settings/agents/template/default/", agents.use_default, name="agent-use-default"),
    path("settings/notices/", notices.overview, name="notices"),
    path("settings/notices/retry/", notices.retry, name="notices-retry"),
    path("settings/replies/", replies.configure, name="replies"),
    path("settings/replies/<slug:language>/", replies.words, name="replies-words"),
    path("settings/sources/", sources.listing, name="source-list"),
    path("settings/sources/discover/", discovery.connect, name="source-discover"),
    path("settings/sources/add/<slug:kind>/", sources.add, name="source-add"),
    path("settings/sources/named/<slug:name>/", sources.change, name="source-change"),
    path("settings/sources/named/<slug:name>/check/", sources.check, name="source-check"),
    path("settings/sources/named/<slug:name>/remove/", sources.remove, name="source-remove"),
    path("settings/links/", links.listing, name="link-list"),
    path("settings/links/add/", links.add, name="link-add"),
    path("settings/links/named/<slug:name>/check/", links.check, name="link-check"),
    path("settings/links/named/<slug:name>/remove/", links.remove, name="link-remove"),
    path("settings/workspace/", workspace.configure, name="workspace-settings"),
]
