"""mem0: memories and entities in Qdrant, pgvector or Chroma, with their history and raw messages in SQLite."""
