"""Chroma: records whose metadata names their user, in a folder or on a server.

A collection's own name and metadata are not searched or changed, and collections that the settings leave out are
neither searched nor reported. No embedding function is ever run.
"""
