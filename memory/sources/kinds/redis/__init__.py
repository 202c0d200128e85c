"""Redis and Valkey: chat histories, and any other keys that a pattern ties to a person."""
