"""Audited look-up, preview and export of what is held about a person."""
