"""Applying a clean-up to a place that holds memory.

Files on disk are changed one at a time, so a failure can leave some done. A restore gives an unchanged file its old
bytes. In one that was written since, it adds the removed entries back, and refuses if it cannot tell where they go.
"""
