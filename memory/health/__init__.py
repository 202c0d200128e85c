"""Memory health: entries, limits, similarity and clean-up plans. It reads no file and needs no Django."""
