"""Introspection: memory files that can be soft-deleted, and conversations that cannot be deleted at all.

Without the admin role, Introspection answers 200 and leaves out other owners' rows, so the privilege is proved first.
Two things are only inferred from its specifications: that an unprivileged account gets 403 for the `member_id`
filter, and that one credential lists every environment.
"""
