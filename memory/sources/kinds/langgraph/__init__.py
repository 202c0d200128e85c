"""LangGraph: its store with its vectors, and its checkpoints, on SQLite or PostgreSQL."""
