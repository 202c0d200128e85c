"""Hermes, the memory extension of the Pi coding agent: its store on disk, and that store as a source.

Erasing the owner also removes snapshots, backups, old layouts, index rows and quarantined databases. For anyone
else, a mention is cut from each of those copies, but a quarantined database or a project named for them goes whole.
The search indexes are then rebuilt and the databases compacted, which needs SQLite 3.34 or later.

Unrecognised files and tables, custom policy text, hard links from elsewhere and `pi-hermes-prompt-*` temporary
folders are possible matches that cannot be deleted. A symbolic link always prevents `verified`.
"""
