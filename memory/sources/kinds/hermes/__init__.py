"""Hermes, the memory extension of the Pi coding agent: its store on disk, and that store as a source."""
