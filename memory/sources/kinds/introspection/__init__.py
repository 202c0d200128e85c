"""Introspection: memory files that can be soft-deleted, and conversations that cannot be deleted at all."""
