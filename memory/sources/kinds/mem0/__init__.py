"""mem0: memories and entities in Qdrant, pgvector or Chroma, with their history and raw messages in SQLite.

A memory is its `user_id`'s or, with none, goes with its `run_id`. History whose memory has gone is a leftover. If two
collections share a history file, each needs a source of its own, in which the other is declared shared.
"""
