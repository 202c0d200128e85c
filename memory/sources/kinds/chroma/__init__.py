"""Chroma: records whose metadata names their user, in a folder or on a server."""
