"""mem0: memories and entities in Qdrant, with their history and raw messages in SQLite."""
